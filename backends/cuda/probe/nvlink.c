/* NVLink peers: cards that are wired to each other, and cards that meet in NVSwitches. */
#include "probe.h"

enum {
    NVSWITCH_CLASS = 0x068000,
    MAX_LINKS = 36, /* as in CUDA 13's later releases; the driver can be newer than the header */
};

typedef struct card_links {
    const accel_entry *entry;
    const char *peers[MAX_LINKS]; /* the address at the far end of each other link */
    int32_t peer_count;
    int32_t switch_links;
} card_links;

/* Drivers before 470 do not give the type. A guest may see no switch's address, only its type. */
static bool leads_to_switch(const accel_host *host, const nvml_api *nvml, nvmlDevice_t device,
                            unsigned link, const char *peer)
{
    nvmlIntNvLinkDeviceType_t type = NVML_NVLINK_DEVICE_TYPE_UNKNOWN;
    if (NVML_CALL(nvml, get_link_peer_type, device, link, &type) == NVML_SUCCESS)
        return type == NVML_NVLINK_DEVICE_TYPE_SWITCH;
    const accel_pci_function *function = peer ? host->pci_find(host, peer) : NULL;
    return function && function->vendor_id == NVIDIA_PCI_VENDOR &&
           function->class_id == NVSWITCH_CLASS;
}

static void follow_links(const accel_host *host, const nvml_api *nvml, nvmlDevice_t device,
                         card_links *links)
{
    for (unsigned link = 0; link < MAX_LINKS; link++) {
        nvmlEnableState_t state = NVML_FEATURE_DISABLED;
        if (NVML_CALL(nvml, get_link_state, device, link, &state) != NVML_SUCCESS ||
            state != NVML_FEATURE_ENABLED)
            continue;
        nvmlPciInfo_t pci = {0};
        bool located = NVML_CALL(nvml, get_link_peer, device, link, &pci) == NVML_SUCCESS;
        const char *peer = located ? cuda_nvml_address(host, &pci) : NULL;
        if (leads_to_switch(host, nvml, device, link, peer))
            links->switch_links++;
        else if (peer)
            links->peers[links->peer_count++] = peer;
    }
}

/* Through switches a pair can use as many links as the poorer card has, as nvidia-smi counts. */
static int32_t links_between(const card_links *from, const card_links *to)
{
    int32_t count = from->switch_links < to->switch_links ? from->switch_links : to->switch_links;
    for (int32_t i = 0; i < from->peer_count; i++)
        count += accel_same_text(from->peers[i], to->entry->pci);
    return count;
}

void cuda_probe_links(const accel_host *host, const nvml_api *nvml, const nvml_card *cards,
                      unsigned count)
{
    card_links *all = host->alloc(host, count + 1, sizeof *all);
    if (!all)
        return;
    card_links *end = all;
    for (unsigned i = 0; i < count; i++) {
        end->entry = cuda_find_entry(host, cards[i].identity);
        /* MIG instances cannot use NVLink. */
        if (end->entry && end->entry->pci && !cuda_is_instance(end->entry) &&
            cuda_ask_about_card(host, end->entry))
            follow_links(host, nvml, cards[i].device, end++);
    }
    for (const card_links *from = all; from < end; from++)
        for (const card_links *to = all; to < end; to++)
            if (to != from && links_between(from, to) > 0)
                host->add_link(from->entry, "nvlink", to->entry->pci, links_between(from, to));
}
