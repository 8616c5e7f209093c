/* Routes. Each stands for one plugin's entry, and so has faults of its own beside the device's. */
#include "host/entry.h"

void ax_join_route(ax_entry *device, ax_entry *entry)
{
    entry->device = device;
    entry->route = (accel_route){.struct_size = sizeof entry->route,
                                 .device_index = entry->info.device_index,
                                 .backend = entry->info.backend};
    AX_APPEND(&device->backend->scan->arena, device->info.routes, device->info.route_count,
              &entry->route);
    entry->backend->info.device_count++;
}

const accel_device_info *ax_device_at(const accel_host *host, size_t position)
{
    const ax_scan *scan = ax_scan_of(host);
    return position < scan->joined_count ? &scan->joined[position]->info : NULL;
}

const accel_entry *ax_add_route(const accel_host *host, const accel_device_info *device,
                                int32_t device_index)
{
    ax_backend *backend = ax_backend_of(host);
    ax_entry *entry = ax_entry_of(ax_make_entry(backend, NULL, NULL));
    if (entry == &backend->spare || !backend->scan->joined || !device ||
        ax_entry_of(device)->device != ax_entry_of(device))
        return &entry->info;
    entry->info.kind = device->kind;
    entry->info.id = device->id;
    entry->info.pci = device->pci;
    entry->info.uuid = device->uuid;
    entry->is_attached = true;
    ax_set_number(&entry->info, ACCEL_FIELD_DEVICE_INDEX, device_index);
    ax_join_route(ax_entry_of(device), entry);
    return &entry->info;
}

const accel_entry *ax_opened_entry(const accel_host *host)
{
    const accel_route *route = ax_backend_of(host)->opened;
    return route ? &ax_route_entry(route)->info : NULL;
}

/* Another API can work with another kernel driver, or with fewer nodes, and its own probe has shown
 * that it does. But a user's mask cannot name a card that the vendor's runtime does not count, so
 * under one, such a card stays out. A hand-over's masks come with accel's own, which can. */
static bool has_own_access(const ax_entry *entry)
{
    const ax_backend *owner = entry->device->backend;
    return !entry->is_attached && entry->backend->outcome.result == ACCEL_PROBE_DONE &&
           (!owner->info.mask || ax_context_variable(owner->scan->context, AX_VISIBLE_DEVICES));
}

/* Whether a fault of the device, as its own backend found it, holds for a later route too. */
static bool is_inherited(const ax_entry *entry, const accel_reason *fault)
{
    switch (fault->state) {
    case ACCEL_STATE_NO_DRIVER:
    case ACCEL_STATE_NO_ACCESS:
        return !has_own_access(entry);
    case ACCEL_STATE_NO_RUNTIME:
        return false;
    default:
        return !ax_starts_with(fault->code, "probe-") && !ax_equal(fault->code, "runtime-refused");
    }
}

const accel_reason *ax_route_next_fault(const accel_route *route, size_t *position)
{
    const ax_entry *entry = ax_route_entry(route);
    const accel_device_info *device = &entry->device->info;
    size_t own = entry->info.fault_count;
    if (*position < own)
        return entry->info.faults[(*position)++];
    while (entry != entry->device && *position < own + device->fault_count) {
        const accel_reason *fault = device->faults[(*position)++ - own];
        if (is_inherited(entry, fault))
            return fault;
    }
    return NULL;
}

void ax_settle_routes(const ax_entry *device)
{
    for (size_t i = 0; i < device->info.route_count; i++) {
        accel_route *route = (accel_route *)device->info.routes[i];
        const accel_reason *fault;
        for (size_t position = 0; (fault = ax_route_next_fault(route, &position));)
            if (!route->reason || ax_fault_outranks(fault, route->reason))
                route->reason = fault;
        route->state = route->reason ? route->reason->state : ACCEL_STATE_READY;
    }
}

const accel_route *ax_route_named(const accel_device_info *info, const char *backend)
{
    const accel_route *found = NULL;
    for (size_t i = 0; i < info->route_count; i++) {
        const accel_route *route = info->routes[i];
        if (ax_equal_folded(route->backend, backend) &&
            (!found || (found->reason && !route->reason)))
            found = route;
    }
    return found;
}
