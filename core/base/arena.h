/* Memory that is freed all at once. A failure is remembered, so a long run of allocations needs
 * one check at its end. */
#ifndef AX_ARENA_H
#define AX_ARENA_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#define AX_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#define AX_COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef struct ax_arena {
    struct ax_block *blocks;
    char *next;
    size_t left;
    bool failed;
} ax_arena;

/* Zeroed memory, or NULL. */
void *ax_alloc(ax_arena *arena, size_t count, size_t item_bytes);

/* These give "" when memory runs out. ax_copy passes NULL through. */
const char *ax_copy(ax_arena *arena, const char *text);
const char *ax_copy_n(ax_arena *arena, const char *text, size_t length);
const char *ax_format(ax_arena *arena, const char *format, ...) AX_PRINTF(2);
const char *ax_vformat(ax_arena *arena, const char *format, va_list arguments);

/* Appends to an array of pointers that only this macro has grown; its capacity follows from its
 * count. When memory runs out the array stays as it was. */
#define AX_APPEND(arena, array, count, item)                                                       \
    ((array) = ax_append((arena), (array), &(count), (item)))
void *ax_append(ax_arena *arena, const void *array, size_t *count, const void *item);

/* Takes one pointer out of such an array, keeping the order. */
void ax_remove(const void *array, size_t *count, size_t position);

/* qsort for such an array, which may be NULL. */
void ax_sort(const void *array, size_t count, int (*compare)(const void *, const void *));

void ax_arena_free(ax_arena *arena);

#endif
