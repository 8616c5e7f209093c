#include "select/runs.h"

#include "base/error.h"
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
    const accel_judgement *j;
    for (size_t i = 0; !out_fitness->reason && (j = accel_check_judgement(check, i)); i++)
        if (j->verdict == out_fitness->verdict)
            out_fitness->reason =
                ax_format(arena, "%s%s%s: %s", ax_base_name(j->file->path),
                          j->file->built_for ? ", built for " : "",
                          j->file->built_for ? j->file->built_for : "", j->reason);
    accel_check_release(check);
    return status;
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
