/* For LD_PRELOAD: the kernel's side of /dev/kfd and the render nodes, and the GPUs behind them, as
 * far as AMD's real HIP and ROCr need either. The nodes themselves hold zeros. A thread serves
 * each ring of packets. No GPU code is run: a kernel is played on the host, by its name.
 *
 * Its profile is the HIP simulator's, of which it reads each [gpu] section's gpu_id, memory and
 * may_be_opened, and the major release in [runtime]. While SIM_DIR has a file stall-N, the Nth GPU
 * starts no packet. */
#ifndef FAKE_KFD_H
#define FAKE_KFD_H

#include "sim.h"

#include <hsa/hsa.h>
#include <linux/kfd_ioctl.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

/* The kernel's ABI and the packets pass pointers as integers. */
static inline void *pointer_to(uint64_t address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* Memory that the runtime's threads use at the same time. */
#define LOAD(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define STORE(pointer, value) __atomic_store_n(pointer, value, __ATOMIC_RELEASE)

/* ---- kfd.c ---- */

/* A GPU's place in the profile. */
int find_gpu(uint32_t gpu_id);
bool may_be_opened(int gpu);
uint64_t now_ns(void);
/* Wakes the threads that wait for an event. */
void interrupt(void);

/* Records a violation and ends the process, which would otherwise wait for the packet for ever. */
#define FAULT(...) (sim_violation(__VA_ARGS__), abort())

/* ---- memory.c. Each request returns 0 or an errno. ---- */

int allocate_memory(struct kfd_ioctl_alloc_memory_of_gpu_args *args);
int free_memory(const struct kfd_ioctl_free_memory_of_gpu_args *args);
int share_range(const struct kfd_ioctl_svm_args *args);
uint64_t available_bytes(int gpu);

/* Where the host finds what a GPU has at this address. Faults unless all of it is mapped. */
void *translate(uint64_t address, size_t bytes);
/* The GPU's address of the allocation that address lies in. */
uint64_t start_of_allocation(uint64_t address);
void copy_on_gpu(uint64_t to, uint64_t from, size_t bytes);
void fill_on_gpu(uint64_t to, size_t bytes, const void *pattern, size_t pattern_bytes);

/* ---- rings.c ---- */

typedef struct ring {
    int gpu;
    uint32_t bytes;
    char *packets;
    /* They count packets in an AQL ring, and bytes in an SDMA one. Neither wraps. */
    uint64_t *read_position;
    uint64_t *write_position;
    /* Does the packet at the read position and moves past it, or returns false if it must wait. */
    bool (*step)(struct ring *ring);
    bool is_stopping;
    pthread_t thread;
} ring;

int create_ring(struct kfd_ioctl_create_queue_args *args);
int destroy_ring(const struct kfd_ioctl_destroy_queue_args *args);

/* aql.c, sdma.c */
bool step_aql(ring *r);
bool step_sdma(ring *r);

/* kernels.c */
void play_kernel(const hsa_kernel_dispatch_packet_t *packet);

/* blits.c: the runtimes' own kernels. False if the name is none of HIP's. */
bool play_hip_blit(const char *name, uint64_t arguments);
void play_rocr_blit(uint64_t arguments);

#pragma GCC visibility pop

#endif
