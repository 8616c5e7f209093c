/* Queues, which are streams. */
#include "compute.h"

#include <stdlib.h>

static cuda_queue *new_queue(const cuda_device *device, uint32_t flags)
{
    cuda_queue *queue = malloc(sizeof *queue);
    if (queue)
        *queue = (cuda_queue){
            .context = device->context,
            .get_context = device->api.get_context,
            .push_context = device->api.push_context,
            .pop_context = device->api.pop_context,
            .launch = device->api.launch,
            .device = device,
            .event_flags = flags & ACCEL_QUEUE_TIMING ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING,
        };
    return queue;
}

/* A blocking stream would take turns with all that the process puts on the default stream. */
accel_status cuda_create_queue(void *opened, uint32_t flags, void **out_queue)
{
    cuda_queue *queue = new_queue(opened, flags);
    if (!queue)
        return cuda_check(opened, CUDA_ERROR_OUT_OF_MEMORY);
    cuda_scope scope = cuda_enter(opened);
    if (CALL(&scope, create_stream, &queue->stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS)
        *out_queue = queue;
    else
        free(queue);
    return cuda_leave(&scope);
}

accel_status cuda_wrap_queue(void *opened, void *native, uint32_t flags, void **out_queue)
{
    const cuda_device *device = opened;
    CUcontext context = NULL;
    cuda_scope scope = cuda_enter(device);
    CALL(&scope, get_stream_context, native, &context);
    accel_status status = cuda_leave(&scope);
    if (status != ACCEL_OK)
        return status;
    if (context != device->context)
        return cuda_fail(device, ACCEL_ERROR_INVALID_ARGUMENT,
                         "the stream is of another device or context; for a context of your own, "
                         "use accel_device_wrap");
    cuda_queue *queue = *out_queue = new_queue(device, flags);
    if (!queue)
        return cuda_check(device, CUDA_ERROR_OUT_OF_MEMORY);
    queue->stream = native;
    queue->is_wrapped = true;
    return ACCEL_OK;
}

void *cuda_native_queue(void *handle)
{
    return ((cuda_queue *)handle)->stream;
}

void cuda_destroy_queue(void *handle)
{
    cuda_queue *queue = handle;
    if (!queue->is_wrapped) {
        cuda_scope scope = cuda_enter(queue->device);
        CALL(&scope, destroy_stream, queue->stream);
        cuda_leave_quietly(&scope);
    }
    free(queue);
}

bool cuda_is_capturing(cuda_scope *scope, CUstream stream)
{
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    return scope->device->api.is_capturing &&
           CALL(scope, is_capturing, stream, &status) == CUDA_SUCCESS &&
           status != CU_STREAM_CAPTURE_STATUS_NONE;
}

/* Even to ask after a stream that is being captured would discard the caller's graph. */
static accel_status wait_for(const cuda_queue *queue, bool blocks)
{
    cuda_scope scope = cuda_enter(queue->device);
    if (cuda_is_capturing(&scope, queue->stream)) {
        cuda_leave_quietly(&scope);
        return cuda_fail(queue->device, ACCEL_ERROR_INVALID_ARGUMENT,
                         "the stream is being captured into a graph, so its work has not started");
    }
    if (blocks)
        CALL(&scope, finish_stream, queue->stream);
    else
        CALL(&scope, query_stream, queue->stream);
    return cuda_leave(&scope);
}

accel_status cuda_finish_queue(void *handle)
{
    return wait_for(handle, true);
}

accel_status cuda_query_queue(void *handle)
{
    return wait_for(handle, false);
}
