/* A snapshot's manifest: what its tree of files cannot show. docs/formats.md describes it. */
#ifndef AX_MANIFEST_H
#define AX_MANIFEST_H

#include "base/record.h"
#include "os/root.h"

#include <accel/base.h>

#define AX_MANIFEST_FILE "/accel-snapshot.txt"
#define AX_MANIFEST_MAGIC "accel-snapshot"
#define AX_MANIFEST_END "end"

enum {
    AX_SNAPSHOT_VERSION = 1
};

/* The first word of a record, with the words that follow it. */
#define AX_KEPT_ERROR "error"           /* path, errno */
#define AX_KEPT_NODE "node"             /* path, errno, mode, group */
#define AX_KEPT_LIBRARY "library"       /* name, path, real path; no path if there is none */
#define AX_KEPT_PCI_NAME "pci-name"     /* vendor:device, name */
#define AX_KEPT_VARIABLE "variable"     /* name, value */
#define AX_KEPT_PROBE "probe"           /* backend, result, message, answers */
#define AX_KEPT_ORIGIN "origin"         /* a library's name, why that file loads */
#define AX_KEPT_KERNEL_LOG "kernel-log" /* PCI address, what the log says of it */
#define AX_KEPT_LOCK_DIR "lock-dir"     /* access or sharing, code, message, remedy */
#define AX_KEPT_FACT "fact"             /* one of the following, value */

#define AX_FACT_PARTIAL "partial"
#define AX_FACT_CONTAINER "container"
#define AX_FACT_BACKENDS "backends"
#define AX_FACT_GROUPS "groups"

typedef struct ax_manifest {
    bool present;
    const ax_record **records; /* sorted by their first two words */
    size_t count;
} ax_manifest;

/* A root with no manifest is a plain capture, and no error. root_name is for messages. */
accel_status ax_manifest_read(ax_arena *arena, const ax_root *root, const char *root_name,
                              ax_manifest *out_manifest);

/* A record, or its third word; NULL if there is none. */
const ax_record *ax_manifest_find(const ax_manifest *manifest, const char *kind, const char *key);
const char *ax_manifest_value(const ax_manifest *manifest, const char *kind, const char *key);

#endif
