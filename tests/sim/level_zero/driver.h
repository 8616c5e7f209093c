/* A Level Zero driver for the real loader, written from the specification. Where that leaves room,
 * it does what Intel's drivers do. Its profile has these sections:
 *
 *   [driver]   api (minor version; 5 brings zesInit, 7 the hierarchies, 10 zeInitDrivers and a
 *              handle for each family), npu, version, version_string, pci_extension, tile_in_uuid,
 *              sysman
 *   [card]     pci, device_id, family, name, integrated, flat, tiles, chip_uuid, lost, kills (the
 *              process that asks for its status), and for each tile memory, kept_back (memory that
 *              only Sysman counts), free, units, celsius, watts and busy (see tile_number)
 *   [process]  card, pid (0 for the caller), memory, engines */
#ifndef SIM_LEVEL_ZERO_DRIVER_H
#define SIM_LEVEL_ZERO_DRIVER_H

#include "sim.h"

#include <level_zero/ze_ddi.h>
#include <level_zero/zes_ddi.h>

enum {
    MAX_CARDS = 16,
    MAX_TILES = 4,
    WHOLE = -1,
    MAX_GROUP_SIZE = 1024,
    MAX_LOCAL_BYTES = 128 << 10,
    MAX_ALLOCATION_BYTES = 1 << 30,
    TICKS_PER_SECOND = 19200000,
};

typedef struct card card;

typedef enum object_kind {
    OBJECT_DRIVER = 0x5eed01,
    OBJECT_DEVICE,
    OBJECT_SYSMAN_DRIVER,
    OBJECT_SYSMAN_DEVICE,
    OBJECT_MEMORY,
    OBJECT_TEMPERATURE,
    OBJECT_POWER,
    OBJECT_ENGINE,
} object_kind;

/* What every handle points to. */
typedef struct object {
    object_kind kind;
    card *card;  /* for a driver, its first */
    int tile;    /* or WHOLE */
    int variant; /* which of several sensors in one place */
} object;

struct card {
    int section;
    unsigned domain, bus, slot, function;
    int tile_count;
    bool enabled[MAX_TILES];
};

typedef enum hierarchy {
    COMPOSITE,
    FLAT,
    COMBINED,
} hierarchy;

typedef struct machine {
    card cards[MAX_CARDS]; /* in the order that the mask counts */
    int card_count;
    hierarchy hierarchy;
    bool core_started;
    bool sysman_by_variable;
    bool sysman_by_call;
} machine;

extern machine the_machine;

/* ---- machine.c ---- */

long long driver_number(const char *key, long long fallback);
long long card_number(const card *c, const char *key, long long fallback);
const char *card_text(const card *c, const char *key);
/* "KEY.TILE" if the card has it, else "KEY", else -1. */
long long tile_number(const card *c, int tile, const char *key);
int enabled_tiles(const card *c);
void find_cards(void);
void apply_mask(void);

/* The same arguments always give the same handle. */
void *handle_of(object_kind kind, card *c, int tile, int variant);
/* NULL, after a violation, if the handle is not one of this kind. */
object *object_of(const void *handle, object_kind kind, const char *function);
/* The specification's rule for a count and an optional array of handles. */
ze_result_t hand_out(void *const *handles, uint32_t available, uint32_t *count, void *out);
/* False, after a violation, if a structure's type is wrong or an unknown one is chained to it. */
bool check_structure(const void *structure, unsigned stype, const char *function);

/* Starts a function that takes a handle: declares `self`, or returns an error. */
#define ENTER(handle, kind)                                                                        \
    SIM_ENTER(ze_result_t);                                                                        \
    object *self = object_of(handle, kind, __func__);                                              \
    if (!self)                                                                                     \
    return ZE_RESULT_ERROR_INVALID_NULL_HANDLE

#define CHECK_STRUCTURE(structure, stype)                                                          \
    if (!check_structure(structure, stype, __func__))                                              \
    return ZE_RESULT_ERROR_INVALID_ARGUMENT

/* ---- core.c and sysman.c. The later functions have names of their own, so that the driver builds
 * with headers that declare them and with headers that do not. ---- */

typedef struct driver_types {
    unsigned stype;
    const void *pNext;
    uint32_t flags;
} driver_types;

bool share_a_driver(const card *a, const card *b);
void fill_properties(const object *device, ze_device_properties_t *properties);
ze_result_t init_drivers(uint32_t *count, ze_driver_handle_t *drivers, driver_types *types);
ze_result_t init_sysman(uint32_t flags);
ze_result_t get_sysman_drivers(uint32_t *count, zes_driver_handle_t *drivers);
ze_result_t get_sysman_devices(zes_driver_handle_t driver, uint32_t *count,
                               zes_device_handle_t *devices);

/* SIM_ENTER for those four. */
#define ENTER_AS(name)                                                                             \
    long long planted_code = 0;                                                                    \
    if (sim_enter(name, &planted_code))                                                            \
    return (ze_result_t)planted_code

/* imports.c */
ze_result_t import_pointer(ze_driver_handle_t driver, void *start, size_t bytes);
ze_result_t release_pointer(ze_driver_handle_t driver, void *address);
ze_result_t get_pointer_base(ze_driver_handle_t driver, void *address, void **out_base);

#endif
