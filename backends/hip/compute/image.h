/* From an untrusted image to the code that HIP's loader gets. That loader takes no size and
 * believes every offset, and HIP 5 can abort on a bundle that has nothing for the device. */
#ifndef HIP_IMAGE_H
#define HIP_IMAGE_H

#include "compute.h"

typedef struct hip_code {
    const void *image;    /* for hipModuleLoadData */
    void *owned;          /* for the caller to free; may be NULL */
    accel_bytes metadata; /* MessagePack, within image; empty if there is none to be had */
} hip_code;

/* image.c: picks the device's code from a code object or a bundle. image must outlast it. */
accel_status hip_choose_code(const hip_device *device, accel_bytes image, hip_code *out_code);

/* metadata.c */
bool hip_metadata_is_whole(accel_bytes metadata);
/* Sets the count, sizes and kinds of a kernel's arguments. */
accel_status hip_read_arguments(const hip_device *device, accel_bytes metadata, const char *name,
                                accel_compute_kernel *kernel);

#endif
