/* Conveniences for a plugin over a vendor's runtime. They are compiled into the plugin, use only
 * the host's services, and are no part of the ABI. The rules for those services apply. */
#ifndef ACCEL_PLUGIN_RUNTIME_H
#define ACCEL_PLUGIN_RUNTIME_H

#include <accel/plugin.h>
#include <dlfcn.h>
#include <string.h>

/* A library's symbol, and the offset of the pointer to it in a struct of the plugin's. */
typedef struct accel_symbol {
    const char *name;
    size_t offset;
    bool is_optional; /* if the library lacks it, the pointer becomes NULL */
} accel_symbol;

/* Loads a library with host->load_library, which can block, and fills in out_pointers from symbols,
 * which end at a NULL name. Returns NULL, or why the library cannot be used, as the host's text. */
static inline const char *accel_load_symbols(const accel_host *host, const char *library,
                                             const accel_symbol *symbols, void *out_pointers)
{
    const char *error = NULL;
    void *handle = host->load_library(host, library, NULL, &error);
    if (!handle)
        return host->format(host, "%s would not load: %s", library, error);
    for (; symbols->name; symbols++) {
        void *address = dlsym(handle, symbols->name);
        if (!address && !symbols->is_optional)
            return host->format(host, "%s has no %s", library, symbols->name);
        memcpy((char *)out_pointers + symbols->offset, &address, sizeof address);
    }
    return NULL;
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
