/* Sets of images, modules and kernels. */
#include "native.h"

#include <string.h>

enum {
    LOG_BYTES = 1 << 16
};

/* An image is (path, None), or (name, bytes). */
static bool add_image(accel_image_set *set, PyObject *image, const accel_module_options *options)
{
    const char *name, *data;
    Py_ssize_t bytes;
    if (!PyArg_ParseTuple(image, "O&z#", py_to_text, &name, &data, &bytes))
        return false;
    accel_status status;
    WITHOUT_GIL(status = data ? accel_image_set_add_memory(set, name, data, (size_t)bytes, options)
                              : accel_image_set_add(set, name, options));
    return !status || py_fail(status);
}

FUNCTION(image_set_create)
{
    PyObject *images;
    accel_module_options options = ACCEL_MODULE_OPTIONS_INIT;
    if (!PyArg_ParseTuple(arguments, "O!zI", &PyTuple_Type, &images, &options.build_options,
                          &options.flags))
        return NULL;
    accel_image_set *set;
    accel_status status = accel_image_set_create(&set);
    PyObject *result = py_adopt(status, KIND_image_set, set);
    for (Py_ssize_t i = 0; result && i < PyTuple_Size(images); i++)
        if (!add_image(set, PyTuple_GetItem(images, i), &options))
            Py_CLEAR(result);
    return result;
}

static PyObject *text_of(const char *text)
{
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace")
                : Py_NewRef(Py_None);
}

FUNCTION(module_load)
{
    PyObject *handle, *set_handle;
    if (!PyArg_ParseTuple(arguments, "OO", &handle, &set_handle))
        return NULL;
    BORROW(device, handle);
    BORROW(image_set, set_handle);
    accel_module_options options = ACCEL_MODULE_OPTIONS_INIT;
    if (!(options.log = PyMem_Calloc(options.log_bytes = LOG_BYTES, 1)))
        return PyErr_NoMemory();
    accel_module *loaded;
    accel_status status;
    WITHOUT_GIL(status = accel_module_load_set(device, image_set, &options, &loaded));
    PyObject *result = py_adopt(status, KIND_module, loaded);
    if (result) {
        const accel_module_info *info = accel_module_get_info(loaded);
        result = Py_BuildValue("NNziNN", result, text_of(info->name), info->format,
                               info->from_cache, text_of(info->explanation), text_of(options.log));
    }
    PyMem_Free(options.log);
    return result;
}

FUNCTION(kernel_create)
{
    PyObject *handle;
    const char *name;
    if (!PyArg_ParseTuple(arguments, "Os", &handle, &name))
        return NULL;
    BORROW(module, handle);
    accel_kernel *kernel;
    accel_status status;
    WITHOUT_GIL(status = accel_kernel_create(module, name, &kernel));
    PyObject *result = py_adopt(status, KIND_kernel, kernel);
    if (!result)
        return NULL;
    const accel_kernel_info *info = accel_kernel_get_info(kernel);
    return Py_BuildValue("NiII", result, info->argument_count, info->max_block_threads,
                         info->max_shared_bytes);
}

PyMethodDef py_kernel_functions[] = {
    ENTRY(image_set_create),
    ENTRY(module_load),
    ENTRY(kernel_create),
    {0},
};
