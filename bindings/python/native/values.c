/* NumPy arrays as a model's values, and back, with no copy. */
#include "values.h"

/* An output's memory, which lives as long as the arrays over it. */
typedef struct py_output {
    PyObject base;
    accel_value value;
} py_output;

static PyTypeObject *output_type;
static PyObject *dtype_name;

static int get_buffer(PyObject *self, Py_buffer *view, int flags)
{
    const accel_value *value = &((py_output *)self)->value;
    return PyBuffer_FillInfo(view, self, (void *)value->data, (Py_ssize_t)value->bytes, 0, flags);
}

static void destroy(PyObject *self)
{
    PyObject *type = (PyObject *)Py_TYPE(self);
    accel_value_release(&((py_output *)self)->value, 1);
    PyObject_Free(self);
    Py_DECREF(type);
}

bool py_prepare_values(void)
{
    static PyType_Slot slots[] = {{Py_tp_dealloc, __extension__(void *) destroy},
                                  {Py_bf_getbuffer, __extension__(void *) get_buffer},
                                  {0}};
    static PyType_Spec spec = {"libaccel._native.Output", sizeof(py_output), 0,
                               Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION, slots};
    if (!output_type)
        output_type = (PyTypeObject *)PyType_FromSpec(&spec);
    if (output_type && !dtype_name)
        dtype_name = PyUnicode_InternFromString("dtype");
    return dtype_name;
}

bool py_make_values(py_values *values, size_t count)
{
    values->items = PyMem_Calloc(count + 1, sizeof *values->items + sizeof *values->views);
    if (!values->items)
        return PyErr_NoMemory();
    values->views = (Py_buffer *)(values->items + count);
    values->count = count;
    return true;
}

void py_drop_values(py_values *values)
{
    for (size_t i = 0; i < values->count; i++)
        PyBuffer_Release(&values->views[i]);
    accel_value_release(values->items, values->count);
    PyMem_Free(values->items);
}

static bool hold(py_values *values, size_t at, PyObject *array)
{
    Py_buffer *view = &values->views[at];
    accel_value *value = &values->items[at];
    if (PyObject_GetBuffer(array, view, PyBUF_C_CONTIGUOUS))
        return false;
    value->data = view->buf;
    value->bytes = (size_t)view->len;
    value->rank = (uint32_t)view->ndim;
    for (int i = 0; i < view->ndim && i < ACCEL_MAX_RANK; i++)
        value->shape[i] = view->shape[i];
    return true;
}

bool py_hold_described(py_values *values, PyObject *arrays)
{
    Py_ssize_t count = PyTuple_Size(arrays);
    bool is_held = count >= 0 && py_make_values(values, (size_t)count);
    for (size_t i = 0; is_held && i < values->count; i++) {
        PyObject *array;
        is_held = PyArg_Parse(PyTuple_GetItem(arrays, (Py_ssize_t)i), "(Oii)", &array,
                              &values->items[i].type, &values->items[i].layout) &&
                  hold(values, i, array);
    }
    return is_held;
}

bool py_hold_plain(py_values *values, PyObject *arrays, const accel_model *model, PyObject *numpy)
{
    size_t count = accel_model_input_count(model);
    bool is_held = PyTuple_Size(arrays) == (Py_ssize_t)count && py_make_values(values, count);
    for (size_t i = 0; is_held && i < count; i++) {
        PyObject *array = PyTuple_GetItem(arrays, (Py_ssize_t)i);
        accel_type type = values->items[i].type = accel_model_input(model, i)->type;
        bool is_array = (PyObject *)Py_TYPE(array) == PyTuple_GetItem(numpy, 0);
        PyObject *dtype = is_array ? PyObject_GetAttr(array, dtype_name) : NULL;
        is_held = dtype && dtype == PyTuple_GetItem(numpy, 1 + type) && hold(values, i, array);
        Py_XDECREF(dtype);
    }
    PyErr_Clear();
    return is_held;
}

static PyObject *array_over(accel_value *value, PyObject *numpy)
{
    py_output *output = (py_output *)PyType_GenericAlloc(output_type, 0);
    if (!output)
        return NULL;
    output->value = *value;
    value->release = NULL;
    PyObject *dtype = PyTuple_GetItem(numpy, 1 + value->type);
    PyObject *shape = dtype ? PyTuple_New(value->rank) : NULL;
    for (uint32_t i = 0; shape && i < value->rank; i++) {
        PyObject *size = PyLong_FromLongLong(value->shape[i]);
        if (!size || PyTuple_SetItem(shape, i, size))
            Py_CLEAR(shape);
    }
    PyObject *array =
        shape ? PyObject_CallFunctionObjArgs(PyTuple_GetItem(numpy, 0), shape, dtype, output, NULL)
              : NULL;
    Py_XDECREF(shape);
    Py_DECREF(output);
    return array;
}

PyObject *py_arrays_of(py_values *values, PyObject *numpy)
{
    LIST(arrays, values->count, array_over(&values->items[i], numpy));
    return arrays;
}
