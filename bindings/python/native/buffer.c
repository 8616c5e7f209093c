/* Buffers, and copies that are done when they return. */
#include "native.h"

FUNCTION(queue_create)
{
    PyObject *handle;
    if (!PyArg_ParseTuple(arguments, "O", &handle))
        return NULL;
    BORROW(device, handle);
    accel_queue *queue;
    accel_status status;
    WITHOUT_GIL(status = accel_queue_create(device, NULL, &queue));
    return py_adopt(status, KIND_queue, queue);
}

FUNCTION(queue_native)
{
    PyObject *handle;
    if (!PyArg_ParseTuple(arguments, "O", &handle))
        return NULL;
    BORROW(queue, handle);
    return PyLong_FromVoidPtr(accel_queue_native(queue));
}

/* Waits for the work that gave status. There is no limit, as it may be using the caller's memory.
 */
static PyObject *finish(accel_queue *queue, accel_status status)
{
    if (!status)
        WITHOUT_GIL(status = accel_queue_wait(queue, ACCEL_FOREVER));
    return status ? py_fail(status) : Py_NewRef(Py_None);
}

FUNCTION(queue_wait)
{
    PyObject *handle;
    if (!PyArg_ParseTuple(arguments, "O", &handle))
        return NULL;
    BORROW(queue, handle);
    return finish(queue, ACCEL_OK);
}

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
    PyObject *result = py_adopt(status, KIND_buffer, buffer);
    if (result)
        ((py_handle *)result)->owner = Py_NewRef(owner);
    return result;
}

FUNCTION(buffer_addresses)
{
    PyObject *handle;
    if (!PyArg_ParseTuple(arguments, "O", &handle))
        return NULL;
    BORROW(buffer, handle);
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
    return finish(queue, status);
}

FUNCTION(buffer_read)
{
    return transfer(arguments, true);
}

FUNCTION(buffer_write)
{
    return transfer(arguments, false);
}

FUNCTION(buffer_copy)
{
    PyObject *queue_handle, *to, *from;
    if (!PyArg_ParseTuple(arguments, "OOO", &queue_handle, &to, &from))
        return NULL;
    BORROW(buffer, to);
    BORROW(queue, queue_handle);
    UNTIL_RETURN(py_give_back) py_handle *source = py_borrow(from, KIND_buffer);
    if (!source)
        return NULL;
    size_t bytes = accel_buffer_bytes(buffer);
    accel_status status;
    WITHOUT_GIL(status = accel_queue_copy(queue, buffer, 0, source->pointer, 0, bytes));
    return finish(queue, status);
}

PyMethodDef py_buffer_functions[] = {
    ENTRY(queue_create), ENTRY(queue_native),
    ENTRY(queue_wait),   ENTRY(buffer_create),
    ENTRY(buffer_adopt), ENTRY(buffer_addresses),
    ENTRY(buffer_read),  ENTRY(buffer_write),
    ENTRY(buffer_copy),  {0},
};
