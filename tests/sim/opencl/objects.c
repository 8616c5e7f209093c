/* Just enough of OpenCL 1.2's objects to open a device and have its work fail; PoCL does the rest.
 * Nothing is computed, buffers have no contents, and one thread makes all calls.
 *
 * A [device] section's "opens" lets it have a context, "context_error" refuses one, and "outcome"
 * is the error that its commands end with. It is a violation to make a context for any other
 * device, to look at a marker that was never flushed, and to leave an object at exit. */
#include "icd.h"

#include <stdlib.h>

typedef struct object {
    const cl_icd_dispatch *dispatch;
    struct object *parent; /* kept alive: a marker's queue, or a context */
    int references;
    int device;
    unsigned queued; /* a queue's commands, or a marker's place among them */
    unsigned flushed;
} object;

static int live_count;

static __attribute__((destructor)) void check_leaks(void)
{
    if (live_count)
        sim_violation("%d objects were never released", live_count);
}

static void *create(const char *function, void *parent, cl_int *out_error)
{
    long long planted = CL_SUCCESS;
    object *made = sim_enter(function, &planted) ? NULL : malloc(sizeof *made);
    *out_error = (cl_int)planted;
    if (!made)
        return NULL;
    *made = (object){.dispatch = &dispatch, .parent = parent, .references = 1};
    if (parent) {
        made->parent->references++;
        made->device = made->parent->device;
    }
    live_count++;
    return made;
}

static cl_int release(void *handle)
{
    for (object *at = handle, *parent; at && --at->references == 0; at = parent) {
        parent = at->parent;
        free(at);
        live_count--;
    }
    return CL_SUCCESS;
}

static cl_int outcome(const object *of)
{
    return (cl_int)sim_number("opencl", "device", of->device, "outcome", CL_COMPLETE);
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
    object *context = *out_error ? NULL : create(__func__, NULL, out_error);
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
    return create(__func__, context, out_error);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void *storage,
                      cl_int *out_error)
{
    if (!bytes || !storage != !(flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)))
        sim_violation("a buffer is empty, or its flags and its storage disagree");
    return create(__func__, context, out_error);
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                           size_t pattern_bytes, size_t offset, size_t bytes, cl_uint wait_count,
                           const cl_event *waits, cl_event *out_event)
{
    (void)pattern, (void)pattern_bytes, (void)offset, (void)bytes;
    (void)wait_count, (void)waits, (void)out_event;
    SIM_ENTER(cl_int);
    if (((object *)queue)->parent != ((object *)buffer)->parent)
        sim_violation("a buffer is not of its queue's context");
    ((object *)queue)->queued++;
    return CL_SUCCESS;
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint wait_count,
                                   const cl_event *waits, cl_event *out_event)
{
    (void)wait_count, (void)waits;
    cl_int error;
    object *marker = create(__func__, queue, &error);
    if (marker)
        marker->queued = ++marker->parent->queued;
    *out_event = (cl_event)marker;
    return error;
}

cl_int clFlush(cl_command_queue queue)
{
    SIM_ENTER(cl_int);
    ((object *)queue)->flushed = ((object *)queue)->queued;
    return CL_SUCCESS;
}

cl_int clFinish(cl_command_queue queue)
{
    SIM_ENTER(cl_int);
    object *own = (object *)queue;
    own->flushed = own->queued;
    return own->queued ? outcome(own) : CL_SUCCESS;
}

cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t room, void *out, size_t *out_bytes)
{
    SIM_ENTER(cl_int);
    const object *marker = (object *)event;
    if (name != CL_EVENT_COMMAND_EXECUTION_STATUS)
        return CL_INVALID_VALUE;
    if (marker->queued > marker->parent->flushed)
        sim_violation("a marker that was never flushed may never be reached");
    cl_int state = outcome(marker);
    return answer(&state, sizeof state, room, out, out_bytes);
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
};
