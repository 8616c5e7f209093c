/* Events. Each is a value of a timeline semaphore, and on a timed queue also a timestamp. */
#include "compute.h"

/* A stamp can be written again once the work that wrote it last is done. */
static vulkan_event *take_spare(vulkan_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    vulkan_event **link = &queue->spare_events;
    while (*link && (*link)->native.value > queue->completed)
        link = &(*link)->next;
    vulkan_event *event = *link;
    if (event)
        *link = event->next;
    pthread_mutex_unlock(&queue->lock);
    return event;
}

static accel_status write_stamp(vulkan_queue *queue, vulkan_event *event)
{
    static const VkQueryPoolCreateInfo info = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                               .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                               .queryCount = 1};
    vulkan_device *device = queue->device;
    VkCommandBuffer commands;
    accel_status status =
        event->stamp ? ACCEL_OK : VULKAN_CALL(device, CreateQueryPool, &info, NULL, &event->stamp);
    if (status == ACCEL_OK)
        status = vulkan_begin(queue, false, &commands);
    if (status != ACCEL_OK)
        return status;
    device->CmdResetQueryPool(commands, event->stamp, 0, 1);
    device->CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, event->stamp, 0);
    return vulkan_end(queue);
}

accel_status vulkan_record(void *handle, void **out_event)
{
    vulkan_queue *queue = handle;
    vulkan_event *event = queue->is_timed ? take_spare(queue) : NULL;
    if (!event && !(event = calloc(1, sizeof *event)))
        return accel_fail_memory(queue->device->host);
    event->native = (accel_vulkan_event){sizeof event->native, 0, (uintptr_t)queue->timeline, 0};
    event->device = queue->device;
    event->queue = queue;
    accel_status status = queue->is_timed ? write_stamp(queue, event) : ACCEL_OK;
    if (status == ACCEL_OK)
        status = vulkan_flush(queue, &event->native.value);
    if (status == ACCEL_OK)
        *out_event = event;
    else
        vulkan_destroy_event(event);
    return status;
}

accel_status vulkan_wrap_event(void *opened, void *native, void **out_event)
{
    vulkan_device *device = opened;
    const accel_vulkan_event *given = native;
    if (given->struct_size < sizeof *given || given->struct_size > 4096 || !given->semaphore)
        return device->host->fail(
            device->host, ACCEL_ERROR_INVALID_ARGUMENT,
            "it must be an accel_vulkan_event with its size and semaphore filled in");
    vulkan_event *event = calloc(1, sizeof *event);
    if (!event)
        return accel_fail_memory(device->host);
    event->native = (accel_vulkan_event){sizeof *given, 0, given->semaphore, given->value};
    event->device = device;
    *out_event = event;
    return ACCEL_OK;
}

void *vulkan_native_event(void *event)
{
    return &((vulkan_event *)event)->native;
}

void vulkan_destroy_event(void *handle)
{
    vulkan_event *event = handle;
    if (!event->stamp) {
        free(event);
        return;
    }
    vulkan_queue *queue = event->queue;
    pthread_mutex_lock(&queue->lock);
    event->next = queue->spare_events;
    queue->spare_events = event;
    pthread_mutex_unlock(&queue->lock);
}

accel_status vulkan_after(void *on, void *handle)
{
    vulkan_queue *queue = on;
    const vulkan_event *event = handle;
    if (!event->queue || event->queue->follows_caller)
        queue->follows_caller = true;
    return event->queue == queue ? ACCEL_OK : vulkan_submit_wait(queue, &event->native);
}

static accel_status await_event(const vulkan_event *event, uint64_t timeout_ns)
{
    if (event->queue)
        return vulkan_await(event->queue, event->native.value, timeout_ns);
    VkSemaphore semaphore = VULKAN_HANDLE(VkSemaphore, event->native.semaphore);
    VkSemaphoreWaitInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                .semaphoreCount = 1,
                                .pSemaphores = &semaphore,
                                .pValues = &event->native.value};
    VkResult result = event->device->WaitSemaphores(event->device->handle, &info, timeout_ns);
    return result == VK_TIMEOUT ? ACCEL_ERROR_TIMEOUT
                                : vulkan_check(event->device, "vkWaitSemaphores", result);
}

accel_status vulkan_finish_event(void *event)
{
    return await_event(event, UINT64_MAX);
}

accel_status vulkan_query_event(void *event)
{
    return await_event(event, 0);
}

static accel_status read_stamp(const vulkan_event *event, uint64_t *out_ticks)
{
    const vulkan_device *device = event->device;
    if (!event->stamp)
        return device->host->fail(device->host, ACCEL_ERROR_UNSUPPORTED,
                                  "a wrapped semaphore tells no time");
    return VULKAN_CALL(device, GetQueryPoolResults, event->stamp, 0, 1, sizeof *out_ticks,
                       out_ticks, sizeof *out_ticks,
                       VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
}

accel_status vulkan_elapsed(void *start, void *end, int64_t *out_ns)
{
    const vulkan_device *device = ((vulkan_event *)start)->device;
    uint64_t from = 0;
    uint64_t to = 0;
    accel_status status = read_stamp(start, &from);
    if (status == ACCEL_OK)
        status = read_stamp(end, &to);
    if (status != ACCEL_OK)
        return status;
    /* The counter wraps at its own width. */
    uint32_t unused_bits = 64 - device->timestamp_bits;
    int64_t ticks = (int64_t)((to - from) << unused_bits) >> unused_bits;
    *out_ns = (int64_t)((double)ticks * device->physical->properties.limits.timestampPeriod);
    return ACCEL_OK;
}
