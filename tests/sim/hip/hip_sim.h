/* A strict stand-in for libamdhip64, built once for each SIM_HIP_MAJOR. It behaves as HIP 5.2, 6.3
 * and 7.0 do.
 *
 * Its profile, hip.profile, has a [gpu] section for each KFD node that the process can open, in
 * KFD's order, with the keys: name, target_id, hsa_node, domain, location_id, unique_id, memory,
 * compute_units, warp_size, lds, integrated, and unknown_isa (1 for a GPU that ROCr drops). */
#ifndef HIP_SIM_H
#define HIP_SIM_H

#include "sim.h"

#include <hip/hip_runtime_api.h>

#define SIM_HIP_MINOR (SIM_HIP_MAJOR == 5 ? 2 : SIM_HIP_MAJOR == 6 ? 3 : 0)
#define SIM_INTERNAL __attribute__((visibility("hidden")))

enum {
    MAX_GPUS = 128
};

/* A list of GPUs, each as its place in the profile. */
typedef struct gpu_list {
    int gpus[MAX_GPUS];
    int count;
} gpu_list;

static inline long long gpu_number(int gpu, const char *key)
{
    return sim_number("hip", "gpu", gpu, key, 0);
}

/* runtime.c: starts the runtime if need be, as every HIP call does, and finds a device's GPU. */
SIM_INTERNAL hipError_t find_gpu(const char *function, int device, int *out_gpu);

/* masks.c */
/* False if the environment makes the runtime's start fail. */
SIM_INTERNAL bool list_visible_gpus(gpu_list *out_list);
SIM_INTERNAL void write_uuid(int gpu, char out_uuid[static 21]);
/* False if the override is malformed. */
SIM_INTERNAL bool write_target_id(int gpu, char out_target_id[static 256]);

#endif
