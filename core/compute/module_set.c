/* Loading the best of a set of images. */
#include "base/text.h"
#include "compute/compute.h"
#include "compute/module.h"

enum {
    MAX_EXPLANATION_BYTES = 2048
};

static accel_status load_candidate(accel_device *device, ax_arena *arena, const ax_image *given,
                                   const accel_module_options *options, accel_module **out_module)
{
    ax_image image = *given;
    image.flags |= options->flags;
    if (*options->build_options)
        image.build_options =
            ax_format(arena, "%s %s", given->build_options, options->build_options);
    char *copy = NULL;
    accel_status status =
        arena->failed ? ax_fail_memory() : ax_copy_image(image.file.data, image.file.bytes, &copy);
    image.file.data = copy;
    if (status == ACCEL_OK)
        status = ax_module_load(device, &image, options, out_module);
    return status == ACCEL_OK ? status
                              : ax_fail(status, "%s: %s", image.file.name, accel_last_error());
}

static bool leaves_room_for_another(accel_status status)
{
    return status == ACCEL_ERROR_BAD_FORMAT || status == ACCEL_ERROR_INCOMPATIBLE ||
           status == ACCEL_ERROR_UNSUPPORTED;
}

static accel_status load_ranked(accel_device *device, ax_arena *arena, const ax_candidate **ranked,
                                size_t count, const accel_module_options *options,
                                accel_module **out_module)
{
    accel_status first = ACCEL_OK;
    const char *failures = NULL;
    for (size_t i = 0; i < count; i++) {
        if (i && ranked[i]->obstacle) {
            failures = ax_format(arena, "%s\n%s", failures, ranked[i]->obstacle);
            continue;
        }
        accel_status status = load_candidate(device, arena, ranked[i]->image, options, out_module);
        if (status == ACCEL_OK && failures) {
            accel_module *loaded = *out_module;
            loaded->info.explanation = ax_copy(&loaded->arena, failures);
            ax_log(device->scan.context, ACCEL_LOG_WARNING, "%s is loaded in place of %.*s",
                   loaded->info.name, MAX_EXPLANATION_BYTES, failures);
        }
        if (!leaves_room_for_another(status))
            return status;
        /* A mistake in an image matters more than that another is for other devices. */
        first = !first || status == ACCEL_ERROR_BAD_FORMAT ? status : first;
        failures = failures ? ax_format(arena, "%s\n%s", failures, accel_last_error())
                            : ax_copy(arena, accel_last_error());
    }
    return ax_fail(first, "%s", failures);
}

static accel_status load_best(accel_device *device, const accel_image_set *set,
                              const accel_module_options *options, accel_module **out_module)
{
    if (!ax_is_usable(device))
        return ax_refuse(device);
    ax_arena arena = {0};
    accel_context *context = device->scan.context;
    size_t count;
    const ax_candidate **ranked =
        ax_rank_images(&arena, context, set, device->info, device->route, &count);
    accel_status status = ACCEL_ERROR_INCOMPATIBLE;
    if (count && !arena.failed)
        status = load_ranked(device, &arena, ranked, count, options, out_module);
    else
        ax_set_error(
            "%s: no image fits: %s", device->engine.label,
            ax_explain_no_image(&arena, context, set, device->info, device->route->backend));
    if (arena.failed || (*out_module && (*out_module)->arena.failed)) {
        accel_module_release(*out_module);
        *out_module = NULL;
        status = ax_fail_memory();
    }
    ax_arena_free(&arena);
    return status;
}

accel_status ax_prepare_module(accel_device *device, const accel_image_set *set)
{
    accel_module *loaded = NULL;
    accel_status status =
        load_best(device, set, &(accel_module_options){.build_options = ""}, &loaded);
    if (status != ACCEL_OK)
        return status;
    device->engine.prepared_stamp = set->stamp;
    device->engine.prepared = loaded;
    accel_device_release(device); /* the module's reference, or neither would ever end */
    return ACCEL_OK;
}

accel_status accel_module_load_set(accel_device *device, const accel_image_set *set,
                                   const accel_module_options *options, accel_module **out_module)
{
    AX_BEGIN(device, out_module);
    if (!set)
        return ax_fail_null("set");
    if (!set->count)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "the set of images is empty");
    accel_module_options ours;
    accel_status status = ax_read_module_options(&ours, options);
    if (status != ACCEL_OK)
        return status;
    ax_engine *engine = &device->engine;
    if (ax_is_usable(device) && engine->prepared_stamp == set->stamp && !*ours.build_options &&
        !ours.flags && (*out_module = atomic_exchange(&engine->prepared, NULL))) {
        accel_device_retain(device);
        ax_give_log((*out_module)->log, &ours);
        return ACCEL_OK;
    }
    return load_best(device, set, &ours, out_module);
}
