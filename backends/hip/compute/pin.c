/* Pinning the caller's memory. A registration is the process's, for all devices. HIP does not count
 * them, and accepts a second one of the same pages only to lose track of both, so they are counted
 * here. A handle is the registration, or NULL if there is none of ours. */
#include "compute.h"

#include <stdlib.h>

enum {
    REGISTER_READ_ONLY = 0x08 /* hipHostRegisterReadOnly, which HIP 5's header lacks */
};

typedef struct registration {
    struct registration *next;
    char *start;
    size_t bytes;
    size_t users;
} registration;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static registration *registrations;

/* A kernel could not reach all of it: each registration has its own address on the GPU. */
static accel_status fail_overlap(const hip_device *device)
{
    return hip_fail(device, ACCEL_ERROR_INVALID_ARGUMENT,
                    "only part of that memory is pinned already; pin all of it first, or "
                    "ranges that do not overlap");
}

static accel_status add_registration(const hip_device *device, accel_compute_memory *memory)
{
    registration *made = malloc(sizeof *made);
    if (!made)
        return accel_fail_memory(device->host);
    bool is_read_only = memory->flags & ACCEL_PIN_READ_ONLY;
    unsigned flags = hipHostRegisterPortable | hipHostRegisterMapped;
    if (is_read_only && device->release >= HIP_RELEASE(6, 0))
        flags |= REGISTER_READ_ONLY;
    hipError_t error = HIP_TRY(device, hipHostRegister, memory->host_pointer, memory->bytes, flags);
    if (error == hipSuccess) {
        *made = (registration){registrations, memory->host_pointer, memory->bytes, 1};
        memory->handle = registrations = made;
        return ACCEL_OK;
    }
    free(made);
    if (!is_read_only)
        return hip_fail_call(device, "hipHostRegister", error);
    /* HIP asks the kernel for pages that can be written, whatever the flags. Copies work still. */
    hip_log_failure(device, "hipHostRegister of read-only memory", error);
    return ACCEL_OK;
}

static accel_status pin_locked(const hip_device *device, accel_compute_memory *memory,
                               bool *out_is_mapped)
{
    uintptr_t start = (uintptr_t)memory->host_pointer;
    uintptr_t end = start + memory->bytes;
    *out_is_mapped = true;
    for (registration *r = registrations; r; r = r->next) {
        uintptr_t other = (uintptr_t)r->start;
        if (end <= other || other + r->bytes <= start)
            continue;
        if (start < other || other + r->bytes < end)
            return fail_overlap(device);
        r->users++;
        memory->handle = r;
        return ACCEL_OK;
    }
    hipPointerAttribute_t first;
    hipPointerAttribute_t last;
    bool is_known = hip_look_up(device, memory->host_pointer, &first);
    if (is_known && !first.hostPointer)
        return hip_fail(device, ACCEL_ERROR_INVALID_ARGUMENT,
                        "that is a device's memory; use accel_buffer_wrap");
    if (is_known != hip_look_up(device, hip_address(memory, memory->bytes - 1), &last))
        return fail_overlap(device);
    if (is_known) /* the caller has pinned it */
        return ACCEL_OK;
    accel_status status = add_registration(device, memory);
    *out_is_mapped = memory->handle != NULL;
    return status;
}

accel_status hip_pin(void *opened, accel_compute_memory *memory)
{
    const hip_device *device = opened;
    if (!device->hip.hipHostRegister || !device->hip.hipHostUnregister)
        return ACCEL_OK;
    bool is_mapped;
    pthread_mutex_lock(&lock);
    accel_status status = pin_locked(device, memory, &is_mapped);
    pthread_mutex_unlock(&lock);
    if (status == ACCEL_OK && is_mapped)
        status = hip_map(device, memory);
    if (status != ACCEL_OK)
        hip_unpin(device, memory);
    return status;
}

void hip_unpin(const hip_device *device, const accel_compute_memory *memory)
{
    registration *ours = memory->handle;
    if (!ours)
        return;
    pthread_mutex_lock(&lock);
    if (--ours->users == 0) {
        registration **link = &registrations;
        while (*link != ours)
            link = &(*link)->next;
        *link = ours->next;
        HIP_UNDO(device, hipHostUnregister, ours->start);
        free(ours);
    }
    pthread_mutex_unlock(&lock);
}
