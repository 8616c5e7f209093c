/* Mixing accel's work with plain Vulkan. */
#include "user.h"

#include <accel/native.h>
#include <accel/vulkan.h>

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#define TYPE(name) .sType = VK_STRUCTURE_TYPE_##name
#define VK(name) ((PFN_vk##name)get(context.instance, "vk" #name))
/* NOLINTBEGIN(performance-no-int-to-ptr) */

enum {
    BYTES = 4096
};

static accel_vulkan_context context;
static PFN_vkGetInstanceProcAddr get;

static void take_context(void)
{
    context = *(accel_vulkan_context *)accel_device_native_context(device);
    get = (PFN_vkGetInstanceProcAddr)context.get_instance_proc_addr;
}

static const accel_vulkan_buffer *native_of(const accel_buffer *buffer)
{
    return (const accel_vulkan_buffer *)accel_buffer_native(buffer);
}

/* Submits fills of a whole buffer to accel's VkQueue. The caller destroys the pool. */
static VkCommandPool fill_natively(accel_buffer *buffer, uint32_t word, int times)
{
    VkCommandPool pool;
    VkCommandBuffer commands;
    VkCommandPoolCreateInfo pool_info = {TYPE(COMMAND_POOL_CREATE_INFO),
                                         .queueFamilyIndex = context.queue_family};
    MUST(VK(CreateCommandPool)(context.device, &pool_info, NULL, &pool));
    VkCommandBufferAllocateInfo one = {TYPE(COMMAND_BUFFER_ALLOCATE_INFO), .commandPool = pool,
                                       .commandBufferCount = 1};
    MUST(VK(AllocateCommandBuffers)(context.device, &one, &commands));
    MUST(VK(BeginCommandBuffer)(commands,
                                &(VkCommandBufferBeginInfo){TYPE(COMMAND_BUFFER_BEGIN_INFO)}));
    while (times--)
        VK(CmdFillBuffer)(commands, (VkBuffer)native_of(buffer)->buffer, 0, BYTES, word);
    MUST(VK(EndCommandBuffer)(commands));
    VkSubmitInfo submit = {TYPE(SUBMIT_INFO), .commandBufferCount = 1,
                           .pCommandBuffers = &commands};
    VkQueue native = accel_queue_native(queue);
    context.lock_queues(context.user);
    MUST(VK(QueueSubmit)(native, 1, &submit, NULL));
    context.unlock_queues(context.user);
    return pool;
}

/* The caller's commands run between accel's, and a wait covers them. */
void shared_queue(void)
{
    take_context();
    accel_buffer *buffer = new_buffer(device, ACCEL_MEMORY_HOST, BYTES);
    const uint32_t *words = accel_buffer_host_pointer(buffer);
    for (int i = 0; i < 50; i++)
        MUST(accel_queue_fill(queue, buffer, 0, BYTES, "\1", 1));
    VkCommandPool first = fill_natively(buffer, 7, 1);
    MUST(accel_queue_fill(queue, buffer, 0, 4, "", 1));
    MUST(accel_queue_wait(queue, 60000));
    CHECK(words[0] == 0 && words[1] == 7);
    VkCommandPool second = fill_natively(buffer, 8, 1);
    MUST(accel_queue_wait(queue, ACCEL_FOREVER));
    CHECK(words[0] == 8);
    VK(DestroyCommandPool)(context.device, first, NULL);
    VK(DestroyCommandPool)(context.device, second, NULL);
    accel_buffer_release(buffer);
}

/* The synchronisation checks must complain of this. */
void missing_barrier(void)
{
    take_context();
    accel_buffer *buffer = new_buffer(device, ACCEL_MEMORY_DEVICE, BYTES);
    VkCommandPool pool = fill_natively(buffer, 7, 2);
    MUST(accel_queue_wait(queue, ACCEL_FOREVER));
    VK(DestroyCommandPool)(context.device, pool, NULL);
    accel_buffer_release(buffer);
}

static void create_device(void)
{
    VkPhysicalDeviceVulkan12Features features = {TYPE(PHYSICAL_DEVICE_VULKAN_1_2_FEATURES),
                                                 .timelineSemaphore = VK_TRUE,
                                                 .bufferDeviceAddress = VK_TRUE};
    VkDeviceQueueCreateInfo queues = {TYPE(DEVICE_QUEUE_CREATE_INFO),
                                      .queueFamilyIndex = context.queue_family, .queueCount = 1,
                                      .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {TYPE(DEVICE_CREATE_INFO), .pNext = &features,
                               .queueCreateInfoCount = 1, .pQueueCreateInfos = &queues};
    VkDevice own;
    MUST(VK(CreateDevice)(context.physical_device, &info, NULL, &own));
    context.device = own;
    context.queue_count = 1;
    context.lock_queues = context.unlock_queues = NULL;
}

/* A kernel on the caller's VkDevice, held back by the caller's semaphore. */
static void work_behind(accel_device *wrapper, accel_queue *on, VkSemaphore gate)
{
    const float two = 2;
    accel_event *opened;
    accel_buffer *part;
    accel_kernel *kernel = test_kernel(wrapper, "accel_test_saxpy");
    accel_buffer *buffer = new_buffer(wrapper, ACCEL_MEMORY_HOST, BYTES);
    const float *values = accel_buffer_host_pointer(buffer);
    accel_vulkan_buffer half = {sizeof half, 0, native_of(buffer)->buffer, BYTES / 2, 0};
    CHECK(accel_buffer_wrap(wrapper, (uintptr_t)&half, BYTES, &part) ==
          ACCEL_ERROR_INVALID_ARGUMENT);
    MUST(accel_buffer_wrap(wrapper, (uintptr_t)&half, BYTES / 2, &part));
    accel_vulkan_event at_one = {sizeof at_one, 0, (uintptr_t)gate, 1};
    MUST(accel_event_wrap(wrapper, &at_one, &opened));

    MUST(accel_queue_after(on, opened));
    MUST(accel_queue_fill(on, buffer, 0, BYTES, &two, sizeof two));
    MUST(saxpy(on, kernel, BYTES / 8, 3, buffer, part));
    CHECK(accel_queue_wait(on, 20) == ACCEL_ERROR_TIMEOUT);
    CHECK(accel_event_wait(opened, 0) == ACCEL_ERROR_TIMEOUT);
    VkSemaphoreSignalInfo signal = {TYPE(SEMAPHORE_SIGNAL_INFO), .semaphore = gate, .value = 1};
    MUST(VK(SignalSemaphore)(context.device, &signal));
    MUST(accel_queue_wait(on, ACCEL_FOREVER));
    MUST(accel_event_wait(opened, ACCEL_FOREVER));
    CHECK(values[BYTES / 8 - 1] == 2 && values[BYTES / 8] == 8);
    accel_event_release(opened);
    accel_buffer_release(part);
    accel_buffer_release(buffer);
    accel_kernel_release(kernel);
}

void own_context(void)
{
    take_context();
    create_device();
    accel_device *wrapper;
    accel_queue *wrapped;
    CHECK(accel_device_wrap(device, &(accel_vulkan_context){0}, &wrapper) ==
          ACCEL_ERROR_INVALID_ARGUMENT);
    MUST(accel_device_wrap(device, &context, &wrapper));
    VkQueue native;
    VK(GetDeviceQueue)(context.device, context.queue_family, 0, &native);
    CHECK(accel_queue_wrap(wrapper, &context, NULL, &wrapped) == ACCEL_ERROR_INVALID_ARGUMENT);
    MUST(accel_queue_wrap(wrapper, native, NULL, &wrapped));

    VkSemaphore gate;
    VkSemaphoreTypeCreateInfo type = {TYPE(SEMAPHORE_TYPE_CREATE_INFO),
                                      .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    VkSemaphoreCreateInfo info = {TYPE(SEMAPHORE_CREATE_INFO), .pNext = &type};
    MUST(VK(CreateSemaphore)(context.device, &info, NULL, &gate));
    work_behind(wrapper, wrapped, gate);
    accel_queue_release(wrapped);
    accel_device_release(wrapper);
    VK(DestroySemaphore)(context.device, gate, NULL);
    VK(DestroyDevice)(context.device, NULL);
}

/* NOLINTEND(performance-no-int-to-ptr) */
