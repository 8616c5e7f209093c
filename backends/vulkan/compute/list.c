/* Lists, which are command buffers that are submitted again and again. */
#include "compute.h"

typedef struct vulkan_list {
    vulkan_device *device;
    VkCommandPool pool;
    VkCommandBuffer commands;
} vulkan_list;

void vulkan_destroy_list(void *handle)
{
    vulkan_list *list = handle;
    list->device->DestroyCommandPool(list->device->handle, list->pool, NULL);
    free(list);
}

static accel_status record(const vulkan_device *device, VkCommandBuffer commands,
                           const accel_compute_step *const *steps, size_t count)
{
    static const VkCommandBufferBeginInfo often = {
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
        .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT};
    VkPipeline bound = NULL;
    accel_status status =
        vulkan_check(device, "vkBeginCommandBuffer", device->BeginCommandBuffer(commands, &often));
    for (size_t i = 0; status == ACCEL_OK && i < count; i++) {
        if (steps[i]->kind == ACCEL_STEP_LAUNCH)
            status = vulkan_record_launch(commands, &bound, steps[i]);
        else
            vulkan_record_transfer(device, commands, steps[i]);
        vulkan_record_barrier(device, commands, i + 1 == count);
    }
    return status == ACCEL_OK
               ? vulkan_check(device, "vkEndCommandBuffer", device->EndCommandBuffer(commands))
               : status;
}

accel_status vulkan_create_list(void *opened, const accel_compute_step *const *steps, size_t count,
                                void **out_list)
{
    vulkan_device *device = opened;
    vulkan_list *list = calloc(1, sizeof *list);
    if (!list)
        return accel_fail_memory(device->host);
    list->device = device;
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = device->context.queue_family};
    accel_status status = VULKAN_CALL(device, CreateCommandPool, &pool, NULL, &list->pool);
    if (status != ACCEL_OK) {
        free(list);
        return status;
    }
    VkCommandBufferAllocateInfo one = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                       .commandPool = list->pool,
                                       .commandBufferCount = 1};
    status = VULKAN_CALL(device, AllocateCommandBuffers, &one, &list->commands);
    if (status == ACCEL_OK)
        status = record(device, list->commands, steps, count);
    if (status == ACCEL_OK)
        *out_list = list;
    else
        vulkan_destroy_list(list);
    return status;
}

accel_status vulkan_submit_list(void *queue_handle, void *handle)
{
    return vulkan_submit_recorded(queue_handle, ((const vulkan_list *)handle)->commands);
}
