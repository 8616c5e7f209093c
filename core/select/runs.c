#include "select/runs.h"

#include "base/error.h"
#include "check/models.h"
#include "host/entry.h"
#include "os/system.h"

typedef struct ax_runs_path {
    const char *path;
    accel_contents *contents;
} ax_runs_path;

void ax_runs_free(ax_runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        accel_contents_release(runs->paths[i]->contents);
    ax_arena_free(&runs->arena);
}

static accel_status contents_of(ax_runs *runs, accel_context *context, const char *path,
                                accel_contents **out_contents)
{
    for (size_t i = 0; i < runs->count; i++) {
        *out_contents = runs->paths[i]->contents;
        if (ax_equal(runs->paths[i]->path, path))
            return ACCEL_OK;
    }
    ax_runs_path *read = ax_alloc(&runs->arena, 1, sizeof *read);
    if (read) {
        read->path = ax_copy(&runs->arena, path);
        AX_APPEND(&runs->arena, runs->paths, runs->count, read);
    }
    if (!read || runs->arena.failed)
        return ax_fail_memory();
    accel_status status = accel_contents_read(context, &path, 1, NULL, &read->contents);
    *out_contents = read->contents;
    return status;
}

static accel_status judge(ax_arena *arena, accel_contents *contents, const accel_device_info *info,
                          ax_fitness *out_fitness)
{
    accel_check *check = NULL;
    accel_status status = accel_check_devices(contents, &info, 1, 0, &check);
    out_fitness->verdict = accel_check_verdict(check);
    bool advises = ax_contents_is_model(contents);
    const accel_judgement *j;
    for (size_t i = 0; !out_fitness->reason && (j = accel_check_judgement(check, i)); i++)
        if (j->verdict == out_fitness->verdict)
            out_fitness->reason =
                ax_format(arena, "%s%s%s: %s%s%s", ax_base_name(j->file->path),
                          j->file->built_for ? ", built for " : "",
                          j->file->built_for ? j->file->built_for : "", j->reason,
                          advises && j->remedy ? " " : "", advises && j->remedy ? j->remedy : "");
    accel_check_release(check);
    return status;
}

static void note_runtime(ax_runs *runs, const ax_plugin *plugin)
{
    for (size_t i = 0; i < runs->runtime_count; i++)
        if (runs->runtimes[i] == plugin)
            return;
    AX_APPEND(&runs->arena, runs->runtimes, runs->runtime_count, plugin);
}

static void note_runtimes(ax_runs *runs, const accel_context *context, const accel_model_file *file,
                          const char *runtime)
{
    for (size_t i = 0; i < context->plugin_count; i++) {
        const ax_plugin *plugin = context->plugins[i];
        if (ax_recognizes(plugin, file) && (!runtime || ax_equal_folded(runtime, plugin->name)))
            note_runtime(runs, plugin);
    }
}

/* Sets each device's routes, and gives a reason to one that has none, nor a reason yet. The file is
 * mapped afresh each time, since it may be replaced during a wait. */
static accel_status find_routes(ax_runs *runs, ax_arena *arena, const accel_inventory *inventory,
                                const ax_wanted_model *model, ax_fitness *fitness)
{
    accel_model_file file;
    accel_status status = ax_model_file_map(model->path, &file);
    if (status != ACCEL_OK)
        return status;
    ax_scan scan;
    ax_scan_init(&scan, inventory->scan.context);
    note_runtimes(runs, scan.context, &file, model->runtime);
    for (size_t i = 0; i < inventory->device_count; i++) {
        ax_model_fit fit = ax_fit_model(&scan, &inventory->devices[i]->info, &file, model->runtime);
        for (size_t r = 0; r < fit.route_count; r++)
            AX_APPEND(arena, fitness[i].routes, fitness[i].route_count, fit.routes[r]);
        if (fit.route_count || fitness[i].reason)
            continue;
        fitness[i].reason = ax_format(arena, "cannot run %s: %s%s%s", model->name, fit.reason,
                                      fit.remedy ? "; " : "", fit.remedy ? fit.remedy : "");
        if (fit.status == ACCEL_ERROR_BAD_FORMAT)
            runs->damage = ax_copy(&runs->arena, fit.reason);
    }
    status = scan.arena.failed || runs->arena.failed ? ax_fail_memory() : ACCEL_OK;
    ax_scan_free(&scan);
    ax_model_file_unmap(&file);
    return status;
}

accel_status ax_runs_judge_model(ax_runs *runs, ax_arena *arena, const accel_inventory *inventory,
                                 const ax_wanted_model *model, const ax_fitness **out_fitness)
{
    ax_fitness *fitness = ax_alloc(arena, inventory->device_count, sizeof *fitness);
    *out_fitness = fitness;
    return fitness ? find_routes(runs, arena, inventory, model, fitness) : ax_fail_memory();
}

/* Code for an API of many vendors is judged by what its probe tells, and loads only through it. */
static void find_portable_routes(ax_runs *runs, ax_arena *arena, const accel_inventory *inventory,
                                 const accel_contents *contents, ax_fitness *fitness)
{
    const accel_file_info *file;
    for (size_t f = 0; (file = accel_contents_file(contents, f)); f++) {
        const ax_backend *backend =
            file->image_count ? ax_inventory_backend_named(inventory, file->images[0]->backend)
                              : NULL;
        if (!backend || backend->plugin->table.role != ACCEL_ROLE_SECONDARY)
            continue;
        note_runtime(runs, backend->plugin);
        for (size_t i = 0; accel_contents_file_count(contents) == 1 && i < inventory->device_count;
             i++) {
            const accel_route *route =
                ax_route_named(&inventory->devices[i]->info, backend->plugin->name);
            if (route)
                AX_APPEND(arena, fitness[i].routes, fitness[i].route_count, route);
        }
    }
    arena->failed |= runs->arena.failed;
}

static accel_status judge_all(ax_runs *runs, ax_arena *arena, const accel_inventory *inventory,
                              const ax_selector *selector, ax_alternative *a)
{
    /* A privileged program must not read files for whoever wrote its selector. */
    if (ax_is_privileged())
        return ax_selector_fail(selector, a->position,
                                "a setuid or setgid program cannot use runs=");
    accel_contents *contents = NULL;
    accel_status status = contents_of(runs, inventory->scan.context, a->text, &contents);
    if (status == ACCEL_ERROR_IO)
        return ax_selector_fail(selector, a->position, "%s", accel_last_error());
    ax_fitness *fitness = ax_alloc(arena, inventory->device_count, sizeof *fitness);
    if (!fitness)
        return ax_fail_memory();
    for (size_t i = 0; i < inventory->device_count && status == ACCEL_OK; i++)
        status = judge(arena, contents, &inventory->devices[i]->info, &fitness[i]);
    if (status == ACCEL_OK && ax_contents_is_model(contents))
        status = find_routes(runs, arena, inventory, &(ax_wanted_model){a->text, a->text, NULL},
                             fitness);
    else if (status == ACCEL_OK)
        find_portable_routes(runs, arena, inventory, contents, fitness);
    a->fitness = fitness;
    return status;
}

accel_status ax_runs_judge(ax_runs *runs, ax_arena *arena, const accel_inventory *inventory,
                           const ax_selector *selector)
{
    accel_status status = ACCEL_OK;
    for (size_t c = 0; c < selector->count; c++) {
        for (size_t t = 0; t < selector->choices[c]->count; t++) {
            const ax_term *term = selector->choices[c]->terms[t];
            for (size_t i = 0; i < term->count && status == ACCEL_OK; i++)
                if (term->alternatives[i]->key == AX_KEY_RUNS)
                    status = judge_all(runs, arena, inventory, selector,
                                       (ax_alternative *)term->alternatives[i]);
        }
    }
    return status;
}

const ax_fitness *ax_fitness_of(const accel_inventory *inventory, const ax_alternative *alternative,
                                const accel_device_info *info)
{
    size_t i = 0;
    while (&inventory->devices[i]->info != info)
        i++;
    return &alternative->fitness[i];
}
