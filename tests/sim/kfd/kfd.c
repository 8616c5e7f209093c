/* For LD_PRELOAD: as much of the kernel's side of /dev/kfd and the render nodes as AMD's real
 * runtimes need to enumerate GPUs. Nothing can run on them. The nodes themselves are /dev/zero.
 *
 * Its profile is the HIP simulator's, of which it reads each [gpu] section's gpu_id and
 * may_be_opened. */
#include "sim.h"

#include <amdgpu.h>
#include <amdgpu_drm.h>
#include <linux/kfd_ioctl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_uint last_event;
static atomic_uint last_allocation;

static void get_apertures(struct kfd_ioctl_get_process_apertures_new_args *args)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel's ABI passes pointers as integers */
    struct kfd_process_device_apertures *out = (void *)args->kfd_process_device_apertures_ptr;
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

static void create_event(struct kfd_ioctl_create_event_args *args)
{
    args->event_id = args->event_slot_index = args->event_trigger_data = ++last_event;
}

static bool may_be_opened(unsigned gpu_id)
{
    for (int i = 0; i < sim_count("hip", "gpu"); i++) {
        if (sim_number("hip", "gpu", i, "gpu_id", 0) == gpu_id)
            return sim_number("hip", "gpu", i, "may_be_opened", 0);
    }
    return false;
}

/* Listing takes one 2 MiB block of each GPU's memory in HIP 5.2, and none in 6.3. */
static void allocate(struct kfd_ioctl_alloc_memory_of_gpu_args *args)
{
    static atomic_ullong vram_bytes[256];
    args->handle = ++last_allocation;
    if ((args->flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM) && !may_be_opened(args->gpu_id) &&
        atomic_fetch_add(&vram_bytes[args->gpu_id % 256], args->size) + args->size > 2 << 20)
        sim_violation("over 2 MiB was allocated on a GPU that was only being listed");
}

static void map_memory(struct kfd_ioctl_map_memory_to_gpu_args *args)
{
    args->n_success = args->n_devices;
}

static void wait_for_events(struct kfd_ioctl_wait_events_args *args)
{
    usleep(2000);
    args->wait_result = KFD_IOC_WAIT_RESULT_TIMEOUT;
}

/* By number alone: the size in a request differs between releases of the header. */
static void answer(unsigned number, void *args)
{
    switch (number) {
    case _IOC_NR(AMDKFD_IOC_GET_VERSION):
        *(struct kfd_ioctl_get_version_args *)args = (struct kfd_ioctl_get_version_args){1, 11};
        break;
    case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW):
        get_apertures(args);
        break;
    case _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS):
        ((struct kfd_ioctl_get_clock_counters_args *)args)->system_clock_freq = 1000000000;
        break;
    case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU):
        allocate(args);
        break;
    case _IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU):
    case _IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU): /* its arguments have the same layout */
        map_memory(args);
        break;
    case _IOC_NR(AMDKFD_IOC_CREATE_EVENT):
        create_event(args);
        break;
    case _IOC_NR(AMDKFD_IOC_WAIT_EVENTS):
        wait_for_events(args);
        break;
    case _IOC_NR(AMDKFD_IOC_CREATE_QUEUE):
        sim_violation("a queue was created on a GPU that was only being listed");
        break;
    default:
        break;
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
    answer(_IOC_NR(request), args);
    return 0;
}

/* ---- libdrm_amdgpu ---- */

struct amdgpu_device {
    int fd;
};

int amdgpu_device_initialize(int fd, uint32_t *major_version, uint32_t *minor_version,
                             amdgpu_device_handle *device_handle)
{
    static struct amdgpu_device devices[1024];
    if (fd < 0 || fd >= 1024)
        return -1;
    devices[fd].fd = fd;
    *device_handle = &devices[fd];
    *major_version = 3;
    *minor_version = 57;
    return 0;
}

int amdgpu_device_deinitialize(amdgpu_device_handle device_handle)
{
    (void)device_handle;
    return 0;
}

int amdgpu_device_get_fd(amdgpu_device_handle device_handle)
{
    return dup(device_handle->fd); /* the caller closes the one that it passed in */
}

int amdgpu_query_gpu_info(amdgpu_device_handle dev, struct amdgpu_gpu_info *info)
{
    (void)dev;
    /* ROCr sets up its image layouts by family, and crashes later if it knew none. */
    *info = (struct amdgpu_gpu_info){.family_id = AMDGPU_FAMILY_AI, .chip_external_rev = 1};
    return 0;
}

const char *amdgpu_get_marketing_name(amdgpu_device_handle dev)
{
    (void)dev;
    return "AMD GPU named by libdrm";
}
