/* Enough of OpenCL 1.2's objects to open a device, compute, and have any call fail; PoCL does the
 * rest. One thread makes all calls.
 *
 * A [device] section's "opens" lets it have a context, and "context_error" refuses one. It is a
 * violation to make a context for any other device, and to leave an object at exit. */
#include "icd.h"

#include <stdlib.h>

static object *new_object(object *parent)
{
    object *made = malloc(sizeof *made);
    *made = (object){.dispatch = &dispatch, .parent = parent, .references = 1};
    if (parent) {
        parent->references++;
        made->device = parent->device;
    }
    sim_count_live("OpenCL objects", 1);
    return made;
}

void *create_object(const char *function, void *parent, cl_int *out_error)
{
    long long planted = CL_SUCCESS;
    object *made = sim_enter(function, &planted) ? NULL : new_object(parent);
    *out_error = (cl_int)planted;
    return made;
}

static cl_int release(void *handle)
{
    for (object *at = handle, *parent; at && --at->references == 0; at = parent) {
        parent = at->parent;
        if (at->stream)
            sim_stream_destroy(at->stream);
        if (at->mark)
            sim_mark_destroy(at->mark);
        if (at->memory.address)
            sim_free(at->memory.address, at->memory.kind);
        free(at->text);
        free(at);
        sim_count_live("OpenCL objects", -1);
    }
    return CL_SUCCESS;
}

void begin_command(cl_command_queue queue, cl_uint wait_count, const cl_event *waits)
{
    for (cl_uint i = 0; i < wait_count; i++) {
        const object *event = (object *)waits[i];
        if (event->parent->parent != ((object *)queue)->parent)
            sim_violation("an event is not of its queue's context");
        sim_wait_for_mark(stream_of(queue), event->mark);
    }
}

static void end_use(void *buffer)
{
    release(buffer);
}

void keep_buffer(cl_command_queue queue, cl_mem buffer)
{
    object *used = (object *)buffer;
    if (((object *)queue)->parent != used->parent)
        sim_violation("a buffer is not of its queue's context");
    used->references++;
    sim_call(stream_of(queue), end_use, used);
}

cl_int end_command(cl_command_queue queue, cl_event *out_event)
{
    object *own = (object *)queue;
    own->queued++;
    if (out_event) {
        object *event = new_object(own);
        event->queued = own->queued;
        event->mark = sim_mark_create(own->stream);
        *out_event = (cl_event)event;
    }
    return CL_SUCCESS;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

typedef void notify_function(const char *, const void *, size_t, void *);

cl_context clCreateContextFromType(const cl_context_properties *properties, cl_device_type type,
                                   notify_function *notify, void *user_data, cl_int *out_error)
{
    (void)properties, (void)type, (void)notify, (void)user_data;
    sim_violation("a context was created for every device of a type");
    if (out_error)
        *out_error = CL_OUT_OF_RESOURCES;
    return NULL;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count,
                           const cl_device_id *chosen, notify_function *notify, void *user_data,
                           cl_int *out_error)
{
    (void)properties, (void)notify, (void)user_data;
    int number = device_number(chosen[0]);
    if (count != 1 || !sim_number("opencl", "device", number, "opens", 0))
        sim_violation("a context was created for device %d", number);
    *out_error = (cl_int)sim_number("opencl", "device", number, "context_error", CL_SUCCESS);
    object *context = *out_error ? NULL : create_object(__func__, NULL, out_error);
    if (context)
        context->device = number;
    return (cl_context)context;
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *out_error)
{
    (void)properties;
    if (device_number(device) != ((object *)context)->device)
        sim_violation("a queue's device is not in its context");
    object *queue = create_object(__func__, context, out_error);
    if (queue)
        queue->stream = sim_stream_create(queue->device);
    return (cl_command_queue)queue;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void *storage,
                      cl_int *out_error)
{
    if (!bytes || !storage != !(flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)))
        sim_violation("a buffer is empty, or its flags and its storage disagree");
    object *buffer = create_object(__func__, context, out_error);
    if (buffer && flags & CL_MEM_USE_HOST_PTR) {
        if ((uintptr_t)storage % 64 || bytes % 64)
            sim_violation("a buffer over memory that is not whole cache lines is a second copy");
        buffer->memory = (sim_memory){.address = storage, .kind = SIM_REGISTERED};
        if (!sim_register(buffer->device, storage, bytes, 0))
            sim_violation("two buffers are over the same memory");
    } else if (buffer) {
        buffer->memory.kind = flags & CL_MEM_ALLOC_HOST_PTR ? SIM_HOST : SIM_DEVICE;
        buffer->memory.address = sim_allocate(buffer->device, buffer->memory.kind, bytes, 0);
    }
    return (cl_mem)buffer;
}

cl_int clRetainEvent(cl_event event)
{
    ((object *)event)->references++;
    return CL_SUCCESS;
}

cl_int clReleaseEvent(cl_event event)
{
    return release(event);
}

cl_int clReleaseMemObject(cl_mem buffer)
{
    return release(buffer);
}

cl_int clReleaseCommandQueue(cl_command_queue queue)
{
    return release(queue);
}

cl_int clReleaseContext(cl_context context)
{
    return release(context);
}

cl_int clReleaseProgram(cl_program program)
{
    return release(program);
}

cl_int clReleaseKernel(cl_kernel kernel)
{
    return release(kernel);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* The loader calls an empty slot like any other, as it would one past a 1.2 driver's table. */
const cl_icd_dispatch dispatch = {
    .clGetPlatformInfo = clGetPlatformInfo,
    .clGetDeviceIDs = clGetDeviceIDs,
    .clGetDeviceInfo = clGetDeviceInfo,
    .clCreateContextFromType = clCreateContextFromType,
    .clCreateContext = clCreateContext,
    .clCreateCommandQueue = clCreateCommandQueue,
    .clCreateBuffer = clCreateBuffer,
    .clEnqueueFillBuffer = clEnqueueFillBuffer,
    .clEnqueueMarkerWithWaitList = clEnqueueMarkerWithWaitList,
    .clFlush = clFlush,
    .clFinish = clFinish,
    .clGetEventInfo = clGetEventInfo,
    .clRetainEvent = clRetainEvent,
    .clReleaseEvent = clReleaseEvent,
    .clReleaseMemObject = clReleaseMemObject,
    .clReleaseCommandQueue = clReleaseCommandQueue,
    .clReleaseContext = clReleaseContext,
    .clEnqueueWriteBuffer = clEnqueueWriteBuffer,
    .clEnqueueReadBuffer = clEnqueueReadBuffer,
    .clEnqueueCopyBuffer = clEnqueueCopyBuffer,
    .clEnqueueWriteBufferRect = clEnqueueWriteBufferRect,
    .clEnqueueReadBufferRect = clEnqueueReadBufferRect,
    .clEnqueueCopyBufferRect = clEnqueueCopyBufferRect,
    .clEnqueueMapBuffer = clEnqueueMapBuffer,
    .clEnqueueUnmapMemObject = clEnqueueUnmapMemObject,
    .clEnqueueBarrierWithWaitList = clEnqueueBarrierWithWaitList,
    .clWaitForEvents = clWaitForEvents,
    .clCreateProgramWithSource = clCreateProgramWithSource,
    .clCreateProgramWithBinary = clCreateProgramWithBinary,
    .clGetProgramInfo = clGetProgramInfo,
    .clBuildProgram = clBuildProgram,
    .clGetProgramBuildInfo = clGetProgramBuildInfo,
    .clCreateKernel = clCreateKernel,
    .clGetKernelInfo = clGetKernelInfo,
    .clGetKernelArgInfo = clGetKernelArgInfo,
    .clGetKernelWorkGroupInfo = clGetKernelWorkGroupInfo,
    .clSetKernelArg = clSetKernelArg,
    .clEnqueueNDRangeKernel = clEnqueueNDRangeKernel,
    .clReleaseProgram = clReleaseProgram,
    .clReleaseKernel = clReleaseKernel,
};
