/* SPIR-V for Vulkan, and whether a device has the version and the capabilities that it declares. */
#include "backend.h"

#include <accel/plugin/images.h>
#include <accel/sdk/spirv.h>

#define NEEDED "capabilities" /* a file's property: SPIR-V's numbers, with blanks between */

enum {
    MAX_IDS = 0x3fffff, /* SPIR-V's own limit */
    MAX_CAPABILITIES = 256,
    OP_CAPABILITY = 17,
};

static bool recognize(const uint8_t *head, size_t head_bytes, const char *name)
{
    (void)name;
    return accel_spirv_starts_as_shader(head, head_bytes);
}

static void add_module(const accel_reader *reader, const accel_spirv *spirv)
{
    const accel_host *host = reader->host;
    const char *needed = "";
    size_t count = 0;
    for (accel_spirv_op op = accel_spirv_start(spirv); accel_spirv_next(&op);) {
        if (op.opcode != OP_CAPABILITY)
            continue;
        if (++count > MAX_CAPABILITIES) {
            reader->damaged(reader, op.at * sizeof(uint32_t), "it declares over %d capabilities",
                            MAX_CAPABILITIES);
            return;
        }
        needed =
            host->format(host, "%s%s%u", needed, *needed ? " " : "", accel_spirv_operand(&op, 1));
    }
    uint32_t version = accel_spirv_word(spirv, ACCEL_SPIRV_VERSION_AT) >> 8 & 0xffff;
    accel_image image = {
        .struct_size = sizeof image,
        .flags = ACCEL_IMAGE_INTERMEDIATE,
        .format = "spirv",
        .arch = "vulkan",
        .version = host->format(host, "%u.%u", version >> 8, version & 0xff),
        .size_bytes = reader->size_bytes,
        .traits = version,
    };
    reader->set_property(reader, NEEDED, needed);
    reader->add_image(reader, &image);
}

/* Shaders that a program holds among its data are not looked for. */
static void read_images(const accel_reader *reader)
{
    const uint8_t *bytes = reader->section_count || reader->elf_machine
                               ? NULL
                               : reader->view(reader, 0, reader->size_bytes);
    if (!bytes)
        return;
    accel_spirv spirv;
    size_t damage_at;
    accel_status status = accel_spirv_open(bytes, reader->size_bytes, MAX_IDS, &spirv, &damage_at);
    if (status == ACCEL_OK)
        add_module(reader, &spirv);
    else if (status == ACCEL_ERROR_OUT_OF_MEMORY)
        reader->give_up(reader, "There is not enough memory to read it.");
    else
        reader->damaged(reader, damage_at, "the SPIR-V is cut short or damaged");
}

/* What a device takes is its driver's matter, so there is nothing to describe it by. */
static accel_status aim(const accel_host *host, accel_target *target)
{
    if (!target->device)
        return ACCEL_ERROR_UNSUPPORTED;
    const char *version = target->device->runtime_version;
    target->label = host->property(target->device, VULKAN_SPIRV) && version ? version : "Vulkan";
    return ACCEL_OK;
}

/* Reads the number at *list, and moves past it. */
static bool take_number(const char **list, uint32_t *out_number)
{
    char *end;
    *out_number = (uint32_t)strtoul(*list, &end, 10);
    bool is_found = end != *list;
    *list = end;
    return is_found;
}

static bool is_listed(const char *list, uint32_t wanted)
{
    for (uint32_t number; take_number(&list, &number);)
        if (number == wanted)
            return true;
    return false;
}

static const char *name_of(uint32_t capability)
{
#ifdef HAVE_VENDOR_HEADERS
    return vulkan_capability_name(capability);
#else
    (void)capability;
    return NULL;
#endif
}

typedef struct finding {
    accel_verdict verdict;
    const char *highest; /* set if the module's version is too new */
    bool has_capability;
    uint32_t capability; /* one that the device lacks, else one that the probe does not ask about */
} finding;

static finding examine(const accel_target *target, const accel_container *container)
{
    const char *offered = NULL;
    const char *highest = NULL;
    for (size_t i = 0; i < target->device->property_count; i++) {
        const accel_property *property = target->device->properties[i];
        offered = strcmp(property->key, VULKAN_CAPABILITIES) ? offered : property->value;
        highest = strcmp(property->key, VULKAN_SPIRV) ? highest : property->value;
    }
    if (!offered || !highest || !accel_starts_with(highest, "1."))
        return (finding){.verdict = ACCEL_VERDICT_UNKNOWN};
    if (container->images[0]->traits > (1 << 8 | strtoul(highest + strlen("1."), NULL, 10)))
        return (finding){.verdict = ACCEL_VERDICT_NO, .highest = highest};
    finding found = {.verdict = ACCEL_VERDICT_JIT};
    const char *needed = accel_file_property(container->file, NEEDED);
    for (uint32_t number; needed && take_number(&needed, &number);) {
        if (is_listed(offered, number))
            continue;
        if (name_of(number))
            return (finding){ACCEL_VERDICT_NO, NULL, true, number};
        found = (finding){ACCEL_VERDICT_UNKNOWN, NULL, true, number};
    }
    return found;
}

static accel_verdict fit(const accel_target *target, const accel_container *container)
{
    return examine(target, container).verdict;
}

static void conclude(const accel_host *host, const accel_target *target,
                     const accel_container *example, accel_judgement *judgement)
{
    finding found = examine(target, example);
    if (found.verdict == ACCEL_VERDICT_JIT) {
        judgement->reason = "The device has every capability that its SPIR-V declares.";
    } else if (found.highest) {
        judgement->reason = host->format(host, "It is SPIR-V %s, and the device takes up to %s.",
                                         example->images[0]->version, found.highest);
        judgement->remedy = host->format(
            host, "Compile it for SPIR-V %s, or install a newer Vulkan driver.", found.highest);
    } else if (found.verdict == ACCEL_VERDICT_NO) {
        judgement->reason = host->format(
            host, "It needs the capability %s, which the device lacks.", name_of(found.capability));
        judgement->remedy = "Use a variant of the shader that does without it, or another device.";
    } else if (found.has_capability) {
        judgement->reason = host->format(
            host, "It needs SPIR-V's capability %u, which accel does not ask devices about.",
            found.capability);
    } else {
        judgement->reason = "The device's Vulkan driver did not tell what it can do.";
        judgement->remedy = "See accel-doctor.";
    }
}

const accel_image_table vulkan_images = {
    .struct_size = sizeof vulkan_images,
    .kind = ACCEL_KIND_GPU,
    .recognize = recognize,
    .read = read_images,
    .aim = aim,
    .fit = fit,
    .conclude = conclude,
};
