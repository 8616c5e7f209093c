/* Matches the runtime's devices with the scan's entries. The runtime decides what is a device: one
 * from before the FLAT hierarchy gives whole cards whatever the variable says, and one may give
 * tiles that sysfs did not show. */
#include "runtime.h"

#include <string.h>

/* Devices that one driver lists at one address are the tiles of a card. */
static bool are_siblings(const lz_device *a, const lz_device *b)
{
    return a != b && a->driver == b->driver && accel_same_text(a->pci, b->pci);
}

/* Under FLAT a tile is not flagged as a sub-device, and the only tile that a mask leaves of a card
 * has subdeviceId 0. Its UUID still ends in its number plus one. */
int32_t lz_tile_in_properties(const ze_device_properties_t *properties, int32_t limit)
{
    int32_t last = properties->uuid.id[ZE_MAX_DEVICE_UUID_SIZE - 1];
    if (properties->subdeviceId > 0 && properties->subdeviceId < (uint32_t)limit)
        return (int32_t)properties->subdeviceId;
    return last >= 1 && last <= limit ? last - 1 : ACCEL_UNKNOWN;
}

/* The first tile from lowest on that the mask should let through. */
static int32_t tile_in_mask(const lz_card *card, int32_t lowest)
{
    uint32_t tiles = card ? card->visible_tiles >> lowest : 0;
    return tiles ? lowest + __builtin_ctz(tiles) : lowest;
}

/* lowest is one more than the tile of the sibling before this one. */
static int32_t find_tile(const accel_host *host, const lz_lineup *lineup, const lz_device *device,
                         bool has_sibling, int32_t lowest)
{
    const ze_device_properties_t *properties = &device->properties;
    if (properties->flags & ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE)
        return properties->subdeviceId < LZ_MAX_TILES ? (int32_t)properties->subdeviceId : lowest;
    if (!has_sibling && (device->subdevice_count > 0 || !lineup->tiles_are_devices))
        return ACCEL_UNKNOWN;
    if (!lineup->mask)
        return has_sibling ? lowest : ACCEL_UNKNOWN;

    const accel_entry *entry = lz_entry_at_address(host, device->pci);
    bool counted = entry && host->property(entry, LZ_PROPERTY_TILES);
    int32_t limit = counted ? lz_tile_count(host, entry) : LZ_MAX_TILES;
    bool is_tile = has_sibling || (counted && limit > 1);
    if (!is_tile && (counted || !lz_model_is((int32_t)properties->deviceId, LZ_MODEL_FLAT)))
        return ACCEL_UNKNOWN;
    int32_t tile = lz_tile_in_properties(properties, limit);
    if (tile >= lowest || !is_tile)
        return tile;
    return tile_in_mask(entry ? lz_card_of(lineup, entry) : NULL, lowest);
}

static void find_tiles(const accel_host *host, const lz_lineup *lineup, lz_device *devices,
                       size_t count)
{
    for (size_t i = 0; i < count; i++) {
        bool has_sibling = false;
        int32_t lowest = 0;
        for (size_t k = 0; k < count; k++) {
            if (!are_siblings(&devices[i], &devices[k]))
                continue;
            has_sibling = true;
            if (k < i && devices[k].tile < LZ_MAX_TILES - 1)
                lowest = devices[k].tile + 1;
        }
        /* The NPU's driver puts its revision in subdeviceId. */
        devices[i].tile = devices[i].properties.type == ZE_DEVICE_TYPE_VPU
                              ? ACCEL_UNKNOWN
                              : find_tile(host, lineup, &devices[i], has_sibling, lowest);
    }
}

/* For a device that the scan did not see, as under WSL2, where the address is Windows's. */
static const accel_entry *add_card(const accel_host *host, const lz_device *device)
{
    const ze_device_properties_t *properties = &device->properties;
    if (properties->type != ZE_DEVICE_TYPE_GPU && properties->type != ZE_DEVICE_TYPE_VPU)
        return NULL;
    accel_kind kind = properties->type == ZE_DEVICE_TYPE_GPU ? ACCEL_KIND_GPU : ACCEL_KIND_NPU;
    const accel_entry *entry = host->add_entry(host, kind, "intel");
    const lz_model *model = lz_model_of((int32_t)properties->deviceId);
    if (properties->vendorId != LZ_VENDOR_INTEL)
        host->set_text(entry, ACCEL_FIELD_VENDOR, NULL);
    else if (model)
        host->set_text(entry, ACCEL_FIELD_ARCH, model->arch);
    host->set_number(entry, ACCEL_FIELD_PCI_VENDOR_ID, properties->vendorId);
    host->set_number(entry, ACCEL_FIELD_PCI_DEVICE_ID, properties->deviceId);
    if (!host->exists(host, "/dev/dxg"))
        host->set_text(entry, ACCEL_FIELD_PCI, device->pci);
    return entry;
}

/* The mask goes by address, which entries lack under WSL2, so there they are made in that order. */
static void add_cards_by_address(const accel_host *host, lz_device *devices, size_t count)
{
    for (const char *last = "";;) {
        lz_device *next = NULL;
        for (lz_device *device = devices; device < devices + count; device++) {
            if (device->pci && strcmp(device->pci, last) > 0 &&
                (!next || strcmp(device->pci, next->pci) < 0))
                next = device;
        }
        if (!next)
            return;
        last = next->pci;
        next->entry = lz_entry_at_address(host, last) ? NULL : add_card(host, next);
    }
}

static const accel_entry *find_part(const accel_host *host, const accel_entry *card, int32_t tile)
{
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++) {
        if (lz_same_card(card, entry) && entry->partition == tile)
            return entry;
    }
    return NULL;
}

/* Makes an entry stand for another part of its card, whose memory the scan has not read. */
static void set_tile(const accel_host *host, const accel_entry *entry, int32_t tile)
{
    host->set_number(entry, ACCEL_FIELD_PARTITION, tile);
    host->set_number(entry, ACCEL_FIELD_MEMORY_TOTAL_BYTES, ACCEL_UNKNOWN);
    host->set_text(entry, ACCEL_FIELD_MEMORY_SOURCE, NULL);
}

static void merge_tiles(const accel_host *host, const accel_entry *card)
{
    for (size_t i = host->entry_count(host); i-- > 0;) {
        const accel_entry *entry = host->entry_at(host, i);
        if (entry != card && lz_same_card(card, entry))
            host->remove_entry(host, entry);
    }
    set_tile(host, card, ACCEL_UNKNOWN);
}

/* A tile implies those before it, even where a mask hides them. */
static void split_up_to(const accel_host *host, const accel_entry *card, int32_t last)
{
    if (card->partition == ACCEL_UNKNOWN)
        set_tile(host, card, 0);
    for (int32_t tile = 1; tile <= last; tile++) {
        if (!find_part(host, card, tile))
            set_tile(host, host->copy_entry(host, card), tile);
    }
}

static void note_tile_count(const accel_host *host, const lz_device *device)
{
    int32_t count = device->tile + 1;
    if (device->tile == ACCEL_UNKNOWN && device->subdevice_count <= LZ_MAX_TILES)
        count = (int32_t)device->subdevice_count;
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++) {
        if (lz_same_card(device->entry, entry) && count > lz_tile_count(host, entry))
            accel_set_number_property(host, entry, LZ_PROPERTY_TILES, count);
    }
}

static bool is_claimed(const lz_device *devices, size_t count, const accel_entry *card)
{
    for (size_t i = 0; i < count; i++) {
        if (devices[i].entry && devices[i].driver != devices[count].driver &&
            lz_same_card(devices[i].entry, card))
            return true;
    }
    return false;
}

bool lz_join(const accel_host *host, const lz_lineup *lineup, lz_device *devices, size_t count)
{
    bool tiles_changed = false;
    find_tiles(host, lineup, devices, count);
    if (host->exists(host, "/dev/dxg"))
        add_cards_by_address(host, devices, count);
    for (size_t i = 0; i < count; i++) {
        lz_device *device = &devices[i];
        const accel_entry *card =
            device->entry ? device->entry : lz_entry_at_address(host, device->pci);
        if (!card)
            card = add_card(host, device);
        /* Two installed drivers can both run one card. The first is used. */
        if (!card || is_claimed(devices, i, card))
            continue;
        if (!card->pci)
            device->tile = ACCEL_UNKNOWN;
        if (!find_part(host, card, device->tile)) {
            tiles_changed = true;
            if (device->tile == ACCEL_UNKNOWN)
                merge_tiles(host, card);
            else
                split_up_to(host, card, device->tile);
        }
        device->entry = find_part(host, card, device->tile);
        if (!lineup->mask)
            note_tile_count(host, device);
    }
    return tiles_changed;
}
