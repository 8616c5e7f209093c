/* A journal is a list of changes to one backend's entries, as records. One format does three jobs:
 * the scan's journal is the request to a helper, the probe's is the reply, and that reply is what a
 * snapshot keeps. Snapshots hold these words, so none may change. */
#ifndef AX_JOURNAL_H
#define AX_JOURNAL_H

#include "host/scan.h"

#define AX_OP_ADD "add"           /* key, key of the original; makes it current */
#define AX_OP_ENTRY "entry"       /* key; makes it current */
#define AX_OP_SET "set"           /* field, value; this and the next eight change the current one */
#define AX_OP_BRAND "brand"       /* text */
#define AX_OP_PROPERTY "property" /* key, value */
#define AX_OP_HOLDER "holder"     /* pid, bytes */
#define AX_OP_LINK "link"         /* type, peer, count */
#define AX_OP_NODE "node"         /* path, shared */
#define AX_OP_FAULT "fault"       /* state, code, message, remedy */
#define AX_OP_UNFAULT "unfault"   /* code */
#define AX_OP_REMOVE "remove"
#define AX_OP_BACKEND "backend" /* field, text */
#define AX_OP_NUMBERED "numbered"
#define AX_OP_UNNUMBERED "unnumbered" /* what follows was asked under other variables */
#define AX_OP_LIBRARY "library"       /* name, path, real path; in requests only */
#define AX_OP_SCANNED "scanned"       /* from here on, scanned entries have their ids as keys */
#define AX_OP_PROBE "probe"           /* asks for the probe step, or starts its answers */
#define AX_OP_SAMPLE "sample"         /* likewise for the sample step */
#define AX_OP_ASKING "asking"         /* the key of the entry that comes next, or none for all */
#define AX_OP_SKIP "skip"             /* key, accel_probe_result, message; in requests only */

#define AX_JOURNAL(entry, ...)                                                                     \
    (ax_entry_of(entry)->backend->journal                                                          \
         ? ax_journal_write(ax_entry_of(entry), &(ax_record){{__VA_ARGS__}})                       \
         : (void)0)
void ax_journal_write(const ax_entry *entry, const ax_record *record);

/* Gives a new entry its key, which is made up unless one is given, and writes it down. */
void ax_journal_add(ax_entry *entry, const accel_entry *original, const char *key);

/* Ends the scan step. Ids make better keys than positions, because a snapshot's answers must still
 * find their entries when a later release scans differently. */
void ax_journal_scanned(ax_backend *backend);

#endif
