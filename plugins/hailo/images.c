/* HEF files for accel-check: one runs on the chip that it was compiled for, or a larger of its
 * kind.
 */
#include "backend.h"
#include "hef.h"

#include <accel/plugin/images.h>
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
    reader->add_image(reader, &image);
}

/* The rules are the chip's name; there are none for a module that has not said which it is. */
static accel_status aim(const accel_host *host, accel_target *target)
{
    const char *arch = target->device ? target->device->arch : target->arch;
    const char *prefix = "hailo-";
    if (arch && strncmp(arch, prefix, strlen(prefix)) == 0)
        arch = host->format(host, "hailo%s", arch + strlen(prefix));
    if (!target->device && !hailo_hef_is_chip(arch))
        return ACCEL_ERROR_UNSUPPORTED;
    target->rules = arch;
    target->label = arch || !target->device ? arch : target->device->name;
    return ACCEL_OK;
}

static accel_verdict fit(const accel_target *target, const accel_container *container)
{
    const char *arch = container->images[0]->arch;
    if (!hailo_hef_is_chip(arch))
        return ACCEL_VERDICT_UNKNOWN;
    if (target->rules)
        return hailo_hef_runs_on(arch, target->rules) ? ACCEL_VERDICT_NATIVE : ACCEL_VERDICT_NO;
    if (target->device->pci_device_id != HAILO_8_PCI_DEVICE)
        return ACCEL_VERDICT_UNKNOWN;
    if (hailo_hef_runs_on(arch, "hailo8l"))
        return ACCEL_VERDICT_NATIVE;
    return hailo_hef_runs_on(arch, "hailo8") ? ACCEL_VERDICT_UNKNOWN : ACCEL_VERDICT_NO;
}

static void conclude(const accel_host *host, const accel_target *target,
                     const accel_container *example, accel_judgement *judgement)
{
    const char *arch = example->images[0]->arch;
    accel_verdict verdict = fit(target, example);
    if (!hailo_hef_is_chip(arch)) {
        judgement->reason = "It was compiled for a chip that this release does not know.";
    } else if (verdict == ACCEL_VERDICT_UNKNOWN) {
        judgement->reason = host->format(
            host, "It was compiled for %s, and only the firmware tells which chip this is.", arch);
        judgement->remedy = "Give it as in accel-check --arch hailo8l.";
    } else if (verdict == ACCEL_VERDICT_NO) {
        judgement->reason =
            host->format(host, "It was compiled for %s, and the chip is %s.", arch, target->label);
        judgement->remedy = host->format(host, "Compile it again with --hw-arch %s.",
                                         target->rules ? target->label : "hailo8l");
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
