/* Takes over the calls that are made on render nodes. */
#include "xe.h"

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define NODE_PREFIX "/dev/dri/renderD"

enum {
    DRM_MAJOR = 226,
    FIRST_RENDER_MINOR = 128,
};

/* Negative for any other file. */
static int gpu_of(int fd)
{
    char link[32];
    char path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (fd < 0 || readlink(link, path, sizeof path - 1) < 0 ||
        strncmp(path, NODE_PREFIX, strlen(NODE_PREFIX)) != 0)
        return -1;
    return (int)strtol(path + strlen(NODE_PREFIX), NULL, 10) - FIRST_RENDER_MINOR;
}

static int name_driver(drm_version *version)
{
    if (version->name)
        strncpy(version->name, "xe", version->name_length);
    version->name_length = strlen("xe");
    return 0;
}

static int serve(int gpu, unsigned number, void *argument)
{
    switch (number) {
    case DRM_VERSION:
        return name_driver(argument);
    case DRM_GEM_CLOSE:
        return close_object(*(const uint32_t *)argument);
    case XE_QUERY:
        return answer_query(gpu, argument);
    case XE_GEM_CREATE:
        return create_object(argument);
    case XE_GEM_MMAP_OFFSET:
        return locate_object(argument);
    case XE_VM_CREATE:
        return create_vm(argument);
    case XE_VM_BIND:
        return bind_memory(argument);
    case XE_QUEUE_CREATE:
        return create_queue(gpu, argument);
    case XE_QUEUE_GET_PROPERTY: /* the only one is whether it has been banned */
        ((xe_queue_property *)argument)->value = 0;
        return 0;
    case XE_EXEC:
        return submit(argument);
    case XE_WAIT_USER_FENCE:
        return await_fence(argument);
    case XE_VM_DESTROY: /* both last as long as the process */
    case XE_QUEUE_DESTROY:
        return 0;
    default:
        return EINVAL;
    }
}

int ioctl(int fd, unsigned long request, ...)
{
    va_list rest;
    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    int gpu = _IOC_TYPE(request) == 'd' ? gpu_of(fd) : -1;
    if (gpu < 0)
        return (int)syscall(SYS_ioctl, fd, request, argument);
    int error = serve(gpu, _IOC_NR(request), argument);
    if (error)
        errno = error;
    return error ? -1 : 0;
}

void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    if (gpu_of(fd) >= 0)
        fd = object_file();
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (void *)syscall(SYS_mmap, addr, len, prot, flags, fd, offset);
}

void *mmap64(void *addr, size_t len, int prot, int flags, int fd, off64_t offset)
{
    return mmap(addr, len, prot, flags, fd, offset);
}

/* Every node is really /dev/zero, and Sysman finds a card by its node's number. */
int fstat(int fd, struct stat *buf)
{
    int result = (int)syscall(SYS_fstat, fd, buf);
    int gpu = result == 0 && S_ISCHR(buf->st_mode) ? gpu_of(fd) : -1;
    if (gpu >= 0)
        buf->st_rdev = makedev(DRM_MAJOR, FIRST_RENDER_MINOR + gpu);
    return result;
}

int fstat64(int fd, struct stat64 *buf)
{
    return fstat(fd, (struct stat *)buf);
}
