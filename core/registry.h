/* The devices that are open in this process, whichever context opened them. This is the library's
 * one piece of process-wide state. A forked child starts with none. */
#ifndef AX_REGISTRY_H
#define AX_REGISTRY_H

#include <stdbool.h>

/* Owned by its device, so that registering cannot fail. */
typedef struct ax_registration {
    const char *id;
    struct ax_registration *next;
} ax_registration;

void ax_registry_add(ax_registration *registration, const char *id);

/* False if it was not registered in this process, but before a fork. */
bool ax_registry_remove(const ax_registration *registration);

bool ax_registry_has(const char *id);

#endif
