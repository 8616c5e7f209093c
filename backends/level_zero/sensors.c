/* Reads Sysman's sensors. Each belongs to a whole card or to one tile. */
#include "runtime.h"

#include <errno.h>
#include <time.h>

enum {
    MAX_SENSORS = 128,      /* of one kind, on one card */
    MAX_CELSIUS = 200,      /* above this a sensor is broken */
    RATE_INTERVAL_MS = 100, /* the least that Intel recommends for the energy counter */
};

/* Energy or busy time, of which only the rate means anything. One handle is set. */
typedef struct counter {
    zes_pwr_handle_t power;
    zes_engine_handle_t engine;
    const accel_entry *entry;
    int64_t *slot;
    int64_t *second_slot; /* or NULL */
    uint64_t value;
    uint64_t time_us;
} counter;

typedef struct counters {
    counter *items;
    size_t count;
} counters;

/* NULL for a tile that cannot be. */
static int64_t *slot_of(lz_reading *reading, ze_bool_t on_tile, uint32_t tile)
{
    if (!on_tile)
        return &reading->card;
    return tile < LZ_MAX_TILES ? &reading->tiles[tile] : NULL;
}

static void add_to(int64_t *slot, uint64_t value)
{
    if (slot)
        *slot = (*slot == ACCEL_UNKNOWN ? 0 : *slot) + (int64_t)value;
}

static void raise_to(int64_t *slot, int64_t value)
{
    if (slot && value > *slot)
        *slot = value;
}

/* For an integrated GPU, Sysman gives the host's MemFree, which counts the page cache as used. */
static void read_memory(const lz_api *api, lz_sysman_card *card)
{
    if (card->entry->integrated == 1)
        return;
    zes_mem_handle_t modules[MAX_SENSORS];
    uint32_t count;
    LZ_LIST(api, zesDeviceEnumMemoryModules, card->handle, count, modules);
    for (uint32_t i = 0; i < count; i++) {
        zes_mem_properties_t module = {.stype = ZES_STRUCTURE_TYPE_MEM_PROPERTIES};
        zes_mem_state_t state = {.stype = ZES_STRUCTURE_TYPE_MEM_STATE};
        if (LZ_OK(api, zesMemoryGetProperties, modules[i], &module) &&
            module.location == ZES_MEM_LOC_SYSTEM)
            continue;
        if (!LZ_OK(api, zesMemoryGetState, modules[i], &state) || state.size == 0 ||
            state.size > INT64_MAX / MAX_SENSORS / LZ_MAX_TILES)
            continue;
        add_to(slot_of(&card->readings.memory_bytes, module.onSubdevice, module.subdeviceId),
               state.size);
        add_to(slot_of(&card->readings.free_bytes, module.onSubdevice, module.subdeviceId),
               state.free < state.size ? state.free : state.size);
    }
}

/* The GPU's own sensor if there is one, else the hottest spot anywhere. */
static void read_temperature(const lz_api *api, lz_sysman_card *card)
{
    static const zes_temp_sensors_t preferred[] = {ZES_TEMP_SENSORS_GPU, ZES_TEMP_SENSORS_GLOBAL};
    zes_temp_handle_t sensors[MAX_SENSORS];
    uint32_t count;
    LZ_LIST(api, zesDeviceEnumTemperatureSensors, card->handle, count, sensors);
    bool found = false;
    for (size_t p = 0; p < ACCEL_LENGTH_OF(preferred) && !found; p++) {
        for (uint32_t i = 0; i < count; i++) {
            zes_temp_properties_t sensor = {.stype = ZES_STRUCTURE_TYPE_TEMP_PROPERTIES};
            double celsius = 0;
            if (LZ_OK(api, zesTemperatureGetProperties, sensors[i], &sensor) &&
                sensor.type == preferred[p] &&
                LZ_OK(api, zesTemperatureGetState, sensors[i], &celsius) && celsius > 0 &&
                celsius <= MAX_CELSIUS) {
                raise_to(
                    slot_of(&card->readings.millicelsius, sensor.onSubdevice, sensor.subdeviceId),
                    (int64_t)(celsius * 1000));
                found = true;
            }
        }
    }
}

static bool read_counter(const lz_api *api, counter *item)
{
    zes_power_energy_counter_t energy = {0};
    zes_engine_stats_t activity = {0};
    bool ok = item->power ? LZ_OK(api, zesPowerGetEnergyCounter, item->power, &energy)
                          : LZ_OK(api, zesEngineGetActivity, item->engine, &activity);
    item->value = item->power ? energy.energy : activity.activeTime;
    item->time_us = item->power ? energy.timestamp : activity.timestamp;
    return ok;
}

static void start_counter(const lz_api *api, counters *started, counter item)
{
    if (item.slot && read_counter(api, &item))
        started->items[started->count++] = item;
}

static void start_power(const lz_api *api, lz_sysman_card *card, counters *started)
{
    zes_pwr_handle_t domains[MAX_SENSORS];
    uint32_t count;
    LZ_LIST(api, zesDeviceEnumPowerDomains, card->handle, count, domains);
    for (uint32_t i = 0; i < count; i++) {
        zes_power_properties_t domain = {.stype = ZES_STRUCTURE_TYPE_POWER_PROPERTIES};
        if (!LZ_OK(api, zesPowerGetProperties, domains[i], &domain))
            domain.onSubdevice = false;
        int64_t *slot = slot_of(&card->readings.milliwatts, domain.onSubdevice, domain.subdeviceId);
        start_counter(api, started,
                      (counter){.power = domains[i], .entry = card->entry, .slot = slot});
    }
}

static void start_engines(const lz_api *api, lz_sysman_card *card, counters *started)
{
    zes_engine_handle_t engines[MAX_SENSORS];
    uint32_t count;
    LZ_LIST(api, zesDeviceEnumEngineGroups, card->handle, count, engines);
    for (uint32_t i = 0; i < count; i++) {
        zes_engine_properties_t engine = {.stype = ZES_STRUCTURE_TYPE_ENGINE_PROPERTIES};
        if (!LZ_OK(api, zesEngineGetProperties, engines[i], &engine))
            engine.onSubdevice = false;
        int64_t *slot =
            slot_of(&card->readings.busy_percent, engine.onSubdevice, engine.subdeviceId);
        counter item = {.engine = engines[i], .entry = card->entry, .slot = slot};
        if (engine.type == ZES_ENGINE_GROUP_COMPUTE_ALL ||
            engine.type == ZES_ENGINE_GROUP_COMPUTE_SINGLE)
            item.second_slot =
                slot_of(&card->readings.compute_percent, engine.onSubdevice, engine.subdeviceId);
        start_counter(api, started, item);
    }
}

/* Power domains nest (card, package, GPU), and a group of engines is the mean of its members, so
 * the highest rate is the one that stands for the whole. */
static void finish_counter(const lz_api *api, const counter *first)
{
    counter second = *first;
    if (!read_counter(api, &second) || second.time_us <= first->time_us ||
        second.value < first->value)
        return;
    double rate = (double)(second.value - first->value) / (double)(second.time_us - first->time_us);
    double value = first->power ? rate * 1000 : (rate < 1 ? rate : 1) * 100;
    if (value >= INT32_MAX)
        return;
    int64_t rounded = (int64_t)(value + 0.5); /* NOLINT(bugprone-incorrect-roundings) */
    raise_to(first->slot, rounded);
    raise_to(first->second_slot, rounded);
}

static lz_reading unknown_reading(void)
{
    lz_reading reading = {.card = ACCEL_UNKNOWN};
    for (size_t tile = 0; tile < LZ_MAX_TILES; tile++)
        reading.tiles[tile] = ACCEL_UNKNOWN;
    return reading;
}

void lz_read_sensors(const accel_host *host, const lz_api *api, lz_sysman_card *cards, size_t count)
{
    lz_reading unknown = unknown_reading();
    counters started = {host->alloc(host, count + 1, sizeof(counter[2 * MAX_SENSORS])), 0};
    for (size_t i = 0; i < count; i++) {
        cards[i].readings = (lz_readings){unknown, unknown, unknown, unknown, unknown, unknown};
        if (!accel_ask_about(host, cards[i].entry))
            continue;
        read_memory(api, &cards[i]);
        read_temperature(api, &cards[i]);
        if (started.items) {
            start_power(api, &cards[i], &started);
            start_engines(api, &cards[i], &started);
        }
    }

    struct timespec wait = {.tv_nsec = RATE_INTERVAL_MS * 1000000L};
    while (started.count > 0 && nanosleep(&wait, &wait) != 0 && errno == EINTR)
        continue;
    for (size_t i = 0; i < started.count; i++) {
        if (accel_ask_about(host, started.items[i].entry))
            finish_counter(api, &started.items[i]);
    }
}
