/* The table of backends, and what each has to say. */
#include "ls.h"

static void print_details(const accel_backend_info *info, size_t columns)
{
    const char *details[] = {
        info->message,
        info->library ? tool_format("library %s", info->library) : NULL,
        info->mask ? tool_format("mask %s", info->mask) : NULL,
        info->state == ACCEL_BACKEND_SKIPPED && info->path ? tool_format("file %s", info->path)
                                                           : NULL,
    };
    bool named = false;
    for (size_t i = 0; i < COUNT_OF(details); i++) {
        if (details[i] && !named)
            printf("\n%s:\n", info->name);
        if (details[i])
            print_wrapped(details[i], 2, 4, columns);
        named |= details[i] != NULL;
    }
}

void ls_print_backends(const accel_inventory *inventory, const ls_options *options)
{
    enum {
        DESCRIPTION = 4
    };
    static const char *const headings[] = {"BACKEND", "STATE",       "DEVICES",
                                           "PROBE",   "DESCRIPTION", NULL};
    size_t count = accel_inventory_backend_count(inventory);
    table t = table_create(headings, DESCRIPTION, count);
    for (size_t i = 0; i < count; i++) {
        const accel_backend_info *info = accel_inventory_backend(inventory, i);
        t.rows[t.row_count++] = (table_row){
            .cells = {
                info->name,
                accel_backend_state_name(info->state),
                tool_format("%u", info->device_count),
                info->probe == ACCEL_PROBE_NOT_RUN ? NULL : accel_probe_result_name(info->probe),
                info->description,
            }};
    }
    table_print(&t, ls_columns(options));
    for (size_t i = 0; i < count; i++)
        print_details(accel_inventory_backend(inventory, i), ls_columns(options));
}
