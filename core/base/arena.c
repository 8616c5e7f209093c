#include "base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_BYTES = 16 * 1024,
    FIRST_CAPACITY = 4,
};

typedef struct ax_block {
    struct ax_block *previous;
    max_align_t data[];
} ax_block;

/* Under AddressSanitizer each allocation is a block of its own, so that overruns are seen. */
#ifndef __has_feature
#define __has_feature(name) 0 /* gcc has a macro for each instead */
#endif
#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define SHARED_BELOW 0
#else
#define SHARED_BELOW (BLOCK_BYTES / 4)
#endif

static void *add_block(ax_arena *arena, size_t bytes)
{
    ax_block *block = malloc(sizeof *block + bytes);
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    block->previous = arena->blocks;
    arena->blocks = block;
    return block->data;
}

static void *take(ax_arena *arena, size_t bytes)
{
    if (bytes + 1 > SHARED_BELOW)
        return add_block(arena, bytes);
    bytes = (bytes + alignof(void *)) & ~(alignof(void *) - 1);
    if (bytes > arena->left) {
        char *fresh = add_block(arena, BLOCK_BYTES);
        if (!fresh)
            return NULL;
        arena->next = fresh;
        arena->left = BLOCK_BYTES;
    }
    arena->next += bytes;
    arena->left -= bytes;
    return arena->next - bytes;
}

void *ax_alloc(ax_arena *arena, size_t count, size_t item_bytes)
{
    if (item_bytes && count > SIZE_MAX / 2 / item_bytes) {
        arena->failed = true;
        return NULL;
    }
    void *memory = take(arena, count * item_bytes);
    return memory ? memset(memory, 0, count * item_bytes) : NULL;
}

const char *ax_copy_n(ax_arena *arena, const char *text, size_t length)
{
    char *copy = ax_alloc(arena, length + 1, 1);
    return copy ? memcpy(copy, text, length) : "";
}

const char *ax_copy(ax_arena *arena, const char *text)
{
    return text ? ax_copy_n(arena, text, strlen(text)) : NULL;
}

const char *ax_vformat(ax_arena *arena, const char *format, va_list arguments)
{
    char small[256];
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(small, sizeof small, format, arguments);
    char *text = length < 0 ? NULL : ax_alloc(arena, (size_t)length + 1, 1);
    if (text && (size_t)length < sizeof small)
        memcpy(text, small, (size_t)length);
    else if (text)
        vsnprintf(text, (size_t)length + 1, format, again);
    va_end(again);
    return text ? text : "";
}

const char *ax_format(ax_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = ax_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}

void *ax_append(ax_arena *arena, const void *array, size_t *count, const void *item)
{
    char *items = (char *)array;
    size_t used = *count;
    if (!items || (used >= FIRST_CAPACITY && (used & (used - 1)) == 0)) {
        items = ax_alloc(arena, array ? used * 2 : FIRST_CAPACITY, sizeof item);
        if (!items)
            return (void *)array;
        if (array)
            memcpy(items, array, used * sizeof item);
    }
    memcpy(items + used * sizeof item, &item, sizeof item);
    *count = used + 1;
    return items;
}

void ax_remove(const void *array, size_t *count, size_t position)
{
    char *at = (char *)array + position * sizeof(void *);
    memmove(at, at + sizeof(void *), (--*count - position) * sizeof(void *));
}

void ax_sort(const void *array, size_t count, int (*compare)(const void *, const void *))
{
    if (count > 1)
        qsort((void *)array, count, sizeof(void *), compare);
}

void ax_arena_free(ax_arena *arena)
{
    for (ax_block *block = arena->blocks, *previous; block; block = previous) {
        previous = block->previous;
        free(block);
    }
    *arena = (ax_arena){0};
}
