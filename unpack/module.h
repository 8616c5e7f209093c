/* The functions of accel_unpack_table, which describes them. */
#ifndef UNPACK_MODULE_H
#define UNPACK_MODULE_H

#include "check/unpack_table.h"

const char *unpack_decompress(void **state, accel_codec codec, const void *in, size_t in_bytes,
                              void *out, size_t out_bytes, bool whole);
void unpack_forget(void *state);

accel_archive *unpack_open(accel_fetch_fn *fetch, void *user, uint64_t size_bytes);
bool unpack_next(accel_archive *archive, const char **out_name, int64_t *out_size_bytes);
size_t unpack_read(accel_archive *archive, void *out, size_t size_bytes);
const char *unpack_error(const accel_archive *archive);
void unpack_close(accel_archive *archive);

#endif
