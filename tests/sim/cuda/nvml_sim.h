/* What the two halves of the simulated NVML share. */
#ifndef NVML_SIM_H
#define NVML_SIM_H

#include "model.h"

#include <nvml.h>

/* What a call is documented to take. */
typedef enum handle_kind {
    CARD = 1,
    INSTANCE = 2,
    EITHER = CARD | INSTANCE,
} handle_kind;

nvmlReturn_t check_started(const char *function);
nvmlReturn_t check_handle(const char *function, nvmlDevice_t handle, handle_kind kind);
int device_of(nvmlDevice_t handle);
nvmlReturn_t copy_text(char *buffer, unsigned bytes, const char *text);
/* NOT_SUPPORTED if the profile leaves the figure out. */
nvmlReturn_t copy_number(unsigned *value, nvmlDevice_t handle, const char *key);

#define ENTER_IF(check)                                                                            \
    do {                                                                                           \
        SIM_ENTER(nvmlReturn_t);                                                                   \
        nvmlReturn_t checked = (check);                                                            \
        if (checked != NVML_SUCCESS)                                                               \
            return checked;                                                                        \
    } while (0)
#define ENTER() ENTER_IF(check_started(__func__))
#define ENTER_WITH(handle, kind) ENTER_IF(check_handle(__func__, handle, kind))

#endif
