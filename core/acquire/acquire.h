#ifndef AX_ACQUIRE_H
#define AX_ACQUIRE_H

#include "select/selection.h"

/* A model for which devices are acquired. */
typedef struct ax_purpose ax_purpose;
struct ax_purpose {
    ax_wanted_model model;
    /* Loads it onto a selection's open devices. If it fails with a refuser, that device's route is
     * passed over and the choice is made again; without one, the request fails. */
    accel_status (*load)(ax_purpose *purpose, const accel_selection *selection,
                         const accel_device **out_refuser);
};

/* accel_acquire_set. purpose may be NULL. */
accel_status ax_acquire(accel_context *context, const char *selector, int32_t count,
                        const accel_acquire_options *options, ax_purpose *purpose,
                        accel_selection **out_selection);

#endif
