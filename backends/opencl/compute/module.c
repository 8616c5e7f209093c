/* Programs, from OpenCL C, SPIR-V or a driver's own binary. */
#include "compute.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Only with this must a driver describe the parameters of kernels in source. */
#define DESCRIBE_PARAMETERS "-cl-kernel-arg-info"

typedef struct loading {
    opencl_module *module;
    const accel_module_loader *loader;
    const accel_compiler *compiler;
    accel_bytes binary; /* from malloc */
} loading;

static bool is_kernel_spirv(const accel_module_file *file)
{
    return accel_is_spirv(file->data, file->bytes) &&
           !accel_spirv_starts_as_shader(file->data, file->bytes);
}

static const char *identify(const accel_module_file *file)
{
    if (opencl_is_binary(file))
        return ACCEL_FORMAT_OPENCL_BINARY;
    if (is_kernel_spirv(file))
        return ACCEL_FORMAT_KERNEL_SPIRV;
    const char *format = accel_source_format(file);
    return accel_is_cuda_like(format) ? NULL : format;
}

static const char *rule_out(const accel_entry *entry, const char *format)
{
    for (size_t i = 0; i < entry->property_count; i++)
        if (strcmp(entry->properties[i]->key, OPENCL_SPIRV) == 0)
            return NULL;
    return strcmp(format, ACCEL_FORMAT_KERNEL_SPIRV) == 0 ? "its OpenCL driver takes no SPIR-V"
                                                          : NULL;
}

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

/* Drivers have caches of their own, and some would serve code from before a header changed. */
static accel_status create_from_source(const loading *l, cl_program *out_program)
{
    const opencl_opened *device = l->module->device;
    char *plain = accel_source_text(l->loader->file);
    char *text = NULL;
    int length = plain ? asprintf(&text, "%s\n// %" PRIx64 "\n", plain,
                                  accel_header_stamp(l->loader, l->compiler))
                       : -1;
    free(plain);
    if (length < 0)
        return opencl_fail_memory(device);
    cl_int error = CL_SUCCESS;
    *out_program = device->cl.clCreateProgramWithSource(device->context, 1, (const char **)&text,
                                                        NULL, &error);
    free(text);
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

static accel_status build(const opencl_module *loaded, const char *options)
{
    const opencl_opened *device = loaded->device;
    cl_int error =
        device->cl.clBuildProgram(loaded->program, 1, &device->handle, options, NULL, NULL);
    return error == CL_SUCCESS ? ACCEL_OK : opencl_fail(device, "clBuildProgram", error);
}

/* is_known tells a binary for another driver from bytes that may be anything. */
static accel_status load_binary(opencl_module *loaded, accel_bytes image, bool is_known,
                                const char *options)
{
    const opencl_opened *device = loaded->device;
    accel_status status = opencl_check_binary(device, image);
    if (status != ACCEL_OK)
        return status;
    cl_int error = CL_INVALID_BINARY;
    if (opencl_can_try_binary(device, image))
        loaded->program = device->cl.clCreateProgramWithBinary(
            device->context, 1, &device->handle, &image.size, &image.start, NULL, &error);
    if (loaded->program)
        return build(loaded, options);
    if (error != CL_INVALID_BINARY)
        return opencl_fail(device, "clCreateProgramWithBinary", error);
    return is_known ? opencl_refuse(device, ACCEL_ERROR_INCOMPATIBLE,
                                    "the program binary is from another device or driver")
                    : opencl_refuse(device, ACCEL_ERROR_BAD_FORMAT,
                                    "it is neither OpenCL C, in UTF-8, nor SPIR-V, nor a program "
                                    "binary from this driver");
}

/* Drivers differ on quotes, and some split at every blank. So a directory whose name would need
 * quoting is named by a descriptor, which the caller closes unless it is -1. */
static char *options_for_source(const accel_module_loader *loader, int *out_fd)
{
    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%.*s", accel_header_directory_length(loader->file),
             loader->file->name);
    *out_fd = strpbrk(directory, " \t\r\n\"'\\") ? open(directory, O_PATH | O_CLOEXEC) : -1;
    if (*out_fd >= 0)
        snprintf(directory, sizeof directory, "/proc/self/fd/%d", *out_fd);
    char *options;
    return asprintf(&options, DESCRIBE_PARAMETERS " %s%s %s", *directory ? "-I " : "", directory,
                    loader->build_options) < 0
               ? NULL
               : options;
}

static accel_status load_compiled(void *user, char *code, size_t bytes)
{
    const loading *l = user;
    opencl_module *loaded = l->module;
    /* A binary may be intermediate code, to which options such as a limit on registers apply. */
    char *options = NULL;
    if (asprintf(&options, DESCRIBE_PARAMETERS " %s", l->loader->build_options) < 0)
        options = NULL;
    accel_status status =
        options ? load_binary(loaded, (accel_bytes){(const uint8_t *)code, bytes}, true, options)
                : opencl_fail_memory(loaded->device);
    free(options);
    free(code);
    if (status != ACCEL_OK && loaded->program) {
        loaded->device->cl.clReleaseProgram(loaded->program);
        loaded->program = NULL;
    }
    return status;
}

static accel_status build_source(void *user, accel_bytes *out_code)
{
    loading *l = user;
    opencl_module *loaded = l->module;
    int directory;
    char *options = options_for_source(l->loader, &directory);
    accel_status status =
        options ? create_from_source(l, &loaded->program) : opencl_fail_memory(loaded->device);
    if (status == ACCEL_OK) {
        status = build(loaded, options);
        read_log(loaded, l->loader->log, l->loader->log_bytes);
    }
    free(options);
    if (directory >= 0)
        close(directory);
    if (status == ACCEL_OK && out_code)
        *out_code = l->binary = opencl_read_binary(loaded);
    return status;
}

static accel_status load_source(opencl_module *loaded, accel_module_loader *loader)
{
    static const char *const variables[] = {"POCL_EXTRA_BUILD_FLAGS", "AMD_OCL_BUILD_OPTIONS",
                                            "AMD_OCL_BUILD_OPTIONS_APPEND", NULL};
    accel_compiler compiler = {loaded->device->identity, variables, load_compiled, build_source};
    loading l = {loaded, loader, &compiler, {0}};
    accel_status status = accel_load_source(loader, &compiler, &l);
    free((void *)l.binary.start);
    return status;
}

/* NVIDIA's binaries are PTX, which is text. */
static bool is_source(const accel_module_loader *loader)
{
    const accel_module_file *file = loader->file;
    return accel_is_text(file) && !opencl_is_binary(file) &&
           (loader->format || !strstr(file->data, "\n.target sm_"));
}

static accel_status load_program(opencl_module *loaded, accel_module_loader *loader)
{
    const opencl_opened *device = loaded->device;
    const accel_module_file *file = loader->file;
    bool is_spirv = accel_is_spirv(file->data, file->bytes);
    if (!device->has_compiler && (is_spirv || is_source(loader)))
        return opencl_refuse(device, ACCEL_ERROR_UNSUPPORTED, "its driver has no compiler");
    if (is_source(loader))
        return load_source(loaded, loader);
    accel_status status = is_spirv
                              ? create_from_spirv(device, file->data, file->bytes, &loaded->program)
                              : load_binary(loaded, (accel_bytes){file->data, file->bytes},
                                            loader->format, loader->build_options);
    if (status == ACCEL_OK && is_spirv)
        status = build(loaded, loader->build_options);
    if (loaded->program)
        read_log(loaded, loader->log, loader->log_bytes);
    return status;
}

static accel_status load(void *opened, accel_module_loader *loader, void **out_module)
{
    const opencl_opened *device = opened;
    opencl_module *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return opencl_fail_memory(device);
    loaded->device = device;
    accel_status status = load_program(loaded, loader);
    if (status == ACCEL_OK)
        *out_module = loaded;
    else
        opencl_destroy_module(loaded);
    return status;
}

const accel_module_table opencl_module_table = {
    .struct_size = sizeof opencl_module_table,
    .formats = (const char *const[]){ACCEL_FORMAT_OPENCL_BINARY, ACCEL_FORMAT_KERNEL_SPIRV,
                                     ACCEL_FORMAT_OPENCL_C, NULL},
    .identify = identify,
    .rule_out = rule_out,
    .load = load,
};

void opencl_destroy_module(void *handle)
{
    opencl_module *loaded = handle;
    if (loaded->program)
        loaded->device->cl.clReleaseProgram(loaded->program);
    free(loaded);
}
