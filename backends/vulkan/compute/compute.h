/* What the files of the compute table share. */
#ifndef VULKAN_COMPUTE_H
#define VULKAN_COMPUTE_H

#include "../devices.h"

#include <accel/plugin/compute.h>
#include <accel/vulkan.h>
#include <pthread.h>
#include <stdatomic.h>

#define VULKAN_DEVICE_FUNCTIONS(X)                                                                 \
    X(DestroyDevice)                                                                               \
    X(DeviceWaitIdle)                                                                              \
    X(GetDeviceQueue)                                                                              \
    X(QueueSubmit)                                                                                 \
    X(CreateBuffer)                                                                                \
    X(DestroyBuffer)                                                                               \
    X(GetBufferMemoryRequirements)                                                                 \
    X(GetBufferDeviceAddress)                                                                      \
    X(AllocateMemory)                                                                              \
    X(FreeMemory)                                                                                  \
    X(BindBufferMemory)                                                                            \
    X(MapMemory)                                                                                   \
    X(CreateSemaphore)                                                                             \
    X(DestroySemaphore)                                                                            \
    X(WaitSemaphores)                                                                              \
    X(CreateQueryPool)                                                                             \
    X(DestroyQueryPool)                                                                            \
    X(GetQueryPoolResults)                                                                         \
    X(CreateShaderModule)                                                                          \
    X(DestroyShaderModule)                                                                         \
    X(CreatePipelineCache)                                                                         \
    X(DestroyPipelineCache)                                                                        \
    X(CreatePipelineLayout)                                                                        \
    X(DestroyPipelineLayout)                                                                       \
    X(CreateComputePipelines)                                                                      \
    X(DestroyPipeline)                                                                             \
    X(CreateCommandPool)                                                                           \
    X(DestroyCommandPool)                                                                          \
    X(AllocateCommandBuffers)                                                                      \
    X(BeginCommandBuffer)                                                                          \
    X(EndCommandBuffer)                                                                            \
    X(CmdPipelineBarrier)                                                                          \
    X(CmdBindPipeline)                                                                             \
    X(CmdPushConstants)                                                                            \
    X(CmdDispatch)                                                                                 \
    X(CmdCopyBuffer)                                                                               \
    X(CmdFillBuffer)                                                                               \
    X(CmdUpdateBuffer)                                                                             \
    X(CmdResetQueryPool)                                                                           \
    X(CmdWriteTimestamp)

/* The public structs hold handles as numbers, which Vulkan has as pointers on 64-bit machines. */
#define VULKAN_HANDLE(type, number) ((type)(uintptr_t)(number)) // NOLINT(performance-no-int-to-ptr)

enum {
    VULKAN_MAX_QUEUES = 4,
    VULKAN_MAX_ARGUMENT_BYTES = 4096,
};

typedef struct vulkan_memory {
    accel_vulkan_buffer native; /* first, so that a launch finds the address at once */
    VkDeviceMemory allocation;  /* NULL for a view, and for what is wrapped */
    char *mapped;               /* where the host can reach the byte at native.offset, or NULL */
    size_t bytes;
    struct vulkan_memory *next; /* among the device's host buffers */
    struct vulkan_memory **link;
} vulkan_memory;

typedef struct vulkan_device {
    const accel_host *host;
    vulkan_instance instance;
    const vulkan_physical *physical;
    VkPhysicalDeviceMemoryProperties memory;
    accel_vulkan_context context;
    bool is_wrapped;
    bool can_defer; /* a thread of ours may submit */

    VkDevice handle; /* NULL if it runs no kernels */
    VULKAN_DEVICE_FUNCTIONS(VULKAN_POINTER)
    PFN_vkGetMemoryHostPointerPropertiesEXT GetMemoryHostPointerProperties; /* or NULL */
    VkQueue queues[VULKAN_MAX_QUEUES];
    uint32_t timestamp_bits;
    uint32_t argument_bytes;
    VkPipelineLayout layout;
    VkPipelineCache cache;
    vulkan_memory *byte_table; /* each byte holds its own offset */
    pthread_mutex_t submit_lock;
    atomic_uint allocation_count;
    atomic_uint queues_made;

    pthread_mutex_t lock; /* for the two lists */
    vulkan_memory *host_buffers;
    struct vulkan_queue *parked;
} vulkan_device;

/* A command buffer, and the value that the timeline has when it is done. */
typedef struct vulkan_batch {
    VkCommandBuffer commands;
    uint64_t value;
    struct vulkan_batch *next;
} vulkan_batch;

typedef struct vulkan_event {
    accel_vulkan_event native;
    vulkan_device *device;
    struct vulkan_queue *queue; /* NULL if it is wrapped */
    VkQueryPool stamp;          /* NULL unless it tells the time */
    struct vulkan_event *next;
} vulkan_event;

typedef struct vulkan_queue {
    vulkan_device *device;
    VkQueue handle; /* which other queues may share */
    VkSemaphore timeline;
    bool is_timed;
    atomic_uint_least64_t completed; /* the timeline has been seen at this value */
    atomic_bool follows_caller;      /* it may wait for the caller's own work */

    /* Guards all down to staging_lock, and is never held during a wait. */
    pthread_mutex_t lock;
    bool is_shared; /* the caller submits to handle too */
    VkResult failure;
    uint64_t submitted;
    VkCommandPool pool;
    vulkan_batch *open; /* being recorded, or NULL */
    uint32_t open_count;
    VkPipeline bound;
    vulkan_batch *oldest;
    vulkan_batch *newest;
    vulkan_event *spare_events; /* released, with their stamps */
    pthread_t flusher;
    pthread_cond_t has_backlog;
    bool has_flusher;
    bool is_stopping;

    pthread_mutex_t staging_lock;
    vulkan_memory *staging;
    uint64_t staged[2]; /* the value at which each half is free */

    struct vulkan_queue *next; /* while it is parked */
} vulkan_queue;

/* ---- errors.c ---- */

/* ACCEL_OK for VK_SUCCESS, else host->fail(). */
accel_status vulkan_fail(const accel_host *host, const char *call, VkResult result);

static inline accel_status vulkan_check(const vulkan_device *device, const char *call,
                                        VkResult result)
{
    return result == VK_SUCCESS ? ACCEL_OK : vulkan_fail(device->host, call, result);
}

#define VULKAN_CALL(device, name, ...)                                                             \
    vulkan_check(device, "vk" #name, (device)->name((device)->handle, __VA_ARGS__))

/* ---- find.c: each sets instance, physical and context, but for its device and queues ---- */

accel_status vulkan_find(vulkan_device *device);
accel_status vulkan_adopt(vulkan_device *device, const accel_vulkan_context *context);

/* ---- memory.c ---- */

int64_t vulkan_largest_buffer(const vulkan_device *device);
accel_status vulkan_memory_create(vulkan_device *device, accel_memory_kind kind, size_t bytes,
                                  vulkan_memory **out_memory);
void vulkan_memory_destroy(vulkan_device *device, vulkan_memory *memory);
/* The host buffer that has all of these bytes, or NULL; and whether one has only some of them. */
const vulkan_memory *vulkan_host_buffer_at(vulkan_device *device, const void *start, size_t bytes,
                                           bool *out_overlaps);

accel_status vulkan_allocate(void *device, accel_compute_memory *memory);
accel_status vulkan_pin(void *opened, accel_compute_memory *memory);
accel_status vulkan_wrap_memory(void *opened, accel_compute_memory *memory);
accel_status vulkan_view(void *opened, const accel_compute_memory *whole, size_t offset,
                         accel_compute_memory *memory);
void vulkan_free(void *opened, accel_compute_memory *memory);

/* ---- batch.c ---- */

/* Locks the queue, and gives the command buffer for one command, which is ordered after all that
 * came before. On failure the queue is not locked. With may_block, waits while the queue is full.
 */
accel_status vulkan_begin(vulkan_queue *queue, bool may_block, VkCommandBuffer *out_commands);
/* Sees to it that the command runs, and unlocks the queue. */
accel_status vulkan_end(vulkan_queue *queue);
/* Submits what is held back, and gives the timeline's value at the end of the work so far. */
accel_status vulkan_flush(vulkan_queue *queue, uint64_t *out_value);
accel_status vulkan_submit_wait(vulkan_queue *queue, const accel_vulkan_event *event);
/* Waits for a value of the queue's timeline. TIMEOUT has no message. */
accel_status vulkan_await(vulkan_queue *queue, uint64_t value, uint64_t timeout_ns);
void vulkan_stop_flusher(vulkan_queue *queue);
/* Orders what follows after what came before; at a command buffer's end, the host's reads too. */
void vulkan_record_barrier(const vulkan_device *device, VkCommandBuffer commands, bool is_last);
/* Submits a finished command buffer. UNSUPPORTED if the caller shares the queue. */
accel_status vulkan_submit_recorded(vulkan_queue *queue, VkCommandBuffer commands);

/* ---- list.c ---- */

accel_status vulkan_create_list(void *opened, const accel_compute_step *const *steps, size_t count,
                                void **out_list);
accel_status vulkan_submit_list(void *queue_handle, void *handle);
void vulkan_destroy_list(void *handle);

/* ---- queue.c ---- */

accel_status vulkan_create_queue(void *opened, uint32_t flags, void **out_queue);
accel_status vulkan_wrap_queue(void *opened, void *native, uint32_t flags, void **out_queue);
void *vulkan_native_queue(void *handle);
void vulkan_destroy_queue(void *handle);
accel_status vulkan_finish_queue(void *queue);
accel_status vulkan_query_queue(void *handle);
/* For closing. False if a wrapped queue's work is still not done, so that nothing may be freed. */
bool vulkan_destroy_parked(vulkan_device *device);

/* ---- transfer.c ---- */

accel_status vulkan_fill(void *handle, const accel_compute_memory *to, size_t to_offset,
                         size_t bytes, const void *pattern, size_t pattern_bytes);
accel_status vulkan_write(void *handle, const accel_compute_memory *to, size_t to_offset,
                          const void *from, size_t bytes);
accel_status vulkan_read(void *handle, void *to, const accel_compute_memory *from,
                         size_t from_offset, size_t bytes);
accel_status vulkan_copy(void *queue, const accel_compute_memory *to, size_t to_offset,
                         const accel_compute_memory *from, size_t from_offset, size_t bytes);
accel_status vulkan_copy_rows(void *handle, const accel_compute_memory *to,
                              const accel_compute_memory *from, const accel_compute_rows *rows);
/* A fill or a copy, of memory that has a VkBuffer. */
void vulkan_record_transfer(const vulkan_device *device, VkCommandBuffer commands,
                            const accel_compute_step *step);

/* ---- event.c ---- */

accel_status vulkan_record(void *handle, void **out_event);
accel_status vulkan_wrap_event(void *opened, void *native, void **out_event);
void *vulkan_native_event(void *event);
void vulkan_destroy_event(void *handle);
accel_status vulkan_after(void *on, void *handle);
accel_status vulkan_finish_event(void *event);
accel_status vulkan_query_event(void *event);
accel_status vulkan_elapsed(void *start, void *end, int64_t *out_ns);

/* ---- module.c ---- */

accel_status vulkan_load_module(void *opened, const void *image, size_t bytes,
                                const char *build_options, char *log, size_t log_bytes,
                                void **out_module);
void vulkan_destroy_module(void *handle);
accel_status vulkan_create_kernel(void *handle, const char *name, accel_compute_kernel *made);
void vulkan_destroy_kernel(void *handle);
accel_status vulkan_launch(void *on, void *handle, const accel_launch *launch, void **values,
                           const accel_argument *arguments, size_t argument_count);
/* bound is the command buffer's pipeline, and is kept so. */
accel_status vulkan_record_launch(VkCommandBuffer commands, VkPipeline *bound,
                                  const accel_compute_step *step);

/* ---- test_kernels.c ---- */

accel_status vulkan_test_image(void *device, const void **out_image, size_t *out_bytes);

#endif
