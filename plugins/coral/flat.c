#include "flat.h"

enum {
    MAX_OPTIONS = 256,
};

static uint64_t number_at(accel_bytes bytes, uint64_t at, size_t size_bytes)
{
    accel_bytes digits = accel_slice(bytes, at, size_bytes);
    return accel_little_endian(digits.start, digits.size);
}

/* ---- FlexBuffers. A value is a number, or the distance back to its content, before which stands
 * its length. A vector's items are followed by a byte for each, with its type and the width of its
 * content. A map is a vector, before whose length stand its keys' vector and their width. The root
 * is last, followed by such a byte and its own width. ---- */

enum {
    FLEX_INT = 1,
    FLEX_UINT = 2,
    FLEX_FLOAT = 3,
    FLEX_STRING = 5,
    FLEX_MAP = 9,
    FLEX_VECTOR = 10,
    FLEX_VECTOR_OF_INT = 11,
    FLEX_VECTOR_OF_FLOAT = 13,
    FLEX_BLOB = 25,
    FLEX_BOOL = 26,
};

typedef struct value {
    uint64_t at;
    size_t width;
    uint64_t type;
    /* If it has content: */
    uint64_t content;
    size_t item_width;
    uint64_t length;
} value;

static bool is_width(uint64_t width)
{
    return width == 1 || width == 2 || width == 4 || width == 8;
}

static value value_at(accel_bytes all, uint64_t at, size_t width, uint64_t type_at)
{
    uint64_t packed = number_at(all, type_at, 1);
    value v = {at, width, packed >> 2, at - number_at(all, at, width), 1U << (packed & 3), 0};
    v.length = number_at(all, v.content - v.item_width, v.item_width);
    return v;
}

static value root_of(accel_bytes all)
{
    uint64_t width = number_at(all, all.size - 1, 1);
    return is_width(width) && all.size >= width + 2
               ? value_at(all, all.size - 2 - width, width, all.size - 2)
               : (value){0};
}

static value item_of(accel_bytes all, value vector, uint64_t position)
{
    return value_at(all, vector.content + position * vector.item_width, vector.item_width,
                    vector.content + vector.length * vector.item_width + position);
}

/* NULL if it, or the way to it, does not lie within. */
static const char *key_of(accel_bytes all, value map, uint64_t position)
{
    uint64_t head = map.content - 3 * map.item_width;
    uint64_t keys = head - number_at(all, head, map.item_width);
    uint64_t width = number_at(all, head + map.item_width, map.item_width);
    if (head > all.size || keys > head || !is_width(width) ||
        number_at(all, keys - width, width) != map.length ||
        !accel_lies_within(keys, map.length * width, all.size))
        return NULL;
    uint64_t at = keys + position * width;
    at -= number_at(all, at, width);
    return at < all.size && memchr(all.start + at, 0, all.size - at) ? (const char *)all.start + at
                                                                     : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): depth bounds it
static bool is_whole(accel_bytes all, value v, int depth)
{
    if (v.type <= FLEX_FLOAT || v.type == FLEX_BOOL)
        return true;
    if (v.content > v.at || v.content < v.item_width || v.length > all.size)
        return false;
    if (v.type == FLEX_STRING || v.type == FLEX_BLOB)
        return accel_lies_within(v.content, v.length, all.size);
    if (v.type >= FLEX_VECTOR_OF_INT && v.type <= FLEX_VECTOR_OF_FLOAT)
        return accel_lies_within(v.content, v.length * v.item_width, all.size);
    bool is_sound = v.type == (depth ? FLEX_VECTOR : FLEX_MAP) && depth < 2 &&
                    v.length <= MAX_OPTIONS &&
                    accel_lies_within(v.content, v.length * (v.item_width + 1), all.size);
    for (uint64_t i = 0; is_sound && i < v.length; i++)
        is_sound = (depth || key_of(all, v, i)) && is_whole(all, item_of(all, v, i), depth + 1);
    return is_sound;
}

bool coral_options_are_whole(accel_bytes options)
{
    value root = root_of(options);
    return root.type == FLEX_MAP && root.length > 0 && is_whole(options, root, 0);
}

static value find_option(accel_bytes all, const char *key)
{
    value map = root_of(all);
    for (uint64_t i = 0; i < map.length; i++)
        if (strcmp(key_of(all, map, i), key) == 0)
            return item_of(all, map, i);
    return (value){0};
}

double coral_option_number(accel_bytes options, const char *key)
{
    value v = find_option(options, key);
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } number = {number_at(options, v.at, v.width)};
    if (v.type == FLEX_FLOAT)
        return v.width == sizeof(float) ? number.narrow : number.wide;
    if (v.type == FLEX_INT && number.bits >> (8 * v.width - 1))
        return -1; /* no option that is read can be negative */
    return v.type == FLEX_INT || v.type == FLEX_UINT || v.type == FLEX_BOOL ? (double)number.bits
                                                                            : 0;
}

accel_bytes coral_option_text(accel_bytes options, const char *key)
{
    value v = find_option(options, key);
    return v.type == FLEX_STRING ? accel_slice(options, v.content, v.length) : (accel_bytes){0};
}
