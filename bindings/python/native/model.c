/* Models and streams. */
#include "native.h"

/* The arrays of one side of a frame, which cannot move or be freed until it is dropped. */
typedef struct frame {
    size_t count;
    Py_buffer *views;
    accel_input *inputs;
    accel_output *outputs;
} frame;

static void drop_frame(frame *f)
{
    for (size_t i = 0; i < f->count; i++)
        PyBuffer_Release(&f->views[i]);
    PyMem_Free(f->views);
    PyMem_Free(f->inputs);
    PyMem_Free(f->outputs);
}

/* arrays is a tuple of (array, type, layout). */
static bool hold_frame(PyObject *arrays, bool writable, frame *f)
{
    Py_ssize_t count = PyTuple_Size(arrays);
    if (count < 0)
        return false;
    f->views = PyMem_Calloc((size_t)count, sizeof *f->views);
    f->inputs = PyMem_Calloc((size_t)count, sizeof *f->inputs);
    f->outputs = PyMem_Calloc((size_t)count, sizeof *f->outputs);
    if (!f->views || !f->inputs || !f->outputs)
        return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++, f->count++) {
        Py_buffer *view = &f->views[i];
        accel_type type;
        accel_layout layout;
        if (!PyArg_Parse(PyTuple_GetItem(arrays, i), writable ? "(w*ii)" : "(y*ii)", view, &type,
                         &layout))
            return false;
        f->inputs[i] = (accel_input){view->buf, (size_t)view->len, type, layout};
        f->outputs[i] = (accel_output){view->buf, (size_t)view->len, type, layout, 0};
    }
    return true;
}

static PyObject *counts_of(const frame *f)
{
    LIST(counts, f->count, PyLong_FromSize_t(f->outputs[i].count));
    return counts;
}

/* Takes a reference to each of a tuple of devices, until one is closed. Returns how many. */
static size_t retain_devices(PyObject *handles, accel_device **devices)
{
    size_t count = 0;
    for (; count < (size_t)PyTuple_Size(handles); count++) {
        py_handle *loan = py_borrow(PyTuple_GetItem(handles, (Py_ssize_t)count), KIND_device);
        if (!loan)
            break;
        devices[count] = accel_device_retain(loan->pointer);
        py_give_back(&loan);
    }
    return count;
}

/* Loads from path, or if that is None from data. */
FUNCTION(model_load)
{
    PyObject *handles, *tuple;
    const char *path;
    UNTIL_RETURN(PyBuffer_Release) Py_buffer data = {0};
    accel_model_options options = ACCEL_MODEL_OPTIONS_INIT;
    float *mean = options.pixel_mean, *std = options.pixel_std;
    if (!PyArg_ParseTuple(arguments, "O!O&y*OI(ffff)(ffff)", &PyTuple_Type, &handles, py_to_text,
                          &path, &data, &tuple, &options.frame_timeout_ms, mean, mean + 1, mean + 2,
                          mean + 3, std, std + 1, std + 2, std + 3))
        return NULL;
    UNTIL_RETURN(py_free_texts) const char **settings = py_to_texts(tuple);
    if (!settings)
        return NULL;
    options.settings = settings;
    accel_device **devices = PyMem_Calloc((size_t)PyTuple_Size(handles), sizeof(void *));
    if (!devices)
        return PyErr_NoMemory();
    size_t count = retain_devices(handles, devices);
    PyObject *result = NULL;
    if (!PyErr_Occurred()) {
        accel_model *model;
        accel_status status;
        WITHOUT_GIL(status = path ? accel_model_load(devices, count, path, &options, &model)
                                  : accel_model_load_memory(devices, count, data.buf,
                                                            (size_t)data.len, &options, &model));
        result = py_adopt(status, KIND_model, model);
    }
    for (size_t i = 0; i < count; i++)
        WITHOUT_GIL(accel_device_release(devices[i]));
    PyMem_Free(devices);
    return result;
}

static PyObject *output_of(const accel_tensor *tensor)
{
    return Py_BuildValue("Ni", py_record(&py_tensor_layout, tensor),
                         (tensor->flags & ACCEL_TENSOR_VARIABLE) != 0);
}

FUNCTION(model_describe)
{
    PyObject *handle;
    if (!PyArg_ParseTuple(arguments, "O", &handle))
        return NULL;
    BORROW(model, handle);
    LIST(inputs, accel_model_input_count(model),
         py_record(&py_tensor_layout, accel_model_input(model, i)));
    if (!inputs)
        return NULL;
    LIST(outputs, accel_model_output_count(model), output_of(accel_model_output(model, i)));
    return Py_BuildValue("sNN", accel_model_backend(model), inputs, outputs);
}

FUNCTION(model_progress)
{
    PyObject *handle;
    if (!PyArg_ParseTuple(arguments, "O", &handle))
        return NULL;
    BORROW(model, handle);
    LIST(devices, accel_model_device_count(model),
         Py_BuildValue("Kz", (unsigned long long)accel_model_device_frame_count(model, i),
                       accel_model_device_failure(model, i)));
    return devices;
}

FUNCTION(model_run)
{
    PyObject *handle, *inputs, *outputs;
    long long timeout_ms;
    UNTIL_RETURN(drop_frame) frame in = {0};
    UNTIL_RETURN(drop_frame) frame out = {0};
    if (!PyArg_ParseTuple(arguments, "OOOL", &handle, &inputs, &outputs, &timeout_ms) ||
        !hold_frame(inputs, false, &in) || !hold_frame(outputs, true, &out))
        return NULL;
    BORROW(model, handle);
    accel_status status;
    WITHOUT_GIL(
        status = accel_model_run(model, in.inputs, in.count, out.outputs, out.count, timeout_ms));
    return status ? py_fail(status) : counts_of(&out);
}

FUNCTION(stream_create)
{
    PyObject *handle;
    accel_stream_options options = ACCEL_STREAM_OPTIONS_INIT;
    if (!PyArg_ParseTuple(arguments, "OI", &handle, &options.capacity))
        return NULL;
    BORROW(model, handle);
    accel_stream *stream;
    accel_status status;
    WITHOUT_GIL(status = accel_stream_create(model, &options, &stream));
    return py_adopt(status, KIND_stream, stream);
}

FUNCTION(stream_fill)
{
    PyObject *handle;
    if (!PyArg_ParseTuple(arguments, "O", &handle))
        return NULL;
    BORROW(stream, handle);
    return Py_BuildValue("nn", (Py_ssize_t)accel_stream_pending(stream),
                         (Py_ssize_t)accel_stream_capacity(stream));
}

FUNCTION(stream_submit)
{
    PyObject *handle, *inputs;
    unsigned long long tag;
    long long timeout_ms;
    UNTIL_RETURN(drop_frame) frame in = {0};
    if (!PyArg_ParseTuple(arguments, "OOKL", &handle, &inputs, &tag, &timeout_ms) ||
        !hold_frame(inputs, false, &in))
        return NULL;
    BORROW(stream, handle);
    accel_status status;
    WITHOUT_GIL(status = accel_stream_submit(stream, in.inputs, in.count, tag, timeout_ms));
    return status ? py_fail(status) : Py_NewRef(Py_None);
}

/* A frame that failed is returned too, with the message, since it has a tag. */
FUNCTION(stream_receive)
{
    PyObject *handle, *outputs;
    long long timeout_ms;
    UNTIL_RETURN(drop_frame) frame out = {0};
    if (!PyArg_ParseTuple(arguments, "OOL", &handle, &outputs, &timeout_ms) ||
        !hold_frame(outputs, true, &out))
        return NULL;
    BORROW(stream, handle);
    accel_frame_result result = ACCEL_FRAME_RESULT_INIT;
    accel_status status;
    WITHOUT_GIL(status = accel_stream_receive(stream, out.outputs, out.count, timeout_ms, &result));
    if (status && status != ACCEL_ERROR_DEVICE)
        return py_fail(status);
    return Py_BuildValue("zNKiL", status ? accel_last_error() : NULL, counts_of(&out),
                         (unsigned long long)result.tag, result.device_position,
                         (long long)result.latency_us);
}

FUNCTION(stream_finish)
{
    PyObject *handle;
    if (!PyArg_ParseTuple(arguments, "O", &handle))
        return NULL;
    BORROW(stream, handle);
    accel_stream_finish(stream);
    return Py_NewRef(Py_None);
}

PyMethodDef py_model_functions[] = {
    ENTRY(model_load),     ENTRY(model_describe),
    ENTRY(model_progress), ENTRY(model_run),
    ENTRY(stream_create),  ENTRY(stream_fill),
    ENTRY(stream_submit),  ENTRY(stream_receive),
    ENTRY(stream_finish),  {0},
};
