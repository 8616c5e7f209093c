/* Files that the caller names, which are never looked up in the context's root. */
#ifndef AX_FILE_H
#define AX_FILE_H

#include <accel/base.h>
#include <stdbool.h>

/* Reads a regular file into memory from malloc, with a NUL after its end. The message of a failure
 * names the file. Errors: IO, OUT_OF_MEMORY; INVALID_ARGUMENT past max_bytes. */
accel_status ax_read_file(const char *path, size_t max_bytes, char **out_data, size_t *out_bytes);

/* Maps a regular file of any size, to be read. An empty one gives NULL. Errors as above. */
accel_status ax_map_file(const char *path, const void **out_data, size_t *out_bytes);
void ax_unmap_file(const void *data, size_t bytes);

/* Makes a directory unless it is there. 0, or an errno: EACCES too if others can write to it. */
int ax_make_own_directory(const char *path);

/* ---- For files of any size, in parts. Each function returns 0 or an errno. ---- */

typedef struct ax_file_facts {
    uint64_t device;
    uint64_t inode;
    uint64_t size_bytes;
    uint64_t modified_ns;
    bool is_regular;
    bool is_directory;
    bool is_link;
} ax_file_facts;

int ax_file_look(const char *path, bool follow, ax_file_facts *out_facts);

/* It does not block on a FIFO, but would open a device: ax_file_look tells first. */
int ax_file_open(const char *path, int *out_fd);
/* ENODATA if the file ends first. */
int ax_file_read(int fd, uint64_t offset, void *out, size_t size_bytes);
void ax_file_close(int fd);

#endif
