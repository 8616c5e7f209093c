/* Which devices are timed: --device_ids, and those of a model's backend that a selector names. */
#include "bench.h"

#include <stdlib.h>
#include <string.h>

static bool has_route(const accel_device_info *info, const char *backend)
{
    for (size_t i = 0; i < info->route_count; i++)
        if (strcmp(info->routes[i]->backend, backend) == 0)
            return true;
    return false;
}

static int32_t read_id(const char **cursor, const char *list)
{
    char *end = NULL;
    *cursor += strspn(*cursor, " \t");
    long id = **cursor >= '0' && **cursor <= '9' ? strtol(*cursor, &end, 10) : -1;
    if (id < 0 || id > INT32_MAX)
        tool_usage_error("--device_ids takes group ids such as 0,1 or 0-3, not \"%.64s\"", list);
    *cursor = end + strspn(end, " \t\r\n");
    return (int32_t)id;
}

void parse_device_ids(const char *list, bench_options *options)
{
    const char *cursor = list;
    do {
        int32_t first = read_id(&cursor, list);
        int32_t last = first;
        if (*cursor == '-') {
            cursor++;
            last = read_id(&cursor, list);
        }
        if (last < first)
            tool_usage_error("--device_ids has the range %d-%d, which runs backwards", first, last);
        for (int64_t id = first; id <= last; id++) {
            for (size_t i = 0; i < options->id_count; i++)
                if (options->ids[i] == id)
                    tool_usage_error("--device_ids names %d twice", options->ids[i]);
            if (options->id_count == MAX_MODEL_DEVICES)
                tool_usage_error("--device_ids takes at most %d ids", MAX_MODEL_DEVICES);
            options->ids[options->id_count++] = (int32_t)id;
        }
        cursor += *cursor == ',';
    } while (*cursor);
}

static accel_status acquire(accel_context *context, const char *backend,
                            const accel_device_info *info, model_devices *devices)
{
    accel_status status = accel_acquire(context, tool_format("%s %s", backend, info->id), NULL,
                                        &devices->items[devices->count]);
    devices->count += status == ACCEL_OK;
    return status;
}

static const accel_device_info *find_group(const accel_inventory *inventory, const char *backend,
                                           int32_t id)
{
    const char *known = NULL;
    for (size_t i = 0; i < accel_inventory_device_count(inventory); i++) {
        const accel_device_info *info = accel_inventory_device(inventory, i);
        if (!has_route(info, backend) || info->group_id < 0)
            continue;
        if (info->group_id == id)
            return info;
        known = known ? tool_format("%s, %d", known, info->group_id)
                      : tool_format("%d", info->group_id);
    }
    tool_note("--device_ids names %d, but no %s device has that group_id; %s%s", id, backend,
              known ? "the ids here are " : "none has one here", known ? known : "");
    return NULL;
}

bool is_among_ids(const bench_options *options, const accel_device_info *info)
{
    for (size_t i = 0; i < options->id_count; i++)
        if (options->ids[i] == info->group_id)
            return true;
    return options->id_count == 0;
}

bool ids_are_in(const bench_options *options, const accel_selection *chosen)
{
    for (size_t i = 0; i < options->id_count; i++) {
        const char *backend = NULL;
        for (size_t j = 0; j < accel_selection_count(chosen); j++) {
            const accel_device_info *info = accel_selection_info(chosen, j);
            if (info->group_id != options->ids[i])
                continue;
            if (backend && strcmp(backend, info->backend) != 0) {
                tool_note("both %s and %s have a group_id %d; name one with --select", backend,
                          info->backend, options->ids[i]);
                return false;
            }
            backend = info->backend;
        }
        if (!backend) {
            tool_note("--device_ids names %d, but no usable device has that group_id",
                      options->ids[i]);
            return false;
        }
    }
    return true;
}

/* Every id is looked up before the first device is opened. */
static int acquire_ids(accel_context *context, const accel_inventory *inventory,
                       const char *backend, const bench_options *options, model_devices *devices)
{
    const accel_device_info *found[MAX_MODEL_DEVICES];
    for (size_t i = 0; i < options->id_count; i++)
        if (!(found[i] = find_group(inventory, backend, options->ids[i])))
            return EXIT_USAGE;
    for (size_t i = 0; i < options->id_count; i++) {
        if (acquire(context, backend, found[i], devices) != ACCEL_OK) {
            tool_note("cannot use group_id %d: %s", options->ids[i], accel_last_error());
            return EXIT_FAILURE;
        }
    }
    return EXIT_SUCCESS;
}

static int acquire_matches(accel_context *context, accel_inventory *inventory, const char *backend,
                           const bench_options *options, model_devices *devices)
{
    const char *variable = getenv("ACCEL_DEVICES");
    const char *selector = options->selector       ? options->selector
                           : variable && *variable ? variable
                                                   : backend;
    accel_selection *chosen = NULL;
    accel_status status = accel_select(inventory, selector, ACCEL_COUNT_LISTING, 0, &chosen);
    if (status != ACCEL_OK)
        return tool_report(status);
    if (accel_selection_explanation(chosen))
        tool_note("%s", accel_selection_explanation(chosen));
    for (size_t i = 0; i < accel_selection_count(chosen) && devices->count < MAX_MODEL_DEVICES;
         i++) {
        const accel_device_info *info = accel_selection_info(chosen, i);
        if (!has_route(info, backend))
            tool_note("leaving out %s, which the %s backend does not reach", info->id, backend);
        else if (acquire(context, backend, info, devices) != ACCEL_OK)
            tool_note("leaving out %s: %s", info->id, accel_last_error());
    }
    accel_selection_release(chosen);
    return devices->count ? EXIT_SUCCESS : EXIT_FAILURE;
}

int acquire_for_model(accel_context *context, const bench_options *options, model_devices *devices)
{
    const char *backend = NULL;
    accel_inventory *inventory = NULL;
    accel_status status = accel_model_identify(context, options->model, &backend);
    if (status == ACCEL_OK)
        status = accel_inventory_create(context, 0, &inventory);
    if (status != ACCEL_OK)
        return tool_report(status);
    int exit_status = options->id_count
                          ? acquire_ids(context, inventory, backend, options, devices)
                          : acquire_matches(context, inventory, backend, options, devices);
    /* Selecting by the backend's name gives its message already. */
    bool is_unexplained = options->id_count || options->selector;
    for (size_t i = 0;
         exit_status && is_unexplained && i < accel_inventory_backend_count(inventory); i++) {
        const accel_backend_info *info = accel_inventory_backend(inventory, i);
        if (info->message && info->state <= ACCEL_BACKEND_SCAN_ONLY &&
            strcmp(info->name, backend) == 0)
            tool_note("%s: %s", backend, info->message);
    }
    accel_inventory_release(inventory);
    return exit_status;
}
