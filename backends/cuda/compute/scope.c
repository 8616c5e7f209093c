/* Calling the driver in a device's context. */
#include "compute.h"

/* While any thread captures a graph, CUDA by default treats an allocation or a wait on any other
 * stream as a mistake, and discards the capture. Nothing that we do of that kind is part of the
 * graph, so the thread's mode is relaxed for the length of the scope. */
cuda_scope cuda_enter(const cuda_device *device)
{
    const driver_api *api = &device->api;
    cuda_scope scope = {.device = device, .mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    CUcontext current = NULL;
    if (CALL(&scope, get_context, &current) == CUDA_SUCCESS && current != device->context)
        scope.is_pushed = CALL(&scope, push_context, device->context) == CUDA_SUCCESS;
    scope.is_relaxed = DRIVER_CALL(api, exchange_capture_mode, &scope.mode) == CUDA_SUCCESS;
    return scope;
}

CUresult cuda_leave_quietly(cuda_scope *scope)
{
    CUcontext popped;
    if (scope->is_relaxed)
        scope->device->api.exchange_capture_mode(&scope->mode);
    if (scope->is_pushed)
        scope->device->api.pop_context(&popped);
    return scope->result;
}

accel_status cuda_leave(cuda_scope *scope)
{
    return cuda_check(scope->device, cuda_leave_quietly(scope));
}
