#include "devices.h"

#include <string.h>

enum {
    MAX_HANDLES = 4096 /* of platforms, or of devices in one: more is a driver's garbage */
};

typedef struct walk {
    const opencl_library *cl;
    opencl_may_ask_fn *may_ask;
    void *context;
    opencl_device **end;
    const char *problems;
} walk;

bool opencl_has_extension(const opencl_device *device, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = device->extensions; at && (at = strstr(at, name)); at += length) {
        if ((at == device->extensions || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    }
    return false;
}

const char *opencl_device_name(const opencl_library *cl, const opencl_device *device)
{
    const char *board = opencl_has_extension(device, "cl_amd_device_attribute_query")
                            ? opencl_device_text(cl, device->handle, CL_DEVICE_BOARD_NAME_AMD)
                            : NULL;
    return board ? board : opencl_device_text(cl, device->handle, CL_DEVICE_NAME);
}

static void note(walk *state, const char *problem)
{
    const accel_host *host = state->cl->host;
    state->problems =
        state->problems ? host->format(host, "%s; %s", state->problems, problem) : problem;
}

static void *alloc_handles(const accel_host *host, cl_int status, cl_uint count)
{
    if (status != CL_SUCCESS || count == 0 || count > MAX_HANDLES)
        return NULL;
    return host->alloc(host, count, sizeof(void *));
}

static void ask_device(walk *state, opencl_device *device)
{
    const opencl_library *cl = state->cl;
    const accel_host *host = cl->host;
    device->is_left_out = !state->may_ask(
        host, state->context,
        host->format(host, "%u.%u", device->platform_index, device->index_in_platform));
    if (device->is_left_out) {
        note(state, host->format(host, "device %u of platform %u hung or crashed the probe",
                                 device->index_in_platform, device->platform_index));
        return;
    }
    device->type = opencl_device_ulong(cl, device->handle, CL_DEVICE_TYPE);
    device->extensions = opencl_device_text(cl, device->handle, CL_DEVICE_EXTENSIONS);
    opencl_identify(cl, device);
}

static void walk_platform(walk *state, cl_platform_id platform, cl_uint platform_index)
{
    const opencl_library *cl = state->cl;
    const accel_host *host = cl->host;
    if (!state->may_ask(host, state->context, host->format(host, "%u", platform_index))) {
        note(state, host->format(host, "platform %u hung or crashed the probe", platform_index));
        return;
    }
    const char *name = opencl_platform_text(cl, platform, CL_PLATFORM_NAME);
    cl_uint count = 0;
    cl_int status = cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, NULL, &count);
    cl_device_id *handles = alloc_handles(host, status, count);
    if (handles)
        status = cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, handles, NULL);
    /* A driver without its hardware, such as Mesa's Clover, has a platform with no device. */
    if (status != CL_SUCCESS && status != CL_DEVICE_NOT_FOUND)
        note(state, host->format(host, "platform %u (%s): clGetDeviceIDs failed with error %d",
                                 platform_index, name ? name : "unnamed", status));
    if (!handles || status != CL_SUCCESS)
        return;

    for (cl_uint i = 0; i < count && handles[i]; i++) {
        opencl_device *device = host->alloc(host, 1, sizeof *device);
        if (!device)
            return;
        device->handle = handles[i];
        device->platform = platform;
        device->platform_index = platform_index;
        device->index_in_platform = i;
        device->platform_name = name;
        device->partition = ACCEL_UNKNOWN;
        ask_device(state, device);
        *state->end = device;
        state->end = &device->next;
    }
}

static void walk_platforms(walk *state)
{
    const opencl_library *cl = state->cl;
    cl_uint count = 0;
    cl_int status = cl->clGetPlatformIDs(0, NULL, &count);
    cl_platform_id *platforms = alloc_handles(cl->host, status, count);
    if (platforms)
        status = cl->clGetPlatformIDs(count, platforms, NULL);
    if (status != CL_SUCCESS && status != CL_PLATFORM_NOT_FOUND_KHR) {
        note(state, cl->host->format(cl->host, "clGetPlatformIDs failed with error %d", status));
    } else if (!platforms || status != CL_SUCCESS) {
        note(state, "no installed OpenCL driver offers a platform");
    } else {
        for (cl_uint i = 0; i < count; i++)
            walk_platform(state, platforms[i], i);
    }
}

/* One of which no device has answered is most likely a GPU vendor's. */
static bool is_anonymous_platform(const opencl_device *first)
{
    bool has_answered = false;
    for (const opencl_device *device = first;
         device && device->platform_index == first->platform_index; device = device->next) {
        if (device->uuid || device->pci)
            return false;
        has_answered |= !device->is_left_out;
    }
    return has_answered;
}

/* A device with no identity is known only by its number, and an id must be the same under any mask.
 * The GPU vendors' drivers obey masks, and ocl-icd sorts platforms by how many GPUs they show. So
 * platforms such as PoCL's, whose devices have no identity, go before them. */
static opencl_device *put_anonymous_platforms_first(opencl_device *devices)
{
    opencl_device *anonymous = NULL;
    opencl_device *identified = NULL;
    opencl_device **anonymous_end = &anonymous;
    opencl_device **identified_end = &identified;
    while (devices) {
        opencl_device *last = devices;
        while (last->next && last->next->platform_index == devices->platform_index)
            last = last->next;
        if (is_anonymous_platform(devices)) {
            *anonymous_end = devices;
            anonymous_end = &last->next;
        } else {
            *identified_end = devices;
            identified_end = &last->next;
        }
        devices = last->next;
    }
    *identified_end = NULL;
    *anonymous_end = identified;
    return anonymous;
}

opencl_device *opencl_list_devices(const opencl_library *cl, opencl_may_ask_fn *may_ask,
                                   void *context)
{
    opencl_device *devices = NULL;
    walk state = {.cl = cl, .may_ask = may_ask, .context = context, .end = &devices};
    walk_platforms(&state);
    if (state.problems)
        cl->host->set_backend_text(cl->host, ACCEL_BACKEND_FIELD_MESSAGE, state.problems);
    opencl_drop_shared_identities(devices);
    return put_anonymous_platforms_first(devices);
}
