#include "mask.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_ITEM_BYTES = 160
};

void vulkan_count_twins(vulkan_identity *devices, uint32_t count)
{
    for (vulkan_identity *a = devices; a < devices + count; a++) {
        a->twin = 0;
        a->shares_uuid = false;
        for (vulkan_identity *b = devices; b < a; b++) {
            if (strcmp(a->uuid, b->uuid) != 0 || strcmp(a->driver_uuid, b->driver_uuid) != 0)
                continue;
            bool are_twins = strcmp(a->pci, b->pci) == 0 && a->render_minor == b->render_minor;
            a->twin += are_twins;
            b->stands_for_later &= !are_twins;
            a->shares_uuid = b->shares_uuid = true;
        }
    }
}

static const char *after(const char *item, const char *prefix)
{
    return strncasecmp(item, prefix, strlen(prefix)) == 0 ? item + strlen(prefix) : NULL;
}

/* Zeros are what a driver gives when it does not know. */
static bool is_known(const char *text)
{
    return text[strspn(text, "0:.")] != '\0';
}

static bool is_exactly(const char *uuids, const char *address, const vulkan_identity *device)
{
    char start[MAX_ITEM_BYTES];
    snprintf(start, sizeof start, "%s/%s/", device->uuid, device->driver_uuid);
    const char *number = after(uuids, start);
    if (!number || !*number || number[strspn(number, "0123456789")] || device->render_minor >= 0 ||
        strcasecmp(address ? address : "", device->pci) != 0)
        return false;
    unsigned long twin = strtoul(number, NULL, 10);
    return twin == device->twin || (twin > device->twin && device->stands_for_later);
}

/* address is NULL if the item has none. */
static bool has_uuid(const char *uuid, const char *address, const vulkan_identity *device)
{
    if (strchr(uuid, '/'))
        return is_exactly(uuid, address, device);
    if (!is_known(device->uuid) || strcasecmp(uuid, device->uuid) != 0)
        return false;
    /* Drivers make UUIDs from a product's ids. A partition's number may stand for the function. */
    if (address && is_known(device->pci))
        return strncasecmp(address, device->pci, strcspn(device->pci, ".")) == 0;
    return !device->shares_uuid;
}

static bool is_named_by(char *item, const vulkan_identity *device)
{
    char minor[24];
    snprintf(minor, sizeof minor, "%" PRId64, device->render_minor);
    const char *value;
    if ((value = after(item, "pci:")))
        return is_known(device->pci) && strcasecmp(value, device->pci) == 0;
    if ((value = after(item, "drm:")))
        return device->render_minor >= 0 && strcmp(value, minor) == 0;
    char *address = strchr(item, '@');
    if (address)
        *address++ = '\0';
    return (value = after(item, "uuid:")) && has_uuid(value, address, device);
}

bool vulkan_mask_allows(const char *mask, const vulkan_identity *device)
{
    for (bool is_listed = false; mask;) {
        size_t length = strcspn(mask, ",;");
        char item[MAX_ITEM_BYTES] = "";
        if (length < sizeof item)
            memcpy(item, mask, length);
        is_listed = is_listed || is_named_by(item, device);
        mask += length;
        if (*mask != ',') {
            if (!is_listed)
                return false;
            is_listed = false;
        }
        mask = *mask ? mask + 1 : NULL;
    }
    return true;
}
