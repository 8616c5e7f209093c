/* Gathers a snapshot while a scan runs. A failure is remembered until ax_recorder_close. */
#ifndef AX_RECORDER_H
#define AX_RECORDER_H

#include "snapshot/manifest.h"

typedef struct ax_recorder {
    const char *path;
    bool is_file;
    ax_root directory; /* unless it is a file */
    bool made_directory;
    int error;
    ax_arena arena;
    ax_tree tree;
    ax_root root; /* reads from the tree */
    const ax_record **records;
    size_t record_count;
} ax_recorder;

/* The recorder must stay where it is until it is closed. */
accel_status ax_recorder_open(ax_recorder *recorder, const char *path);

/* Writes the snapshot; or, if status or anything else is a failure, leaves nothing behind. */
accel_status ax_recorder_close(ax_recorder *recorder, accel_status status);

/* Adds a record to the manifest. It does nothing if recorder is NULL. */
#define AX_KEEP(recorder, ...)                                                                     \
    ((recorder) ? ax_recorder_keep((recorder), &(ax_record){{__VA_ARGS__}}) : (void)0)
void ax_recorder_keep(ax_recorder *recorder, const ax_record *record);

/* Copies the directories and links that path goes through, and its last part as an empty file. */
void ax_recorder_mirror(ax_recorder *recorder, const ax_root *source, const char *path,
                        bool follow);

/* Copies a file's text too, the first time only, so that a figure which changes reads the same in
 * every part of the scan and in the replay. Returns the errno of reading it. */
int ax_recorder_copy(ax_recorder *recorder, const ax_root *source, const char *path,
                     size_t max_bytes);

/* The last step of ax_recorder_close, in write.c. Returns 0 or an errno. */
int ax_recorder_write(ax_recorder *recorder);

#endif
