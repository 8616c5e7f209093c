/* Compiled models in a directory that several processes share. An entry appears whole, by a rename,
 * and ends in a seal: a checksum, since a runtime may crash on damaged code or run it; and a stamp,
 * which is the caller's hash of all that went into it. */
#ifndef ACCEL_SDK_CACHE_H
#define ACCEL_SDK_CACHE_H

#include <accel/sdk/bytes.h>

ACCEL_BEGIN_C

/* Each adds to a hash, which is against accidents only. text may be NULL. */
uint64_t accel_hash(uint64_t hash, const void *data, size_t bytes);
uint64_t accel_hash_text(uint64_t hash, const char *text);

/* Adds what changes whenever a file does, without reading it. Returns its size, or ACCEL_UNKNOWN
 * with errno set if it is no regular file. */
int64_t accel_hash_file(uint64_t *hash, const char *path);

/* Maps what an entry holds. It is {NULL, 0} if that is missing, damaged or of another stamp. */
accel_bytes accel_cache_map(const char *entry, uint64_t stamp);
void accel_cache_unmap(accel_bytes content);

/* Seals the file draft and makes it the entry, then prunes. After a failure draft is gone too. */
bool accel_cache_store(const char *draft, const char *entry, uint64_t stamp);

/* Marks an entry, a file or a directory of files, as used. Then removes the others beside it that
 * were used longest ago, until they are no more than 10 GiB in all. */
void accel_cache_prune(const char *entry);

/* Removes the files of an entry that is a directory. Returns whether there were any. */
bool accel_cache_clear(const char *entry);

ACCEL_END_C

#endif
