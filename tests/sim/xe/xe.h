/* For LD_PRELOAD: enough of the xe kernel driver for Intel's real Level Zero and OpenCL drivers to
 * list GPUs, allocate, compile and submit. Waits, signals, timestamps and the copy engine's work
 * are carried out. No kernel runs, and that includes the driver's own for fills and copies.
 *
 * Section N of the profile "xe" is /dev/dri/renderD(128 + N):
 *
 *   [gpu]  device_id, pci_revision; major, minor and revision of the graphics IP; tiles; and for
 *          each tile memory and used (bytes; no memory for an integrated GPU)
 *
 * While SIM_DIR has a file stall-N, GPU N starts no batch on any engine. */
#ifndef SIM_XE_H
#define SIM_XE_H

#include "sim.h"
#include "uapi.h"

#include <sys/types.h>

enum {
    TICKS_PER_SECOND = 19200000,
    POLL_US = 200,
};

/* What serves a request returns 0 or an errno value. */

/* ---- query.c ---- */

uint64_t now_ns(void);
uint64_t now_ticks(void);
int answer_query(int gpu, xe_query *query);

/* ---- memory.c ---- */

/* The file that holds every object, at the offset that locate_object gives. */
int object_file(void);
int create_object(xe_gem_create *request);
int close_object(uint32_t handle);
int locate_object(xe_gem_mmap_offset *request);
int create_vm(xe_vm_create *request);
int bind_memory(const xe_vm_bind *request);
/* Where a GPU's address is for the host. An unbound one is a violation, and ends the process. */
void *translate(uint32_t vm, uint64_t address);

/* ---- queues.c ---- */

int create_queue(int gpu, xe_queue_create *request);
int submit(const xe_exec *request);
int await_fence(const xe_wait *request);

/* ---- batch.c and copy_engine.c ---- */

void run_batch(uint32_t vm, uint64_t address);
void run_copy_command(uint32_t vm, const uint32_t *words);

static inline uint32_t bits(uint32_t word, int lowest, int count)
{
    return word >> lowest & ((1U << count) - 1);
}

static inline uint64_t quad(const uint32_t *words)
{
    return words[0] | (uint64_t)words[1] << 32;
}

#endif
