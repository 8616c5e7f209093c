/* What the files that ask NVIDIA's libraries share. */
#ifndef CUDA_PROBE_H
#define CUDA_PROBE_H

#include "../library.h"

enum {
    MAX_DEVICES = 1024, /* a larger count from a library is nonsense */
    TEXT_BYTES = 256,   /* more than any name, UUID or version that the headers allow */
};

/* How a library names a card or an instance. Either part may be NULL. */
typedef struct cuda_identity {
    const char *uuid;
    const char *pci; /* as sysfs spells it */
} cuda_identity;

/* ---- identity.c ---- */

/* A library's bus id, whose domain may have eight digits, as sysfs spells it; or NULL. */
const char *cuda_parse_address(const accel_host *host, const char *bus_id);
/* The entry with this UUID, else the first one on this card, else NULL. */
const accel_entry *cuda_find_entry(const accel_host *host, cuda_identity identity);
/* The same among the entries from a position on. */
const accel_entry *cuda_find_entry_from(const accel_host *host, size_t position,
                                        cuda_identity identity);
/* The position of the first entry on the card of this one. */
size_t cuda_card_position(const accel_host *host, const accel_entry *entry);
/* As cuda_find_entry, but a card that the scan could not identify or see gets an entry now. */
const accel_entry *cuda_find_or_add_entry(const accel_host *host, cuda_identity identity);
/* accel_ask_about for the card of an entry, with all of its instances. entry may be NULL. */
bool cuda_ask_about_card(const accel_host *host, const accel_entry *entry);
/* The fault of an entry that an earlier helper hung or crashed on, or NULL. */
const accel_reason *cuda_probe_fault(const accel_entry *entry);
/* Drops the scan's doubts about an entry that a library has reached. */
void cuda_confirm_entry(const accel_host *host, const accel_entry *entry);
/* Likewise, for a card that a library has shown not to be this process's. */
void cuda_withhold_entry(const accel_host *host, const accel_entry *entry);
void cuda_set_capability(const accel_host *host, const accel_entry *entry, int major, int minor);
/* CUDA and NVML give the modes the same numbers. */
void cuda_set_compute_mode(const accel_host *host, const accel_entry *entry, int mode);
/* Takes 1000 times the major version plus 10 times the minor. */
void cuda_set_runtime_version(const accel_host *host, int version);

/* ---- driver.c, failures.c ---- */

/* Each is NULL if the driver does not tell. */
const char *cuda_driver_uuid(const accel_host *host, const driver_api *api, CUdevice device);
const char *cuda_driver_address(const accel_host *host, const driver_api *api, CUdevice device);
void cuda_probe_driver(const accel_host *host);
void cuda_report_load_failure(const accel_host *host, const char *error);
void cuda_report_init_failure(const accel_host *host, const driver_api *api, CUresult result);
/* The same as sentences, with the remedy. */
const char *cuda_explain_init_failure(const accel_host *host, const driver_api *api,
                                      CUresult result);

/* One of NVML's indices. */
typedef struct nvml_card {
    nvmlReturn_t status; /* of getting its handle and identity */
    nvmlDevice_t device;
    cuda_identity identity;
} nvml_card;

/* ---- nvml.c ---- */

/* Returns NULL if NVML cannot count. */
nvml_card *cuda_list_nvml_cards(const accel_host *host, const nvml_api *nvml, unsigned *out_count);
const char *cuda_nvml_uuid(const accel_host *host, const nvml_api *nvml, nvmlDevice_t device);
const char *cuda_nvml_address(const accel_host *host, const nvmlPciInfo_t *pci);
/* How many places for MIG instances a card has, some of them empty; 0 outside MIG mode. */
unsigned cuda_instance_slots(const nvml_api *nvml, nvmlDevice_t device);
/* Adds device-lost to every entry on the card, if status means that. */
bool cuda_check_lost(const accel_host *host, const accel_entry *card, nvmlReturn_t status);
void cuda_probe_nvml(const accel_host *host, const nvml_api *nvml, const nvml_card *cards,
                     unsigned count);

/* ---- nvlink.c, ../telemetry.c, ../processes.c ---- */

/* Call it once the entry has its utilisation. */
void cuda_read_processes(const accel_host *host, const nvml_api *nvml, nvmlDevice_t device,
                         const accel_entry *entry);
void cuda_probe_links(const accel_host *host, const nvml_api *nvml, const nvml_card *cards,
                      unsigned count);
void cuda_sample_cards(const accel_host *host, const nvml_api *nvml, const nvml_card *cards,
                       unsigned count);

#endif
