/* Modules, kernels and launches. Include <accel/accel.h>, which states the common rules; see also
 * memory.h. Both kinds of handle can be released while queued work still uses them. */
#ifndef ACCEL_KERNEL_H
#define ACCEL_KERNEL_H

#include <accel/queue.h>

/* Device code, loaded on one device. */
typedef struct accel_module accel_module;

/* One function of a module. It holds no arguments, so threads and queues can share it. */
typedef struct accel_kernel accel_kernel;

typedef struct accel_module_options {
    uint32_t struct_size;
    uint32_t reserved;
    const char *build_options; /* for the vendor's compiler, where it takes any */
    /* Receives the compiler's log, on success too, cut to fit. Its start is also in the message of
     * a failure. */
    char *log;
    size_t log_bytes;
} accel_module_options;

/* clang-format off */
#define ACCEL_MODULE_OPTIONS_INIT {sizeof(accel_module_options), 0, 0, 0, 0}
/* clang-format on */

/* Loads a file in one of the device's image_formats. options may be NULL. Blocks while the vendor's
 * compiler runs.
 * Errors: IO, BAD_FORMAT (damaged, foreign, or it does not compile), INCOMPATIBLE, UNSUPPORTED. */
ACCEL_API ACCEL_MUST_USE accel_status accel_module_load(accel_device *device, const char *path,
                                                        const accel_module_options *options,
                                                        accel_module **out_module);

/* The same from memory, which the caller may free as soon as this returns. Text needs no NUL. */
ACCEL_API ACCEL_MUST_USE accel_status accel_module_load_memory(accel_device *device,
                                                               const void *image, size_t bytes,
                                                               const accel_module_options *options,
                                                               accel_module **out_module);

/* An image of the small kernels that every backend supplies for checking and timing a device; see
 * docs/plugins.md. It belongs to the device. May block while it is compiled. Errors: UNSUPPORTED.
 */
ACCEL_API ACCEL_MUST_USE accel_status accel_device_test_image(accel_device *device,
                                                              const void **out_image,
                                                              size_t *out_bytes);

/* Takes another reference and returns loaded. */
ACCEL_API accel_module *accel_module_retain(accel_module *loaded);
ACCEL_API void accel_module_release(accel_module *loaded);

/* Finds a kernel by the name that it has in the image. Errors: NOT_FOUND. */
ACCEL_API ACCEL_MUST_USE accel_status accel_kernel_create(accel_module *loaded, const char *name,
                                                          accel_kernel **out_kernel);

/* Takes another reference and returns kernel. */
ACCEL_API accel_kernel *accel_kernel_retain(accel_kernel *kernel);
ACCEL_API void accel_kernel_release(accel_kernel *kernel);

/* The library makes this struct; it belongs to the kernel. */
typedef struct accel_kernel_info {
    uint32_t struct_size;
    int32_t argument_count; /* ACCEL_UNKNOWN if the image does not tell */
    uint32_t max_block_threads;
    uint32_t max_shared_bytes; /* what a launch may ask for */
    const char *name;
} accel_kernel_info;

ACCEL_API const accel_kernel_info *accel_kernel_get_info(const accel_kernel *kernel);

/* As block[0], leaves the block's size to the backend. grid then counts threads, and is rounded up
 * to whole blocks, so the kernel must pass over the threads beyond its data. */
#define ACCEL_ANY_BLOCK UINT32_MAX

/* The shape of a launch. If grid[0] is zero, nothing runs. A second or third size that is zero
 * counts as 1. */
typedef struct accel_launch {
    uint32_t struct_size;
    uint32_t grid[3];  /* in blocks */
    uint32_t block[3]; /* in threads */
    /* Memory for each block's threads to share. Where the language has no other way to name it, as
     * in OpenCL C, the kernel gets it as a last, local pointer that is not among the arguments. */
    uint32_t shared_bytes;
} accel_launch;

/* A value and its size, or a buffer. For a buffer that is NULL or empty, the kernel gets a null
 * pointer. This struct never grows, so that it can form arrays. */
typedef struct accel_argument {
    const void *value;
    size_t bytes; /* ACCEL_IS_BUFFER if value is an accel_buffer */
} accel_argument;

#define ACCEL_IS_BUFFER SIZE_MAX
#define ACCEL_MAX_ARGUMENTS 128

/* clang-format off */
#define ACCEL_LAUNCH_INIT {sizeof(accel_launch), {1, 1, 1}, {1, 1, 1}, 0}
#define ACCEL_LAUNCH_1D(blocks, threads) {sizeof(accel_launch), {(blocks), 1, 1}, {(threads), 1, 1}, 0}
#define ACCEL_LAUNCH_THREADS(x, y, z) {sizeof(accel_launch), {(x), (y), (z)}, {ACCEL_ANY_BLOCK, 1, 1}, 0}
#define ACCEL_ARGUMENT_VALUE(variable) {&(variable), sizeof(variable)}
#define ACCEL_ARGUMENT_BUFFER(buffer) {(buffer), ACCEL_IS_BUFFER}
/* clang-format on */

/* Queues a kernel. The values are copied before it returns. The queue, the kernel and the buffers
 * must be of one device. The arguments are checked against the image as far as that tells. */
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_launch(accel_queue *queue, accel_kernel *kernel,
                                                         const accel_launch *launch,
                                                         const accel_argument *arguments,
                                                         size_t argument_count);

#endif
