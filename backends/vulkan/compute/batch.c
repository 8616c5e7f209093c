/* Recording and submitting. A submission costs far more than a command, but work must start without
 * a further call. So a command is submitted at once while the device has little to do. Otherwise it
 * joins a batch, which the queue's thread submits when the device is about to run dry. */
#include "compute.h"

#include <signal.h>

enum {
    AHEAD = 2,          /* submissions under way that keep a device busy */
    MAX_AHEAD = 256,    /* with this many the queue is full */
    MAX_COMMANDS = 256, /* a kernel driver's watchdog times a whole batch */
    NAP_NS = 100000000, /* how soon the thread notices that it is to stop */
    WORK_STAGES = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
    WRITES = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT,
    ACCESSES = WRITES | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT,
};

static void note_completed(vulkan_queue *queue, uint64_t value)
{
    uint64_t seen = queue->completed;
    while (seen < value && !atomic_compare_exchange_weak(&queue->completed, &seen, value))
        ;
}

static VkResult wait_for(vulkan_queue *queue, uint64_t value, uint64_t timeout_ns)
{
    if (queue->completed >= value)
        return VK_SUCCESS;
    VkSemaphoreWaitInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                .semaphoreCount = 1,
                                .pSemaphores = &queue->timeline,
                                .pValues = &value};
    VkResult result = queue->device->WaitSemaphores(queue->device->handle, &info, timeout_ns);
    if (result == VK_SUCCESS)
        note_completed(queue, value);
    return result;
}

accel_status vulkan_await(vulkan_queue *queue, uint64_t value, uint64_t timeout_ns)
{
    VkResult result = wait_for(queue, value, timeout_ns);
    return result == VK_TIMEOUT ? ACCEL_ERROR_TIMEOUT
                                : vulkan_check(queue->device, "vkWaitSemaphores", result);
}

static bool is_ahead_by(vulkan_queue *queue, uint64_t count)
{
    return queue->submitted >= count && wait_for(queue, queue->submitted - count + 1, 0);
}

static void add_barrier(const vulkan_device *device, VkCommandBuffer commands,
                        VkPipelineStageFlags before, VkAccessFlags written,
                        VkPipelineStageFlags after, VkAccessFlags accessed)
{
    VkMemoryBarrier barrier = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, written, accessed};
    device->CmdPipelineBarrier(commands, before, after, 0, 1, &barrier, 0, NULL, 0, NULL);
}

/* This orders the next submission too, and lets the host read the results. */
static void add_last_barrier(const vulkan_device *device, VkCommandBuffer commands,
                             VkPipelineStageFlags after)
{
    add_barrier(device, commands, WORK_STAGES, WRITES, VK_PIPELINE_STAGE_HOST_BIT | after,
                VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT);
}

/* A list cannot know whether the caller will have come to share the queue by the time it ends. */
void vulkan_record_barrier(const vulkan_device *device, VkCommandBuffer commands, bool is_last)
{
    if (is_last)
        add_last_barrier(device, commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    else
        add_barrier(device, commands, WORK_STAGES, WRITES, WORK_STAGES, ACCESSES);
}

/* commands and event may each be NULL. */
static VkResult submit(vulkan_queue *queue, const VkCommandBuffer *commands,
                       const accel_vulkan_event *event)
{
    static const VkPipelineStageFlags everything = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
    const vulkan_device *device = queue->device;
    uint64_t value = queue->submitted + 1;
    VkSemaphore awaited = event ? VULKAN_HANDLE(VkSemaphore, event->semaphore) : NULL;
    VkTimelineSemaphoreSubmitInfo values = {.sType =
                                                VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                            .waitSemaphoreValueCount = event != NULL,
                                            .pWaitSemaphoreValues = event ? &event->value : NULL,
                                            .signalSemaphoreValueCount = 1,
                                            .pSignalSemaphoreValues = &value};
    VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .pNext = &values,
                         .waitSemaphoreCount = event != NULL,
                         .pWaitSemaphores = &awaited,
                         .pWaitDstStageMask = &everything,
                         .commandBufferCount = commands != NULL,
                         .pCommandBuffers = commands,
                         .signalSemaphoreCount = 1,
                         .pSignalSemaphores = &queue->timeline};
    device->context.lock_queues(device->context.user);
    VkResult result = device->QueueSubmit(queue->handle, 1, &info, NULL);
    device->context.unlock_queues(device->context.user);
    if (result == VK_SUCCESS)
        queue->submitted = value;
    return result;
}

static VkResult submit_open(vulkan_queue *queue)
{
    vulkan_batch *batch = queue->open;
    add_last_barrier(queue->device, batch->commands,
                     queue->is_shared ? VK_PIPELINE_STAGE_ALL_COMMANDS_BIT : WORK_STAGES);
    VkResult result = queue->device->EndCommandBuffer(batch->commands);
    if (result == VK_SUCCESS)
        result = submit(queue, &batch->commands, NULL);
    *batch = (vulkan_batch){batch->commands, queue->submitted, NULL};
    *(queue->oldest ? &queue->newest->next : &queue->oldest) = batch;
    queue->newest = batch;
    queue->open = NULL;
    return result;
}

/* Work that was accepted and cannot run loses the device, since later results would be wrong. The
 * host then frees everything at once, so what is still running must end first. */
static void submit_accepted(vulkan_queue *queue)
{
    const vulkan_device *device = queue->device;
    if (!queue->open || (queue->failure = submit_open(queue)) == VK_SUCCESS)
        return;
    device->context.lock_queues(device->context.user);
    if (device->is_wrapped)
        wait_for(queue, queue->submitted, UINT64_MAX);
    else
        device->DeviceWaitIdle(device->handle);
    device->context.unlock_queues(device->context.user);
}

static accel_status unlock(vulkan_queue *queue)
{
    VkResult failure = queue->failure;
    pthread_mutex_unlock(&queue->lock);
    const accel_host *host = queue->device->host;
    if (failure == VK_SUCCESS || failure == VK_ERROR_DEVICE_LOST)
        return vulkan_check(queue->device, "vkQueueSubmit", failure);
    return host->fail(host, ACCEL_ERROR_DEVICE_LOST,
                      "queued work could not be submitted (VkResult %d)", failure);
}

static void *flush_backlog(void *subject)
{
    vulkan_queue *queue = subject;
    pthread_mutex_lock(&queue->lock);
    while (!queue->is_stopping) {
        if (!queue->open) {
            pthread_cond_wait(&queue->has_backlog, &queue->lock);
            continue;
        }
        uint64_t submitted = queue->submitted;
        pthread_mutex_unlock(&queue->lock);
        VkResult result = wait_for(queue, submitted - AHEAD + 1, NAP_NS);
        pthread_mutex_lock(&queue->lock);
        if (result != VK_TIMEOUT && queue->submitted == submitted)
            submit_accepted(queue);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

/* The thread takes none of the program's signals. */
static bool wake_flusher(vulkan_queue *queue)
{
    if (!queue->has_flusher) {
        sigset_t all;
        sigset_t before;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &before);
        queue->has_flusher = !pthread_create(&queue->flusher, NULL, flush_backlog, queue);
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    }
    pthread_cond_signal(&queue->has_backlog);
    return queue->has_flusher;
}

void vulkan_stop_flusher(vulkan_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    queue->is_stopping = true;
    pthread_cond_signal(&queue->has_backlog);
    pthread_mutex_unlock(&queue->lock);
    if (queue->has_flusher)
        pthread_join(queue->flusher, NULL);
}

/* Puts a batch that is not in use at the head of the list. */
static accel_status provide_batch(vulkan_queue *queue)
{
    vulkan_device *device = queue->device;
    if (queue->oldest && wait_for(queue, queue->oldest->value, 0) == VK_SUCCESS)
        return ACCEL_OK;
    VkCommandBufferAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                        .commandPool = queue->pool,
                                        .commandBufferCount = 1};
    vulkan_batch *batch = calloc(1, sizeof *batch);
    if (!batch)
        return accel_fail_memory(device->host);
    accel_status status = VULKAN_CALL(device, AllocateCommandBuffers, &info, &batch->commands);
    if (status != ACCEL_OK) {
        free(batch);
        return status;
    }
    batch->next = queue->oldest;
    queue->newest = queue->oldest ? queue->newest : batch;
    queue->oldest = batch;
    return ACCEL_OK;
}

static accel_status open_batch(vulkan_queue *queue)
{
    static const VkCommandBufferBeginInfo once = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
        .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
    accel_status status = provide_batch(queue);
    if (status == ACCEL_OK)
        status = vulkan_check(queue->device, "vkBeginCommandBuffer",
                              queue->device->BeginCommandBuffer(queue->oldest->commands, &once));
    if (status != ACCEL_OK)
        return status;
    queue->open = queue->oldest;
    queue->oldest = queue->oldest->next;
    queue->open_count = 0;
    queue->bound = NULL;
    if (queue->is_shared)
        add_barrier(queue->device, queue->open->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                    VK_ACCESS_MEMORY_WRITE_BIT, WORK_STAGES, ACCESSES);
    return ACCEL_OK;
}

/* Lets go of the queue's lock while it waits. */
static accel_status await_room(vulkan_queue *queue)
{
    if (queue->submitted - queue->completed < MAX_AHEAD)
        return ACCEL_OK;
    uint64_t room_at = queue->submitted - MAX_AHEAD + 1;
    pthread_mutex_unlock(&queue->lock);
    accel_status status = vulkan_await(queue, room_at, UINT64_MAX);
    pthread_mutex_lock(&queue->lock);
    return status;
}

accel_status vulkan_begin(vulkan_queue *queue, bool may_block, VkCommandBuffer *out_commands)
{
    pthread_mutex_lock(&queue->lock);
    accel_status status = !queue->open && may_block ? await_room(queue) : ACCEL_OK;
    if (queue->failure)
        return unlock(queue);
    if (status == ACCEL_OK && queue->open)
        vulkan_record_barrier(queue->device, queue->open->commands, false);
    else if (status == ACCEL_OK)
        status = open_batch(queue);
    if (status == ACCEL_OK)
        *out_commands = queue->open->commands;
    else
        pthread_mutex_unlock(&queue->lock);
    return status;
}

accel_status vulkan_end(vulkan_queue *queue)
{
    if (++queue->open_count == MAX_COMMANDS) {
        submit_accepted(queue);
    } else if (queue->open_count == 1 && (queue->is_shared || !queue->device->can_defer ||
                                          !is_ahead_by(queue, AHEAD) || !wake_flusher(queue))) {
        /* Nothing has been accepted yet, so a failure is this call's alone. */
        VkResult result = submit_open(queue);
        pthread_mutex_unlock(&queue->lock);
        return vulkan_check(queue->device, "vkQueueSubmit", result);
    }
    return unlock(queue);
}

accel_status vulkan_flush(vulkan_queue *queue, uint64_t *out_value)
{
    pthread_mutex_lock(&queue->lock);
    submit_accepted(queue);
    /* The timeline knows nothing of what the caller has submitted since. */
    VkResult result = queue->is_shared ? submit(queue, NULL, NULL) : VK_SUCCESS;
    *out_value = queue->submitted;
    accel_status status = unlock(queue);
    return status == ACCEL_OK ? vulkan_check(queue->device, "vkQueueSubmit", result) : status;
}

accel_status vulkan_submit_wait(vulkan_queue *queue, const accel_vulkan_event *event)
{
    pthread_mutex_lock(&queue->lock);
    submit_accepted(queue);
    VkResult result = submit(queue, NULL, event);
    /* Mesa still uses the awaited semaphore just after it has signalled ours. A second submission
     * ends later, so the first can be destroyed once this queue is idle. */
    if (result == VK_SUCCESS)
        result = submit(queue, NULL, NULL);
    accel_status status = unlock(queue);
    return status == ACCEL_OK ? vulkan_check(queue->device, "vkQueueSubmit", result) : status;
}

accel_status vulkan_submit_recorded(vulkan_queue *queue, VkCommandBuffer commands)
{
    pthread_mutex_lock(&queue->lock);
    accel_status status = queue->is_shared ? ACCEL_ERROR_UNSUPPORTED : await_room(queue);
    submit_accepted(queue);
    if (status == ACCEL_OK && !queue->failure)
        status = vulkan_check(queue->device, "vkQueueSubmit", submit(queue, &commands, NULL));
    accel_status failure = unlock(queue);
    return failure == ACCEL_OK ? status : failure;
}
