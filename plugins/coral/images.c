/* TensorFlow Lite files for accel-check. There is one Edge TPU, so all that was compiled for it
 * fits.
 */
#include "backend.h"
#include "tflite.h"

#include <accel/plugin/images.h>
#include <string.h>

#define ARCH "edgetpu"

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
    if (file.problem)
        reader->damaged(reader, file.problem_offset, "%s", file.problem);
    else if (file.is_for_edge_tpu)
        reader->add_image(reader, &image);
}

static accel_status aim(const accel_host *host, accel_target *target)
{
    (void)host;
    if (!target->device && strcmp(target->arch, ARCH) != 0)
        return ACCEL_ERROR_UNSUPPORTED;
    target->label = ARCH;
    return ACCEL_OK;
}

static accel_verdict fit(const accel_target *target, const accel_container *container)
{
    (void)target, (void)container;
    return ACCEL_VERDICT_NATIVE;
}

static void conclude(const accel_host *host, const accel_target *target,
                     const accel_container *example, accel_judgement *judgement)
{
    (void)host, (void)target, (void)example;
    judgement->reason = "It was compiled for the Edge TPU.";
    judgement->note = "libedgetpu can still refuse a file from a newer compiler.";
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
