/* Every device of every platform, flattened into the one order that device_index counts in. */
#ifndef OPENCL_DEVICES_H
#define OPENCL_DEVICES_H

#include "library.h"

typedef struct opencl_device {
    cl_device_id handle;
    cl_platform_id platform;
    cl_uint platform_index; /* the two numbers that `clinfo -l` prints */
    cl_uint index_in_platform;
    const char *platform_name;
    const char *extensions;
    /* Its identity. Each is NULL unless it tells this device from the others. */
    const char *uuid;
    const char *pci;
    int32_t partition;  /* of the card at pci, or ACCEL_UNKNOWN */
    bool pci_is_shared; /* another device is on the same card, and partition does not part them */
    struct opencl_device *next;
} opencl_device;

/* The list belongs to the host. What fails is left out, and named in the backend's message. */
opencl_device *opencl_list_devices(const opencl_library *cl);

bool opencl_has_extension(const opencl_device *device, const char *name);

/* AMD's CL_DEVICE_NAME is the compiler's target, so its boards are named by another query. */
const char *opencl_device_name(const opencl_library *cl, const opencl_device *device);

/* Fills in the identities of a whole list. */
void opencl_identify(const opencl_library *cl, opencl_device *devices);

#endif
