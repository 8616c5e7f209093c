/* A stand-in for libamdhip64, for what AMD's own on ../kfd cannot show: planted faults, a lost GPU,
 * leaks, sanitizers, and HIP 7. It is built once for each SIM_HIP_MAJOR, as 6.3 and as 7.0.
 *
 * Its profile, hip.profile, has a [gpu] section for each KFD node that the process can open, in
 * KFD's order, with the keys: name, target_id, hsa_node, domain, location_id, unique_id, memory,
 * compute_units, warp_size, lds, integrated, and these, each 0 or 1: unknown_isa (ROCr drops it),
 * no_peers, and full (nothing can be allocated). A GPU's place there is its number in device.h.
 * Modules need llvm-readelf, and hiprtc needs clang and lld.
 */
#ifndef HIP_SIM_H
#define HIP_SIM_H

#include "device.h"
#include "sim.h"

#include <hip/hip_runtime_api.h>

#define SIM_HIP_MINOR (SIM_HIP_MAJOR == 6 ? 3 : 0)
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

/* device.c */
/* Every result passes through here, to become the thread's last error. */
SIM_INTERNAL hipError_t finish(hipError_t error);
SIM_INTERNAL int current(void);
SIM_INTERNAL int use_current_gpu(const char *function);

#define HIP_ENTER()                                                                                \
    do {                                                                                           \
        long long planted = 0;                                                                     \
        if (sim_enter(__func__, &planted))                                                         \
            return finish((hipError_t)planted);                                                    \
    } while (0)

#define MISUSE(...) (sim_violation(__VA_ARGS__), finish(hipErrorInvalidValue))

/* streams.c */
struct ihipStream_t {
    struct ihipStream_t *next;
    sim_stream *work;
    int device;
    int gpu;
};

/* For a call that queues work. NULL means to return *out_error instead: the call was wrong, or the
 * GPU is lost. */
SIM_INTERNAL hipStream_t begin_work(const char *function, hipStream_t stream,
                                    hipError_t *out_error);
SIM_INTERNAL hipError_t error_of(sim_progress progress);

/* modules.c: NULL unless its module is loaded, and on the current device. */
SIM_INTERNAL const char *name_of(hipFunction_t function);

/* masks.c */
/* False if the environment makes the runtime's start fail. */
SIM_INTERNAL bool list_visible_gpus(gpu_list *out_list);
SIM_INTERNAL void write_uuid(int gpu, char out_uuid[static 21]);
/* False if the override is malformed. */
SIM_INTERNAL bool write_target_id(int gpu, char out_target_id[static 256]);

#endif
