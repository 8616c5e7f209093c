/* Which routes of a device can load a model, by what the file shows. No vendor's code runs. */
#ifndef AX_CHECK_MODELS_H
#define AX_CHECK_MODELS_H

#include "host/scan.h"

#include <accel/check.h>

/* Maps a file of any size, so that only what is looked at is read. Errors: IO, BAD_FORMAT (empty).
 */
accel_status ax_model_file_map(const char *path, accel_model_file *out_file);
void ax_model_file_unmap(accel_model_file *file);

static inline bool ax_recognizes(const ax_plugin *plugin, const accel_model_file *file)
{
    return plugin && plugin->model.load && plugin->model.recognize(file);
}

/* The first plugin whose format the file has, or NULL. */
const ax_plugin *ax_model_owner(const accel_context *context, const accel_model_file *file);

/* The first plugin whose models are named so, or NULL. */
const ax_plugin *ax_plugin_by_extension(const accel_context *context, const char *path);

/* What people often have in place of a model, as the end of a sentence; or "". */
const char *ax_mistaken_for(const accel_model_file *file);

const ax_plugin *ax_plugin_named(const accel_context *context, const char *name);

/* The device's routes whose plugins know the file's format, faulty ones too, in the order in which
 * to try them. With runtime, only that backend's. */
const accel_route **ax_model_routes(ax_arena *arena, const accel_context *context,
                                    const accel_device_info *info, const accel_model_file *file,
                                    const char *runtime, size_t *out_count);

typedef struct ax_model_fit {
    const accel_route **routes; /* those of the above that pass their plugin's check */
    size_t route_count;
    /* If there is none: BAD_FORMAT, INCOMPATIBLE or UNSUPPORTED; why; and what to install, or NULL.
     * Neither text has a full stop. */
    accel_status status;
    const char *reason;
    const char *remedy;
    bool is_reached; /* by a plugin that knows the format */
} ax_model_fit;

/* Some plugin must know the file's format. The answer lives in the scan's arena. */
ax_model_fit ax_fit_model(ax_scan *scan, const accel_device_info *info,
                          const accel_model_file *file, const char *runtime);

/* Why a device is left out of a mixed set that has no file of its format. extension is that
 * format's, and absent says what is wrong with the files that could not be read; either may be
 * NULL. */
const char *ax_explain_no_file(ax_arena *arena, const char *extension, const char *absent);

/* Whether the contents are of one model, which was asked for by its path. */
bool ax_contents_is_model(const accel_contents *contents);

/* Gives a judgement with a device its verdict, reason and remedy. */
void ax_judge_model(ax_scan *scan, const accel_model_file *file, accel_judgement *judgement);

#endif
