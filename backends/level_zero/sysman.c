/* Telemetry from Sysman, which lists whole cards whatever the hierarchy. */
#include "runtime.h"

#include <unistd.h>

enum {
    /* Room for processes that start between asking for the count and for the list. */
    PROCESS_SLACK = 16,
    MAX_PROCESSES = 65536,
};

typedef struct card_list {
    lz_sysman_card *items; /* room for one for each entry */
    size_t count;
} card_list;

static void add_card(card_list *cards, zes_device_handle_t handle, const accel_entry *entry)
{
    for (size_t i = 0; entry && i < cards->count; i++) {
        if (cards->items[i].entry == entry)
            return;
    }
    if (entry)
        cards->items[cards->count++] = (lz_sysman_card){.handle = handle, .entry = entry};
}

static const char *find_address(const accel_host *host, const lz_api *api,
                                zes_device_handle_t handle)
{
    zes_pci_properties_t pci = {.stype = ZES_STRUCTURE_TYPE_PCI_PROPERTIES};
    if (LZ_OK(api, zesDevicePciGetProperties, handle, &pci))
        return accel_format_pci(host, pci.address.domain, pci.address.bus, pci.address.device,
                                pci.address.function);
    zes_device_properties_t device = {.stype = ZES_STRUCTURE_TYPE_DEVICE_PROPERTIES,
                                      .core.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
    return LZ_OK(api, zesDeviceGetProperties, handle, &device)
               ? lz_infer_address(host, &device.core)
               : NULL;
}

static void list_own_handles(const accel_host *host, const lz_api *api, card_list *cards)
{
    zes_driver_handle_t drivers[LZ_MAX_DRIVERS];
    uint32_t driver_count = 0;
    if (!LZ_OK(api, zesDriverGet, &driver_count, NULL) ||
        !lz_limit(&driver_count, LZ_MAX_DRIVERS) ||
        !LZ_OK(api, zesDriverGet, &driver_count, drivers))
        return;
    for (uint32_t d = 0; d < driver_count && d < LZ_MAX_DRIVERS; d++) {
        zes_device_handle_t handles[LZ_MAX_DEVICES];
        uint32_t count;
        LZ_LIST(api, zesDeviceGet, drivers[d], count, handles);
        for (uint32_t i = 0; i < count; i++)
            add_card(cards, handles[i],
                     lz_entry_at_address(host, find_address(host, api, handles[i])));
    }
}

/* In this mode a whole card's core handle is its Sysman handle. A tile's is not. */
static void list_core_handles(const accel_host *host, const lz_runtime *runtime, card_list *cards)
{
    size_t count = 0;
    const lz_device *devices = lz_list_devices(host, &runtime->api, &runtime->drivers, &count);
    for (size_t i = 0; i < count; i++) {
        const accel_entry *entry = lz_entry_at_address(host, devices[i].pci);
        if (entry && entry->partition == ACCEL_UNKNOWN)
            add_card(cards, devices[i].handle, entry);
    }
}

/* The tiles whose readings are an entry's: fewer than all where a mask cuts a card down. */
static uint32_t tiles_to_read(const lz_lineup *lineup, const accel_entry *entry)
{
    const lz_card *card = lz_card_of(lineup, entry);
    int visible = card ? __builtin_popcount(card->visible_tiles) : 0;
    bool cut_down = !lineup->tiles_are_devices && visible > 0 && visible < card->tile_count;
    return cut_down ? card->visible_tiles : lz_tiles_of(entry);
}

typedef enum combination {
    SUM,     /* an amount: the card's says nothing of one tile */
    HIGHEST, /* a level: the card's stands in for a tile's */
} combination;

static int64_t value_for(const lz_reading *reading, uint32_t tiles, combination how)
{
    if (tiles == UINT32_MAX && reading->card != ACCEL_UNKNOWN)
        return reading->card;
    int64_t result = ACCEL_UNKNOWN;
    for (int tile = 0; tile < LZ_MAX_TILES; tile++) {
        int64_t value = tiles & 1U << tile ? reading->tiles[tile] : ACCEL_UNKNOWN;
        if (how == SUM && result != ACCEL_UNKNOWN && value != ACCEL_UNKNOWN)
            result += value;
        else if (value > result)
            result = value;
    }
    return result == ACCEL_UNKNOWN && how == HIGHEST ? reading->card : result;
}

static void set_memory(const accel_host *host, const accel_entry *entry, int64_t size_bytes,
                       int64_t free_bytes)
{
    if (size_bytes == ACCEL_UNKNOWN)
        return;
    if (entry->memory_total_bytes == ACCEL_UNKNOWN) {
        host->set_number(entry, ACCEL_FIELD_MEMORY_TOTAL_BYTES, size_bytes);
        host->set_text(entry, ACCEL_FIELD_MEMORY_SOURCE, "sysman");
    }
    /* Without CAP_PERFMON the kernel calls all memory free. It never is: the driver holds some. */
    if (free_bytes == size_bytes) {
        host->set_property(entry, LZ_PROPERTY_FREE_NEEDS, "CAP_PERFMON");
        return;
    }
    /* The driver keeps a twentieth back from programs and from the total, but Sysman counts it. */
    int64_t kept_back = size_bytes - entry->memory_total_bytes;
    if (kept_back > 0)
        free_bytes = free_bytes > kept_back ? free_bytes - kept_back : 0;
    host->set_number(entry, ACCEL_FIELD_MEMORY_FREE_BYTES, free_bytes);
}

static void set_readings(const accel_host *host, const accel_entry *entry,
                         const lz_readings *readings, uint32_t tiles)
{
    set_memory(host, entry, value_for(&readings->memory_bytes, tiles, SUM),
               value_for(&readings->free_bytes, tiles, SUM));
    host->set_number(entry, ACCEL_FIELD_TEMPERATURE_MILLICELSIUS,
                     value_for(&readings->millicelsius, tiles, HIGHEST));
    host->set_number(entry, ACCEL_FIELD_POWER_MILLIWATTS,
                     value_for(&readings->milliwatts, tiles, SUM));
    host->set_number(entry, ACCEL_FIELD_UTILIZATION_PERCENT,
                     value_for(&readings->busy_percent, tiles, HIGHEST));
    accel_set_number_property(host, entry, ACCEL_PROPERTY_COMPUTE_LOAD,
                              value_for(&readings->compute_percent, tiles, HIGHEST));
}

/* NULL if the driver cannot tell. */
static const zes_process_state_t *list_processes(const accel_host *host, const lz_api *api,
                                                 zes_device_handle_t handle, uint32_t *out_count)
{
    *out_count = 0;
    if (!LZ_OK(api, zesDeviceProcessesGetState, handle, out_count, NULL))
        return NULL;
    lz_limit(out_count, MAX_PROCESSES);
    uint32_t capacity = *out_count + PROCESS_SLACK;
    zes_process_state_t *processes = host->alloc(host, capacity, sizeof *processes);
    if (!processes || *out_count == 0)
        return processes;
    for (uint32_t i = 0; i < capacity; i++)
        processes[i].stype = ZES_STRUCTURE_TYPE_PROCESS_STATE;
    *out_count = capacity;
    if (!LZ_OK(api, zesDeviceProcessesGetState, handle, out_count, processes))
        return NULL;
    lz_limit(out_count, capacity);
    return processes;
}

/* The list has everything that has the node open: this helper, and the desktop too. */
static bool is_compute_process(const zes_process_state_t *process)
{
    const zes_engine_type_flags_t graphics =
        ZES_ENGINE_TYPE_FLAG_3D | ZES_ENGINE_TYPE_FLAG_RENDER | ZES_ENGINE_TYPE_FLAG_MEDIA;
    if (process->processId == (uint32_t)getpid())
        return false;
    return (process->engines & ZES_ENGINE_TYPE_FLAG_COMPUTE) ||
           (!(process->engines & graphics) && process->memSize > 0);
}

/* What the desktop holds of a whole card, or ACCEL_UNKNOWN if nothing. */
static int64_t graphics_bytes(const accel_entry *entry, const zes_process_state_t *processes,
                              uint32_t count)
{
    int64_t bytes = 0;
    for (const zes_process_state_t *process = processes; process < processes + count; process++) {
        if (!is_compute_process(process) && process->processId != (uint32_t)getpid() &&
            process->memSize <= INT64_MAX / MAX_PROCESSES / 2)
            bytes += (int64_t)process->memSize;
    }
    return bytes > 0 && entry->partition == ACCEL_UNKNOWN ? bytes : ACCEL_UNKNOWN;
}

static void set_holders(const accel_host *host, const accel_entry *entry,
                        const zes_process_state_t *processes, uint32_t count)
{
    accel_set_number_property(host, entry, ACCEL_PROPERTY_GRAPHICS_MEMORY,
                              graphics_bytes(entry, processes, count));
    /* The driver reads /proc, where only root sees other users' descriptors. For anyone else an
     * empty list does not show that the card is idle. */
    if (geteuid() == 0)
        host->set_number(entry, ACCEL_FIELD_PROCESS_COUNT, 0);
    for (uint32_t i = 0; i < count; i++) {
        if (!is_compute_process(&processes[i]))
            continue;
        if (entry->process_count == ACCEL_UNKNOWN)
            host->set_number(entry, ACCEL_FIELD_PROCESS_COUNT, 0);
        /* Sysman does not say on which tile a process has its memory. */
        bool sized = entry->partition == ACCEL_UNKNOWN && processes[i].memSize > 0 &&
                     processes[i].memSize <= INT64_MAX;
        host->add_holder(entry, (int32_t)processes[i].processId,
                         sized ? (int64_t)processes[i].memSize : ACCEL_UNKNOWN);
    }
}

static void report_card(const accel_host *host, const lz_api *api, const lz_lineup *lineup,
                        const lz_sysman_card *card)
{
    uint32_t count = 0;
    const zes_process_state_t *processes = list_processes(host, api, card->handle, &count);
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++) {
        if (!lz_same_card(card->entry, entry))
            continue;
        set_readings(host, entry, &card->readings, tiles_to_read(lineup, entry));
        if (processes)
            set_holders(host, entry, processes, count);
    }
}

void lz_sample(const accel_host *host)
{
    const char *error = NULL;
    accel_ask_about(host, NULL);
    const lz_runtime *runtime = lz_start_sysman(host, &error);
    card_list cards = {host->alloc(host, host->entry_count(host) + 1, sizeof *cards.items), 0};
    if (!runtime || !cards.items)
        return;
    if (runtime->sysman == LZ_SYSMAN_OWN_HANDLES)
        list_own_handles(host, &runtime->api, &cards);
    else if (runtime->sysman == LZ_SYSMAN_CORE_HANDLES)
        list_core_handles(host, runtime, &cards);

    lz_read_sensors(host, &runtime->api, cards.items, cards.count);
    lz_lineup lineup = lz_line_up(host);
    for (size_t i = 0; i < cards.count; i++) {
        if (accel_ask_about(host, cards.items[i].entry))
            report_card(host, &runtime->api, &lineup, &cards.items[i]);
    }
}
