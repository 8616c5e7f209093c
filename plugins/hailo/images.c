/* HEF files for accel-check: one runs on the chip that it was compiled for, or a larger of its
 * kind.
 */
#include "backend.h"
#include "hef.h"

#include <stdio.h>
#include <string.h>

#define UNKNOWN_CHIP "unknown"

static bool recognize(const uint8_t *head, size_t head_bytes, const char *name)
{
    return hailo_hef_recognize(head, head_bytes) || accel_has_suffix(name, ".hef");
}

static void read_hef(const accel_reader *reader)
{
    uint64_t size = reader->size_bytes;
    size_t head_bytes = size < HAILO_HEF_MAX_HEADER_BYTES ? size : HAILO_HEF_MAX_HEADER_BYTES;
    const uint8_t *bytes = reader->section_count ? NULL : reader->view(reader, 0, head_bytes);
    if (!bytes)
        return;
    hailo_hef hef;
    bool is_whole = hailo_hef_read_header(bytes, size, &hef);
    if (is_whole && !(bytes = reader->view(reader, hef.header_bytes, hef.description_bytes)))
        return;
    if (!is_whole || !hailo_hef_read_description(bytes, &hef)) {
        reader->damaged(reader, hef.problem_offset, "%s", hef.problem);
        return;
    }
    char version[16];
    snprintf(version, sizeof version, "%u", hef.version);
    accel_image image = {.struct_size = sizeof image, .format = "hef", .size_bytes = size};
    image.arch = hef.arch ? hef.arch : UNKNOWN_CHIP;
    image.version = version;
    image.traits = hef.needs;
    reader->add_image(reader, &image);
}

typedef struct rules {
    const char *chip; /* NULL for a module that has not said which it is */
    uint32_t release; /* HailoRT's; where that is not known, the chip's latest */
} rules;

static accel_status aim(const accel_host *host, accel_target *target)
{
    const accel_device_info *device = target->device;
    const char *arch = device ? device->arch : target->arch;
    if (accel_starts_with(arch, "hailo-"))
        arch = host->format(host, "hailo%s", arch + strlen("hailo-"));
    if (!device && !hailo_hef_is_chip(arch))
        return ACCEL_ERROR_UNSUPPORTED;
    /* HailoRT works only with the driver of its own version. */
    const char *version = !device                  ? target->driver
                          : device->driver_version ? device->driver_version
                                                   : device->runtime_version;
    uint32_t release = accel_parse_release(version);
    if (!device && version && !(release && strchr(version, '.')))
        return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                          "\"%s\" is not a version of HailoRT, such as 4.23", version);
    rules *r = host->alloc(host, 1, sizeof *r);
    if (!r)
        return accel_fail_memory(host);
    bool is_8 =
        device ? device->pci_device_id == HAILO_8_PCI_DEVICE : accel_starts_with(arch, "hailo8");
    *r = (rules){arch, release ? release : is_8 ? HAILO_LAST_4 : HAILO_LAST_5};
    target->rules = r;
    target->label = arch || !device ? arch : device->name;
    return ACCEL_OK;
}

static accel_verdict fit_chip(const accel_target *target, const char *arch)
{
    const rules *r = target->rules;
    if (!hailo_hef_is_chip(arch))
        return ACCEL_VERDICT_UNKNOWN;
    if (r->chip)
        return hailo_hef_runs_on(arch, r->chip) ? ACCEL_VERDICT_NATIVE : ACCEL_VERDICT_NO;
    if (target->device->pci_device_id != HAILO_8_PCI_DEVICE)
        return ACCEL_VERDICT_UNKNOWN;
    if (hailo_hef_runs_on(arch, "hailo8l"))
        return ACCEL_VERDICT_NATIVE;
    return hailo_hef_runs_on(arch, "hailo8") ? ACCEL_VERDICT_UNKNOWN : ACCEL_VERDICT_NO;
}

static accel_verdict fit(const accel_target *target, const accel_container *container)
{
    const accel_image *image = container->images[0];
    const rules *r = target->rules;
    return hailo_hef_is_chip(image->arch) && hailo_hef_is_refused(image->traits, r->release)
               ? ACCEL_VERDICT_NO
               : fit_chip(target, image->arch);
}

static void conclude(const accel_host *host, const accel_target *target,
                     const accel_container *example, accel_judgement *judgement)
{
    const char *arch = example->images[0]->arch;
    const rules *r = target->rules;
    accel_verdict verdict = fit_chip(target, arch);
    if (!hailo_hef_is_chip(arch)) {
        judgement->reason = "It was compiled for a chip that this release does not know.";
    } else if (verdict != ACCEL_VERDICT_NO && fit(target, example) == ACCEL_VERDICT_NO) {
        const char *clause =
            hailo_hef_explain(host, example->images[0]->traits, r->release, &judgement->remedy);
        judgement->reason = host->format(host, "It %s.", clause);
    } else if (verdict == ACCEL_VERDICT_UNKNOWN) {
        judgement->reason = host->format(
            host, "It was compiled for %s, and only the firmware tells which chip this is.", arch);
        judgement->remedy = "Give it as in accel-check --arch hailo8l.";
    } else if (verdict == ACCEL_VERDICT_NO) {
        judgement->reason =
            host->format(host, "It was compiled for %s, and the chip is %s.", arch, target->label);
        judgement->remedy = host->format(host, "Compile it again with --hw-arch %s.",
                                         r->chip ? r->chip : "hailo8l");
    } else {
        judgement->reason = host->format(host, "It was compiled for %s.", arch);
        if (strcmp(arch, "hailo8l") == 0 && strcmp(target->label, "hailo8") == 0)
            judgement->note = "Compiled for hailo8 it would use the whole chip, and be faster.";
    }
}

const accel_image_table hailo_images = {
    .struct_size = sizeof hailo_images,
    .kind = ACCEL_KIND_NPU,
    .recognize = recognize,
    .read = read_hef,
    .aim = aim,
    .fit = fit,
    .conclude = conclude,
};
