/* The objects that live in a context. More keys of the profile:
 *
 *   [driver]  timestamp_bits, wraps (the clock wraps just after it is first read), peers (0: none)
 *   [card]    product (the family that its native binaries name)
 *
 * Card N of the profile is device N of sim/device.h. */
#ifndef SIM_LEVEL_ZERO_COMPUTE_H
#define SIM_LEVEL_ZERO_COMPUTE_H

#include "device.h"
#include "driver.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    COPY_GROUP = 0,
    COMPUTE_GROUP = 1,
    MAX_PARAMETERS = 16,
    LOCAL_POINTER = -1,
    GLOBAL_POINTER = -2,
};

/* The start of each such object. */
typedef struct part {
    const char *kind;
    struct part *next;
    struct part *parent;  /* which must outlive it */
    const object *device; /* for a context, its driver */
    atomic_int uses;      /* by commands that are yet to run */
    atomic_int callers;   /* threads in a function that is not thread-safe */
} part;

typedef struct signature {
    char name[64];
    int count;
    int parameters[MAX_PARAMETERS]; /* a value's size, 0 if any will do, or a kind of pointer */
    uint32_t required_block[3];
} signature;

typedef struct kernel {
    part part;
    const signature *signature;
    uint32_t block[3];
    uint64_t values[MAX_PARAMETERS];
    size_t local_bytes;
    pthread_t setters[MAX_PARAMETERS + 1]; /* the last is the block's */
} kernel;

typedef struct event {
    part part;
    uint32_t index;
    bool signals_host;
    sim_mark *mark;
} event;

void *make_part(const char *kind, size_t bytes, part *parent, const object *device);
/* NULL, after a violation, unless it is alive and of that kind. */
void *part_of(const void *handle, const char *kind, const char *function);
ze_result_t destroy_part(part *self);
bool has_part(const part *parent, bool (*fits)(const part *, uint32_t), uint32_t key);
part *context_of(part *self);
bool context_includes(const part *context, const object *device);
/* Blocks while another thread moves shared memory; see lists.c. */
void await_migrations(void);
/* A violation, and the error to return for it. */
#define MISUSE(...) (sim_violation(__VA_ARGS__), ZE_RESULT_ERROR_INVALID_ARGUMENT)

#define ENTER_PART(type, handle, kind)                                                             \
    SIM_ENTER(ze_result_t);                                                                        \
    __typeof__(type) *self = part_of(handle, kind, __func__);                                      \
    if (!self)                                                                                     \
    return ZE_RESULT_ERROR_INVALID_NULL_HANDLE

/* Functions of API 1.9. */
ze_result_t list_is_immediate(ze_command_list_handle_t handle, ze_bool_t *out);
ze_result_t get_list_device(ze_command_list_handle_t handle, ze_device_handle_t *out);
ze_result_t get_list_context(ze_command_list_handle_t handle, ze_context_handle_t *out);
ze_result_t append_lists(ze_command_list_handle_t hCommandList, uint32_t count,
                         ze_command_list_handle_t *lists, ze_event_handle_t signal,
                         uint32_t wait_count, ze_event_handle_t *waits);

#endif
