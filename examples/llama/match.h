/* Finding one of accel's devices among ggml's. */
#ifndef MATCH_H
#define MATCH_H

#include <stddef.h>

typedef struct ggml_candidate {
    const char *registry; /* "CUDA", "ROCm", "Vulkan" */
    int ordinal;          /* within that */
    const char *pci;      /* ggml's device_id; SYCL and some Vulkan drivers give none */
} ggml_candidate;

/* The position of the best candidate, or -1. device_index is the device's number under the masks
 * that ggml sees, or negative; pci may be NULL. */
int match_device(const ggml_candidate *candidates, int count, const char *backend, int device_index,
                 const char *pci);

#endif
