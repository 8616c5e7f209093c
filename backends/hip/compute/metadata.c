/* A code object's description of its kernels: MessagePack, with the keys of LLVM's "User Guide for
 * AMDGPU Backend". A value is given as the bytes from its start to the end of the metadata. */
#include "image.h"

#include <string.h>

typedef enum item_kind {
    INVALID,
    NUMBER,
    TEXT,
    ARRAY,
    MAP,
    OTHER,
} item_kind;

typedef struct item {
    item_kind kind;
    uint64_t number; /* its value, its length in bytes, or how many members it has */
    const char *text;
} item;

/* The formats from 0xc0 to 0xdf: the bytes of the number that follows, and those after that. */
static const struct {
    uint8_t kind;
    uint8_t number_bytes;
    uint8_t fixed_bytes;
    bool is_sized; /* the number counts further bytes */
} formats[32] = {
    {OTHER, 0, 0, 0},  {INVALID, 0, 0, 0}, {OTHER, 0, 0, 0},  {OTHER, 0, 0, 0},  {OTHER, 1, 0, 1},
    {OTHER, 2, 0, 1},  {OTHER, 4, 0, 1},   {OTHER, 1, 1, 1},  {OTHER, 2, 1, 1},  {OTHER, 4, 1, 1},
    {OTHER, 0, 4, 0},  {OTHER, 0, 8, 0},   {NUMBER, 1, 0, 0}, {NUMBER, 2, 0, 0}, {NUMBER, 4, 0, 0},
    {NUMBER, 8, 0, 0}, {OTHER, 0, 1, 0},   {OTHER, 0, 2, 0},  {OTHER, 0, 4, 0},  {OTHER, 0, 8, 0},
    {OTHER, 0, 2, 0},  {OTHER, 0, 3, 0},   {OTHER, 0, 5, 0},  {OTHER, 0, 9, 0},  {OTHER, 0, 17, 0},
    {TEXT, 1, 0, 1},   {TEXT, 2, 0, 1},    {TEXT, 4, 0, 1},   {ARRAY, 2, 0, 0},  {ARRAY, 4, 0, 0},
    {MAP, 2, 0, 0},    {MAP, 4, 0, 0},
};

static item read_long_item(accel_bytes *rest, int format)
{
    item it = {.kind = formats[format].kind};
    if (formats[format].number_bytes)
        it.number = accel_take_big(rest, formats[format].number_bytes);
    uint64_t size = formats[format].fixed_bytes + (formats[format].is_sized ? it.number : 0);
    it.text = (const char *)accel_take(rest, size).start;
    return it.text ? it : (item){0};
}

/* Leaves rest at the first member of an array or a map, and after anything else. */
static item read_item(accel_bytes *rest)
{
    const uint8_t *first = accel_take(rest, 1).start;
    if (!first)
        return (item){0};
    if (*first < 0x80)
        return (item){NUMBER, *first, NULL};
    if (*first < 0xa0)
        return (item){*first < 0x90 ? MAP : ARRAY, *first & 0x0f, NULL};
    if (*first < 0xc0) {
        const char *text = (const char *)accel_take(rest, *first & 0x1f).start;
        return text ? (item){TEXT, *first & 0x1f, text} : (item){0};
    }
    return *first < 0xe0 ? read_long_item(rest, *first - 0xc0) : (item){.kind = OTHER};
}

static bool skip_value(accel_bytes *rest)
{
    for (uint64_t left = 1; left > 0; left--) {
        item it = read_item(rest);
        left += it.kind == MAP ? 2 * it.number : it.kind == ARRAY ? it.number : 0;
        if (it.kind == INVALID || left - 1 > rest->size)
            return false;
    }
    return true;
}

static bool starts_with(item it, const char *text)
{
    return it.kind == TEXT && it.number >= strlen(text) && memcmp(it.text, text, strlen(text)) == 0;
}

static bool equals(item it, const char *text)
{
    return starts_with(it, text) && it.number == strlen(text);
}

/* INVALID if map has no such key. Sets *out_rest, unless that is NULL, as read_item does. */
static item member(accel_bytes map, const char *key, accel_bytes *out_rest)
{
    item it = read_item(&map);
    for (uint64_t i = 0; it.kind == MAP && i < it.number; i++) {
        accel_bytes at_key = map;
        skip_value(&map);
        if (equals(read_item(&at_key), key)) {
            item value = read_item(&map);
            if (out_rest)
                *out_rest = map;
            return value;
        }
        skip_value(&map);
    }
    return (item){0};
}

/* The length of the array under key, and its first member. */
static uint64_t array(accel_bytes map, const char *key, accel_bytes *out_first)
{
    *out_first = (accel_bytes){0};
    item it = member(map, key, out_first);
    return it.kind == ARRAY ? it.number : 0;
}

bool hip_metadata_is_whole(accel_bytes metadata)
{
    return skip_value(&metadata);
}

static accel_status read_arguments(const hip_device *device, accel_bytes described,
                                   accel_compute_kernel *kernel)
{
    accel_bytes argument;
    int32_t count = 0;
    for (uint64_t left = array(described, ".args", &argument); left--; skip_value(&argument)) {
        item kind = member(argument, ".value_kind", NULL);
        item size = member(argument, ".size", NULL);
        if (starts_with(kind, "hidden_")) /* HIP fills these in */
            continue;
        if (size.kind != NUMBER || size.number > UINT32_MAX || kind.kind != TEXT)
            return hip_fail(device, ACCEL_ERROR_BAD_FORMAT, "argument %d has no size or kind",
                            count);
        bool is_value = equals(kind, "by_value");
        if (!is_value && !equals(kind, "global_buffer"))
            return hip_fail(device, ACCEL_ERROR_UNSUPPORTED,
                            "argument %d is of OpenCL's kind %.*s, which HIP cannot pass", count,
                            kind.number < 64 ? (int)kind.number : 64, kind.text);
        if (count < ACCEL_MAX_ARGUMENTS) {
            kernel->argument_bytes[count] = (uint32_t)size.number;
            /* A pointer can be given by value too, which is how to pass NULL. */
            kernel->argument_kinds[count] = is_value ? ACCEL_PARAMETER_VALUE : ACCEL_PARAMETER_ANY;
        }
        count++;
    }
    kernel->argument_count = count;
    return ACCEL_OK;
}

accel_status hip_read_arguments(const hip_device *device, accel_bytes metadata, const char *name,
                                accel_compute_kernel *kernel)
{
    accel_bytes described;
    item mangled = {0};
    for (uint64_t left = array(metadata, "amdhsa.kernels", &described); left--;
         skip_value(&described)) {
        item its = member(described, ".name", NULL);
        if (equals(its, name))
            return read_arguments(device, described, kernel);
        if (*name && starts_with(its, "_Z") && its.number < 256 &&
            memmem(its.text, its.number, name, strlen(name)))
            mangled = its;
    }
    if (mangled.kind == TEXT)
        return hip_fail(device, ACCEL_ERROR_NOT_FOUND,
                        "the module has no such kernel, but has %.*s; ask for that, or declare "
                        "it extern \"C\"",
                        (int)mangled.number, mangled.text);
    return hip_fail(device, ACCEL_ERROR_NOT_FOUND, "the module has no such kernel");
}
