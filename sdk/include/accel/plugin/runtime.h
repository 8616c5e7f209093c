/* The part of the plugin kit, <accel/sdk.h>, that is inline and needs no library. It uses only the
 * host's services, whose rules apply, and is no part of the ABI. */
#ifndef ACCEL_PLUGIN_RUNTIME_H
#define ACCEL_PLUGIN_RUNTIME_H

#include <accel/plugin.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Around the declarations of the kit's library. */
#ifdef __cplusplus
#define ACCEL_BEGIN_C extern "C" {
#define ACCEL_END_C }
#else
#define ACCEL_BEGIN_C
#define ACCEL_END_C
#endif

#define ACCEL_LENGTH_OF(array) (sizeof(array) / sizeof *(array))

/* A library's symbol, and the offset of the pointer to it in a struct of the plugin's. */
typedef struct accel_symbol {
    const char *name;
    size_t offset;
    bool is_optional; /* if the library lacks it, the pointer becomes NULL */
} accel_symbol;

/* Fills in out_pointers from a loaded library's symbols, which end at a NULL name. Rows that follow
 * with the same offset give a symbol's older names, which are tried in turn. Returns the first
 * symbol that is missing and not optional, or NULL. */
static inline const char *accel_bind_symbols(void *handle, const accel_symbol *symbols,
                                             void *out_pointers)
{
    const char *missing = NULL;
    while (symbols->name) {
        const accel_symbol *first = symbols;
        void *address = NULL;
        for (; symbols->name && symbols->offset == first->offset; symbols++)
            address = address ? address : dlsym(handle, symbols->name);
        if (!address && !first->is_optional && !missing)
            missing = first->name;
        memcpy((char *)out_pointers + first->offset, &address, sizeof address);
    }
    return missing;
}

/* The same after host->load_library, which can block. Returns NULL, or why the library cannot be
 * used, as the host's text. */
static inline const char *accel_load_symbols(const accel_host *host, const char *library,
                                             const accel_symbol *symbols, void *out_pointers)
{
    const char *error = NULL;
    void *handle = host->load_library(host, library, NULL, &error);
    if (!handle)
        return host->format(host, "%s would not load: %s", library, error);
    const char *missing = accel_bind_symbols(handle, symbols, out_pointers);
    return missing ? host->format(host, "%s has no %s", library, missing) : NULL;
}

/* "0000:3b:00.0" */
static inline const char *accel_format_pci(const accel_host *host, unsigned domain, unsigned bus,
                                           unsigned slot, unsigned function)
{
    return host->format(host, "%04x:%02x:%02x.%x", domain, bus, slot, function);
}

/* prefix, and then 16 bytes in the usual five groups. NULL if they are all zero. */
static inline const char *accel_format_uuid(const accel_host *host, const char *prefix,
                                            const void *uuid)
{
    const uint8_t *bytes = (const uint8_t *)uuid;
    char text[40];
    size_t length = 0;
    bool is_set = false;
    for (int i = 0; i < 16; i++) {
        const char *dash = i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "";
        length += (size_t)snprintf(text + length, sizeof text - length, "%s%02x", dash, bytes[i]);
        is_set = is_set || bytes[i];
    }
    return is_set ? host->format(host, "%s%s", prefix, text) : NULL;
}

/* The items with commas between them, as a mask has them; "" if memory is short. */
static inline const char *accel_join(const accel_host *host, const char *const *items, size_t count)
{
    size_t bytes = 1;
    for (size_t i = 0; i < count; i++)
        bytes += strlen(items[i]) + 1;
    char *text = (char *)host->alloc(host, bytes, 1);
    for (size_t i = 0, used = 0; text && i < count; i++)
        used += (size_t)snprintf(text + used, bytes - used, "%s%s", i ? "," : "", items[i]);
    return text ? text : "";
}

/* One figure from the text of /proc/meminfo, which may be NULL; or ACCEL_UNKNOWN. */
static inline int64_t accel_meminfo_bytes(const accel_host *host, const char *meminfo,
                                          const char *key)
{
    const char *value = host->value_of(host, meminfo, key, ':');
    char *unit = NULL;
    long long kib = value ? strtoll(value, &unit, 10) : -1;
    bool is_valid = kib >= 0 && kib < INT64_MAX / 1024 && strcmp(unit, " kB") == 0;
    return is_valid ? kib * 1024 : ACCEL_UNKNOWN;
}

static inline bool accel_has_fault_code(const accel_entry *entry, const char *code)
{
    for (size_t i = 0; i < entry->fault_count; i++)
        if (strcmp(entry->faults[i]->code, code) == 0)
            return true;
    return false;
}

/* An accel_plugin.number for a runtime that has no mask: each device_index is the group_id. */
static inline void accel_number_by_group(const accel_host *host)
{
    for (size_t i = 0; i < host->entry_count(host); i++) {
        const accel_entry *entry = host->entry_at(host, i);
        host->set_number(entry, ACCEL_FIELD_DEVICE_INDEX, entry->group_id);
        host->set_number(entry, ACCEL_FIELD_UNMASKED_INDEX, entry->group_id);
    }
}

#endif
