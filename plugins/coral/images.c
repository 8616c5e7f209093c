/* TensorFlow Lite files for accel-check. There is one Edge TPU, so all that was compiled for it
 * fits, if libedgetpu is new enough. */
#include "backend.h"
#include "tflite.h"

#define ARCH "edgetpu"

enum {
    LAST_RUNTIME = 14,         /* that of libedgetpu 16.0 and of its last source */
    OTHER_OPERATORS = 1 << 16, /* in an image's traits, whose other bits are its oldest runtime */
};

static bool recognize(const uint8_t *head, size_t head_bytes, const char *name)
{
    return coral_file_recognize(head, head_bytes) || accel_has_suffix(name, "_edgetpu.tflite");
}

/* A model that was not compiled has no device code, as any other data that a package brings. */
static void read_model(const accel_reader *reader)
{
    const uint8_t *data =
        reader->section_count ? NULL : reader->view(reader, 0, reader->size_bytes);
    coral_file file = data ? coral_file_read(data, reader->size_bytes) : (coral_file){0};
    accel_image image = {.struct_size = sizeof image, .format = "tflite", .arch = ARCH};
    image.size_bytes = reader->size_bytes;
    image.traits = file.oldest_runtime | (file.has_other_operators ? OTHER_OPERATORS : 0);
    if (file.problem)
        reader->damaged(reader, file.problem_offset, "%s", file.problem);
    else if (file.is_for_edge_tpu)
        reader->add_image(reader, &image);
}

/* The rules are libedgetpu's runtime version. */
static accel_status aim(const accel_host *host, accel_target *target)
{
    if (!target->device && strcmp(target->arch, ARCH) != 0)
        return ACCEL_ERROR_UNSUPPORTED;
    int64_t *runtime = host->alloc(host, 1, sizeof *runtime);
    if (!runtime)
        return accel_fail_memory(host);
    const char *version = target->device ? target->device->runtime_version : target->driver;
    *runtime = version ? host->parse_number(version, 10) : LAST_RUNTIME;
    if (*runtime < 0)
        return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                          "\"%s\" is not a runtime version of libedgetpu, such as 14", version);
    target->rules = runtime;
    target->label = ARCH;
    return ACCEL_OK;
}

static accel_verdict fit(const accel_target *target, const accel_container *container)
{
    return (uint16_t)container->images[0]->traits > *(const int64_t *)target->rules
               ? ACCEL_VERDICT_NO
               : ACCEL_VERDICT_NATIVE;
}

static void conclude(const accel_host *host, const accel_target *target,
                     const accel_container *example, accel_judgement *judgement)
{
    uint32_t traits = example->images[0]->traits;
    long long runtime = *(const int64_t *)target->rules;
    judgement->reason = "It was compiled for the Edge TPU.";
    if (fit(target, example) == ACCEL_VERDICT_NO) {
        judgement->reason = host->format(
            host, "It needs libedgetpu's runtime version %d, not %lld.", (uint16_t)traits, runtime);
        judgement->remedy = host->format(
            host, "Upgrade libedgetpu, or compile it with --min_runtime_version %lld.", runtime);
    } else if (traits & OTHER_OPERATORS) {
        judgement->note = "It leaves operators to the CPU that accel lacks; " CORAL_TFLITE
                          " has the built-in ones.";
    }
}

const accel_image_table coral_images = {
    .struct_size = sizeof coral_images,
    .kind = ACCEL_KIND_NPU,
    .recognize = recognize,
    .read = read_model,
    .aim = aim,
    .fit = fit,
    .conclude = conclude,
};
