#include "mxpack.h"

#include <string.h>

enum {
    DICTIONARY = 0x01,
    LIST = 0x02,
    BINARY = 0x03,
    FLOAT32 = 0x50,
    ASCII = 0x60,
    UTF8 = 0x61,
    BOOLEAN = 0x70,
    ARRAY = 0xa2,

    KEY_BYTES = 64,
    MAX_NESTING = 32,
};

accel_bytes memryx_take_counted(accel_bytes *span, size_t length_bytes)
{
    return accel_take(span, accel_take_little(span, length_bytes));
}

/* 0x10 to 0x40 are 8 to 64 bits, and one more is the signed type. Zero for any other. */
static size_t integer_bytes(uint8_t type)
{
    if (type == BOOLEAN)
        return 1;
    return type >= 0x10 && type <= 0x41 && (type & 0x0e) == 0 ? (size_t)1 << ((type >> 4) - 1) : 0;
}

static size_t fixed_bytes(uint8_t type)
{
    return type == FLOAT32 ? 4 : integer_bytes(type);
}

static size_t length_bytes(uint8_t type)
{
    return type == ASCII ? 4 : type == UTF8 || type == BINARY ? 8 : 0;
}

/* Every value takes at least a byte, so no count can make this outlast the file. */
static void skip(accel_bytes *data, uint8_t type, int depth)
{
    if (fixed_bytes(type)) {
        accel_take(data, fixed_bytes(type));
    } else if (length_bytes(type)) {
        memryx_take_counted(data, length_bytes(type));
    } else if (type == DICTIONARY && depth < MAX_NESTING) {
        for (uint64_t count = accel_take_little(data, 4); count && data->start; count--) {
            accel_take(data, KEY_BYTES);
            skip(data, (uint8_t)accel_take_little(data, 1), depth + 1);
        }
    } else if ((type == LIST || type == ARRAY) && depth < MAX_NESTING) {
        uint8_t item_type = (uint8_t)accel_take_little(data, 1);
        uint64_t count = accel_take_little(data, 4);
        if (fixed_bytes(item_type))
            accel_take(data, count * fixed_bytes(item_type));
        else
            for (; count && data->start; count--)
                skip(data, item_type, depth + 1);
    } else {
        *data = (accel_bytes){0};
    }
}

mxpack_value mxpack_open(accel_bytes data)
{
    mxpack_value value = {.type = (uint8_t)accel_take_little(&data, 1)};
    value.data = data;
    skip(&data, value.type, 0);
    return value.type == DICTIONARY && data.start ? value : (mxpack_value){0};
}

mxpack_value mxpack_get(mxpack_value dictionary, const char *key)
{
    accel_bytes data = dictionary.data;
    uint64_t count = dictionary.type == DICTIONARY ? accel_take_little(&data, 4) : 0;
    for (; count && data.start; count--) {
        accel_bytes name = accel_take(&data, KEY_BYTES);
        uint8_t type = (uint8_t)accel_take_little(&data, 1);
        if (name.start && strncmp((const char *)name.start, key, KEY_BYTES) == 0)
            return (mxpack_value){type, data};
        skip(&data, type, 0);
    }
    return (mxpack_value){0};
}

mxpack_list mxpack_items(mxpack_value list)
{
    uint8_t item_type = (uint8_t)accel_take_little(&list.data, 1);
    int64_t count = (int64_t)accel_take_little(&list.data, 4);
    if ((list.type != LIST && list.type != ARRAY) || !list.data.start)
        return (mxpack_list){.count = -1};
    return (mxpack_list){count, {item_type, list.data}};
}

mxpack_value mxpack_next(mxpack_list *list)
{
    if (list->count <= 0)
        return (mxpack_value){0};
    mxpack_value item = list->next;
    skip(&list->next.data, item.type, 0);
    list->count--;
    return item;
}

bool mxpack_integer(mxpack_value value, int64_t *out_number)
{
    size_t bytes = integer_bytes(value.type);
    uint64_t number = accel_take_little(&value.data, bytes);
    if (!bytes || !value.data.start)
        return false;
    bool is_negative = (value.type & 1) && number >> (8 * bytes - 1);
    *out_number = (int64_t)(is_negative ? number | UINT64_MAX << (8 * bytes - 1) : number);
    return is_negative || number <= INT64_MAX;
}

int64_t mxpack_number(mxpack_value value)
{
    int64_t number;
    return mxpack_integer(value, &number) && number >= 0 ? number : -1;
}

accel_bytes mxpack_bytes(mxpack_value value)
{
    size_t bytes = length_bytes(value.type);
    return bytes ? memryx_take_counted(&value.data, bytes) : (accel_bytes){0};
}

bool mxpack_is_text(mxpack_value value, const char *text)
{
    accel_bytes bytes = mxpack_bytes(value);
    size_t length = strlen(text);
    return bytes.start && strnlen((const char *)bytes.start, bytes.size) == length &&
           memcmp(bytes.start, text, length) == 0;
}
