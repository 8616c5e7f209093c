/* Which rank of which job this process is, by the word of the innermost launcher. */
#ifndef AX_LAUNCHER_H
#define AX_LAUNCHER_H

#include "select/choose.h"

#include <accel/device.h>

/* Fills in all but is_under_way. *out_starter is the process that started this rank. */
accel_status ax_find_ranks(ax_arena *arena, const accel_context *context,
                           const accel_acquire_options *options, ax_ranks *out_ranks,
                           int32_t *out_starter);

#endif
