/* Runs the readers and rules of ../images over an image in memory, and keeps the best entry. */
#include "image.h"
#include "../images/images.h"

#include <elf.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PEEKED_BYTES = 4096 /* HIP reads this much of any bundle */
};

typedef struct survey {
    accel_reader reader;
    accel_host host; /* has only format, since the real host's is not for this thread */
    amd_bytes image;
    amd_rules rules;
    int bundle_count;
    accel_image best; /* without its texts */
    char best_arch[ACCEL_ARCH_BYTES];
    amd_obstacle obstacle;
    bool has_bitcode;
    char built_for[256];
    accel_part packed; /* of size 0 unless it is compressed */
    bool is_damaged;
    char problem[400];
    char formatted[400];
} survey;

static survey *survey_of(const accel_reader *reader)
{
    return (survey *)reader;
}

static ACCEL_PRINTF(2) const char *format_text(const accel_host *host, const char *format, ...)
{
    survey *s = (survey *)((const char *)host - offsetof(survey, host));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(s->formatted, sizeof s->formatted, format, arguments);
    va_end(arguments);
    return s->formatted;
}

static bool give_up(const accel_reader *reader, const char *sentence)
{
    survey *s = survey_of(reader);
    if (!*s->problem)
        snprintf(s->problem, sizeof s->problem, "%s", sentence);
    return false;
}

static ACCEL_PRINTF(3) bool damaged(const accel_reader *reader, uint64_t offset, const char *format,
                                    ...)
{
    survey *s = survey_of(reader);
    char phrase[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase, sizeof phrase, format, arguments);
    va_end(arguments);
    s->is_damaged = true;
    return give_up(reader,
                   format_text(&s->host, "at byte %llu, %s", (unsigned long long)offset, phrase));
}

static const uint8_t *view(const accel_reader *reader, uint64_t offset, size_t size_bytes)
{
    if (accel_lies_within(offset, size_bytes, reader->size_bytes))
        return survey_of(reader)->image.start + offset;
    damaged(reader, offset, "it is cut short");
    return NULL;
}

/* It is asked only where the next bundle starts, and a module has one. */
static uint64_t find(const accel_reader *reader, uint64_t offset, uint64_t end, const void *pattern,
                     size_t pattern_bytes, size_t step)
{
    (void)reader, (void)offset, (void)pattern, (void)pattern_bytes, (void)step;
    return end;
}

static const accel_reader *open_part(const accel_reader *reader, const accel_part *part)
{
    survey *s = survey_of(reader);
    s->packed = *part;
    s->bundle_count += 1 + (part->offset + part->size_bytes + PEEKED_BYTES < reader->size_bytes);
    return NULL;
}

static void begin_container(const accel_reader *reader)
{
    survey_of(reader)->bundle_count++;
}

/* Machine code beats SPIR-V, and code for this very processor beats generic code. */
static int preference(const accel_image *image, const char *arch)
{
    return image->flags & ACCEL_IMAGE_INTERMEDIATE ? 0 : strstr(arch, "-generic") ? 1 : 2;
}

static bool add_image(const accel_reader *reader, const accel_image *image)
{
    survey *s = survey_of(reader);
    size_t used = strlen(s->built_for);
    snprintf(s->built_for + used, sizeof s->built_for - used, "%s%s", used ? ", " : "",
             image->arch);
    s->has_bitcode |= strcmp(image->format, "bitcode") == 0;
    accel_container one = {.file = &(accel_file_info){0}, .images = &image, .image_count = 1};
    amd_obstacle obstacle = AMD_OTHER_PROCESSOR;
    amd_nearest(&s->rules, &one, &obstacle);
    if (obstacle == AMD_FEATURE_UNKNOWN) /* HIP names every feature that the device has */
        obstacle = AMD_NO_OBSTACLE;
    if (obstacle < s->obstacle ||
        (obstacle == s->obstacle &&
         preference(image, image->arch) > preference(&s->best, s->best_arch))) {
        s->obstacle = obstacle;
        s->best = *image;
        snprintf(s->best_arch, sizeof s->best_arch, "%s", image->arch);
        s->best.arch = s->best_arch;
    }
    return true;
}

static void take_survey(const amd_device *device, amd_bytes image, int elf_machine, survey *s)
{
    *s = (survey){
        .reader =
            {
                .struct_size = sizeof s->reader,
                .elf_machine = elf_machine,
                .host = &s->host,
                .name = "",
                .size_bytes = image.size,
                .view = view,
                .find = find,
                .open_part = open_part,
                .begin_container = begin_container,
                .add_image = add_image,
                .damaged = damaged,
                .give_up = give_up,
            },
        .host.format = format_text,
        .image = image,
        .rules.release = device->release,
        .obstacle = AMD_OTHER_PROCESSOR,
    };
    amd_parse_target_id(device->properties.target_id, &s->rules.device);
    amd_read_images(&s->reader);
}

static accel_status judge(const amd_device *device, const survey *s)
{
    if (s->obstacle == AMD_NO_OBSTACLE)
        return ACCEL_OK;
    if (s->obstacle != AMD_NEEDS_NEWER_RUNTIME)
        return amd_refuse(device, ACCEL_ERROR_INCOMPATIBLE, "it is built for %s, and HIP needs %s",
                          *s->built_for ? s->built_for : "no AMD GPU",
                          device->properties.target_id);
    const char *trait;
    int release = amd_release_for(&s->best, &trait);
    return amd_refuse(device, ACCEL_ERROR_INCOMPATIBLE,
                      "it uses %s, which needs HIP %d.%d, not %d.%d", trait, release / 100,
                      release % 100, device->release / 100, device->release % 100);
}

static accel_status choose_object(const amd_device *device, amd_bytes object, amd_code *out_code)
{
    const char *problem = amd_check_elf(object, &out_code->metadata);
    if (problem)
        return amd_refuse(device, ACCEL_ERROR_BAD_FORMAT, "it is an ELF file, but %s", problem);
    out_code->image = object.start;
    survey s;
    take_survey(device, object, AMD_MACHINE, &s);
    return *s.problem ? ACCEL_OK : judge(device, &s); /* HIP may know a processor that we do not */
}

/* The copy is aligned, as an entry need not be. HIP finds SPIR-V only in its bundle. */
static accel_status choose_entry(const amd_device *device, const survey *s, amd_code *out_code)
{
    bool is_spirv = s->best.flags & ACCEL_IMAGE_INTERMEDIATE;
    amd_bytes entry =
        is_spirv ? s->image : (amd_bytes){s->image.start + s->best.offset, s->best.size_bytes};
    uint8_t *copy = calloc(1, entry.size + PEEKED_BYTES);
    if (!copy)
        return amd_fail_memory(device);
    out_code->image = out_code->owned = memcpy(copy, entry.start, entry.size);
    return is_spirv ? ACCEL_OK : choose_object(device, (amd_bytes){copy, entry.size}, out_code);
}

static accel_status choose_from_bundle(const amd_device *device, const survey *s,
                                       amd_code *out_code)
{
    if (*s->problem)
        return amd_refuse(device, s->is_damaged ? ACCEL_ERROR_BAD_FORMAT : ACCEL_ERROR_INCOMPATIBLE,
                          "the bundle cannot be read: %s", s->problem);
    if (s->bundle_count != 1 || s->packed.size_bytes)
        return amd_refuse(device, ACCEL_ERROR_BAD_FORMAT,
                          "it holds several bundles, and a module is one");
    if (s->has_bitcode)
        return amd_refuse(
            device, ACCEL_ERROR_BAD_FORMAT,
            "the bundle holds bitcode that is yet to be linked; compile it without -fgpu-rdc");
    accel_status status = judge(device, s);
    return status == ACCEL_OK ? choose_entry(device, s, out_code) : status;
}

accel_status amd_choose_code(const amd_device *device, amd_bytes image, amd_code *out_code)
{
    *out_code = (amd_code){0};
    if (image.size >= SELFMAG && memcmp(image.start, ELFMAG, SELFMAG) == 0)
        return choose_object(device, image, out_code);
    if (!amd_recognize(image.start, image.size, ""))
        return amd_refuse(
            device, ACCEL_ERROR_BAD_FORMAT,
            "it is not a code object, an offload bundle or HIP C++ with a __global__ function");
    survey s;
    take_survey(device, image, 0, &s);
    if (!s.packed.size_bytes || s.bundle_count != 1)
        return choose_from_bundle(device, &s, out_code);

    const accel_part part = s.packed;
    void *unpacked = NULL;
    accel_status status = amd_inflate(device, part.codec == ACCEL_CODEC_ZSTD,
                                      (amd_bytes){image.start + part.offset, part.size_bytes},
                                      part.unpacked_bytes, &unpacked);
    if (status != ACCEL_OK)
        return status;
    take_survey(device, (amd_bytes){unpacked, part.unpacked_bytes}, 0, &s);
    status = choose_from_bundle(device, &s, out_code);
    free(unpacked);
    return status;
}
