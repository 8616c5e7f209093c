/* Makes and destroys queues, which are immediate command lists. */
#include "compute.h"

#include <stdlib.h>

enum {
    IN_ORDER_SINCE = ZE_MAKE_VERSION(1, 7),
    FLAG_IN_ORDER = 1 << 1, /* ZE_COMMAND_QUEUE_FLAG_IN_ORDER */
};

static accel_status make_queue(lz_gpu *gpu, uint32_t flags, ze_command_list_handle_t list,
                               lz_queue **out_queue)
{
    lz_queue *queue = *out_queue = calloc(1, sizeof *queue);
    if (!queue)
        return accel_fail_memory(gpu->host);
    queue->gpu = gpu;
    queue->list = list;
    queue->is_shared = queue->is_wrapped = list != NULL;
    queue->is_timed = flags & ACCEL_QUEUE_TIMING;
    queue->backlog.gpu = gpu;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_mutex_init(&queue->list_lock, NULL);
    return ACCEL_OK;
}

static accel_status create_list(lz_queue *queue, bool in_order)
{
    lz_gpu *gpu = queue->gpu;
    ze_command_queue_desc_t description = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                           .ordinal = gpu->compute_group,
                                           .flags = in_order ? FLAG_IN_ORDER : 0,
                                           .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    ze_command_list_handle_t list = NULL;
    ze_result_t result = LZ_CALL(&gpu->api, zeCommandListCreateImmediate, gpu->context, gpu->handle,
                                 &description, &list);
    /* An old validation layer refuses the flag, whatever the driver knows. */
    if (in_order && result == ZE_RESULT_ERROR_INVALID_ENUMERATION)
        return create_list(queue, false);
    queue->list = result == ZE_RESULT_SUCCESS ? list : NULL;
    queue->is_in_order = in_order;
    return lz_check(gpu, "zeCommandListCreateImmediate", result);
}

/* An old driver ignores the flag without a word, so its version decides. */
accel_status lz_create_queue(void *device, uint32_t flags, void **out_queue)
{
    lz_gpu *gpu = device;
    lz_queue *queue;
    accel_status status = make_queue(gpu, flags, NULL, &queue);
    if (!queue)
        return status;
    status = create_list(queue, (int)gpu->version >= IN_ORDER_SINCE);
    if (status == ACCEL_OK)
        *out_queue = queue;
    else
        lz_destroy_queue(queue);
    return status;
}

accel_status lz_create_recorder(lz_gpu *gpu, lz_queue **out_recorder)
{
    const ze_command_list_desc_t description = {.stype = ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC,
                                                .commandQueueGroupOrdinal = gpu->compute_group};
    ze_command_list_handle_t list = NULL;
    accel_status status = make_queue(gpu, 0, NULL, out_recorder);
    if (!*out_recorder)
        return status;
    status = LZ_TRY(gpu, zeCommandListCreate, gpu->context, gpu->handle, &description, &list);
    (*out_recorder)->list = status == ACCEL_OK ? list : NULL;
    (*out_recorder)->is_recorder = true;
    return status;
}

/* What is wrong with the caller's list, or NULL. Only API 1.9 can tell. */
static const char *find_list_fault(const lz_gpu *gpu, ze_command_list_handle_t list)
{
    ze_bool_t is_immediate = 0;
    ze_context_handle_t context = NULL;
    ze_device_handle_t device = NULL;
    if (!list)
        return "is NULL, and Level Zero has no default one";
    if (LZ_OK(&gpu->api, zeCommandListIsImmediate, list, &is_immediate) && !is_immediate)
        return "is not an immediate one";
    if (LZ_OK(&gpu->api, zeCommandListGetDeviceHandle, list, &device) && device != gpu->handle)
        return "is another device's";
    if (LZ_OK(&gpu->api, zeCommandListGetContextHandle, list, &context) && context != gpu->context)
        return "is of another context; wrap that with accel_device_wrap first";
    return NULL;
}

accel_status lz_wrap_queue(void *device, void *native, uint32_t flags, void **out_queue)
{
    lz_gpu *gpu = device;
    const char *fault = find_list_fault(gpu, native);
    if (fault)
        return LZ_FAIL(gpu, ACCEL_ERROR_INVALID_ARGUMENT, "the command list %s", fault);
    lz_queue *queue;
    accel_status status = make_queue(gpu, flags, native, &queue);
    *out_queue = queue;
    return status;
}

/* From now on the caller's own commands must follow ours, so none of ours can be late. */
void *lz_native_queue(void *handle)
{
    lz_queue *queue = handle;
    lz_await_zero(queue->gpu, &queue->backlog.length);
    queue->is_shared = true;
    return queue->list;
}

static void destroy_list(lz_gpu *gpu, void *list)
{
    LZ_CALL(&gpu->api, zeCommandListDestroy, list);
}

void lz_destroy_queue(void *handle)
{
    lz_queue *queue = handle;
    lz_end_backlog(&queue->backlog);
    lz_adopt_events(queue->gpu, queue->first_pending);
    if (queue->list && !queue->is_wrapped)
        lz_release(queue->gpu, destroy_list, queue->list);
    pthread_mutex_destroy(&queue->lock);
    pthread_mutex_destroy(&queue->list_lock);
    free(queue);
}
