/* The native objects of the vulkan backend, for <accel/native.h>. A queue's is a plain VkQueue; the
 * others are pointers to these structs. accel copies one that it is given to wrap. Vulkan's own
 * header is not needed: cast each handle to the type that its comment names. */
#ifndef ACCEL_VULKAN_H
#define ACCEL_VULKAN_H

#include <accel/base.h>

/* To be wrapped, the device must be of Vulkan 1.2 or later, with timelineSemaphore,
 * bufferDeviceAddress and the features that its kernels need turned on. */
typedef struct accel_vulkan_context {
    uint32_t struct_size;
    uint32_t queue_family; /* one that can compute */
    uint32_t queue_count;  /* accel submits to that family's queues from 0 to this, less one */
    uint32_t reserved;
    void (*get_instance_proc_addr)(void); /* PFN_vkGetInstanceProcAddr */
    void *instance;                       /* VkInstance */
    void *physical_device;                /* VkPhysicalDevice */
    void *device;                         /* VkDevice */
    /* Vulkan lets one thread at a time use a queue, and accel submits from a thread of its own too.
     * So both sides call these around each use of one. A context that is wrapped may have NULL
     * here: accel then submits only within the calls that queue work, which is slower. */
    void (*lock_queues)(void *user);
    void (*unlock_queues)(void *user);
    void *user;
} accel_vulkan_context;

/* To be wrapped, the buffer must have the usages TRANSFER_SRC, TRANSFER_DST and
 * SHADER_DEVICE_ADDRESS. */
typedef struct accel_vulkan_buffer {
    uint32_t struct_size;
    uint32_t reserved;
    uint64_t buffer; /* VkBuffer */
    uint64_t offset;
    uint64_t address; /* of the byte at offset, as a kernel gets it; not read when wrapping */
} accel_vulkan_buffer;

/* It is reached when a timeline semaphore has that value. */
typedef struct accel_vulkan_event {
    uint32_t struct_size;
    uint32_t reserved;
    uint64_t semaphore; /* VkSemaphore */
    uint64_t value;
} accel_vulkan_event;

#endif
