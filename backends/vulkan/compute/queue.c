/* Queues. Each is a timeline semaphore and a command pool on one of the device's VkQueues.
 *
 * One that is destroyed is only parked, for the next that is made. A wrapped queue is destroyed
 * with its work under way, and may still be waiting for any other's semaphore. */
#include "compute.h"

#define CLOSE_TIMEOUT_NS UINT64_C(5000000000)

static void destroy(vulkan_queue *queue)
{
    vulkan_device *device = queue->device;
    free(queue->open);
    for (vulkan_batch *next; queue->oldest; queue->oldest = next) {
        next = queue->oldest->next;
        free(queue->oldest);
    }
    for (vulkan_event *next; queue->spare_events; queue->spare_events = next) {
        next = queue->spare_events->next;
        device->DestroyQueryPool(device->handle, queue->spare_events->stamp, NULL);
        free(queue->spare_events);
    }
    device->DestroyCommandPool(device->handle, queue->pool, NULL);
    device->DestroySemaphore(device->handle, queue->timeline, NULL);
    vulkan_memory_destroy(device, queue->staging);
    pthread_cond_destroy(&queue->has_backlog);
    pthread_mutex_destroy(&queue->staging_lock);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

static accel_status create(vulkan_device *device, vulkan_queue **out_queue)
{
    VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                      .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphoreCreateInfo timeline = {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type, 0};
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT |
                                             VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = device->context.queue_family};
    vulkan_queue *queue = calloc(1, sizeof *queue);
    if (!queue)
        return accel_fail_memory(device->host);
    queue->device = device;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_mutex_init(&queue->staging_lock, NULL);
    pthread_cond_init(&queue->has_backlog, NULL);
    accel_status status = VULKAN_CALL(device, CreateSemaphore, &timeline, NULL, &queue->timeline);
    if (status == ACCEL_OK)
        status = VULKAN_CALL(device, CreateCommandPool, &pool, NULL, &queue->pool);
    if (status == ACCEL_OK)
        *out_queue = queue;
    else
        destroy(queue);
    return status;
}

static vulkan_queue *unpark(vulkan_device *device)
{
    pthread_mutex_lock(&device->lock);
    vulkan_queue **link = &device->parked;
    while (*link && vulkan_query_queue(*link) != ACCEL_OK)
        link = &(*link)->next;
    vulkan_queue *queue = *link;
    if (queue)
        *link = queue->next;
    pthread_mutex_unlock(&device->lock);
    return queue;
}

static accel_status make(vulkan_device *device, VkQueue handle, bool is_shared, uint32_t flags,
                         void **out_queue)
{
    if ((flags & ACCEL_QUEUE_TIMING) && !device->timestamp_bits)
        return device->host->fail(device->host, ACCEL_ERROR_UNSUPPORTED,
                                  "its queues cannot tell the time");
    vulkan_queue *queue = unpark(device);
    accel_status status = queue ? ACCEL_OK : create(device, &queue);
    if (!queue)
        return status;
    pthread_mutex_lock(&queue->lock);
    queue->handle = handle;
    queue->is_shared = is_shared;
    queue->follows_caller = is_shared;
    queue->is_timed = flags & ACCEL_QUEUE_TIMING;
    pthread_mutex_unlock(&queue->lock);
    *out_queue = queue;
    return ACCEL_OK;
}

accel_status vulkan_create_queue(void *opened, uint32_t flags, void **out_queue)
{
    vulkan_device *device = opened;
    unsigned turn = atomic_fetch_add(&device->queues_made, 1) % device->context.queue_count;
    return make(device, device->queues[turn], false, flags, out_queue);
}

accel_status vulkan_wrap_queue(void *opened, void *native, uint32_t flags, void **out_queue)
{
    vulkan_device *device = opened;
    for (uint32_t i = 0; i < device->context.queue_count; i++)
        if (device->queues[i] == native)
            return make(device, native, true, flags, out_queue);
    return device->host->fail(device->host, ACCEL_ERROR_INVALID_ARGUMENT,
                              "it is not among the first %u VkQueues of the context's family",
                              device->context.queue_count);
}

/* What was held back goes first, since the caller's submissions must follow it. A failure there is
 * kept for the queue's next call. */
void *vulkan_native_queue(void *handle)
{
    vulkan_queue *queue = handle;
    pthread_mutex_lock(&queue->lock);
    bool is_new = !queue->is_shared;
    queue->is_shared = true;
    queue->follows_caller = true;
    pthread_mutex_unlock(&queue->lock);
    if (is_new)
        vulkan_flush(queue, &(uint64_t){0});
    return queue->handle;
}

void vulkan_destroy_queue(void *handle)
{
    vulkan_queue *queue = handle;
    vulkan_device *device = queue->device;
    pthread_mutex_lock(&queue->lock);
    queue->is_shared = false;
    pthread_mutex_unlock(&queue->lock);
    pthread_mutex_lock(&device->lock);
    queue->next = device->parked;
    device->parked = queue;
    pthread_mutex_unlock(&device->lock);
}

bool vulkan_destroy_parked(vulkan_device *device)
{
    bool is_done = true;
    for (vulkan_queue *queue = device->parked; queue; queue = queue->next) {
        vulkan_stop_flusher(queue);
        is_done = is_done &&
                  vulkan_await(queue, queue->submitted, CLOSE_TIMEOUT_NS) != ACCEL_ERROR_TIMEOUT;
    }
    if (!is_done) {
        device->host->log(device->host, ACCEL_LOG_WARNING,
                          "a wrapped Vulkan queue is still working, so its device is left open");
        return false;
    }
    for (vulkan_queue *next; device->parked; device->parked = next) {
        next = device->parked->next;
        destroy(device->parked);
    }
    return true;
}

accel_status vulkan_finish_queue(void *queue)
{
    uint64_t value;
    accel_status status = vulkan_flush(queue, &value);
    return status == ACCEL_OK ? vulkan_await(queue, value, UINT64_MAX) : status;
}

/* Only a submission of ours can find the end of the caller's, and it takes a moment to arrive. */
accel_status vulkan_query_queue(void *handle)
{
    enum {
        MOMENT_NS = 2000000
    };
    vulkan_queue *queue = handle;
    pthread_mutex_lock(&queue->lock);
    bool has_backlog = queue->open;
    bool must_ask = queue->is_shared || queue->failure;
    uint64_t value = queue->submitted;
    pthread_mutex_unlock(&queue->lock);
    accel_status status = vulkan_await(queue, value, 0);
    if (status != ACCEL_OK || !(must_ask || has_backlog))
        return status;
    status = vulkan_flush(queue, &value);
    return status == ACCEL_OK ? vulkan_await(queue, value, must_ask ? MOMENT_NS : 0) : status;
}
