/* The devices that are open in this process and the locks that it holds, whichever context took
 * them. This is the library's one piece of process-wide state. A forked child starts with none. */
#ifndef AX_REGISTRY_H
#define AX_REGISTRY_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* Owned by its device, so that registering cannot fail. */
typedef struct ax_registration {
    const char *id;
    const atomic_uint *model_count; /* if the device is an NPU */
    struct ax_registration *next;
} ax_registration;

void ax_registry_add(ax_registration *registration, const char *id, const atomic_uint *model_count);

/* False if it was not registered in this process, but before a fork. */
bool ax_registry_remove(const ax_registration *registration);

typedef enum ax_local_use {
    AX_CLOSED_HERE,
    AX_OPEN_HERE,
    AX_FULL_HERE, /* it is an NPU with a model, which another would take turns with */
} ax_local_use;

ax_local_use ax_registry_use_of(const char *id);

/* A descriptor that takes locks. A forked child would share them and keep them past this process's
 * death, so there it is closed at once, and fd becomes -1. */
typedef struct ax_guard {
    int fd;
    uint64_t token; /* of the lease that it holds, or 0 */
    struct ax_guard *next;
} ax_guard;

/* Open the descriptor between these two calls, so that no fork comes in between. With an fd below 0
 * nothing is registered. */
void ax_guard_begin(void);
void ax_guard_end(ax_guard *guard, int fd);

void ax_guard_set_token(ax_guard *guard, uint64_t token);
void ax_guard_close(ax_guard *guard);

bool ax_registry_holds(uint64_t token);
bool ax_registry_holds_any(void);

/* The token of a lease of this process whose tag that is, or 0. */
uint64_t ax_registry_token_with(uint32_t tag);

#endif
