/* The lines under a table that say who has each device. */
#include "ls.h"

#include <time.h>

static const char *lease_text(const accel_holder *holder)
{
    char since[40] = "";
    struct tm local;
    time_t seconds = holder->since_ms / 1000;
    if (holder->lease == ACCEL_LEASE_NONE)
        return "";
    if (holder->since_ms >= 0 && localtime_r(&seconds, &local))
        strftime(since, sizeof since, " since %Y-%m-%d %H:%M:%S", &local);
    return tool_format(", %s lease%s", accel_lease_mode_name(holder->lease), since);
}

static const char *holder_text(const accel_holder *holder)
{
    const char *memory = ls_memory(ACCEL_UNKNOWN, holder->memory_bytes);
    return tool_format("pid %d%s%s%s%s", holder->pid,
                       holder->command ? tool_format(" (%s)", holder->command) : "",
                       holder->user ? tool_format(" of %s", holder->user) : "",
                       memory ? tool_format(", %s", memory) : "", lease_text(holder));
}

void ls_print_holders(const ls_view *view, bool leases_only)
{
    const char *gap = "\n";
    for (size_t i = 0; i < view->count; i++) {
        for (size_t h = 0; h < view->devices[i]->holder_count; h++) {
            const accel_holder *holder = view->devices[i]->holders[h];
            if (leases_only && holder->lease == ACCEL_LEASE_NONE)
                continue;
            printf("%s%s: %s\n", gap, ls_name_of(view, i), holder_text(holder));
            gap = "";
        }
    }
}

void ls_print_outsiders(const ls_view *view, size_t columns)
{
    const char *gap = "\n";
    for (size_t i = 0; i < view->count; i++) {
        const char *use = view->devices[i]->outside_use;
        if (!use)
            continue;
        fputs(gap, stdout);
        print_wrapped(tool_format("%s: %s", ls_name_of(view, i), use), 0, 2, columns);
        gap = "";
    }
}
