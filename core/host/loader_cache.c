/* glibc's ld.so.cache. It has a 48-byte header, then 24-byte entries whose names and paths are
 * offsets from that header. Before glibc 2.32 a table in an older format came first. */
#include "host/scan.h"

#include <string.h>

#define MAGIC "glibc-ld.so.cache1.1"
#define OLD_MAGIC "ld.so-1.7.0"

enum {
    HEADER_BYTES = 48,
    ENTRY_BYTES = 24,
    OLD_HEADER_BYTES = 16,
    OLD_ENTRY_BYTES = 12,
    FIRST_TRY_BYTES = 64 * 1024,
    MAX_CACHE_BYTES = 16 << 20,
    FLAGS_X86_64 = 0x0303,
    FLAGS_AARCH64 = 0x0a03,
};

typedef struct ax_loader_cache {
    const char *data; /* from the header on, and followed by a NUL */
    size_t length;
    size_t count;
} ax_loader_cache;

static uint32_t word_at(const char *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

static void locate_entries(ax_loader_cache *cache, const char *data, size_t length)
{
    size_t start = 0;
    if (length >= OLD_HEADER_BYTES && ax_starts_with(data, OLD_MAGIC))
        start = (OLD_HEADER_BYTES + (size_t)word_at(data + 12) * OLD_ENTRY_BYTES + 7) & ~(size_t)7;
    if (start + HEADER_BYTES > length || !ax_starts_with(data + start, MAGIC))
        return;
    size_t count = word_at(data + start + strlen(MAGIC));
    if (count <= (length - start - HEADER_BYTES) / ENTRY_BYTES)
        *cache = (ax_loader_cache){data + start, length - start, count};
}

static const ax_loader_cache *cache_of(ax_scan *scan)
{
    if (scan->loader_cache)
        return scan->loader_cache;
    ax_loader_cache *cache = ax_alloc(&scan->arena, 1, sizeof *cache);
    const ax_root *root = &scan->context->root;
    if (!cache || ax_note_shortage(scan, ax_root_access(root, "/etc/ld.so.cache")))
        return scan->loader_cache = cache;
    for (size_t capacity = FIRST_TRY_BYTES, length; capacity <= MAX_CACHE_BYTES; capacity *= 4) {
        char *data = ax_alloc(&scan->arena, capacity + 1, 1);
        if (!data ||
            ax_note_shortage(scan, ax_root_read(root, "/etc/ld.so.cache", data, capacity, &length)))
            break;
        if (length < capacity) {
            locate_entries(cache, data, length);
            break;
        }
    }
    return scan->loader_cache = cache;
}

const char *ax_loader_cache_next(ax_scan *scan, const char *name, size_t *position)
{
    const ax_loader_cache *cache = cache_of(scan);
    /* Most names start alike, so the last fixed character rules out the most. */
    size_t fixed = strcspn(name, "*");
    while (cache && *position < cache->count) {
        const char *entry = cache->data + HEADER_BYTES + (*position)++ * ENTRY_BYTES;
        uint32_t flags = word_at(entry);
        uint32_t key = word_at(entry + 4);
        uint32_t path = word_at(entry + 8);
        if ((flags == FLAGS_X86_64 || flags == FLAGS_AARCH64) && key + fixed < cache->length &&
            path < cache->length && (!fixed || cache->data[key + fixed - 1] == name[fixed - 1]) &&
            ax_matches_pattern(cache->data + key, name))
            return cache->data + path;
    }
    return NULL;
}
