/* Queues, events and recorded lists. The target of a command is a queue or a list. */
#include "native.h"

FUNCTION(queue_create)
{
    PyObject *handle;
    accel_queue_options options = ACCEL_QUEUE_OPTIONS_INIT;
    if (!PyArg_ParseTuple(arguments, "OI", &handle, &options.flags))
        return NULL;
    BORROW(device, handle);
    accel_queue *queue;
    accel_status status;
    WITHOUT_GIL(status = accel_queue_create(device, &options, &queue));
    return py_adopt(status, KIND_queue, queue);
}

FUNCTION(queue_retain)
{
    BORROW_ONLY_ARGUMENT(queue);
    return py_adopt(ACCEL_OK, KIND_queue, accel_queue_retain(queue));
}

FUNCTION(queue_native)
{
    BORROW_ONLY_ARGUMENT(queue);
    return PyLong_FromVoidPtr(accel_queue_native(queue));
}

FUNCTION(queue_wait)
{
    PyObject *handle;
    long long timeout_ms = ACCEL_FOREVER;
    if (!PyArg_ParseTuple(arguments, "O|L", &handle, &timeout_ms))
        return NULL;
    BORROW(queue, handle);
    RETURN_OUTCOME(accel_queue_wait(queue, timeout_ms));
}

FUNCTION(queue_record)
{
    BORROW_ONLY_ARGUMENT(queue);
    accel_event *event;
    accel_status status;
    WITHOUT_GIL(status = accel_queue_record(queue, &event));
    return py_adopt(status, KIND_event, event);
}

FUNCTION(queue_after)
{
    PyObject *handle, *event_handle;
    if (!PyArg_ParseTuple(arguments, "OO", &handle, &event_handle))
        return NULL;
    BORROW(queue, handle);
    BORROW(event, event_handle);
    RETURN_OUTCOME(accel_queue_after(queue, event));
}

FUNCTION(queue_submit)
{
    PyObject *handle, *list_handle;
    if (!PyArg_ParseTuple(arguments, "OO", &handle, &list_handle))
        return NULL;
    BORROW(queue, handle);
    BORROW(list, list_handle);
    RETURN_OUTCOME(accel_queue_submit(queue, list));
}

FUNCTION(event_wait)
{
    PyObject *handle;
    long long timeout_ms;
    if (!PyArg_ParseTuple(arguments, "OL", &handle, &timeout_ms))
        return NULL;
    BORROW(event, handle);
    RETURN_OUTCOME(accel_event_wait(event, timeout_ms));
}

FUNCTION(event_query)
{
    BORROW_ONLY_ARGUMENT(event);
    int32_t reached;
    accel_status status = accel_event_query(event, &reached);
    return status ? py_fail(status) : PyBool_FromLong(reached);
}

FUNCTION(event_descriptor)
{
    BORROW_ONLY_ARGUMENT(event);
    int descriptor;
    accel_status status;
    WITHOUT_GIL(status = accel_event_descriptor(event, &descriptor));
    return status ? py_fail(status) : PyLong_FromLong(descriptor);
}

FUNCTION(event_elapsed)
{
    PyObject *start_handle, *handle;
    if (!PyArg_ParseTuple(arguments, "OO", &start_handle, &handle))
        return NULL;
    BORROW(event, handle);
    UNTIL_RETURN(py_give_back) py_handle *start = py_borrow(start_handle, KIND_event);
    if (!start)
        return NULL;
    int64_t ns;
    accel_status status = accel_event_elapsed(start->pointer, event, &ns);
    return status ? py_fail(status) : PyLong_FromLongLong(ns);
}

/* owner keeps alive the memory that the list's buffers wrap. */
FUNCTION(list_create)
{
    PyObject *handle, *owner;
    if (!PyArg_ParseTuple(arguments, "OO", &handle, &owner))
        return NULL;
    BORROW(device, handle);
    accel_list *list;
    accel_status status;
    WITHOUT_GIL(status = accel_list_create(device, &list));
    return py_own(py_adopt(status, KIND_list, list), owner);
}

FUNCTION(list_length)
{
    BORROW_ONLY_ARGUMENT(list);
    return PyLong_FromSize_t(accel_list_length(list));
}

/* ---- Commands ---- */

#define BORROW_TARGET(object)                                                                      \
    UNTIL_RETURN(py_give_back)                                                                     \
    py_handle *target =                                                                            \
        py_borrow(object, py_is_handle(object, KIND_list) ? KIND_list : KIND_queue);               \
    if (!target)                                                                                   \
    return NULL

#define COMMAND(verb, ...)                                                                         \
    (target->kind == KIND_list ? accel_list_##verb(target->pointer, __VA_ARGS__)                   \
                               : accel_queue_##verb(target->pointer, __VA_ARGS__))

typedef struct kernel_arguments {
    size_t count;
    accel_argument items[ACCEL_MAX_ARGUMENTS];
    py_handle *loans[ACCEL_MAX_ARGUMENTS];
} kernel_arguments;

static void give_back_all(kernel_arguments *held)
{
    for (size_t i = 0; i < held->count; i++)
        py_give_back(&held->loans[i]);
}

/* From a tuple of bytes, buffers and None. */
static bool hold_arguments(kernel_arguments *held, PyObject *values)
{
    size_t count = (size_t)PyTuple_Size(values);
    if (count > ACCEL_MAX_ARGUMENTS)
        return py_raise("invalid-argument", "a kernel takes at most 128 arguments");
    for (size_t i = 0; i < count; held->count = ++i) {
        PyObject *value = PyTuple_GetItem(values, (Py_ssize_t)i);
        accel_argument *item = &held->items[i];
        *item = (accel_argument)ACCEL_ARGUMENT_BUFFER(NULL);
        if (PyBytes_Check(value))
            *item = (accel_argument){PyBytes_AsString(value), (size_t)PyBytes_Size(value)};
        else if (value != Py_None && (held->loans[i] = py_borrow(value, KIND_buffer)))
            item->value = held->loans[i]->pointer;
        else if (value != Py_None)
            return false;
    }
    return true;
}

/* For "O&". */
static int to_launch(PyObject *tuple, void *out_launch)
{
    accel_launch *l = out_launch;
    l->struct_size = sizeof *l;
    return PyArg_ParseTuple(tuple, "IIIIIII", &l->grid[0], &l->grid[1], &l->grid[2], &l->block[0],
                            &l->block[1], &l->block[2], &l->shared_bytes);
}

FUNCTION(command_launch)
{
    PyObject *handle, *kernel_handle, *values;
    accel_launch launch;
    if (!PyArg_ParseTuple(arguments, "OOO&O!", &handle, &kernel_handle, to_launch, &launch,
                          &PyTuple_Type, &values))
        return NULL;
    BORROW_TARGET(handle);
    BORROW(kernel, kernel_handle);
    UNTIL_RETURN(give_back_all) kernel_arguments held = {0};
    if (!hold_arguments(&held, values))
        return NULL;
    RETURN_OUTCOME(COMMAND(launch, kernel, &launch, held.items, held.count));
}

FUNCTION(command_fill)
{
    PyObject *handle, *to;
    const char *pattern;
    Py_ssize_t bytes;
    if (!PyArg_ParseTuple(arguments, "OOy#", &handle, &to, &pattern, &bytes))
        return NULL;
    BORROW_TARGET(handle);
    BORROW(buffer, to);
    RETURN_OUTCOME(COMMAND(fill, buffer, 0, accel_buffer_bytes(buffer), pattern, (size_t)bytes));
}

FUNCTION(command_copy)
{
    PyObject *handle, *to, *from;
    if (!PyArg_ParseTuple(arguments, "OOO", &handle, &to, &from))
        return NULL;
    BORROW_TARGET(handle);
    BORROW(buffer, to);
    UNTIL_RETURN(py_give_back) py_handle *source = py_borrow(from, KIND_buffer);
    if (!source)
        return NULL;
    RETURN_OUTCOME(COMMAND(copy, buffer, 0, source->pointer, 0, accel_buffer_bytes(buffer)));
}

FUNCTION(list_set_argument)
{
    PyObject *handle, *values;
    Py_ssize_t step, position;
    if (!PyArg_ParseTuple(arguments, "OnnO!", &handle, &step, &position, &PyTuple_Type, &values))
        return NULL;
    BORROW(list, handle);
    UNTIL_RETURN(give_back_all) kernel_arguments held = {0};
    if (!hold_arguments(&held, values))
        return NULL;
    RETURN_OUTCOME(accel_list_set_argument(list, (size_t)step, (size_t)position, held.items));
}

FUNCTION(list_set_launch)
{
    PyObject *handle;
    Py_ssize_t step;
    accel_launch launch;
    if (!PyArg_ParseTuple(arguments, "OnO&", &handle, &step, to_launch, &launch))
        return NULL;
    BORROW(list, handle);
    RETURN_OUTCOME(accel_list_set_launch(list, (size_t)step, &launch));
}

PyMethodDef py_queue_functions[] = {
    ENTRY(queue_create),
    ENTRY(queue_retain),
    ENTRY(queue_native),
    ENTRY(queue_wait),
    ENTRY(queue_record),
    ENTRY(queue_after),
    ENTRY(queue_submit),
    ENTRY(event_wait),
    ENTRY(event_query),
    ENTRY(event_descriptor),
    ENTRY(event_elapsed),
    ENTRY(list_create),
    ENTRY(list_length),
    ENTRY(command_launch),
    ENTRY(command_fill),
    ENTRY(command_copy),
    ENTRY(list_set_argument),
    ENTRY(list_set_launch),
    {0},
};
