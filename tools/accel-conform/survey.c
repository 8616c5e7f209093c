/* Finding out which plugins and devices are to be tested. */
#include "conform.h"

#include <stdlib.h>
#include <string.h>

static accel_context_options settings_for(const conform_options *options, const char *root)
{
    accel_context_options settings = ACCEL_CONTEXT_OPTIONS_INIT;
    const char *others = getenv("ACCEL_PLUGIN_PATH");
    settings.root = root;
    if (options->plugin)
        settings.plugin_path = tool_format("%s:%s", options->plugin, others ? others : "");
    return settings;
}

accel_status create_context(const conform_options *options, const char *root,
                            accel_context **out_context)
{
    accel_context_options settings = settings_for(options, root);
    return accel_context_create(&settings, out_context);
}

accel_context *context_with_log(const subject *s, accel_log_fn *log, void *user)
{
    accel_context_options settings = settings_for(s->options, s->options->root);
    settings.log = log;
    settings.log_user = user;
    settings.log_level = ACCEL_LOG_WARNING;
    accel_context *context = NULL;
    must(accel_context_create(&settings, &context));
    return context;
}

accel_context *context_of_one(const subject *s, const char *backend, const char *const *environment)
{
    accel_context_options settings = settings_for(s->options, s->options->root);
    settings.backends = backend;
    settings.environment = environment;
    accel_context *context = NULL;
    must(accel_context_create(&settings, &context));
    return context;
}

bool is_in_scope(const subject *s, const char *backend)
{
    if (s->options->plugin || s->options->model)
        return strcmp(backend, s->survey->backend) == 0;
    for (size_t i = 0; i < s->survey->target_count; i++)
        if (strcmp(backend, s->survey->targets[i].backend) == 0)
            return true;
    return !s->options->selector;
}

static void add_target(survey *out, const accel_device_info *info, const accel_route *route)
{
    if ((*out->backend && strcmp(route->backend, out->backend) != 0) ||
        out->target_count == MAX_TARGETS)
        return;
    target *t = &out->targets[out->target_count++];
    snprintf(t->backend, sizeof t->backend, "%s", route->backend);
    snprintf(t->id, sizeof t->id, "%s", info->id);
    snprintf(t->label, sizeof t->label, "%s", tool_label(route) ? tool_label(route) : info->id);
    t->is_npu = info->kind == ACCEL_KIND_NPU;
    accel_escape_text(info->name, t->name, sizeof t->name);
}

static accel_status find_targets(const conform_options *options, accel_inventory *inventory,
                                 survey *out)
{
    if (options->selector) {
        accel_selection *chosen = NULL;
        accel_status status =
            accel_select(inventory, options->selector, ACCEL_COUNT_LISTING, 0, &chosen);
        for (size_t i = 0; i < accel_selection_count(chosen); i++) {
            const accel_device_info *info = accel_selection_info(chosen, i);
            for (size_t r = 0; options->model && r < info->route_count; r++)
                if (info->routes[r]->state == ACCEL_STATE_READY)
                    add_target(out, info, info->routes[r]);
            if (!options->model)
                add_target(out, info, accel_selection_route(chosen, i));
        }
        accel_selection_release(chosen);
        out->entry_count = out->target_count;
        return status;
    }
    for (size_t i = 0; i < accel_inventory_device_count(inventory); i++) {
        const accel_device_info *info = accel_inventory_device(inventory, i);
        for (size_t r = 0; r < info->route_count; r++) {
            const accel_route *route = info->routes[r];
            bool is_named = strcmp(route->backend, out->backend) == 0;
            out->entry_count += is_named || !options->plugin;
            if (route->state == ACCEL_STATE_READY && (is_named || (!options->plugin && r == 0)))
                add_target(out, info, route);
        }
    }
    return ACCEL_OK;
}

int take_survey(const conform_options *options, survey *out)
{
    accel_context *context = NULL;
    accel_inventory *inventory = NULL;
    accel_status status = create_context(options, options->root, &context);
    if (status == ACCEL_OK)
        status = accel_inventory_create(context, ACCEL_INVENTORY_PROBE, &inventory);
    for (size_t i = 0; options->plugin && i < accel_inventory_backend_count(inventory); i++) {
        const accel_backend_info *backend = accel_inventory_backend(inventory, i);
        if (!*out->backend && backend->path && strcmp(backend->path, options->plugin) == 0)
            snprintf(out->backend, sizeof out->backend, "%s", backend->name);
    }
    const char *runs_model = NULL;
    if (status == ACCEL_OK && options->model)
        status = accel_model_identify(context, options->model, &runs_model);
    if (runs_model && !options->plugin)
        snprintf(out->backend, sizeof out->backend, "%s", runs_model);
    if (status == ACCEL_OK)
        status = find_targets(options, inventory, out);
    if (options->model)
        out->entry_count = out->target_count;
    int exit_status = status == ACCEL_OK ? EXIT_SUCCESS : tool_report(status);
    accel_inventory_release(inventory);
    accel_context_release(context);
    return exit_status;
}
