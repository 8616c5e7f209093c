/* DFP files for accel-check: one runs on a module that has as many chips as it was compiled for. */
#include "backend.h"
#include "dfp.h"

#include <accel/plugin/images.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define KEY_NO_PROGRAM "no_program"

enum {
    VERSION_BYTES = 8,
    FIRST_KEY_AT = 13, /* in version 6, which is one dictionary */
    MAX_TRAIT = 0xffff,
};

/* The format has no magic number, and many a data file starts with a small number. */
static bool recognize(const uint8_t *head, size_t head_bytes, const char *name)
{
    if (accel_has_suffix(name, ".dfp"))
        return true;
    uint64_t version = head_bytes > FIRST_KEY_AT ? accel_little_endian(head, VERSION_BYTES) : 0;
    return version == 6 ? head[VERSION_BYTES] == 1 && isalpha(head[FIRST_KEY_AT])
                        : version == 5 && !strchr(name, '.');
}

static uint32_t to_16_bits(int64_t value)
{
    return value < 0 || value > MAX_TRAIT ? MAX_TRAIT : (uint32_t)value;
}

static void read_dfp(const accel_reader *reader)
{
    const uint8_t *data =
        reader->section_count ? NULL : reader->view(reader, 0, reader->size_bytes);
    if (!data)
        return;
    memryx_dfp dfp;
    accel_status status = memryx_dfp_read(data, reader->size_bytes, &dfp);
    if (status == ACCEL_ERROR_UNSUPPORTED) {
        char sentence[sizeof dfp.problem + 1];
        snprintf(sentence, sizeof sentence, "I%s.", dfp.problem + 1);
        reader->give_up(reader, sentence);
        return;
    }
    if (status != ACCEL_OK) {
        uint64_t offset = strstr(dfp.problem, "cut short") ? reader->size_bytes : 0;
        reader->damaged(reader, offset, "%s", dfp.problem);
        return;
    }
    char arch[32];
    char version[32];
    snprintf(arch, sizeof arch, "%" PRId64 " chip%s", dfp.chip_count,
             dfp.chip_count == 1 ? "" : "s");
    snprintf(version, sizeof version, "%" PRId64, dfp.version);
    if (!dfp.has_program)
        reader->set_property(reader, KEY_NO_PROGRAM, "yes");
    reader->add_image(reader,
                      &(accel_image){
                          .struct_size = sizeof(accel_image),
                          .format = "dfp",
                          .arch = arch,
                          .version = version,
                          .size_bytes = reader->size_bytes,
                          .traits = to_16_bits(dfp.generation) << 16 | to_16_bits(dfp.chip_count),
                      });
}

/* "mx3", "mx3:4", or "4 chips" as accel-ls shows a module. 0 for anything else. */
static int64_t chips_in(const accel_host *host, const char *arch)
{
    char digits[3];
    int end = 0;
    if (strcmp(arch, "mx3") == 0)
        return ACCEL_UNKNOWN;
    if (sscanf(arch, "mx3:%2[0-9]%n", digits, &end) == 1 && !arch[end])
        return host->parse_number(digits, 10);
    bool counted = sscanf(arch, "%2[0-9] chip%n", digits, &end) == 1 && end;
    return counted && (!arch[end] || strcmp(arch + end, "s") == 0) ? host->parse_number(digits, 10)
                                                                   : 0;
}

static accel_status aim(const accel_host *host, accel_target *target)
{
    int64_t *chips = host->alloc(host, 1, sizeof *chips);
    if (!chips)
        return ACCEL_ERROR_OUT_OF_MEMORY;
    *chips = target->device ? target->device->chip_count : chips_in(host, target->arch);
    if (!target->device && !*chips)
        return ACCEL_ERROR_UNSUPPORTED;
    target->rules = chips;
    target->label = *chips < 0 ? "mx3" : host->format(host, "mx3:%" PRId64, *chips);
    return ACCEL_OK;
}

static accel_verdict judge(const accel_target *target, const accel_image *image, memryx_dfp *dfp)
{
    int64_t chips = *(const int64_t *)target->rules;
    *dfp = (memryx_dfp){.generation = image->traits >> 16, .chip_count = image->traits & MAX_TRAIT};
    if (memryx_dfp_fit(dfp, chips) != ACCEL_OK)
        return ACCEL_VERDICT_NO;
    return chips < 0 ? ACCEL_VERDICT_UNKNOWN : ACCEL_VERDICT_NATIVE;
}

static accel_verdict fit(const accel_target *target, const accel_container *container)
{
    memryx_dfp dfp;
    return judge(target, container->images[0], &dfp);
}

static void conclude(const accel_host *host, const accel_target *target,
                     const accel_container *example, accel_judgement *judgement)
{
    const accel_image *image = example->images[0];
    memryx_dfp dfp;
    if (judge(target, image, &dfp) == ACCEL_VERDICT_NO) {
        const char *advice = strstr(dfp.problem, "; compile");
        int length = advice ? (int)(advice - dfp.problem) : (int)strlen(dfp.problem);
        judgement->reason = host->format(host, "I%.*s.", length - 1, dfp.problem + 1);
        judgement->remedy = advice ? host->format(host, "C%s.", advice + strlen("; c"))
                                   : "Compile it again for this module.";
    } else if (judgement->verdict == ACCEL_VERDICT_UNKNOWN) {
        judgement->reason =
            host->format(host, "It needs %s, and the module's count is not known.", image->arch);
        judgement->remedy = "Give it as in accel-check --arch mx3:4.";
    } else {
        judgement->reason = host->format(host, "It needs %s, which the module has.", image->arch);
    }
    if (accel_file_property(judgement->file, KEY_NO_PROGRAM))
        judgement->note =
            "The file has only a model's description and no weights, so it cannot be loaded.";
}

const accel_image_table memryx_images = {
    .struct_size = sizeof memryx_images,
    .kind = ACCEL_KIND_NPU,
    .recognize = recognize,
    .read = read_dfp,
    .aim = aim,
    .fit = fit,
    .conclude = conclude,
};
