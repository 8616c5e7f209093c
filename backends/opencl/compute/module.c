/* Programs, from OpenCL C or SPIR-V. A driver's own binary is refused: its format is private, so
 * nothing can tell that one is whole, and drivers trust the lengths inside it. */
#include "compute.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static accel_status create_from_spirv(const opencl_opened *device, const void *image, size_t bytes,
                                      cl_program *out_program)
{
    accel_status status = opencl_check_spirv(device, image, bytes);
    if (status != ACCEL_OK)
        return status;
    cl_int error = CL_SUCCESS;
    *out_program = device->create_from_spirv(device->context, image, bytes, &error);
    if (*out_program)
        return ACCEL_OK;
    return error == CL_INVALID_VALUE
               ? opencl_fail_as(device, ACCEL_ERROR_BAD_FORMAT, "clCreateProgramWithIL", error)
               : opencl_fail(device, "clCreateProgramWithIL", error);
}

/* Text may come with its NUL, as from sizeof. */
static bool is_text(const unsigned char *image, size_t bytes)
{
    while (bytes > 0 && !image[bytes - 1])
        bytes--;
    for (size_t i = 0; i < bytes; i++) {
        if (image[i] < '\t' || (image[i] > '\r' && image[i] < ' '))
            return false;
    }
    return bytes > 0;
}

static accel_status create_from_source(const opencl_opened *device, const char *text, size_t bytes,
                                       cl_program *out_program)
{
    if (!is_text((const unsigned char *)text, bytes))
        return opencl_refuse(device, ACCEL_ERROR_BAD_FORMAT,
                             "it is neither OpenCL C, in UTF-8, nor SPIR-V");
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    cl_int error = CL_SUCCESS;
    *out_program = device->cl.clCreateProgramWithSource(device->context, 1, &text, NULL, &error);
    return *out_program ? ACCEL_OK : opencl_fail(device, "clCreateProgramWithSource", error);
}

/* A driver gives the whole log or none of it. */
static void read_log(const opencl_module *loaded, char *log, size_t log_bytes)
{
    const opencl_opened *device = loaded->device;
    size_t bytes = 0;
    device->cl.clGetProgramBuildInfo(loaded->program, device->handle, CL_PROGRAM_BUILD_LOG, 0, NULL,
                                     &bytes);
    char *whole = bytes ? calloc(bytes + 1, 1) : NULL;
    if (whole &&
        device->cl.clGetProgramBuildInfo(loaded->program, device->handle, CL_PROGRAM_BUILD_LOG,
                                         bytes, whole, NULL) == CL_SUCCESS)
        snprintf(log, log_bytes, "%s", whole + strspn(whole, "\n"));
    free(whole);
}

/* Only with the added option must a driver describe the parameters of kernels in source. */
static accel_status build(const opencl_module *loaded, bool is_source, const char *build_options)
{
    const opencl_opened *device = loaded->device;
    char *options = NULL;
    if (asprintf(&options, "%s%s", is_source ? "-cl-kernel-arg-info " : "", build_options) < 0)
        return opencl_fail_memory(device);
    cl_int error =
        device->cl.clBuildProgram(loaded->program, 1, &device->handle, options, NULL, NULL);
    free(options);
    return error == CL_SUCCESS ? ACCEL_OK : opencl_fail(device, "clBuildProgram", error);
}

accel_status opencl_load_module(void *opened, const void *image, size_t bytes,
                                const char *build_options, char *log, size_t log_bytes,
                                void **out_module)
{
    const opencl_opened *device = opened;
    if (!device->has_compiler)
        return opencl_refuse(device, ACCEL_ERROR_UNSUPPORTED, "its driver has no compiler");
    opencl_module *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return opencl_fail_memory(device);
    loaded->device = device;
    bool is_source = !accel_is_spirv(image, bytes);
    accel_status status = is_source ? create_from_source(device, image, bytes, &loaded->program)
                                    : create_from_spirv(device, image, bytes, &loaded->program);
    if (status == ACCEL_OK) {
        status = build(loaded, is_source, build_options);
        read_log(loaded, log, log_bytes);
    }
    if (status == ACCEL_OK)
        *out_module = loaded;
    else
        opencl_destroy_module(loaded);
    return status;
}

void opencl_destroy_module(void *handle)
{
    opencl_module *loaded = handle;
    if (loaded->program)
        loaded->device->cl.clReleaseProgram(loaded->program);
    free(loaded);
}
