/* Files that the caller names, which are never looked up in the context's root. */
#ifndef AX_FILE_H
#define AX_FILE_H

#include <accel/base.h>

/* Reads a regular file into memory from malloc, with a NUL after its end. The message of a failure
 * names the file. Errors: IO, OUT_OF_MEMORY; INVALID_ARGUMENT past max_bytes. */
accel_status ax_read_file(const char *path, size_t max_bytes, char **out_data, size_t *out_bytes);

#endif
