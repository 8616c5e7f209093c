/* Events: markers in a queue, or the caller's own cl_event. */
#include "compute.h"

#include <stdlib.h>

typedef struct opencl_event {
    const opencl_opened *device;
    cl_event handle;
    bool is_wrapped;
} opencl_event;

/* Takes over one reference to native. */
static accel_status adopt(const opencl_opened *device, cl_event native, bool is_wrapped,
                          void **out_event)
{
    opencl_event *event = malloc(sizeof *event);
    if (!event) {
        device->cl.clReleaseEvent(native);
        return opencl_fail_memory(device);
    }
    *event = (opencl_event){device, native, is_wrapped};
    *out_event = event;
    return ACCEL_OK;
}

accel_status opencl_record(void *queue, void **out_event)
{
    cl_event marker = NULL;
    accel_status status = opencl_mark(queue, &marker);
    return status == ACCEL_OK ? adopt(((opencl_queue *)queue)->device, marker, false, out_event)
                              : status;
}

accel_status opencl_wrap_event(void *opened, void *native, void **out_event)
{
    const opencl_opened *device = opened;
    const opencl_library *cl = &device->cl;
    cl_context context = NULL;
    cl_int error = cl->clGetEventInfo(native, CL_EVENT_CONTEXT, sizeof(cl_context), &context, NULL);
    accel_status status = opencl_check_context(device, "event", error, context);
    if (status != ACCEL_OK)
        return status;
    /* Neither a query nor another queue's wait would start its work. Once that is done, the queue
     * may be gone; a user event has none. */
    cl_int state = CL_COMPLETE;
    cl_command_queue queue = NULL;
    cl->clGetEventInfo(native, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    if (state == CL_QUEUED)
        cl->clGetEventInfo(native, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &queue, NULL);
    if (queue)
        cl->clFlush(queue);
    cl->clRetainEvent(native);
    return adopt(device, native, true, out_event);
}

void *opencl_native_event(void *handle)
{
    return ((opencl_event *)handle)->handle;
}

void opencl_destroy_event(void *handle)
{
    opencl_event *event = handle;
    event->device->cl.clReleaseEvent(event->handle);
    free(event);
}

/* It serves for another device's event too, if the caller has put both in one context. */
accel_status opencl_after(void *queue_handle, void *handle)
{
    opencl_queue *queue = queue_handle;
    const opencl_event *event = handle;
    if (event->device->context != queue->device->context)
        return ACCEL_ERROR_UNSUPPORTED;
    return opencl_submit(
        queue, "clEnqueueBarrierWithWaitList",
        queue->device->cl.clEnqueueBarrierWithWaitList(queue->handle, 1, &event->handle, NULL));
}

/* The caller can fail an event of its own, and that says nothing about the device. */
static accel_status fail_event(const opencl_event *event, const char *call, cl_int error)
{
    return event->is_wrapped ? opencl_fail_as(event->device, ACCEL_ERROR_DEVICE, call, error)
                             : opencl_fail_work(event->device, call, error);
}

accel_status opencl_query_event(void *handle)
{
    const opencl_event *event = handle;
    cl_int state = CL_QUEUED;
    cl_int error = event->device->cl.clGetEventInfo(
        event->handle, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
    if (error != CL_SUCCESS)
        return fail_event(event, "clGetEventInfo", error);
    if (state < 0)
        return fail_event(event, "the work", state);
    return state == CL_COMPLETE ? ACCEL_OK : ACCEL_ERROR_TIMEOUT;
}

accel_status opencl_query_marker(const opencl_opened *device, cl_event marker)
{
    return opencl_query_event(&(opencl_event){device, marker, false});
}

accel_status opencl_finish_event(void *handle)
{
    const opencl_event *event = handle;
    cl_int error = event->device->cl.clWaitForEvents(1, &event->handle);
    if (error == CL_SUCCESS)
        return ACCEL_OK;
    /* The event's own state has the cause. */
    accel_status status = opencl_query_event(handle);
    return status == ACCEL_OK || status == ACCEL_ERROR_TIMEOUT
               ? fail_event(event, "clWaitForEvents", error)
               : status;
}

static accel_status read_time(const opencl_event *event, cl_ulong *out_ns)
{
    cl_int error = event->device->cl.clGetEventProfilingInfo(
        event->handle, CL_PROFILING_COMMAND_END, sizeof *out_ns, out_ns, NULL);
    return error == CL_SUCCESS ? ACCEL_OK
                               : opencl_fail(event->device, "clGetEventProfilingInfo", error);
}

accel_status opencl_elapsed(void *start, void *end, int64_t *out_ns)
{
    cl_ulong start_ns = 0;
    cl_ulong end_ns = 0;
    accel_status status = read_time(start, &start_ns);
    if (status == ACCEL_OK)
        status = read_time(end, &end_ns);
    *out_ns = (int64_t)(end_ns - start_ns);
    return status;
}
