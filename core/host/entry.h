/* Making and changing entries: the services of accel_host, which describes them. Each change is
 * checked, copied, and written to the backend's journal if it has one. */
#ifndef AX_ENTRY_H
#define AX_ENTRY_H

#include "host/scan.h"

enum {
    AX_MAX_FIELD_BYTES = 256,
    AX_MAX_SENTENCE_BYTES = 1024,
    AX_MAX_LIST_ITEMS = 1024, /* of an entry's faults, properties, holders, links or nodes */
};

/* A new entry, or a copy of original. key is NULL except when a journal is replayed. */
const accel_entry *ax_make_entry(ax_backend *backend, const accel_entry *original, const char *key);

const accel_entry *ax_add_entry(const accel_host *host, accel_kind kind, const char *vendor);
const accel_entry *ax_add_pci_entry(const accel_host *host, accel_kind kind, const char *vendor,
                                    const char *brand, const accel_pci_function *function);
const accel_entry *ax_add_usb_entry(const accel_host *host, accel_kind kind, const char *vendor,
                                    const accel_usb_device *device);
const accel_entry *ax_add_platform_entry(const accel_host *host, accel_kind kind,
                                         const char *vendor, const accel_platform_device *device);
const accel_entry *ax_copy_entry(const accel_host *host, const accel_entry *original);
void ax_remove_entry(const accel_host *host, const accel_entry *entry);

void ax_set_text(const accel_entry *entry, accel_field field, const char *value);
void ax_set_number(const accel_entry *entry, accel_field field, int64_t value);
void ax_set_brand(const accel_entry *entry, const char *brand);
void ax_set_property(const accel_entry *entry, const char *key, const char *value);
/* One that has no lease, and no name yet. */
accel_holder ax_plain_holder(int32_t pid, int64_t memory_bytes);
void ax_add_holder(const accel_entry *entry, int32_t pid, int64_t memory_bytes);
void ax_add_link(const accel_entry *entry, const char *type, const char *peer_pci, int32_t count);
void ax_set_backend_text(const accel_host *host, accel_backend_field field, const char *value);
void ax_set_runtime_numbered(const accel_host *host);

void ax_add_fault(const accel_entry *entry, accel_state state, const char *code,
                  const char *message, const char *remedy);
void ax_remove_fault(const accel_entry *entry, const char *code);
bool ax_has_fault(const accel_entry *entry, accel_state state);

/* Of two faults, whether a names the state before b. */
bool ax_fault_outranks(const accel_reason *a, const accel_reason *b);

/* ---- nodes.c ---- */

void ax_add_node(const accel_entry *entry, const char *path, bool shared);
/* Adds a node as the entry's own, unless it is listed already. */
void ax_list_node(const accel_entry *entry, const char *path);
/* Completes the lists of a backend's entries, and puts each in order. */
void ax_finish_nodes(ax_backend *backend);

/* ---- routes.c ---- */

/* Makes an entry a route of a device, or with itself as the device, that device's first route. */
void ax_join_route(ax_entry *device, ax_entry *entry);
const accel_device_info *ax_device_at(const accel_host *host, size_t position);
const accel_entry *ax_add_route(const accel_host *host, const accel_device_info *device,
                                int32_t device_index);
const accel_entry *ax_opened_entry(const accel_host *host);
/* The faults that stand in the way of a route, its own and its device's, one for each call, and
 * then NULL. *position starts at 0. */
const accel_reason *ax_route_next_fault(const accel_route *route, size_t *position);
/* Gives each route of a device its state and reason, once all faults are in. */
void ax_settle_routes(const ax_entry *device);
/* The best route of this backend to a device, or NULL. */
const accel_route *ax_route_named(const accel_device_info *info, const char *backend);

/* The id that an entry's own identity gives it, or NULL if it has none. */
const char *ax_entry_identity(const ax_entry *entry);

#endif
