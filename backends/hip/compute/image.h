/* From an untrusted image to the code that HIP's loader gets. That loader takes no size and
 * believes every offset, and HIP 5 can abort on a bundle that has nothing for the device. */
#ifndef AMD_IMAGE_H
#define AMD_IMAGE_H

#include "compute.h"

typedef struct amd_code {
    const void *image;    /* for hipModuleLoadData */
    void *owned;          /* for the caller to free; may be NULL */
    accel_bytes metadata; /* MessagePack, within image; empty if there is none to be had */
} amd_code;

/* image.c: picks the device's code from a code object or a bundle. image must outlast it. */
accel_status amd_choose_code(const amd_device *device, accel_bytes image, amd_code *out_code);

/* metadata.c */
bool amd_metadata_is_whole(accel_bytes metadata);
/* Sets the count, sizes and kinds of a kernel's arguments. */
accel_status amd_read_arguments(const amd_device *device, accel_bytes metadata, const char *name,
                                accel_compute_kernel *kernel);

#endif
