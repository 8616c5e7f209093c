/* Buffers, and copies that are done when they return. */
#include "native.h"

FUNCTION(buffer_create)
{
    PyObject *handle;
    accel_memory_kind kind;
    Py_ssize_t bytes;
    if (!PyArg_ParseTuple(arguments, "Oin", &handle, &kind, &bytes))
        return NULL;
    BORROW(device, handle);
    accel_buffer *buffer;
    accel_status status;
    WITHOUT_GIL(status = accel_buffer_create(device, kind, (size_t)bytes, &buffer));
    return py_adopt(status, KIND_buffer, buffer);
}

/* Pins the host's memory, or wraps the device's. It belongs to owner. */
FUNCTION(buffer_adopt)
{
    PyObject *handle, *address, *owner;
    Py_ssize_t bytes;
    int on_host, read_only;
    if (!PyArg_ParseTuple(arguments, "OOnppO", &handle, &address, &bytes, &on_host, &read_only,
                          &owner))
        return NULL;
    void *memory = PyLong_AsVoidPtr(address);
    if (PyErr_Occurred())
        return NULL;
    BORROW(device, handle);
    uint32_t flags = read_only ? ACCEL_PIN_READ_ONLY : 0;
    accel_buffer *buffer;
    accel_status status;
    WITHOUT_GIL(status =
                    on_host ? accel_buffer_pin(device, memory, (size_t)bytes, flags, &buffer)
                            : accel_buffer_wrap(device, (uintptr_t)memory, (size_t)bytes, &buffer));
    return py_own(py_adopt(status, KIND_buffer, buffer), owner);
}

FUNCTION(buffer_addresses)
{
    BORROW_ONLY_ARGUMENT(buffer);
    return Py_BuildValue("NK", PyLong_FromVoidPtr(accel_buffer_host_pointer(buffer)),
                         (unsigned long long)accel_buffer_native(buffer));
}

static PyObject *transfer(PyObject *arguments, bool to_host)
{
    PyObject *queue_handle, *handle;
    UNTIL_RETURN(PyBuffer_Release) Py_buffer host = {0};
    if (!PyArg_ParseTuple(arguments, to_host ? "OOw*" : "OOy*", &queue_handle, &handle, &host))
        return NULL;
    BORROW(buffer, handle);
    BORROW(queue, queue_handle);
    size_t bytes = (size_t)host.len;
    accel_status status;
    WITHOUT_GIL(status = to_host ? accel_queue_read(queue, host.buf, buffer, 0, bytes)
                                 : accel_queue_write(queue, buffer, 0, host.buf, bytes));
    if (status)
        return py_fail(status);
    RETURN_OUTCOME(accel_queue_wait(queue, ACCEL_FOREVER)); /* it uses the caller's memory */
}

FUNCTION(buffer_read)
{
    return transfer(arguments, true);
}

FUNCTION(buffer_write)
{
    return transfer(arguments, false);
}

PyMethodDef py_buffer_functions[] = {
    ENTRY(buffer_create), ENTRY(buffer_adopt), ENTRY(buffer_addresses),
    ENTRY(buffer_read),   ENTRY(buffer_write), {0},
};
