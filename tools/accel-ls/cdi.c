/* --format cdi: a Container Device Interface spec for the NPUs, or for a selection of GPUs
 * on a chip. Other GPUs need their vendors' libraries mounted too, and their vendors' tools write
 * specs that do that. */
#include "json.h"
#include "ls.h"

#include <stdlib.h>
#include <string.h>

static bool has_no_plugin(const accel_device_info *info)
{
    for (size_t i = 0; i < info->fault_count; i++)
        if (tool_same_text(info->faults[i]->code, "no-plugin"))
            return true;
    return false;
}

static bool needs_only_nodes(const accel_device_info *info)
{
    const char *node = ls_node_of(info);
    return info->kind == ACCEL_KIND_NPU || has_no_plugin(info) ||
           (!info->pci && node && strncmp(node, "/dev/dri/", strlen("/dev/dri/")) == 0);
}

/* A spec is for one kind. */
static accel_kind kind_of(const ls_view *view)
{
    accel_kind kind = ACCEL_KIND_NPU;
    for (size_t i = 0; i < view->count; i++) {
        if (view->devices[i]->kind == ACCEL_KIND_NPU)
            return ACCEL_KIND_NPU;
        if (view->devices[i]->kind == ACCEL_KIND_GPU && needs_only_nodes(view->devices[i]))
            kind = ACCEL_KIND_GPU;
    }
    return kind;
}

/* Of the first count devices. */
static bool has_node(const accel_device_info *const *devices, size_t count, const char *path)
{
    for (size_t i = 0; i < count; i++)
        for (size_t n = 0; n < devices[i]->node_count; n++)
            if (tool_same_text(devices[i]->nodes[n]->path, path))
                return true;
    return false;
}

static void write_device(json *out, const char *name, const accel_device_info *const *devices,
                         size_t count)
{
    json_open(out, NULL, '{');
    json_text(out, "name", name);
    json_open(out, "containerEdits", '{');
    json_open(out, "deviceNodes", '[');
    for (size_t i = 0; i < count; i++) {
        for (size_t n = 0; n < devices[i]->node_count; n++) {
            if (has_node(devices, i, devices[i]->nodes[n]->path))
                continue;
            json_open(out, NULL, '{');
            json_text(out, "path", devices[i]->nodes[n]->path);
            json_close(out, '}');
        }
    }
    json_close(out, ']');
    json_close(out, '}');
    json_close(out, '}');
}

/* It lands on the default path, so that a program in the container needs no variable. */
static void write_mount(json *out, const char *lock_dir)
{
    static const char *const options[] = {"bind", "rw", "nosuid", "nodev", "noexec"};
    json_open(out, "containerEdits", '{');
    json_open(out, "mounts", '[');
    json_open(out, NULL, '{');
    json_text(out, "hostPath", lock_dir);
    json_text(out, "containerPath", ACCEL_DEFAULT_LOCK_DIR);
    json_open(out, "options", '[');
    for (size_t i = 0; i < COUNT_OF(options); i++)
        json_text(out, NULL, options[i]);
    json_close(out, ']');
    json_close(out, '}');
    json_close(out, ']');
    json_close(out, '}');
}

/* The backend and the module's number; or where that tells nothing, its place in the list. Devices
 * with no plugin are counted by vendor. */
static const char *name_of(const accel_device_info *info, size_t position)
{
    return info->group_id >= 0 && info->partition < 0
               ? tool_format("%s%d",
                             has_no_plugin(info) && info->vendor ? info->vendor : info->backend,
                             info->group_id)
               : tool_format("%s-%zu", info->backend, position);
}

int ls_print_cdi(const ls_view *view, const accel_context *context)
{
    const accel_device_info **devices = tool_alloc(view->count, sizeof *devices);
    size_t count = 0;
    accel_kind kind = kind_of(view);
    for (size_t i = 0; i < view->count; i++) {
        if (view->devices[i]->kind != kind || !needs_only_nodes(view->devices[i]))
            continue;
        if (view->devices[i]->node_count)
            devices[count++] = view->devices[i];
        else
            tool_note("%s is left out: its device node is not known", view->devices[i]->id);
    }
    if (!count) {
        tool_note("there is no NPU with a device node, and a spec must have a device");
        return EXIT_FAILURE;
    }
    accel_lock_dir_report *report;
    accel_status status = accel_lock_dir_inspect(context, &report);
    if (status != ACCEL_OK)
        return tool_report(status);
    if (!report->exists)
        tool_note("%s must exist before a container starts; create it with mode 1777",
                  report->path);
    json out = {0};
    json_open(&out, NULL, '{');
    json_text(&out, "cdiVersion", "0.5.0");
    json_text(&out, "kind", tool_format("accel.local/%s", accel_kind_name(kind)));
    json_open(&out, "devices", '[');
    for (size_t i = 0; i < count; i++)
        write_device(&out, name_of(devices[i], i), &devices[i], 1);
    write_device(&out, "all", devices, count);
    json_close(&out, ']');
    write_mount(&out, report->path);
    json_close(&out, '}');
    accel_lock_dir_report_free(report);
    return EXIT_SUCCESS;
}
