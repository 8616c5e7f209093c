/* Opening what the caller gives as a root: a capture, or a snapshot in any form that it arrives in.
 */
#ifndef AX_SNAPSHOT_OPEN_H
#define AX_SNAPSHOT_OPEN_H

#include "snapshot/manifest.h"

/* A capture has no manifest. The caller closes the root, also after a failure, and before it frees
 * the arena. */
accel_status ax_snapshot_open(ax_arena *arena, const char *path, ax_root *out_root,
                              ax_manifest *out_manifest);

#endif
