/* The variables under which Vulkan shows just some devices. Its loader can filter only by driver or
 * by product, so they turn on the layer in layer/. Cards are named by what a scan knows of them,
 * whichever plugin lists them, so that no hand-over waits for Vulkan's drivers. */
#include "backend.h"

#include <accel/plugin/handover.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define RENDER_NODE "/dev/dri/renderD"

static const char *add_item(const accel_host *host, const char *list, const char *item)
{
    size_t length = strlen(item);
    for (const char *at = list; (at = strstr(at, item)); at += length)
        if (!at[length] || at[length] == ',')
            return list;
    return host->format(host, "%s%s%s", list, *list ? "," : "", item);
}

static const char *at_address(const accel_host *host, const char *item, const char *pci)
{
    return pci ? host->format(host, "%s@%s", item, pci) : item;
}

/* NULL unless it has 16 bytes, as Vulkan's do. */
static const char *uuid_item(const accel_host *host, const accel_device_info *device)
{
    char digits[VULKAN_HEX_BYTES + 1] = "";
    size_t count = 0;
    for (const char *at = device->uuid ? accel_bare_uuid(device->uuid) : ""; *at; at++) {
        if (*at != '-' && (!isxdigit((unsigned char)*at) || count == VULKAN_HEX_BYTES))
            return NULL;
        if (*at != '-')
            digits[count++] = *at;
    }
    if (count != VULKAN_HEX_BYTES - 1)
        return NULL;
    return at_address(host, host->format(host, "uuid:%s", digits), device->pci);
}

/* The minor number of a device's render node, as text; or NULL. */
static const char *render_minor(const accel_host *host, const accel_device_info *device)
{
    for (size_t i = 0; i < device->node_count; i++)
        if (!device->nodes[i]->shared && accel_starts_with(device->nodes[i]->path, RENDER_NODE))
            return device->nodes[i]->path + strlen(RENDER_NODE);
    const char *directory = NULL;
    if (device->pci)
        directory = host->format(host, "/sys/bus/pci/devices/%s", device->pci);
    else if (accel_starts_with(device->id, "platform:"))
        directory = host->format(host, "/sys/bus/platform/devices/%s", strchr(device->id, ':') + 1);
    const char *name = directory ? *host->list_dir(host, "renderD", "%s/drm", directory) : NULL;
    return name ? name + strlen("renderD") : NULL;
}

/* A partition shares its card's address and node, so only its UUID is its own. */
static const char *add_device(const accel_host *host, const char *list,
                              const accel_device_info *device)
{
    if (device->kind != ACCEL_KIND_GPU)
        return list;
    bool is_whole = device->partition == ACCEL_UNKNOWN;
    const char *minor = is_whole ? render_minor(host, device) : NULL;
    const char *uuid = uuid_item(host, device);
    if (is_whole && device->pci)
        list = add_item(host, list, host->format(host, "pci:%s", device->pci));
    if (host->parse_number(minor, 10) >= 0)
        list = add_item(host, list, host->format(host, "drm:%s", minor));
    return uuid ? add_item(host, list, uuid) : list;
}

static const char *add_entry(const accel_host *host, const char *list, const accel_entry *entry)
{
    const char *uuid = host->property(entry, VULKAN_UUID);
    const char *driver = host->property(entry, VULKAN_DRIVER_UUID);
    const char *twin = host->property(entry, VULKAN_TWIN);
    const char *minor = host->property(entry, VULKAN_RENDER);
    if (minor)
        return add_item(host, list, host->format(host, "drm:%s", minor));
    if (!uuid || !driver || !twin)
        return list;
    const char *item = host->format(host, "uuid:%s/%s/%s", uuid, driver, twin);
    return add_item(host, list, at_address(host, item, host->property(entry, VULKAN_PCI)));
}

static const char *mask_for(const accel_host *host, const accel_grant *grant)
{
    const char *list = "";
    for (size_t i = 0; ACCEL_HAS_FIELD(accel_grant, grant, device_count) && i < grant->device_count;
         i++)
        list = add_device(host, list, grant->devices[i]);
    for (size_t i = 0; i < grant->entry_count; i++)
        list = add_entry(host, list, grant->entries[i]);
    const char *outer = host->getenv(host, VULKAN_MASK);
    if (!*list)
        return "none";
    if (!outer)
        return list;
    const char *last = strrchr(outer, ';');
    return strcmp(last ? last + 1 : outer, list) ? host->format(host, "%s;%s", outer, list) : outer;
}

static const char *text_of(const accel_host *host, const accel_entry *entry, const char *key)
{
    return host->property(entry, key) ? host->property(entry, key) : "";
}

bool vulkan_is_masked(const accel_host *host, const accel_entry *entry)
{
    const char *mask = host->getenv(host, VULKAN_MASK);
    if (!mask)
        return false;
    vulkan_identity own = {
        .render_minor = host->parse_number(host->property(entry, VULKAN_RENDER), 10),
        .twin = (uint32_t)host->parse_number(host->property(entry, VULKAN_TWIN), 10),
    };
    snprintf(own.uuid, sizeof own.uuid, "%s", text_of(host, entry, VULKAN_UUID));
    snprintf(own.driver_uuid, sizeof own.driver_uuid, "%s",
             text_of(host, entry, VULKAN_DRIVER_UUID));
    snprintf(own.pci, sizeof own.pci, "%s", text_of(host, entry, VULKAN_PCI));
    const accel_entry *other;
    for (size_t i = 0; (other = host->entry_at(host, i)); i++)
        own.shares_uuid |=
            other != entry && accel_same_text(host->property(other, VULKAN_UUID), own.uuid) &&
            accel_same_text(host->property(other, VULKAN_DRIVER_UUID), own.driver_uuid);
    return !vulkan_mask_allows(mask, &own);
}

#ifdef HAVE_VENDOR_HEADERS
/* The folder of this module, or NULL if the layer is not in it. */
static const char *find_layer(const accel_host *host)
{
    char path[PATH_MAX];
    if (!vulkan_own_folder(path))
        return NULL;
    const char *files[] = {"libVkLayer_accel_hand_over.so",
                           "implicit_layer.d/accel_hand_over.json"};
    for (size_t i = 0; i < ACCEL_LENGTH_OF(files); i++)
        if (access(host->format(host, "%s/vulkan/%s", path, files[i]), R_OK) != 0)
            return NULL;
    return host->format(host, "%s", path);
}

/* In front, the layer is nearer the program than those that sort devices. */
static void put_first(const accel_host *host, const accel_grant *grant, const char *name,
                      const char *item, char separator, const char *list)
{
    size_t length = strlen(item);
    bool is_first = accel_starts_with(list, item) && (!list[length] || list[length] == separator);
    if (list && *list)
        item = is_first ? list : host->format(host, "%s%c%s", item, separator, list);
    grant->set_variable(grant, name, item);
}

static accel_status turn_layer_on(const accel_host *host, const accel_grant *grant)
{
    const char *folder = find_layer(host);
    if (!folder || strchr(folder, ':')) {
        if (!host->find_library(host, VULKAN_LOADER, NULL))
            return ACCEL_OK;
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED, "cannot hide devices from Vulkan: %s",
                          folder ? "accel's path has a colon, so XDG_DATA_DIRS cannot hold it"
                                 : "the folder vulkan/ beside accel-vulkan.so is missing or "
                                   "incomplete; install accel again");
    }
    const char *data = host->getenv(host, "XDG_DATA_DIRS");
    put_first(host, grant, "XDG_DATA_DIRS", folder, ':',
              data && *data ? data : "/usr/local/share:/usr/share");
    /* Settings of the caller's that would keep the layer out. */
    const char *only = host->getenv(host, "VK_IMPLICIT_LAYER_PATH");
    if (only)
        put_first(host, grant, "VK_IMPLICIT_LAYER_PATH",
                  host->format(host, "%s/vulkan/implicit_layer.d", folder), ':', only);
    if (host->getenv(host, "VK_LOADER_LAYERS_DISABLE"))
        put_first(host, grant, "VK_LOADER_LAYERS_ENABLE", VULKAN_LAYER_NAME, ',',
                  host->getenv(host, "VK_LOADER_LAYERS_ENABLE"));
    if (host->getenv(host, VULKAN_LAYER_OFF))
        grant->set_variable(grant, VULKAN_LAYER_OFF, NULL);
    return ACCEL_OK;
}
#else
static accel_status turn_layer_on(const accel_host *host, const accel_grant *grant)
{
    (void)grant;
    if (host->find_library(host, VULKAN_LOADER, NULL))
        host->log(host, ACCEL_LOG_WARNING,
                  "Vulkan still shows every device: accel was built without libvulkan-dev");
    return ACCEL_OK;
}
#endif

static accel_status hand_over(const accel_host *host, const accel_grant *grant)
{
    grant->set_variable(grant, VULKAN_MASK, mask_for(host, grant));
    return turn_layer_on(host, grant);
}

const accel_handover_table vulkan_handover = {
    .struct_size = sizeof vulkan_handover,
    .hand_over = hand_over,
    .flags = ACCEL_HANDOVER_NEEDS_NO_PROBE,
};
