/* The rules for masks and hand-overs. The plugin lists its devices again under the variables that
 * it handed over, so each of the two is held against the other. */
#include "conform.h"

#include <string.h>

enum {
    AT_EACH_END = 2 /* of a long list, the devices that are tried */
};

static accel_inventory *list(accel_context *context)
{
    accel_inventory *inventory = NULL;
    must(accel_inventory_create(context, ACCEL_INVENTORY_PROBE | ACCEL_INVENTORY_NO_LEASES,
                                &inventory));
    accel_context_release(context);
    return inventory;
}

static bool is_usable(const accel_device_info *info, const char *backend)
{
    return strcmp(info->backend, backend) == 0 &&
           (info->state == ACCEL_STATE_READY || info->state == ACCEL_STATE_BUSY);
}

static bool is_accels_own(const char *name)
{
    return strncmp(name, "ACCEL_VISIBLE_DEVICES", strlen("ACCEL_VISIBLE_DEVICES")) == 0 ||
           strncmp(name, "ACCEL_GROUP_IDS", strlen("ACCEL_GROUP_IDS")) == 0 ||
           strncmp(name, "ACCEL_DEVICES", strlen("ACCEL_DEVICES")) == 0;
}

/* The plugin's own settings as text; "" if it has none. */
static const char *settings_of(const accel_handover *handover)
{
    const char *text = "";
    for (size_t i = 0; i < accel_handover_variable_count(handover); i++) {
        const accel_variable *variable = accel_handover_variable(handover, i);
        if (variable->value && !is_accels_own(variable->name))
            text =
                tool_format("%s%s%s=%s", text, *text ? " " : "", variable->name, variable->value);
    }
    return text;
}

/* Without accel's own mask, which would hide the same devices whatever the plugin does. */
static const char *const *vendors_environment(const accel_handover *handover)
{
    char *const *all = accel_handover_environment(handover);
    size_t count = 0;
    while (all[count])
        count++;
    const char **kept = keep_memory((count + 1) * sizeof *kept);
    for (size_t i = 0, used = 0; i < count; i++)
        if (!is_accels_own(all[i]))
            kept[used++] = all[i];
    return kept;
}

static void expect_only(const accel_inventory *seen, const char *backend, const char *id,
                        const char *settings)
{
    bool found = false;
    for (size_t i = 0; i < accel_inventory_device_count(seen); i++) {
        const accel_device_info *info = accel_inventory_device(seen, i);
        if (!is_usable(info, backend) ||
            (accel_device_info_property(info, "unmaskable") && !tool_same_text(info->id, id)))
            continue;
        expect(tool_same_text(info->id, id), "handing over %s sets %s, under which %s is usable",
               id, settings, info->id);
        expect(info->device_index <= 0, "under %s, %s is alone, but has the device_index %d",
               settings, id, info->device_index);
        found = true;
    }
    expect(found || strcmp(id, "cpu:0") == 0, "handing over %s sets %s, which hides it", id,
           settings);
}

/* Returns false if the plugin cannot hand that device over, or sets nothing to do so. */
static bool check_handover(const subject *s, accel_inventory *inventory, const char *backend,
                           const char *id)
{
    accel_selection *selection = NULL;
    accel_handover *handover = NULL;
    must(accel_select(inventory, id, ACCEL_COUNT_LISTING, 0, &selection));
    accel_status status = accel_handover_create(selection, 0, 1, &handover);
    expect(status == ACCEL_OK || status == ACCEL_ERROR_UNSUPPORTED, "%s", accel_last_error());
    const char *settings = settings_of(handover);
    if (*settings) {
        accel_inventory *seen = list(context_of_one(s, backend, vendors_environment(handover)));
        expect_only(seen, backend, id, settings);
        accel_inventory_release(seen);
    }
    accel_handover_release(handover);
    accel_selection_release(selection);
    return *settings;
}

static bool check_backend(const subject *s, const char *backend, bool with_devices)
{
    accel_inventory *inventory = list(context_of_one(s, backend, NULL));
    size_t total = accel_inventory_device_count(inventory);
    const char **ids = keep_memory((total + 1) * sizeof *ids);
    size_t count = 0;
    for (size_t i = 0; i < total; i++)
        if (is_usable(accel_inventory_device(inventory, i), backend))
            ids[count++] = accel_inventory_device(inventory, i)->id;
    bool checked = count && !with_devices && check_handover(s, inventory, backend, "cpu:0");
    for (size_t i = 0; with_devices && i < count; i++)
        if (i < AT_EACH_END || i + AT_EACH_END >= count)
            checked |= check_handover(s, inventory, backend, ids[i]);
    accel_inventory_release(inventory);
    return checked;
}

static void check_each_backend(const subject *s, bool with_devices)
{
    accel_inventory *inventory = list(accel_context_retain(s->context));
    bool checked = false;
    for (size_t i = 0; i < accel_inventory_backend_count(inventory); i++) {
        const accel_backend_info *backend = accel_inventory_backend(inventory, i);
        if (backend->device_count && backend->path && is_in_scope(s, backend->name))
            checked |= check_backend(s, backend->name, with_devices);
    }
    if (!checked)
        not_checked("no usable device has a mask to hand over");
    accel_inventory_release(inventory);
}

static void hides_all(const subject *s)
{
    check_each_backend(s, false);
}

static void leaves_one(const subject *s)
{
    check_each_backend(s, true);
}

const rule handover_rules[] = {
    {"H1", "a hand-over of none of its devices hides them all", hides_all},
    {"H2", "a hand-over of one device leaves exactly that one", leaves_one},
    {0},
};
