/* The requests to /dev/kfd, and events. */
#include "kfd.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    EVENT_SLOTS = 4096,
    LONGEST_WAIT_NS = 20000000,
    AVAILABLE_MEMORY = 0x23, /* a request that Linux 6.0 added */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t interrupted = PTHREAD_COND_INITIALIZER;
static uint64_t interrupts;

int find_gpu(uint32_t gpu_id)
{
    for (int gpu = 0; gpu < sim_count("hip", "gpu"); gpu++) {
        if (sim_number("hip", "gpu", gpu, "gpu_id", 0) == gpu_id)
            return gpu;
    }
    FAULT("there is no GPU with the id %u", gpu_id);
}

bool may_be_opened(int gpu)
{
    return sim_number("hip", "gpu", gpu, "may_be_opened", 0);
}

uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void get_apertures(struct kfd_ioctl_get_process_apertures_new_args *args)
{
    struct kfd_process_device_apertures *out = pointer_to(args->kfd_process_device_apertures_ptr);
    unsigned count = (unsigned)sim_count("hip", "gpu");
    for (unsigned i = 0; i < count && i < args->num_of_nodes; i++) {
        out[i] = (struct kfd_process_device_apertures){
            .lds_base = 1ULL << 48,
            .lds_limit = (1ULL << 48) + UINT32_MAX,
            .scratch_base = 2ULL << 48,
            .scratch_limit = (2ULL << 48) + UINT32_MAX,
            .gpuvm_base = 1ULL << 24,
            .gpuvm_limit = (1ULL << 47) - 1,
            .gpu_id = (unsigned)sim_number("hip", "gpu", (int)i, "gpu_id", 0),
        };
    }
    args->num_of_nodes = count;
}

static void get_clocks(struct kfd_ioctl_get_clock_counters_args *args)
{
    args->gpu_clock_counter = args->cpu_clock_counter = args->system_clock_counter = now_ns();
    args->system_clock_freq = 1000000000;
}

static void map_memory(struct kfd_ioctl_map_memory_to_gpu_args *args)
{
    args->n_success = args->n_devices;
}

static void create_event(struct kfd_ioctl_create_event_args *args)
{
    static atomic_uint count;
    args->event_id = count++ % (EVENT_SLOTS - 1) + 1;
    args->event_slot_index = args->event_trigger_data = args->event_id;
}

void interrupt(void)
{
    pthread_mutex_lock(&lock);
    interrupts++;
    pthread_cond_broadcast(&interrupted);
    pthread_mutex_unlock(&lock);
}

/* ROCr looks at its signals after every wait, so events need not be told apart. */
static void wait_for_events(struct kfd_ioctl_wait_events_args *args)
{
    static _Thread_local uint64_t seen;
    uint64_t end_ns = now_ns() + LONGEST_WAIT_NS;
    struct timespec end = {(time_t)(end_ns / 1000000000), (long)(end_ns % 1000000000)};
    pthread_mutex_lock(&lock);
    if (seen == interrupts && args->timeout > 0)
        pthread_cond_clockwait(&interrupted, &lock, CLOCK_MONOTONIC, &end);
    seen = interrupts;
    pthread_mutex_unlock(&lock);
    args->wait_result = KFD_IOC_WAIT_RESULT_TIMEOUT;
}

/* By number alone: the size in a request differs between releases of the header. */
static int answer(unsigned number, void *args)
{
    switch (number) {
    case _IOC_NR(AMDKFD_IOC_GET_VERSION):
        *(struct kfd_ioctl_get_version_args *)args = (struct kfd_ioctl_get_version_args){1, 11};
        return 0;
    case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW):
        get_apertures(args);
        return 0;
    case _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS):
        get_clocks(args);
        return 0;
    case _IOC_NR(AMDKFD_IOC_SET_XNACK_MODE): /* off, so that a GPU reaches only what is mapped */
        ((struct kfd_ioctl_set_xnack_mode_args *)args)->xnack_enabled = 0;
        return 0;
    case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU):
        return allocate_memory(args);
    case _IOC_NR(AMDKFD_IOC_FREE_MEMORY_OF_GPU):
        return free_memory(args);
    case _IOC_NR(AMDKFD_IOC_SVM):
        return share_range(args);
    case AVAILABLE_MEMORY: /* the bytes, then the GPU's id */
        *(uint64_t *)args = available_bytes(find_gpu(((uint32_t *)args)[2]));
        return 0;
    case _IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU):
    case _IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU): /* its arguments have the same layout */
        map_memory(args);
        return 0;
    case _IOC_NR(AMDKFD_IOC_CREATE_EVENT):
        create_event(args);
        return 0;
    case _IOC_NR(AMDKFD_IOC_SET_EVENT):
        interrupt();
        return 0;
    case _IOC_NR(AMDKFD_IOC_WAIT_EVENTS):
        wait_for_events(args);
        return 0;
    case _IOC_NR(AMDKFD_IOC_CREATE_QUEUE):
        return create_ring(args);
    case _IOC_NR(AMDKFD_IOC_DESTROY_QUEUE):
        return destroy_ring(args);
    default:
        return 0;
    }
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list rest;
    va_start(rest, request);
    void *args = va_arg(rest, void *);
    va_end(rest);
    if (_IOC_TYPE(request) != AMDKFD_IOCTL_BASE)
        return (int)syscall(SYS_ioctl, fd, request, args);
    int error = answer(_IOC_NR(request), args);
    if (error)
        errno = error;
    return error ? -1 : 0;
}
