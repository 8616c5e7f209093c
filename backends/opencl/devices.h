/* Every device of every platform, flattened into the one order that device_index counts in. */
#ifndef OPENCL_DEVICES_H
#define OPENCL_DEVICES_H

#include "library.h"

/* A property of every entry: the places, with commas between, that hung or crashed the probe. A
 * place is a platform's number, "1", or a device's in it, "1.0". */
#define OPENCL_LEFT_OUT "left_out"

/* A property of an entry whose driver takes SPIR-V: the versions, as it words them. */
#define OPENCL_SPIRV "spirv"

typedef struct opencl_device {
    cl_device_id handle;
    cl_platform_id platform;
    cl_uint platform_index; /* the two numbers that `clinfo -l` prints */
    cl_uint index_in_platform;
    const char *platform_name;
    bool is_left_out; /* it only keeps its number: do not call its driver about it */
    int64_t type;     /* or ACCEL_UNKNOWN */
    const char *extensions;
    /* Its identity. Each is NULL unless it tells this device from the others. */
    const char *uuid;
    const char *pci;
    int32_t partition;  /* of the card at pci, or ACCEL_UNKNOWN */
    bool pci_is_shared; /* another device is on the same card, and partition does not part them */
    struct opencl_device *next;
} opencl_device;

/* Called before the first question about each place. */
typedef bool opencl_may_ask_fn(const accel_host *host, void *context, const char *place);

/* The list belongs to the host. What fails is left out, and named in the backend's message. */
opencl_device *opencl_list_devices(const opencl_library *cl, opencl_may_ask_fn *may_ask,
                                   void *context);

bool opencl_has_extension(const opencl_device *device, const char *name);

/* AMD's CL_DEVICE_NAME is the compiler's target, so its boards are named by another query. */
const char *opencl_device_name(const opencl_library *cl, const opencl_device *device);

void opencl_identify(const opencl_library *cl, opencl_device *device);
/* Takes back the identities that do not tell the devices of a list apart. */
void opencl_drop_shared_identities(opencl_device *devices);

#endif
