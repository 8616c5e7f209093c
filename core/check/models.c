#include "check/models.h"

#include "base/error.h"
#include "base/text.h"
#include "check/contents.h"

#include <string.h>

enum {
    MAX_REASON_BYTES = 1024
};

accel_status ax_model_file_map(const char *path, accel_model_file *out_file)
{
    const void *data = NULL;
    size_t bytes = 0;
    accel_status status = ax_map_file(path, &data, &bytes);
    *out_file = (accel_model_file){sizeof *out_file, 0, data, bytes, path};
    return status != ACCEL_OK || bytes ? status
                                       : ax_fail(ACCEL_ERROR_BAD_FORMAT, "%s is empty", path);
}

void ax_model_file_unmap(accel_model_file *file)
{
    ax_unmap_file(file->data, file->bytes);
    *file = (accel_model_file){0};
}

const ax_plugin *ax_model_owner(const accel_context *context, const accel_model_file *file)
{
    for (size_t i = 0; i < context->plugin_count; i++)
        if (ax_recognizes(context->plugins[i], file))
            return context->plugins[i];
    return NULL;
}

const ax_plugin *ax_plugin_by_extension(const accel_context *context, const char *path)
{
    for (size_t i = 0; i < context->plugin_count; i++)
        if (context->plugins[i]->model.load &&
            ax_equal_folded(strrchr(path, '.'), context->plugins[i]->model.extension))
            return context->plugins[i];
    return NULL;
}

const char *ax_mistaken_for(const accel_model_file *file)
{
    static const char *const signs[][2] = {
        {"version https://git-lfs", "; it is a Git LFS pointer, so run `git lfs pull`"},
        {"<!DOCTYPE", "; it is a web page"},
        {"<!doctype", "; it is a web page"},
        {"<html", "; it is a web page"},
        {"PK\3\4", "; it is a ZIP archive"},
        {"\x1f\x8b", "; it is compressed with gzip"},
    };
    for (size_t i = 0; i < AX_COUNT_OF(signs); i++) {
        size_t length = strlen(signs[i][0]);
        if (file->bytes >= length && memcmp(file->data, signs[i][0], length) == 0)
            return signs[i][1];
    }
    return "";
}

const ax_plugin *ax_plugin_named(const accel_context *context, const char *name)
{
    for (size_t i = 0; i < context->plugin_count; i++)
        if (ax_plugin_is_loaded(context->plugins[i]) &&
            ax_equal_folded(context->plugins[i]->name, name))
            return context->plugins[i];
    return NULL;
}

static bool is_candidate(const ax_plugin *plugin, const accel_model_file *file, const char *runtime)
{
    return ax_recognizes(plugin, file) && (!runtime || ax_equal_folded(plugin->name, runtime));
}

static bool is_own(const ax_plugin *plugin, const accel_device_info *info)
{
    return ax_equal(plugin->name, info->backend) ||
           (plugin->model.is_own_runtime && plugin->model.is_own_runtime(info));
}

const accel_route **ax_model_routes(ax_arena *arena, const accel_context *context,
                                    const accel_device_info *info, const accel_model_file *file,
                                    const char *runtime, size_t *out_count)
{
    const accel_route **routes = NULL;
    *out_count = 0;
    for (int own = 1; own >= 0; own--) {
        for (size_t i = 0; i < info->route_count; i++) {
            const ax_plugin *plugin = ax_plugin_named(context, info->routes[i]->backend);
            if (is_candidate(plugin, file, runtime) && is_own(plugin, info) == own)
                AX_APPEND(arena, routes, *out_count, info->routes[i]);
        }
    }
    return routes;
}

static const char *joined(ax_arena *arena, const char *before, const char *joint, const char *text)
{
    text = ax_escaped(arena, text, MAX_REASON_BYTES);
    return before && text ? ax_format(arena, "%s%s%s", before, joint, text) : text ? text : before;
}

/* Names the plugins that know the format, and asks each what would make it reach the device. */
static void explain_no_route(ax_scan *scan, const accel_device_info *info,
                             const accel_model_file *file, const char *runtime, ax_model_fit *fit)
{
    const char *names = NULL;
    for (size_t i = 0; i < scan->context->plugin_count; i++) {
        const ax_plugin *plugin = scan->context->plugins[i];
        if (!is_candidate(plugin, file, runtime))
            continue;
        names = joined(&scan->arena, names, " or ", plugin->name);
        ax_backend backend;
        ax_backend_init(&backend, scan, plugin);
        if (plugin->model.advise)
            fit->remedy = joined(&scan->arena, fit->remedy,
                                 ". Or: ", plugin->model.advise(&backend.host, info));
    }
    fit->reason = ax_format(&scan->arena, "it needs the %s backend, which has no route there",
                            names ? names : runtime);
}

ax_model_fit ax_fit_model(ax_scan *scan, const accel_device_info *info,
                          const accel_model_file *file, const char *runtime)
{
    ax_arena *arena = &scan->arena;
    ax_model_fit fit = {.status = ACCEL_ERROR_UNSUPPORTED};
    size_t count;
    const accel_route **routes = ax_model_routes(arena, scan->context, info, file, runtime, &count);
    for (size_t i = 0; i < count; i++) {
        ax_backend backend;
        ax_backend_init(&backend, scan, ax_plugin_named(scan->context, routes[i]->backend));
        ax_set_error("the %s backend gave no reason", routes[i]->backend);
        accel_status status = backend.plugin->model.check(&backend.host, info, file);
        if (status == ACCEL_OK) {
            AX_APPEND(arena, fit.routes, fit.route_count, routes[i]);
        } else if (!fit.reason) {
            fit.status = status;
            fit.reason = joined(arena, NULL, "", accel_last_error());
        }
    }
    if (fit.route_count)
        return (ax_model_fit){fit.routes, fit.route_count, ACCEL_OK, NULL, NULL, true};
    fit.is_reached = count > 0;
    if (!count)
        explain_no_route(scan, info, file, runtime, &fit);
    return fit;
}

const char *ax_explain_no_file(ax_arena *arena, const char *extension, const char *absent)
{
    return ax_format(arena, "there is no %s%sfile for it%s%s", extension ? extension : "",
                     extension ? " " : "", absent ? "; " : "", absent ? absent : "");
}

bool ax_contents_is_model(const accel_contents *contents)
{
    return contents->file_count == 1 && contents->files[0]->model_of;
}

/* A verdict is about the file, so a fault of the whole device does not count. */
static const accel_reason *own_fault(const accel_device_info *info, const accel_route *route)
{
    for (size_t i = 0; i < info->fault_count; i++)
        if (info->faults[i] == route->reason)
            return NULL;
    return route->reason;
}

static const char *sentence(ax_arena *arena, const char *text)
{
    if (!text || !*text)
        return NULL;
    int first = *text >= 'a' && *text <= 'z' ? *text - 'a' + 'A' : *text;
    return ax_format(arena, "%c%s%s", first, text + 1, accel_has_suffix(text, ".") ? "" : ".");
}

void ax_judge_model(ax_scan *scan, const accel_model_file *file, accel_judgement *j)
{
    ax_arena *arena = &scan->arena;
    ax_model_fit fit = ax_fit_model(scan, j->device, file, NULL);
    j->verdict = ACCEL_VERDICT_NO;
    j->reason = sentence(arena, fit.reason);
    j->remedy = sentence(arena, fit.remedy);
    for (size_t i = fit.route_count; i--;) {
        const char *backend = fit.routes[i]->backend;
        const accel_reason *fault = own_fault(j->device, fit.routes[i]);
        if (!fault) {
            j->verdict = ACCEL_VERDICT_NATIVE;
            j->reason = ax_format(arena, "It is a model that the %s backend loads.", backend);
            j->remedy = NULL;
            j->note = "Only loading it shows whether the runtime has all of its operators.";
        } else if (j->verdict == ACCEL_VERDICT_NO) {
            j->reason = sentence(arena, ax_format(arena, "it needs the %s backend, which fails: %s",
                                                  backend, fault->message));
            j->remedy = fault->remedy;
        }
    }
}
