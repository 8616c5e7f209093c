/* Whether a container shares with its host anything that leases are kept in. */
#ifndef AX_ISOLATION_H
#define AX_ISOLATION_H

#include "host/scan.h"
#include "lease/claim.h"

/* The mount point of the container's own file system that path is on; NULL if it is the host's. */
const char *ax_private_mount(ax_scan *scan, const char *path);

/* A line for the user if the transaction's leases may be unknown outside this container, else
 * NULL. */
const char *ax_isolation_note(ax_arena *arena, const ax_transaction *transaction);

#endif
