/* --device_ids. */
#include "bench.h"

#include <stdlib.h>
#include <string.h>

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
