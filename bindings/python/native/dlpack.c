/* DLPack capsules, of version 1 and from before there were versions. The structs are declared here
 * because they are a fixed ABI, and distributions still ship a header without the versioned one. */
#include "native.h"

#include <stdlib.h>

#define PLAIN "dltensor"
#define VERSIONED "dltensor_versioned"
#define TAKEN "libaccel." /* and one of those: a tensor that we have consumed */

enum {
    FLAG_READ_ONLY = 1 << 0,
    MAX_RANK = 64, /* NumPy's */
};

typedef struct dl_tensor {
    void *data;
    int32_t device_type;
    int32_t device_id;
    int32_t rank;
    uint8_t type_code;
    uint8_t type_bits;
    uint16_t type_lanes;
    int64_t *shape;
    int64_t *strides;
    uint64_t byte_offset;
} dl_tensor;

typedef struct dl_plain {
    dl_tensor tensor;
    void *manager;
    void (*deleter)(struct dl_plain *self);
} dl_plain;

typedef struct dl_versioned {
    uint32_t major;
    uint32_t minor;
    void *manager;
    void (*deleter)(struct dl_versioned *self);
    uint64_t flags;
    dl_tensor tensor;
} dl_versioned;

/* Calls the deleter of a capsule that still has one of these names. */
static void delete_if_named(PyObject *capsule, const char *plain_name, const char *versioned_name)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (PyCapsule_IsValid(capsule, plain_name)) {
        dl_plain *managed = PyCapsule_GetPointer(capsule, plain_name);
        if (managed->deleter)
            managed->deleter(managed);
    } else if (PyCapsule_IsValid(capsule, versioned_name)) {
        dl_versioned *managed = PyCapsule_GetPointer(capsule, versioned_name);
        if (managed->deleter)
            managed->deleter(managed);
    }
    PyErr_Restore(type, value, traceback);
}

/* ---- Out ---- */

typedef struct export
{
    dl_plain plain;
    dl_versioned versioned;
    py_handle *loan;
    int64_t shape[MAX_RANK];
    int64_t strides[MAX_RANK];
}
export;

/* A consumer calls this on any thread, and perhaps after the interpreter has gone. */
static void end_export(export *e)
{
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        py_give_back(&e->loan);
        PyGILState_Release(state);
    }
    free(e);
}

static void delete_plain(dl_plain *self)
{
    end_export(self->manager);
}

static void delete_versioned(dl_versioned *self)
{
    end_export(self->manager);
}

static void drop_unused(PyObject *capsule)
{
    delete_if_named(capsule, PLAIN, VERSIONED);
}

static bool set_shape(export *e, PyObject *shape, dl_tensor *tensor)
{
    Py_ssize_t rank = PyTuple_Size(shape);
    if (rank > MAX_RANK)
        return PyErr_Format(PyExc_BufferError, "more than %d dimensions", MAX_RANK);
    uint64_t stride = 1;
    for (Py_ssize_t i = rank - 1; i >= 0; i--) {
        e->shape[i] = PyLong_AsLongLong(PyTuple_GetItem(shape, i));
        e->strides[i] = (int64_t)stride;
        stride *= (uint64_t)e->shape[i];
    }
    tensor->rank = (int32_t)rank;
    tensor->shape = e->shape;
    tensor->strides = e->strides;
    return !PyErr_Occurred();
}

FUNCTION(dlpack_export)
{
    PyObject *handle, *address, *shape;
    dl_tensor tensor = {.type_lanes = 1};
    int versioned, read_only;
    if (!PyArg_ParseTuple(arguments, "OO(ii)(bb)O!pp", &handle, &address, &tensor.device_type,
                          &tensor.device_id, &tensor.type_code, &tensor.type_bits, &PyTuple_Type,
                          &shape, &versioned, &read_only))
        return NULL;
    tensor.data = PyLong_AsVoidPtr(address);
    export *e = calloc(1, sizeof *e);
    if (!e)
        return PyErr_NoMemory();
    PyObject *capsule = NULL;
    if (set_shape(e, shape, &tensor))
        e->loan = py_borrow(handle, KIND_buffer);
    if (e->loan) {
        e->plain = (dl_plain){tensor, e, delete_plain};
        e->versioned =
            (dl_versioned){1, 0, e, delete_versioned, read_only ? FLAG_READ_ONLY : 0, tensor};
        capsule = versioned ? PyCapsule_New(&e->versioned, VERSIONED, drop_unused)
                            : PyCapsule_New(&e->plain, PLAIN, drop_unused);
    }
    if (!capsule)
        end_export(e);
    return capsule;
}

/* ---- In ---- */

static void drop_taken(PyObject *capsule)
{
    delete_if_named(capsule, TAKEN PLAIN, TAKEN VERSIONED);
}

static bool is_dense(const dl_tensor *tensor)
{
    uint64_t stride = 1;
    for (int32_t i = tensor->rank - 1; tensor->strides && i >= 0; i--) {
        if (tensor->shape[i] != 1 && (uint64_t)tensor->strides[i] != stride)
            return false;
        stride *= (uint64_t)tensor->shape[i];
    }
    return true;
}

/* Consumes a capsule, and describes its tensor. The first value keeps that alive. */
FUNCTION(dlpack_import)
{
    PyObject *capsule;
    if (!PyArg_ParseTuple(arguments, "O", &capsule))
        return NULL;
    bool versioned = PyCapsule_IsValid(capsule, VERSIONED);
    const char *name = versioned ? VERSIONED : PLAIN;
    void *managed = PyCapsule_IsValid(capsule, name) ? PyCapsule_GetPointer(capsule, name) : NULL;
    if (!managed)
        return py_raise("exchange", "__dlpack__ did not return an unused DLPack capsule");
    const dl_versioned *newer = versioned ? managed : NULL;
    if (newer && newer->major != 1)
        return py_raise("exchange", "the tensor is of a later DLPack than version 1");
    const dl_tensor *t = newer ? &newer->tensor : &((dl_plain *)managed)->tensor;
    LIST(shape, t->rank > 0 ? t->rank : 0, PyLong_FromLongLong(t->shape[i]));
    if (!shape)
        return NULL;
    PyObject *owner = PyCapsule_New(managed, versioned ? TAKEN VERSIONED : TAKEN PLAIN, drop_taken);
    if (owner)
        PyCapsule_SetName(capsule, versioned ? "used_" VERSIONED : "used_" PLAIN);
    return Py_BuildValue(
        "NK(iii)Nii", owner, (unsigned long long)(uintptr_t)t->data + t->byte_offset, t->type_code,
        t->type_bits, t->type_lanes, shape, is_dense(t), newer && (newer->flags & FLAG_READ_ONLY));
}

PyMethodDef py_dlpack_functions[] = {ENTRY(dlpack_export), ENTRY(dlpack_import), {0}};
