/* Opening the processors that the caller may run on, and their memory, which is the host's. */
#include "compute.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

enum {
    MAX_PROCESSORS = 8192, /* the kernel's own limit */
    ALIGNMENT_BYTES = 256, /* as on GPUs, and as DLPack asks */
};

static accel_status open_cpu(const accel_host *host, const accel_device_info *info,
                             int32_t device_index, void **out_device)
{
    (void)device_index;
    cpu_set_t allowed[MAX_PROCESSORS / CPU_SETSIZE];
    if (sched_getaffinity(0, sizeof allowed, allowed) != 0)
        return host->fail(host, ACCEL_ERROR_DEVICE, "sched_getaffinity failed with errno %d",
                          errno);
    int count = CPU_COUNT_S(sizeof allowed, allowed);
    cpu_device *device = calloc(1, sizeof *device + (size_t)count * sizeof *device->helpers);
    if (!device)
        return host->fail(host, ACCEL_ERROR_OUT_OF_MEMORY, "out of memory");
    device->host = host;
    device->info = info;
    device->processor_count = count;
    pthread_mutex_init(&device->lock, NULL);
    pthread_cond_init(&device->job_posted, NULL);
    pthread_cond_init(&device->helper_left, NULL);
    host->log(host, ACCEL_LOG_DEBUG, "opened %s with %d processors", info->id, count);
    *out_device = device;
    return ACCEL_OK;
}

static void close_cpu(void *opened)
{
    cpu_device *device = opened;
    ax_cpu_stop_helpers(device);
    pthread_cond_destroy(&device->helper_left);
    pthread_cond_destroy(&device->job_posted);
    pthread_mutex_destroy(&device->lock);
    free(device);
}

static void find_number_types(accel_capabilities *can)
{
    can->fp16 = can->bf16 = can->fp8 = ACCEL_UNKNOWN;
#if defined(__x86_64__)
    unsigned first[4] = {0};
    unsigned second[4] = {0};
    __get_cpuid_count(7, 0, &first[0], &first[1], &first[2], &first[3]);
    __get_cpuid_count(7, 1, &second[0], &second[1], &second[2], &second[3]);
    can->fp16 = (int32_t)(first[3] >> 23 & 1);                    /* AVX512-FP16 */
    can->bf16 = (int32_t)((second[0] >> 5 | first[3] >> 22) & 1); /* AVX512-BF16 or AMX-BF16 */
    if (!(first[3] >> 24 & 1)) /* fp8 arithmetic exists only in AMX */
        can->fp8 = 0;
#elif defined(__aarch64__)
    can->fp16 = (int32_t)(getauxval(AT_HWCAP) >> 10 & 1);  /* HWCAP_ASIMDHP */
    can->bf16 = (int32_t)(getauxval(AT_HWCAP2) >> 14 & 1); /* HWCAP2_BF16 */
#endif
}

static accel_status describe(void *opened, accel_compute_device *out)
{
    const cpu_device *device = opened;
    *out->capabilities = (accel_capabilities){
        .struct_size = out->capabilities->struct_size,
        .features = ACCEL_FEATURE_SHARED_BUFFERS | ACCEL_FEATURE_HOST_ARGUMENTS |
                    ACCEL_FEATURE_NATIVE_LISTS,
        .max_grid = {INT32_MAX, UINT16_MAX, UINT16_MAX},
        .max_block = {1 << 20, 1 << 20, 1 << 20},
        .max_block_threads = 1 << 20,
        .max_shared_bytes = CPU_MAX_SHARED_BYTES,
        .alignment_bytes = ALIGNMENT_BYTES,
        .view_alignment_bytes = 1,
        .max_allocation_bytes = device->info->memory_total_bytes,
        .image_formats = "shared object",
    };
    find_number_types(out->capabilities);
    return ACCEL_OK;
}

/* handle is set only for memory that is ours to free. */
static accel_status allocate(void *opened, accel_compute_memory *memory)
{
    const cpu_device *device = opened;
    int64_t total = device->info->memory_total_bytes;
    if ((total > 0 && memory->bytes > (uint64_t)total) ||
        posix_memalign(&memory->handle, ALIGNMENT_BYTES, memory->bytes) != 0)
        return cpu_fail_memory(device);
    memory->host_pointer = memory->handle;
    memory->native = (uintptr_t)memory->handle;
    return ACCEL_OK;
}

static accel_status pin(void *device, accel_compute_memory *memory)
{
    (void)device;
    memory->native = (uintptr_t)memory->host_pointer;
    return ACCEL_OK;
}

static accel_status wrap_memory(void *device, accel_compute_memory *memory)
{
    (void)device;
    memcpy(&memory->host_pointer, &memory->native, sizeof memory->native);
    return ACCEL_OK;
}

static void free_memory(void *device, accel_compute_memory *memory)
{
    (void)device;
    free(memory->handle);
}

/* A kernel is part of its module. */
static void destroy_kernel(void *kernel)
{
    (void)kernel;
}

const accel_device_table ax_cpu_device_table = {
    .struct_size = sizeof(accel_device_table),
    .open = open_cpu,
    .close = close_cpu,
};

const accel_compute_table ax_cpu_compute_table = {
    .struct_size = sizeof(accel_compute_table),
    .flags = ACCEL_COMPUTE_OPENS_AFTER_FORK,
    .describe = describe,
    .test_image = ax_cpu_test_image,
    .allocate = allocate,
    .pin = pin,
    .wrap_memory = wrap_memory,
    .free = free_memory,
    .create_queue = ax_cpu_create_queue,
    .destroy_queue = ax_cpu_destroy_queue,
    .fill = ax_cpu_fill,
    .write = ax_cpu_write,
    .read = ax_cpu_read,
    .copy = ax_cpu_copy,
    .finish_queue = ax_cpu_finish_queue,
    .query_queue = ax_cpu_query_queue,
    .record = ax_cpu_record,
    .destroy_event = ax_cpu_destroy_event,
    .after = ax_cpu_after,
    .after_peer = ax_cpu_after,
    .finish_event = ax_cpu_finish_event,
    .query_event = ax_cpu_query_event,
    .elapsed = ax_cpu_elapsed,
    .load_module = ax_cpu_load_module,
    .destroy_module = ax_cpu_destroy_module,
    .create_kernel = ax_cpu_create_kernel,
    .destroy_kernel = destroy_kernel,
    .launch = ax_cpu_launch,
    .copy_rows = ax_cpu_copy_rows,
    .create_list = ax_cpu_create_list,
    .submit_list = ax_cpu_submit_list,
    .destroy_list = ax_cpu_destroy_list,
};
