/* What an open device can do, and its memory. docs/compute.md is the guide. Include
 * <accel/accel.h>, which states the common rules.
 *
 * There is no current device: every call names a handle, and leaves the thread's current device and
 * context in the vendor's runtime as it found them. Besides the errors that it lists, a call on a
 * device or its handles can give DEVICE, DEVICE_LOST and FORKED. After any error but the last
 * two, the device is still usable. */
#ifndef ACCEL_MEMORY_H
#define ACCEL_MEMORY_H

#include <accel/device.h>

enum {
    ACCEL_FEATURE_SHARED_BUFFERS = 1 << 0, /* ACCEL_MEMORY_SHARED */
    ACCEL_FEATURE_HOST_ARGUMENTS = 1 << 1, /* kernels take ACCEL_MEMORY_HOST buffers */
    ACCEL_FEATURE_PINNING = 1 << 2,        /* accel_buffer_pin really locks the pages */
    ACCEL_FEATURE_NATIVE_LISTS = 1 << 3,   /* the backend replays a list with one call */
};

/* The library makes this struct; it belongs to the device. */
typedef struct accel_capabilities {
    uint32_t struct_size;
    uint32_t features; /* ACCEL_FEATURE_* */
    uint32_t max_grid[3];
    uint32_t max_block[3];
    uint32_t max_block_threads;    /* a kernel may allow fewer */
    uint32_t max_shared_bytes;     /* for one block; a kernel's own arrays count towards it */
    uint32_t alignment_bytes;      /* every buffer that is created starts at a multiple of this */
    uint32_t view_alignment_bytes; /* and a view must */
    /* Whether the hardware computes in each type: 1, 0 or ACCEL_UNKNOWN. */
    int32_t fp16;
    int32_t bf16;
    int32_t fp8;
    uint32_t reserved;
    int64_t max_allocation_bytes;
    const char *image_formats; /* what accel_module_load takes, in words */
    /* The same as names from formats.h, the best first, and then NULL. A plugin may name none. */
    const char *const *formats;
} accel_capabilities;

/* NULL if the device is not open or runs no kernels, as NPUs do not. */
ACCEL_API const accel_capabilities *accel_device_capabilities(const accel_device *device);

/* A range of memory that one device can reach. It can be released while queued work still uses it:
 * the memory is freed once that work is done. A buffer of no bytes has no address. */
typedef struct accel_buffer accel_buffer;

typedef int32_t accel_memory_kind;
enum {
    ACCEL_MEMORY_DEVICE = 0, /* the device's own; the host reaches it through copies */
    ACCEL_MEMORY_HOST = 1,   /* pinned host memory, for copies that are fast and do not block */
    ACCEL_MEMORY_SHARED = 2, /* one address for both; the host keeps off it while work is queued */
};

/* The contents are undefined. When memory is short, blocks for some seconds at most until buffers
 * that were released have been freed.
 * Errors: UNSUPPORTED (the kind, or a device without capabilities). */
ACCEL_API ACCEL_MUST_USE accel_status accel_buffer_create(accel_device *device,
                                                          accel_memory_kind kind, size_t bytes,
                                                          accel_buffer **out_buffer);

enum {
    /* The pages cannot be written, as with mapped weights. */
    ACCEL_PIN_READ_ONLY = 1 << 0,
};

/* Makes a HOST buffer of memory that the caller has, and must keep until the buffer's last release.
 * That release blocks, for some seconds at most, until queued work is done. */
ACCEL_API ACCEL_MUST_USE accel_status accel_buffer_pin(accel_device *device, const void *memory,
                                                       size_t bytes, uint32_t flags,
                                                       accel_buffer **out_buffer);

/* A sub-buffer: part of parent's memory, which it keeps alive. */
ACCEL_API ACCEL_MUST_USE accel_status accel_buffer_view(accel_buffer *parent, size_t offset,
                                                        size_t bytes, accel_buffer **out_buffer);

/* Takes another reference and returns buffer. */
ACCEL_API accel_buffer *accel_buffer_retain(accel_buffer *buffer);
ACCEL_API void accel_buffer_release(accel_buffer *buffer);

ACCEL_API accel_device *accel_buffer_device(const accel_buffer *buffer);
ACCEL_API accel_memory_kind accel_buffer_kind(const accel_buffer *buffer);
ACCEL_API size_t accel_buffer_bytes(const accel_buffer *buffer);

/* Where the host can read and write the buffer, or NULL if it cannot. */
ACCEL_API void *accel_buffer_host_pointer(const accel_buffer *buffer);

#endif
