/* The mask that a hand-over writes, and that the layer and the backend both obey.
 *
 * It is one list for each hand-over, outermost first, joined by ';'. A device must be in them all.
 * A list is "none", or items joined by ',':
 *
 *     pci:ADDRESS                      the device at that address
 *     drm:MINOR                        the device with that render node
 *     uuid:DEVICE[@ADDRESS]            the one device with that UUID, unless it is elsewhere
 *     uuid:DEVICE/DRIVER/TWIN[@ADDRESS]  exactly what a probe saw, if it has no render node */
#ifndef VULKAN_MASK_H
#define VULKAN_MASK_H

#include <stdbool.h>
#include <stdint.h>

#define VULKAN_MASK "ACCEL_VULKAN_DEVICES"
#define VULKAN_LAYER_NAME "VK_LAYER_ACCEL_hand_over"
/* The loader wants every implicit layer to have such a switch. */
#define VULKAN_LAYER_OFF "ACCEL_VULKAN_LAYER_OFF"
/* The pEngineName of the backend's instances, from which the layer hides nothing. So a job finds
 * the same twins and ids as its launcher, and the backend applies the mask itself. */
#define VULKAN_ENGINE "libaccel"

enum {
    VULKAN_HEX_BYTES = 33,
    VULKAN_ADDRESS_BYTES = 40,
};

/* What a driver tells of a device. A text is empty if it does not. */
typedef struct vulkan_identity {
    char uuid[VULKAN_HEX_BYTES];
    char driver_uuid[VULKAN_HEX_BYTES];
    char pci[VULKAN_ADDRESS_BYTES];
    int64_t render_minor; /* or below 0 */
    uint32_t twin;        /* how many earlier devices are the same in all of the above */
    bool shares_uuid;     /* with another device of its driver */
    /* It is software, and the last of its twins. Recent loaders load a library once however many
     * manifests name it, so it stands for any later twin that a probe saw. */
    bool stands_for_later;
} vulkan_identity;

/* Sets twin and shares_uuid of devices that are in the loader's order, and clears stands_for_later
 * of all but the last twin. */
void vulkan_count_twins(vulkan_identity *devices, uint32_t count);

/* A NULL mask allows every device. */
bool vulkan_mask_allows(const char *mask, const vulkan_identity *device);

#endif
