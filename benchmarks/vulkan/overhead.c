/* vulkan-overhead [SELECTOR [TURNS]]: the same work through accel and in plain Vulkan, taking turns
 * on one VkDevice. Prints "NAME OURS NATIVE" for each kind of work, as medians in seconds.
 *
 * The plain side records one command buffer, submits it and waits for a fence. It has the barriers
 * that put its commands in order and show their results to the host. For "replay" and "timeline" it
 * has recorded beforehand, and only the submission is timed. */
#include "../turns.h"

#include <accel/vulkan.h>
#include <string.h>
#include <vulkan/vulkan_core.h>

#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name
/* NOLINTBEGIN(performance-no-int-to-ptr) */

enum {
    COPY_BYTES = 64 << 20,
    MANY = 1000,
    LISTED = 300,
};

static accel_queue *queue;
static accel_kernel *kernel;
static accel_list *list;
static accel_buffer *on_device; /* both sides use these, so that where pages lie favours neither */
static accel_buffer *on_host;

static VkDevice native_device;
static VkQueue native_queue;
static VkCommandPool pool;
static VkCommandBuffer commands;
static VkFence fence;
static VkSemaphore timeline;
static uint64_t submitted;
static VkShaderModule shader;
static VkPipelineLayout layout;
static VkPipeline pipeline;

static const accel_launch single = ACCEL_LAUNCH_1D(1, 1);

static void await(void)
{
    MUST(accel_queue_wait(queue, ACCEL_FOREVER));
}

static void replay(void)
{
    MUST(accel_queue_submit(queue, list));
}

static void launch_times(int count)
{
    for (int i = 0; i < count; i++)
        MUST(accel_queue_launch(queue, kernel, &single, NULL, 0));
    await();
}

static void copy(accel_buffer *to, accel_buffer *from)
{
    MUST(accel_queue_copy(queue, to, 0, from, 0, COPY_BYTES));
    await();
}

static void begin(VkCommandBufferUsageFlags usage)
{
    VkCommandBufferBeginInfo info = {TYPE(COMMAND_BUFFER_BEGIN_INFO), .flags = usage};
    MUST(vkBeginCommandBuffer(commands, &info));
}

static void barrier(VkPipelineStageFlags before, VkPipelineStageFlags after)
{
    VkMemoryBarrier memory = {TYPE(MEMORY_BARRIER), .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                              .dstAccessMask =
                                  VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
    vkCmdPipelineBarrier(commands, before, after, 0, 1, &memory, 0, NULL, 0, NULL);
}

static void end(VkPipelineStageFlags stage)
{
    barrier(stage, stage | VK_PIPELINE_STAGE_HOST_BIT);
    MUST(vkEndCommandBuffer(commands));
}

/* accel is idle meanwhile, so its lock on the VkQueue is not needed. */
static void submit_natively(void)
{
    VkSubmitInfo submit = {TYPE(SUBMIT_INFO), .commandBufferCount = 1,
                           .pCommandBuffers = &commands};
    MUST(vkQueueSubmit(native_queue, 1, &submit, fence));
}

static void await_natively(void)
{
    MUST(vkWaitForFences(native_device, 1, &fence, VK_TRUE, UINT64_MAX));
    MUST(vkResetFences(native_device, 1, &fence));
}

/* A fence cannot order other queues, so what has events signals a timeline instead. */
static void submit_on_timeline(void)
{
    submitted++;
    VkTimelineSemaphoreSubmitInfo value = {TYPE(TIMELINE_SEMAPHORE_SUBMIT_INFO),
                                           .signalSemaphoreValueCount = 1,
                                           .pSignalSemaphoreValues = &submitted};
    VkSubmitInfo submit = {TYPE(SUBMIT_INFO),         .pNext = &value,
                           .commandBufferCount = 1,   .pCommandBuffers = &commands,
                           .signalSemaphoreCount = 1, .pSignalSemaphores = &timeline};
    MUST(vkQueueSubmit(native_queue, 1, &submit, NULL));
}

static void await_timeline(void)
{
    VkSemaphoreWaitInfo wait = {TYPE(SEMAPHORE_WAIT_INFO), .semaphoreCount = 1,
                                .pSemaphores = &timeline, .pValues = &submitted};
    MUST(vkWaitSemaphores(native_device, &wait, UINT64_MAX));
}

static void record_natively(int count, VkCommandBufferUsageFlags usage)
{
    const VkPipelineStageFlags stage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    begin(usage);
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    for (int i = 0; i < count; i++) {
        if (i)
            barrier(stage, stage);
        vkCmdDispatch(commands, 1, 1, 1);
    }
    end(stage);
}

static void launch_times_natively(int count)
{
    record_natively(count, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
    submit_natively();
    await_natively();
}

static VkBuffer native_of(const accel_buffer *buffer)
{
    return (VkBuffer)((const accel_vulkan_buffer *)accel_buffer_native(buffer))->buffer;
}

static void copy_natively(accel_buffer *to, accel_buffer *from)
{
    begin(VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
    vkCmdCopyBuffer(commands, native_of(from), native_of(to), 1, &(VkBufferCopy){0, 0, COPY_BYTES});
    end(VK_PIPELINE_STAGE_TRANSFER_BIT);
    submit_natively();
    await_natively();
}

#define BOTH_WAYS(name, function, ...)                                                             \
    static void name(void)                                                                         \
    {                                                                                              \
        function(__VA_ARGS__);                                                                     \
    }                                                                                              \
    static void name##_natively(void)                                                              \
    {                                                                                              \
        function##_natively(__VA_ARGS__);                                                          \
    }
BOTH_WAYS(launch_one, launch_times, 1)
BOTH_WAYS(launch_many, launch_times, MANY)
BOTH_WAYS(upload, copy, on_device, on_host)
BOTH_WAYS(download, copy, on_host, on_device)

static void prepare_natively(const accel_vulkan_context *context, const void *image, size_t bytes)
{
    native_device = context->device;
    vkGetDeviceQueue(native_device, context->queue_family, 0, &native_queue);
    VkCommandPoolCreateInfo pool_info = {TYPE(COMMAND_POOL_CREATE_INFO),
                                         .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                         .queueFamilyIndex = context->queue_family};
    MUST(vkCreateCommandPool(native_device, &pool_info, NULL, &pool));
    VkCommandBufferAllocateInfo one = {TYPE(COMMAND_BUFFER_ALLOCATE_INFO), .commandPool = pool,
                                       .commandBufferCount = 1};
    MUST(vkAllocateCommandBuffers(native_device, &one, &commands));
    MUST(vkCreateFence(native_device, &(VkFenceCreateInfo){TYPE(FENCE_CREATE_INFO)}, NULL, &fence));
    VkSemaphoreTypeCreateInfo type = {TYPE(SEMAPHORE_TYPE_CREATE_INFO),
                                      .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    MUST(vkCreateSemaphore(native_device,
                           &(VkSemaphoreCreateInfo){TYPE(SEMAPHORE_CREATE_INFO), .pNext = &type},
                           NULL, &timeline));
    VkShaderModuleCreateInfo spirv = {TYPE(SHADER_MODULE_CREATE_INFO), .codeSize = bytes,
                                      .pCode = image};
    MUST(vkCreateShaderModule(native_device, &spirv, NULL, &shader));
    VkPipelineLayoutCreateInfo empty = {TYPE(PIPELINE_LAYOUT_CREATE_INFO)};
    MUST(vkCreatePipelineLayout(native_device, &empty, NULL, &layout));
    VkComputePipelineCreateInfo info = {TYPE(COMPUTE_PIPELINE_CREATE_INFO),
                                        .stage = {TYPE(PIPELINE_SHADER_STAGE_CREATE_INFO),
                                                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                  .module = shader, .pName = "accel_test_empty"},
                                        .layout = layout};
    MUST(vkCreateComputePipelines(native_device, NULL, 1, &info, NULL, &pipeline));
}

/* NOLINTEND(performance-no-int-to-ptr) */

int main(int argc, char **argv)
{
    int turns = read_turns(argc, argv, 501);
    accel_context *context;
    accel_device *device;
    accel_module *loaded;
    const void *image;
    size_t bytes;
    MUST(accel_context_create(NULL, &context));
    MUST(accel_acquire(context, argc > 1 ? argv[1] : "vulkan", NULL, &device));
    MUST(strcmp(accel_device_route(device)->backend, "vulkan"));
    MUST(accel_queue_create(device, NULL, &queue));
    MUST(accel_device_test_image(device, &image, &bytes));
    MUST(accel_module_load_memory(device, image, bytes, NULL, &loaded));
    MUST(accel_kernel_create(loaded, "accel_test_empty", &kernel));
    MUST(accel_buffer_create(device, ACCEL_MEMORY_DEVICE, COPY_BYTES, &on_device));
    MUST(accel_buffer_create(device, ACCEL_MEMORY_HOST, COPY_BYTES, &on_host));
    memset(accel_buffer_host_pointer(on_host), 1, COPY_BYTES);
    prepare_natively(accel_device_native_context(device), image, bytes);

    compare("launch", launch_one, launch_one_natively, turns, 20);
    compare("many", launch_many, launch_many_natively, (turns + 4) / 5, 1);
    compare("upload", upload, upload_natively, (turns + 4) / 5, 1);
    compare("download", download, download_natively, (turns + 4) / 5, 1);

    MUST(accel_list_create(device, &list));
    for (int i = 0; i < LISTED; i++)
        MUST(accel_list_launch(list, kernel, &single, NULL, 0));
    record_natively(LISTED, 0);
    compare_parts("replay", (contender){replay, await},
                  (contender){submit_natively, await_natively}, turns, 1);
    compare_parts("timeline", (contender){replay, await},
                  (contender){submit_on_timeline, await_timeline}, turns, 1);

    accel_list_release(list);
    vkDestroySemaphore(native_device, timeline, NULL);
    vkDestroyPipeline(native_device, pipeline, NULL);
    vkDestroyPipelineLayout(native_device, layout, NULL);
    vkDestroyShaderModule(native_device, shader, NULL);
    vkDestroyFence(native_device, fence, NULL);
    vkDestroyCommandPool(native_device, pool, NULL);
    accel_buffer_release(on_host);
    accel_buffer_release(on_device);
    accel_kernel_release(kernel);
    accel_module_release(loaded);
    accel_queue_release(queue);
    accel_device_release(device);
    accel_context_release(context);
    return 0;
}
