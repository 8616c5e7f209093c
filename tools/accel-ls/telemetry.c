/* One frame of --watch. */
#include "ls.h"

static table_row row_of(const ls_view *view, size_t position)
{
    const accel_device_info *info = view->devices[position];
    int64_t used_bytes = info->memory_free_bytes < 0
                             ? ACCEL_UNKNOWN
                             : info->memory_total_bytes - info->memory_free_bytes;
    bool has_temperature = info->temperature_millicelsius != ACCEL_UNKNOWN;
    return (table_row){
        .cells =
            {
                ls_name_of(view, position),
                info->name,
                used_bytes < 0 ? NULL : ls_memory(used_bytes, info->memory_total_bytes),
                info->utilization_percent < 0 ? NULL
                                              : tool_format("%d%%", info->utilization_percent),
                has_temperature ? tool_format("%.0f C", info->temperature_millicelsius / 1000.0)
                                : NULL,
                info->power_milliwatts < 0 ? NULL
                                           : tool_format("%.0f W", info->power_milliwatts / 1000.0),
                info->process_count < 0 ? NULL : tool_format("%d", info->process_count),
                ls_state(info),
            },
        .brief = ls_brief_name(info),
        .tone = ls_tone(info),
    };
}

void ls_print_telemetry(const ls_view *view, const ls_options *options)
{
    enum {
        NAME = 1
    };
    static const char *const headings[] = {"DEVICE", "NAME",  "MEMORY USED", "UTIL", "TEMP",
                                           "POWER",  "PROCS", "STATE",       NULL};
    table t = table_create(headings, NAME, view->count);
    for (size_t i = 0; i < view->count; i++)
        t.rows[t.row_count++] = row_of(view, i);
    table_print(&t, ls_columns(options));
    ls_print_holders(view, false);
}
