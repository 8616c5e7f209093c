/* Who uses a card, from NVML: compute processes, told apart from the desktop. */
#include "probe/probe.h"

#include <string.h>
#include <time.h>

enum {
    FIRST_CAPACITY = 64,
    MAX_CAPACITY = 65536,
    /* From 535.43 to 535.86 the _v3 process lists have longer records than in any other release. */
    BRANCH_WITH_LONGER_RECORDS = 535,
    LOAD_WINDOW_SECONDS = 2, /* NVML samples at least once a second */
};

typedef struct process_list {
    const nvmlProcessInfo_v2_t *items; /* NULL if the driver cannot tell */
    unsigned count;
} process_list;

/* The list can grow between two calls, so it is asked for with more room until it fits. */
static process_list list_processes(const accel_host *host, const nvml_api *nvml,
                                   nvmlDevice_t device, const accel_entry *entry, bool of_graphics)
{
    bool use_v2 = !nvml->get_processes_v3 ||
                  cuda_branch_of(entry->driver_version) == BRANCH_WITH_LONGER_RECORDS;
    for (unsigned capacity = FIRST_CAPACITY; capacity <= MAX_CAPACITY; capacity *= 4) {
        void *items = host->alloc(host, capacity, sizeof(nvmlProcessInfo_v2_t));
        if (!items)
            break;
        unsigned count = capacity;
        nvmlReturn_t status;
        if (of_graphics)
            status = use_v2 ? NVML_CALL(nvml, get_graphics_v2, device, &count, items)
                            : NVML_CALL(nvml, get_graphics_v3, device, &count, items);
        else
            status = use_v2 ? NVML_CALL(nvml, get_processes_v2, device, &count, items)
                            : NVML_CALL(nvml, get_processes_v3, device, &count, items);
        if (status == NVML_SUCCESS && count <= capacity)
            return (process_list){items, count};
        if (status != NVML_ERROR_INSUFFICIENT_SIZE)
            break;
    }
    return (process_list){0};
}

static bool is_listed(process_list list, unsigned pid)
{
    for (unsigned i = 0; i < list.count; i++)
        if (list.items[i].pid == pid)
            return true;
    return false;
}

static int64_t bytes_of(const nvmlProcessInfo_v2_t *process)
{
    unsigned long long bytes = process->usedGpuMemory; /* all ones if not available */
    return bytes <= INT64_MAX / MAX_CAPACITY / 2 ? (int64_t)bytes : ACCEL_UNKNOWN;
}

/* These can have a compute context too, to encode the screen. */
static bool is_display_server(const char *command)
{
    static const char *const names[] = {"Xorg", "Xwayland", "gnome-shell", "gnome-remote-desktop",
                                        "kwin_"};
    size_t length = strcspn(command, " ");
    const char *slash = memrchr(command, '/', length);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strncmp(slash ? slash + 1 : command, names[i], strlen(names[i])) == 0)
            return true;
    return false;
}

/* Adds the holders, and returns the memory of those that are the display's. */
static int64_t add_holders(const accel_host *host, const nvml_api *nvml, const accel_entry *entry,
                           process_list compute)
{
    int64_t display_bytes = 0;
    host->set_number(entry, ACCEL_FIELD_PROCESS_COUNT, 0);
    host->set_property(entry, KEY_MPS, NULL);
    for (const nvmlProcessInfo_v2_t *p = compute.items; p < compute.items + compute.count; p++) {
        char name[TEXT_BYTES] = "";
        if (NVML_CALL(nvml, get_process_name, p->pid, name, TEXT_BYTES - 1) != NVML_SUCCESS)
            *name = '\0';
        if (!is_display_server(name))
            host->add_holder(entry, (int32_t)p->pid, bytes_of(p));
        else if (bytes_of(p) > 0)
            display_bytes += bytes_of(p);
        /* MPS is meant to hold a card in exclusive mode, and shares it among its clients. */
        if (strstr(name, "nvidia-cuda-mps-server"))
            host->set_property(entry, KEY_MPS, "yes");
    }
    return display_bytes;
}

static unsigned latest_load(const nvmlProcessUtilizationSample_t *samples, unsigned count,
                            unsigned pid)
{
    const nvmlProcessUtilizationSample_t *latest = NULL;
    for (unsigned i = 0; i < count; i++)
        if (samples[i].pid == pid && (!latest || samples[i].timeStamp > latest->timeStamp))
            latest = &samples[i];
    return latest ? latest->smUtil : 0;
}

/* The load of the processes that only compute: that of a browser or a game is graphics. */
static int64_t compute_load(const accel_host *host, const nvml_api *nvml, nvmlDevice_t card,
                            process_list compute, process_list graphics)
{
    bool any_computes = false;
    for (unsigned i = 0; i < compute.count; i++)
        any_computes |= !is_listed(graphics, compute.items[i].pid);
    if (!any_computes)
        return 0;
    unsigned long long since_us = (unsigned long long)(time(NULL) - LOAD_WINDOW_SECONDS) * 1000000;
    unsigned count = 0;
    NVML_CALL(nvml, get_process_loads, card, NULL, &count, since_us);
    if (!count || count > MAX_CAPACITY)
        return ACCEL_UNKNOWN;
    count += FIRST_CAPACITY;
    unsigned capacity = count;
    nvmlProcessUtilizationSample_t *samples = host->alloc(host, capacity, sizeof *samples);
    if (!samples ||
        NVML_CALL(nvml, get_process_loads, card, samples, &count, since_us) != NVML_SUCCESS ||
        !count || count > capacity)
        return ACCEL_UNKNOWN;
    int64_t percent = 0;
    for (unsigned i = 0; i < compute.count; i++)
        if (!is_listed(graphics, compute.items[i].pid))
            percent += latest_load(samples, count, compute.items[i].pid);
    return percent < 100 ? percent : 100;
}

void cuda_read_processes(const accel_host *host, const nvml_api *nvml, nvmlDevice_t device,
                         const accel_entry *entry)
{
    process_list compute = list_processes(host, nvml, device, entry, false);
    /* Under WSL2 the list is empty however busy the card is. */
    if (!compute.items ||
        (!compute.count && accel_same_text(host->property(entry, KEY_PLATFORM), "wsl2")))
        return;
    process_list graphics = list_processes(host, nvml, device, entry, true);
    int64_t bytes = add_holders(host, nvml, entry, compute);
    for (unsigned i = 0; i < graphics.count; i++)
        if (!is_listed(compute, graphics.items[i].pid) && bytes_of(&graphics.items[i]) > 0)
            bytes += bytes_of(&graphics.items[i]);
    accel_set_number_property(host, entry, ACCEL_PROPERTY_GRAPHICS_MEMORY,
                              bytes ? bytes : ACCEL_UNKNOWN);
    bool is_loaded = compute.count && entry->utilization_percent > 0;
    accel_set_number_property(host, entry, ACCEL_PROPERTY_COMPUTE_LOAD,
                              is_loaded ? compute_load(host, nvml, device, compute, graphics)
                                        : ACCEL_UNKNOWN);
}
