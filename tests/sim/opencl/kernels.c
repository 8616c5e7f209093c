/* Programs and kernels. Only a kernel's parameter list is read from its source, and the only
 * values that it can have are of 4 bytes. device_kernels.c plays its body. */
#include "icd.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Reads "uint n" or "global const float *x". */
static parameter parse_parameter(const char *text)
{
    parameter parsed = {.space = CL_KERNEL_ARG_ADDRESS_PRIVATE};
    char word[sizeof parsed.type - 1];
    for (int length; sscanf(text, " %30[a-z]%n", word, &length) == 1; text += length) {
        if (strcmp(word, "global") == 0)
            parsed.space = CL_KERNEL_ARG_ADDRESS_GLOBAL;
        else if (strcmp(word, "local") == 0)
            parsed.space = CL_KERNEL_ARG_ADDRESS_LOCAL;
        else if (strcmp(word, "const") != 0 && !*parsed.type)
            snprintf(parsed.type, sizeof parsed.type, "%s%s", word,
                     parsed.space == CL_KERNEL_ARG_ADDRESS_PRIVATE ? "" : "*");
    }
    return parsed;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **texts,
                                     const size_t *lengths, cl_int *out_error)
{
    (void)count;
    object *program = create_object(__func__, context, out_error);
    if (program)
        program->text = strndup(*texts, lengths && *lengths ? *lengths : strlen(*texts));
    return (cl_program)program;
}

/* A binary is this mark, and then the source with its NUL. */
static const char mark[] = "\1simcl";

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *lengths, const unsigned char **binaries,
                                     cl_int *out_statuses, cl_int *out_error)
{
    (void)count, (void)devices;
    bool is_ours = *lengths > sizeof mark && !memcmp(*binaries, mark, sizeof mark) &&
                   !(*binaries)[*lengths - 1];
    *out_error = CL_INVALID_BINARY;
    object *program = is_ours ? create_object(__func__, context, out_error) : NULL;
    if (!is_ours)
        sim_enter(__func__, &(long long){0});
    if (program)
        program->text = strdup((const char *)*binaries + sizeof mark);
    if (out_statuses)
        *out_statuses = *out_error;
    return (cl_program)program;
}

cl_int clGetProgramInfo(cl_program program, cl_program_info name, size_t room, void *out,
                        size_t *out_bytes)
{
    SIM_ENTER(cl_int);
    const char *text = ((object *)program)->text;
    size_t bytes = strlen(text) + 1;
    if (name == CL_PROGRAM_BINARY_SIZES)
        return answer(&(size_t){sizeof mark + bytes}, sizeof(size_t), room, out, out_bytes);
    if (name != CL_PROGRAM_BINARIES || room < sizeof(char *))
        return CL_INVALID_VALUE;
    memcpy(mempcpy(*(char **)out, mark, sizeof mark), text, bytes);
    return CL_SUCCESS;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                      const char *options, void (*notify)(cl_program, void *), void *user_data)
{
    (void)notify, (void)user_data;
    SIM_ENTER(cl_int);
    object *own = (object *)program;
    if (!strstr(options ? options : "",
                sim_text("opencl", "device", own->device, "needs_option", "")))
        return CL_INVALID_BUILD_OPTIONS;
    if (count && device_number(*devices) != own->device)
        return CL_INVALID_DEVICE;
    own->is_built = true;
    return CL_SUCCESS;
}

cl_int clGetProgramBuildInfo(cl_program program, cl_device_id device, cl_program_build_info name,
                             size_t room, void *out, size_t *out_bytes)
{
    (void)program, (void)device;
    SIM_ENTER(cl_int);
    return name == CL_PROGRAM_BUILD_LOG ? answer("", 1, room, out, out_bytes) : CL_INVALID_VALUE;
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *out_error)
{
    const object *own = (object *)program;
    char start[256];
    snprintf(start, sizeof start, "kernel void %s(", name);
    const char *at = strstr(own->text, start);
    *out_error = own->is_built ? CL_INVALID_KERNEL_NAME : CL_INVALID_PROGRAM_EXECUTABLE;
    object *kernel = own->is_built && at ? create_object(__func__, program, out_error) : NULL;
    if (!kernel)
        return NULL;
    kernel->text = strdup(name);
    for (at = strchr(at, '('); at && *at != ')' && kernel->parameter_count < MAX_PARAMETERS;
         at = strpbrk(at + 1, ",)"))
        if (strncmp(at, "(void)", strlen("(void)")) != 0)
            kernel->parameters[kernel->parameter_count++] = parse_parameter(at + 1);
    return (cl_kernel)kernel;
}

cl_int clGetKernelInfo(cl_kernel kernel, cl_kernel_info name, size_t room, void *out,
                       size_t *out_bytes)
{
    SIM_ENTER(cl_int);
    if (name != CL_KERNEL_NUM_ARGS)
        return CL_INVALID_VALUE;
    return answer(&((object *)kernel)->parameter_count, sizeof(cl_uint), room, out, out_bytes);
}

cl_int clGetKernelArgInfo(cl_kernel kernel, cl_uint position, cl_kernel_arg_info name, size_t room,
                          void *out, size_t *out_bytes)
{
    SIM_ENTER(cl_int);
    const object *own = (object *)kernel;
    if (position >= own->parameter_count)
        return CL_INVALID_ARG_INDEX;
    const parameter *asked = &own->parameters[position];
    if (name == CL_KERNEL_ARG_ADDRESS_QUALIFIER)
        return answer(&asked->space, sizeof asked->space, room, out, out_bytes);
    if (name == CL_KERNEL_ARG_TYPE_NAME)
        return answer(asked->type, strlen(asked->type) + 1, room, out, out_bytes);
    return CL_INVALID_VALUE;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info name, size_t room, void *out,
                                size_t *out_bytes)
{
    (void)kernel;
    SIM_ENTER(cl_int);
    size_t threads = (size_t)sim_number("opencl", "device", device_number(device), "group_size", 1);
    if (name == CL_KERNEL_WORK_GROUP_SIZE)
        return answer(&threads, sizeof threads, room, out, out_bytes);
    if (name == CL_KERNEL_LOCAL_MEM_SIZE)
        return answer(&(cl_ulong){0}, sizeof(cl_ulong), room, out, out_bytes);
    return CL_INVALID_VALUE;
}

cl_int clSetKernelArg(cl_kernel kernel, cl_uint position, size_t bytes, const void *value)
{
    SIM_ENTER(cl_int);
    object *own = (object *)kernel;
    if (position >= own->parameter_count)
        return CL_INVALID_ARG_INDEX;
    parameter *set = &own->parameters[position];
    bool is_local = set->space == CL_KERNEL_ARG_ADDRESS_LOCAL;
    bool is_buffer = set->space == CL_KERNEL_ARG_ADDRESS_GLOBAL;
    if (is_local ? !bytes : bytes != (is_buffer ? sizeof(cl_mem) : sizeof(cl_uint)))
        return CL_INVALID_ARG_SIZE;
    if (!is_buffer && is_local != !value)
        return CL_INVALID_ARG_VALUE;
    set->is_set = true;
    set->value = is_local ? bytes : 0;
    if (value)
        memcpy(&set->value, value, bytes);
    return CL_SUCCESS;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offsets, const size_t *threads, const size_t *group,
                              cl_uint wait_count, const cl_event *waits, cl_event *out_event)
{
    (void)offsets;
    SIM_ENTER(cl_int);
    const object *own = (object *)kernel;
    uint32_t grid[3] = {1, 1, 1};
    uint32_t block[3] = {1, 1, 1};
    for (cl_uint i = 0; i < dimensions && i < 3; i++) {
        block[i] = group ? (uint32_t)group[i] : 1;
        if (!block[i] || threads[i] % block[i])
            return CL_INVALID_WORK_GROUP_SIZE;
        grid[i] = (uint32_t)(threads[i] / block[i]);
    }
    uint64_t values[MAX_PARAMETERS];
    void *pointers[MAX_PARAMETERS];
    cl_mem buffers[MAX_PARAMETERS] = {0};
    size_t local_bytes = 0;
    for (cl_uint i = 0; i < own->parameter_count; i++) {
        const parameter *given = &own->parameters[i];
        if (!given->is_set)
            return CL_INVALID_KERNEL_ARGS;
        if (given->space == CL_KERNEL_ARG_ADDRESS_GLOBAL)
            memcpy(&buffers[i], &given->value, sizeof(cl_mem));
        if (given->space == CL_KERNEL_ARG_ADDRESS_LOCAL)
            local_bytes += given->value;
        values[i] = buffers[i] ? (uintptr_t)address_of(buffers[i]) : given->value;
        pointers[i] = &values[i];
    }
    begin_command(queue, wait_count, waits);
    sim_launch(stream_of(queue), own->text, grid, block, local_bytes, pointers);
    for (cl_uint i = 0; i < own->parameter_count; i++)
        if (buffers[i])
            keep_buffer(queue, buffers[i]);
    return end_command(queue, out_event);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
