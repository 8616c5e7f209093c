/* Files of any size, by their paths on this machine. Each function returns 0 or an errno, and none
 * opens a FIFO or a device. */
#ifndef AX_PATHS_H
#define AX_PATHS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct ax_file_facts {
    uint64_t device;
    uint64_t inode;
    uint64_t size_bytes;
    bool is_regular;
    bool is_directory;
    bool is_link;
} ax_file_facts;

int ax_file_look(const char *path, bool follow, ax_file_facts *out_facts);

/* For a path that ax_file_look has found to be a regular file. */
int ax_file_open(const char *path, int *out_fd);
/* ENODATA if the file ends first. */
int ax_file_read(int fd, uint64_t offset, void *out, size_t size_bytes);
void ax_file_close(int fd);

#endif
