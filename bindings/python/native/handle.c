/* The Handle type. */
#include "native.h"

#include <stdio.h>

static PyTypeObject *handle_type;

#define AS_NAME(type) #type,
static const char *const kind_names[] = {HANDLE_KINDS(AS_NAME)};

#define AS_RELEASE(type)                                                                           \
    case KIND_##type:                                                                              \
        accel_##type##_release(pointer);                                                           \
        break;

static void release(py_kind kind, void *pointer)
{
    switch (kind) {
        HANDLE_KINDS(AS_RELEASE)
    }
}

static void settle(py_handle *handle)
{
    if (!handle->closed || handle->borrowers || !handle->pointer)
        return;
    void *pointer = handle->pointer;
    handle->pointer = NULL;
    WITHOUT_GIL(release(handle->kind, pointer));
    Py_CLEAR(handle->owner);
}

PyObject *py_adopt(accel_status status, py_kind kind, void *pointer)
{
    if (status)
        return py_fail(status);
    py_handle *handle = (py_handle *)PyType_GenericAlloc(handle_type, 0);
    if (!handle) {
        WITHOUT_GIL(release(kind, pointer));
        return NULL;
    }
    handle->kind = kind;
    handle->pointer = pointer;
    return &handle->base;
}

PyObject *py_own(PyObject *handle, PyObject *owner)
{
    if (handle)
        ((py_handle *)handle)->owner = Py_NewRef(owner);
    return handle;
}

bool py_is_handle(PyObject *object, py_kind kind)
{
    return Py_TYPE(object) == handle_type && ((py_handle *)object)->kind == kind;
}

py_handle *py_borrow(PyObject *object, py_kind kind)
{
    py_handle *handle = (py_handle *)object;
    if (!py_is_handle(object, kind)) {
        PyErr_Format(PyExc_TypeError, "expected the handle of a %s", kind_names[kind]);
        return NULL;
    }
    if (handle->closed) {
        char message[64];
        snprintf(message, sizeof message, "the %s is closed", kind_names[kind]);
        py_raise("closed", message);
        return NULL;
    }
    handle->borrowers++;
    Py_INCREF(object);
    return handle;
}

void py_give_back(py_handle **loan)
{
    if (!*loan)
        return;
    (*loan)->borrowers--;
    settle(*loan);
    Py_DECREF(&(*loan)->base);
}

static PyObject *close_handle(PyObject *self, PyObject *Py_UNUSED(arguments))
{
    ((py_handle *)self)->closed = true;
    settle((py_handle *)self);
    return Py_NewRef(Py_None);
}

static PyObject *is_closed(PyObject *self, PyObject *Py_UNUSED(arguments))
{
    return PyBool_FromLong(((py_handle *)self)->closed);
}

static void destroy(PyObject *self)
{
    PyObject *type = (PyObject *)Py_TYPE(self);
    ((py_handle *)self)->closed = true;
    settle((py_handle *)self);
    PyObject_Free(self);
    Py_DECREF(type);
}

bool py_add_handle_type(PyObject *module)
{
    static PyMethodDef methods[] = {{"close", close_handle, METH_NOARGS, NULL},
                                    {"is_closed", is_closed, METH_NOARGS, NULL},
                                    {0}};
    static PyType_Slot slots[] = {
        {Py_tp_dealloc, __extension__(void *) destroy}, {Py_tp_methods, methods}, {0}};
    static PyType_Spec spec = {"libaccel._native.Handle", sizeof(py_handle), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    if (!handle_type)
        handle_type = (PyTypeObject *)PyType_FromSpec(&spec);
    return handle_type && PyModule_AddType(module, handle_type) == 0;
}
