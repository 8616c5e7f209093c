/* In each of these, numpy is a tuple: the class ndarray, and then the dtype of each accel_type. */
#ifndef PY_VALUES_H
#define PY_VALUES_H

#include "native.h"

/* One side of a run. The arrays of its inputs cannot move or be freed until it is dropped. */
typedef struct py_values {
    size_t count;
    accel_value *items;
    Py_buffer *views;
} py_values;

bool py_prepare_values(void);

bool py_make_values(py_values *values, size_t count);
void py_drop_values(py_values *values);

/* From a tuple of (array, type, layout). */
bool py_hold_described(py_values *values, PyObject *arrays);

/* From a tuple of dense arrays of their tensors' own types. For any other, it raises nothing. */
bool py_hold_plain(py_values *values, PyObject *arrays, const accel_model *model, PyObject *numpy);

/* A list of arrays, which take over the outputs' memory. */
PyObject *py_arrays_of(py_values *values, PyObject *numpy);

#endif
