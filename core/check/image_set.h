/* The kernel images that a program has, and which of them suit a route. No vendor's code runs. */
#ifndef AX_IMAGE_SET_H
#define AX_IMAGE_SET_H

#include "host/scan.h"

#define AX_MAX_IMAGE_BYTES ((size_t)4 << 30)
#define AX_UNNAMED_IMAGE "image"

typedef struct ax_image {
    accel_module_file file;
    const char *build_options; /* never NULL */
    uint32_t flags;            /* ACCEL_MODULE_* */
} ax_image;

struct accel_image_set {
    ax_count references;
    uint64_t stamp; /* no other set has it, and it changes with each addition */
    ax_arena arena;
    const ax_image **images; /* their data is from malloc, and has a NUL after its end */
    size_t count;
};

/* ---- image_set.c ---- */

/* Reads and checks a caller's options, and empties their log. */
accel_status ax_read_module_options(accel_module_options *ours, const accel_module_options *given);

/* A copy from malloc, with a NUL after its end. Errors: INVALID_ARGUMENT, OUT_OF_MEMORY. */
accel_status ax_copy_image(const void *data, size_t bytes, char **out_copy);

/* ---- image_fit.c ---- */

/* NULL if the plugin does not take the file, or does not say. */
const char *ax_format_of(const ax_plugin *plugin, const accel_module_file *file);

typedef struct ax_candidate {
    const ax_image *image;
    const char *format; /* NULL if the plugin has no module table */
    /* Why its headers show that it cannot load, or NULL. Such ones come last. */
    const char *obstacle;
    bool is_native;
    size_t format_position;
    int64_t arch_rank;
    size_t position; /* in the set */
} ax_candidate;

/* The images in a format that the route takes, best first. */
const ax_candidate **ax_rank_images(ax_arena *arena, accel_context *context,
                                    const accel_image_set *set, const accel_device_info *info,
                                    const accel_route *route, size_t *out_count);

/* The device's routes that may load one of the images, in the order in which to try them. With
 * backend, only that one's. */
const accel_route **ax_image_routes(ax_arena *arena, accel_context *context,
                                    const accel_image_set *set, const accel_device_info *info,
                                    const char *backend, size_t *out_count);

/* For when there is none: what the device would need, and what the set has instead. */
const char *ax_explain_no_image(ax_arena *arena, accel_context *context, const accel_image_set *set,
                                const accel_device_info *info, const char *backend);

#endif
