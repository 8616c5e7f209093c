/* Picks the device's code from an image in memory, with the readers and rules of ../images. */
#include "image.h"
#include "../images/images.h"

#include <accel/sdk/elf.h>
#include <stdlib.h>
#include <string.h>

enum {
    PEEKED_BYTES = 4096, /* HIP reads this much of any bundle */
    METADATA_NOTE = 32,  /* NT_AMDGPU_METADATA */
};

typedef struct choice {
    const hip_device *device;
    hip_code *code;
    size_t object_bytes; /* of the code object that was taken from a bundle; 0 for SPIR-V */
} choice;

/* Machine code beats SPIR-V, and code for this very processor beats generic code. */
static int preference(const accel_image *image)
{
    return image->flags & ACCEL_IMAGE_INTERMEDIATE ? 0 : strstr(image->arch, "-generic") ? 1 : 2;
}

/* The best of the reader's images that the device can run; NULL, after host->fail(), if none. */
static const accel_image *find_best(const hip_device *device, const accel_reader *reader)
{
    const accel_file_info *file = reader->file;
    hip_rules rules = {.release = device->release};
    hip_parse_target_id(device->properties.target_id, &rules.device);
    const accel_image *best = NULL;
    hip_obstacle least = HIP_OTHER_PROCESSOR;
    const char *built_for = "no AMD GPU";
    for (size_t i = 0; i < file->image_count; i++) {
        const accel_image *image = file->images[i];
        if (strlen(built_for) < 256)
            built_for = i ? reader->host->format(reader->host, "%s, %s", built_for, image->arch)
                          : image->arch;
        hip_obstacle obstacle = HIP_OTHER_PROCESSOR;
        hip_nearest(&rules, &(accel_container){.file = file, .images = &image, .image_count = 1},
                    &obstacle);
        if (obstacle == HIP_FEATURE_UNKNOWN) /* HIP names every feature that the device has */
            obstacle = HIP_NO_OBSTACLE;
        if (!best || obstacle < least ||
            (obstacle == least && preference(image) > preference(best))) {
            least = obstacle;
            best = image;
        }
    }
    if (least == HIP_NO_OBSTACLE)
        return best;
    if (least != HIP_NEEDS_NEWER_RUNTIME) {
        hip_fail(device, ACCEL_ERROR_INCOMPATIBLE, "it is built for %s, and HIP needs %s",
                 built_for, device->properties.target_id);
        return NULL;
    }
    const char *trait;
    int release = hip_release_for(best, &trait);
    hip_fail(device, ACCEL_ERROR_INCOMPATIBLE, "it uses %s, which needs HIP %d.%d, not %d.%d",
             trait, release / 100, release % 100, device->release / 100, device->release % 100);
    return NULL;
}

static bool find_metadata(accel_bytes notes, accel_bytes *out_metadata)
{
    for (accel_elf_note note; accel_take_note(&notes, &note);) {
        /* A linker that joins objects leaves a note for each; then none is used. */
        if (note.type == METADATA_NOTE && strcmp(note.owner, "AMDGPU") == 0)
            *out_metadata =
                out_metadata->start ? (accel_bytes){note.content.start, 0} : note.content;
    }
    return notes.start;
}

/* Returns NULL if all of a code object's parts lie within it, else what is wrong. */
static const char *check_object(accel_bytes object, accel_bytes *out_metadata)
{
    accel_elf elf = {0};
    const char *problem = accel_elf_open(object, NULL, &elf);
    if (object.size >= sizeof elf.header && elf.header.e_machine != HIP_ELF_MACHINE)
        return "it is not for an AMD GPU";
    if (problem)
        return problem;
    if (elf.header.e_type != ET_DYN)
        return "it has not been linked; compile it without -c and -fgpu-rdc";
    for (size_t i = 0; i < elf.section_count; i++) {
        accel_elf_section section = accel_elf_section_at(&elf, i);
        /* HIP takes the greatest offset for the size, even that of a section with no bytes. */
        if (section.header.sh_offset > object.size)
            return "a section reaches past its end";
        if (section.header.sh_type == SHT_NOTE && !find_metadata(section.content, out_metadata))
            return "a note reaches past its section's end";
    }
    return !elf.header.e_shnum                                           ? "it has no sections"
           : out_metadata->size && !hip_metadata_is_whole(*out_metadata) ? "its metadata is damaged"
                                                                         : NULL;
}

static accel_status check_target(const accel_reader *reader, void *argument)
{
    const choice *c = argument;
    hip_read_object(reader);
    if (reader->is_damaged(reader))
        return hip_fail(c->device, ACCEL_ERROR_BAD_FORMAT, "%s", reader->file->problem);
    /* HIP may know a processor that accel does not. */
    return reader->file->problem || find_best(c->device, reader) ? ACCEL_OK
                                                                 : ACCEL_ERROR_INCOMPATIBLE;
}

static accel_status choose_object(choice *c, accel_bytes object)
{
    const char *problem = check_object(object, &c->code->metadata);
    if (problem)
        return hip_fail(c->device, ACCEL_ERROR_BAD_FORMAT, "it is an ELF file, but %s", problem);
    c->code->image = object.start;
    return c->device->read_image(c->device->host, object.start, object.size, check_target, c);
}

static accel_status check_bundle(const hip_device *device, const accel_reader *reader)
{
    const accel_file_info *file = reader->file;
    if (file->problem)
        return hip_fail(
            device, reader->is_damaged(reader) ? ACCEL_ERROR_BAD_FORMAT : ACCEL_ERROR_INCOMPATIBLE,
            "the bundle cannot be read. %s", file->problem);
    for (size_t i = 0; i < file->image_count; i++) {
        const char *compression = file->images[i]->compression;
        if (file->container_count > 1 || (compression && *compression))
            return hip_fail(device, ACCEL_ERROR_BAD_FORMAT,
                            "it holds several bundles, and a module is one");
        if (strcmp(file->images[i]->format, "bitcode") == 0)
            return hip_fail(
                device, ACCEL_ERROR_BAD_FORMAT,
                "the bundle holds bitcode that is yet to be linked; compile it without -fgpu-rdc");
    }
    return ACCEL_OK;
}

/* HIP could unpack a bundle from 6.2 on, but then nothing inside it would be checked. The copy is
 * aligned, as an entry need not be. HIP finds SPIR-V only in its bundle. */
static accel_status copy_best_entry(const accel_reader *file, void *argument)
{
    choice *c = argument;
    const accel_reader *reader = hip_unpack_bundle(file);
    if (!reader && file->cannot_unpack(file))
        return hip_fail(c->device, ACCEL_ERROR_UNSUPPORTED, "%s", file->file->problem);
    if (!reader)
        return file->file->problem ? check_bundle(c->device, file) : ACCEL_ERROR_OUT_OF_MEMORY;
    hip_read_images(reader);
    accel_status status = check_bundle(c->device, reader);
    if (status != ACCEL_OK)
        return status;
    const accel_image *best = find_best(c->device, reader);
    if (!best)
        return ACCEL_ERROR_INCOMPATIBLE;
    c->object_bytes = best->flags & ACCEL_IMAGE_INTERMEDIATE ? 0 : best->size_bytes;
    size_t bytes = c->object_bytes ? c->object_bytes : reader->size_bytes;
    const uint8_t *entry = reader->view(reader, c->object_bytes ? best->offset : 0, bytes);
    if (!entry)
        return check_bundle(c->device, reader);
    if (!(c->code->owned = calloc(1, bytes + PEEKED_BYTES)))
        return accel_fail_memory(c->device->host);
    c->code->image = memcpy(c->code->owned, entry, bytes);
    return ACCEL_OK;
}

accel_status hip_choose_code(const hip_device *device, accel_bytes image, hip_code *out_code)
{
    *out_code = (hip_code){0};
    choice c = {device, out_code, 0};
    if (accel_is_elf(image))
        return choose_object(&c, image);
    if (!hip_recognize(image.start, image.size, ""))
        return hip_fail(
            device, ACCEL_ERROR_BAD_FORMAT,
            "it is not a code object, an offload bundle or HIP C++ with a __global__ function");
    accel_status status =
        device->read_image(device->host, image.start, image.size, copy_best_entry, &c);
    return status == ACCEL_OK && c.object_bytes
               ? choose_object(&c, (accel_bytes){out_code->image, c.object_bytes})
               : status;
}
