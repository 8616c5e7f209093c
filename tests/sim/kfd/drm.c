/* libdrm_amdgpu, through which the runtimes use the render nodes. */
#include <amdgpu.h>
#include <amdgpu_drm.h>
#include <string.h>
#include <unistd.h>

struct amdgpu_device {
    int fd;
};

int amdgpu_device_initialize(int fd, uint32_t *major_version, uint32_t *minor_version,
                             amdgpu_device_handle *device_handle)
{
    static struct amdgpu_device devices[1024];
    if (fd < 0 || fd >= 1024)
        return -1;
    devices[fd].fd = dup(fd); /* the caller closes its own */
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
    return dup(device_handle->fd);
}

int amdgpu_query_gpu_info(amdgpu_device_handle dev, struct amdgpu_gpu_info *info)
{
    (void)dev;
    /* ROCr sets up its image layouts by family, and crashes later if it knew none. */
    *info = (struct amdgpu_gpu_info){.family_id = AMDGPU_FAMILY_AI, .chip_external_rev = 1};
    return 0;
}

int amdgpu_query_info(amdgpu_device_handle dev, unsigned info_id, unsigned size, void *value)
{
    (void)dev, (void)info_id;
    memset(value, 0, size);
    return 0;
}

const char *amdgpu_get_marketing_name(amdgpu_device_handle dev)
{
    (void)dev;
    return "AMD GPU named by libdrm";
}
