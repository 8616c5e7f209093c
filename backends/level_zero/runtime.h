/* What the files that talk to Level Zero share. runtime.c is only for the probe's helper. */
#ifndef LEVEL_ZERO_RUNTIME_H
#define LEVEL_ZERO_RUNTIME_H

#include "library.h"

enum {
    LZ_MAX_DRIVERS = 32,
    LZ_MAX_DEVICES = 1024, /* of one driver */
};

/* ---- drivers.c ---- */

typedef struct lz_drivers {
    bool used_ze_init;
    uint32_t count;
    ze_driver_handle_t handles[LZ_MAX_DRIVERS];
} lz_drivers;

/* Through zeInitDrivers, and through zeInit, which also shows drivers from before API 1.10. A
 * failure leaves the handles that were there. */
ze_result_t lz_init_drivers(const lz_api *api, lz_drivers *drivers);
ze_result_t lz_init_all_drivers(const lz_api *api, lz_drivers *drivers);
/* Whether lz_init_all_drivers may work though lz_init_drivers gave this. */
bool lz_may_be_too_old(ze_result_t result);
bool lz_has_extension(const lz_api *api, ze_driver_handle_t driver, const char *name);

/* ---- runtime.c: starting Level Zero and Sysman, once for the process ---- */

/* A process may use only one of Sysman's two modes. */
typedef enum lz_sysman_mode {
    LZ_SYSMAN_NOT_STARTED,
    LZ_SYSMAN_OWN_HANDLES,  /* zesInit */
    LZ_SYSMAN_CORE_HANDLES, /* ZES_ENABLE_SYSMAN */
} lz_sysman_mode;

typedef struct lz_runtime {
    lz_api api;
    bool core_started;
    ze_result_t result; /* of starting the core */
    lz_sysman_mode sysman;
    lz_drivers drivers;
} lz_runtime;

/* Both return NULL, with the cause in *out_error, only if the loader cannot be loaded. */
const lz_runtime *lz_start_core(const accel_host *host, const char **out_error);
const lz_runtime *lz_start_sysman(const accel_host *host, const char **out_error);
/* After lz_start_core: lists the drivers again, with those that zeInitDrivers passes over. False if
 * the list stands; otherwise the handles that it gave before are void. */
bool lz_start_older_drivers(void);

/* ---- identity.c: the runtime's devices, and which card each is ---- */

typedef struct lz_device {
    ze_driver_handle_t driver;
    ze_device_handle_t handle;
    uint32_t driver_index;
    uint32_t index_in_driver;
    ze_result_t result; /* of reading properties, which are zero on failure */
    ze_device_properties_t properties;
    uint32_t subdevice_count;
    const char *pci;          /* or NULL */
    int32_t tile;             /* set by lz_join; ACCEL_UNKNOWN for a whole card */
    const accel_entry *entry; /* set by lz_join; NULL if it is neither a GPU nor an NPU */
} lz_device;

/* Every driver's devices. A device's position is its device_index. */
lz_device *lz_list_devices(const accel_host *host, const lz_api *api, const lz_drivers *drivers,
                           size_t *out_count);
/* Whether a UUID holds the address of the entry's card. */
bool lz_uuid_is_of(const accel_host *host, const uint8_t *uuid, const accel_entry *entry);
/* For a driver that gives no address: that of the scanned card which the properties identify. */
const char *lz_infer_address(const accel_host *host, const ze_device_properties_t *properties);
/* The first entry of the card at this address, which may be NULL; or NULL. */
const accel_entry *lz_entry_at_address(const accel_host *host, const char *pci);

/* ---- join.c ---- */

/* Gives each device its entry, adding, splitting and merging entries where the runtime differs from
 * the scan. Returns whether any card was split or merged. */
bool lz_join(const accel_host *host, const lz_lineup *lineup, lz_device *devices, size_t count);

/* The tile, below limit, that a device is by its own account; or ACCEL_UNKNOWN. */
int32_t lz_tile_in_properties(const ze_device_properties_t *properties, int32_t limit);

/* ---- describe.c ---- */

/* Writes what the runtime knows of a device into its entry. */
void lz_describe(const accel_host *host, const lz_api *api, const lz_device *device);

/* ---- sensors.c ---- */

/* One quantity, for a whole card and for each tile; ACCEL_UNKNOWN where no sensor gives it. */
typedef struct lz_reading {
    int64_t card;
    int64_t tiles[LZ_MAX_TILES];
} lz_reading;

typedef struct lz_readings {
    lz_reading memory_bytes;
    lz_reading free_bytes;
    lz_reading millicelsius;
    lz_reading milliwatts;
    lz_reading busy_percent;
    lz_reading compute_percent; /* of the compute engines alone */
} lz_readings;

typedef struct lz_sysman_card {
    zes_device_handle_t handle;
    const accel_entry *entry; /* the card's first */
    lz_readings readings;
} lz_sysman_card;

/* Fills in every card's readings. Waits once, if any card has a counter whose rate is wanted. */
void lz_read_sensors(const accel_host *host, const lz_api *api, lz_sysman_card *cards,
                     size_t count);

#endif
