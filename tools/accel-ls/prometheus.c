/* --format prometheus: metrics in the text format. What is unknown has no sample. */
#include "ls.h"

#include <stdlib.h>

static void print_family(const char *name, const char *help)
{
    printf("# HELP accel_device_%s %s\n# TYPE accel_device_%s gauge\n", name, help, name);
}

/* The library's text has no line ends, which leaves two characters to escape. */
static void print_label(const char *before, const char *name, const char *value)
{
    if (!value)
        return;
    printf("%s%s=\"", before, name);
    for (; *value; value++)
        printf("%s%c", *value == '"' || *value == '\\' ? "\\" : "", *value);
    putchar('"');
}

static void open_sample(const char *name, const accel_device_info *info)
{
    printf("accel_device_%s", name);
    print_label("{", "id", info->id);
}

static void print_identities(const ls_view *view)
{
    print_family("info", "What the device is. Join on id.");
    for (size_t i = 0; i < view->count; i++) {
        const accel_device_info *info = view->devices[i];
        open_sample("info", info);
        print_label(",", "backend", info->backend);
        print_label(",", "vendor", info->vendor);
        print_label(",", "kind", accel_kind_name(info->kind));
        print_label(",", "name", info->name);
        print_label(",", "arch", info->arch);
        print_label(",", "uuid", info->uuid);
        print_label(",", "group_id", info->group_id < 0 ? NULL : tool_format("%d", info->group_id));
        print_label(",", "driver_version", info->driver_version);
        puts("} 1");
    }
}

static void print_states(const ls_view *view)
{
    print_family("state", "1 for the state that the device is in, and 0 for the others.");
    for (size_t i = 0; i < view->count; i++) {
        for (accel_state state = ACCEL_STATE_READY; state <= ACCEL_STATE_UNKNOWN; state++) {
            open_sample("state", view->devices[i]);
            print_label(",", "state", accel_state_name(state));
            printf("} %d\n", view->devices[i]->state == state);
        }
    }
    print_family("fault", "1 for each reason why the device cannot be used.");
    for (size_t i = 0; i < view->count; i++) {
        for (size_t f = 0; f < view->devices[i]->fault_count; f++) {
            open_sample("fault", view->devices[i]);
            print_label(",", "code", view->devices[i]->faults[f]->code);
            puts("} 1");
        }
    }
}

static void print_leases(const ls_view *view)
{
    static const accel_lease_mode modes[] = {ACCEL_LEASE_SHARED, ACCEL_LEASE_EXCLUSIVE};
    print_family("leases", "Processes that hold a lease on the device.");
    for (size_t i = 0; i < view->count; i++) {
        const accel_device_info *info = view->devices[i];
        for (size_t m = 0; m < COUNT_OF(modes) && info->kind != ACCEL_KIND_CPU; m++) {
            size_t count = 0;
            for (size_t h = 0; h < info->holder_count; h++)
                count += info->holders[h]->lease == modes[m];
            open_sample("leases", info);
            print_label(",", "mode", accel_lease_mode_name(modes[m]));
            printf("} %zu\n", count);
        }
    }
}

static const struct gauge {
    const char *name;
    const char *help;
    double per_unit;
} gauges[] = {
    {"memory_size_bytes", "Memory that a program can use.", 1},
    {"memory_free_bytes", "Memory that is free.", 1},
    {"utilization_ratio", "How busy the device is, from 0 to 1.", 100},
    {"temperature_celsius", "The temperature.", 1000},
    {"power_watts", "The power drawn.", 1000},
    {"processes", "Compute processes that the driver reports.", 1},
};

/* In the order of gauges. */
static int64_t reading(const accel_device_info *info, size_t gauge)
{
    const int64_t readings[COUNT_OF(gauges)] = {
        info->memory_total_bytes,       info->memory_free_bytes, info->utilization_percent,
        info->temperature_millicelsius, info->power_milliwatts,  info->process_count,
    };
    return readings[gauge];
}

int ls_print_prometheus(const ls_view *view)
{
    print_identities(view);
    print_states(view);
    print_leases(view);
    for (size_t g = 0; g < COUNT_OF(gauges); g++) {
        print_family(gauges[g].name, gauges[g].help);
        for (size_t i = 0; i < view->count; i++) {
            int64_t value = reading(view->devices[i], g);
            if (value == ACCEL_UNKNOWN)
                continue;
            open_sample(gauges[g].name, view->devices[i]);
            printf("} %.15g\n", (double)value / gauges[g].per_unit);
        }
    }
    return EXIT_SUCCESS;
}
