/* Acquiring devices: choose, open, and move on from any that will not. */
#include "base/error.h"
#include "device.h"

/* Gives the selection its devices. If one will not open, adds it to the request's refusals. */
static accel_status open_all(ax_arena *arena, accel_selection *selection, ax_request *request)
{
    selection->devices = ax_alloc(&selection->arena, selection->count, sizeof *selection->devices);
    for (size_t i = 0; selection->devices && i < selection->count; i++) {
        accel_device *device = selection->devices[i] = ax_device_create(selection, i);
        accel_status status = device && request->to_open ? ax_device_open(device) : ACCEL_OK;
        if (!device || device->scan.arena.failed)
            return ax_fail_memory();
        if (status == ACCEL_OK)
            continue;
        ax_refusal *refusal = ax_alloc(arena, 1, sizeof *refusal);
        if (refusal) {
            *refusal = (ax_refusal){ax_copy(arena, device->info->id),
                                    ax_escaped(arena, accel_last_error(), 512)};
            refusal->message = refusal->message ? refusal->message : accel_status_name(status);
            AX_APPEND(arena, request->refusals, request->refusal_count, refusal);
        }
        return arena->failed ? ax_fail_memory() : ACCEL_ERROR_DEVICE;
    }
    return selection->devices ? ACCEL_OK : ax_fail_memory();
}

static accel_status acquire(accel_context *context, ax_request *request,
                            accel_selection **out_selection)
{
    ax_arena arena = {0};
    accel_inventory *inventory = NULL;
    accel_status status = accel_inventory_create(context, ACCEL_INVENTORY_TELEMETRY, &inventory);
    while (status == ACCEL_OK) {
        accel_selection *selection = NULL;
        status = ax_select(inventory, request, &selection);
        if (status == ACCEL_OK)
            status = open_all(&arena, selection, request);
        if (status == ACCEL_OK) {
            *out_selection = selection;
            break;
        }
        if (status == ACCEL_ERROR_DEVICE) { /* choose again, from all that is known by now */
            accel_inventory_release(inventory);
            inventory = accel_inventory_retain(selection->inventory);
            status = ACCEL_OK;
        }
        accel_selection_release(selection);
    }
    accel_inventory_release(inventory);
    ax_arena_free(&arena);
    return status;
}

static accel_status check_lease(accel_lease_mode lease)
{
    if (lease == ACCEL_LEASE_EXCLUSIVE)
        return ax_fail(ACCEL_ERROR_UNSUPPORTED,
                       "accel %s cannot take exclusive leases; ask for a shared one or none",
                       accel_version());
    if (lease != ACCEL_LEASE_SHARED && lease != ACCEL_LEASE_NONE)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "%d is not a lease mode", lease);
    return ACCEL_OK;
}

accel_status accel_acquire_set(accel_context *context, const char *selector, int32_t count,
                               const accel_acquire_options *options,
                               accel_selection **out_selection)
{
    if (out_selection)
        *out_selection = NULL;
    if (!context || !out_selection)
        return ax_fail_null(context ? "out_selection" : "context");
    accel_acquire_options ours;
    accel_status status = ax_read_options(&ours, sizeof ours, options, "accel_acquire_options");
    if (status == ACCEL_OK)
        status = ax_check_flags(ours.flags, ACCEL_ACQUIRE_NO_PROBE | ACCEL_ACQUIRE_NO_OPEN,
                                "accel_acquire");
    if (status == ACCEL_OK)
        status = check_lease(ours.lease);
    if (status == ACCEL_OK)
        status = ax_check_count(count, false);
    if (status != ACCEL_OK)
        return status;
    ax_request request = {
        .selector = selector,
        .count = count,
        .may_probe = !(ours.flags & ACCEL_ACQUIRE_NO_PROBE),
        .to_open = !(ours.flags & ACCEL_ACQUIRE_NO_OPEN) && context->root.live,
    };
    return acquire(context, &request, out_selection);
}

accel_status accel_acquire(accel_context *context, const char *selector,
                           const accel_acquire_options *options, accel_device **out_device)
{
    if (out_device)
        *out_device = NULL;
    if (!context || !out_device)
        return ax_fail_null(context ? "out_device" : "context");
    accel_selection *selection = NULL;
    accel_status status = accel_acquire_set(context, selector, 1, options, &selection);
    *out_device = accel_device_retain(accel_selection_device(selection, 0));
    accel_selection_release(selection);
    return status;
}
