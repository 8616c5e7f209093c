/* Which devices and runtimes a model is timed on, and which of them run it together. */
#include "bench.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef struct planner {
    const bench_options *options;
    model_plan *plan;
    const char **runtimes; /* the backends that know the file's format, and then NULL */
    const char *names;     /* the same, as a selector */
} planner;

static bool knows_format(const char *backend, const char *path)
{
    accel_context_options alone = ACCEL_CONTEXT_OPTIONS_INIT;
    alone.backends = backend;
    accel_context *context = NULL;
    const char *owner = NULL;
    bool knows = accel_context_create(&alone, &context) == ACCEL_OK &&
                 accel_model_identify(context, path, &owner) == ACCEL_OK &&
                 strcmp(owner, backend) == 0;
    accel_context_release(context);
    return knows;
}

static bool find_runtimes(planner *p)
{
    const char *wanted = p->options->runtime;
    const char *others = NULL;
    size_t count = accel_inventory_backend_count(p->plan->inventory);
    const char **next = p->runtimes = tool_alloc(count + 1, sizeof *next);
    for (size_t i = 0; i < count; i++) {
        const accel_backend_info *info = accel_inventory_backend(p->plan->inventory, i);
        if (info->state > ACCEL_BACKEND_SCAN_ONLY || !knows_format(info->name, p->options->model))
            continue;
        bool is_wanted = !wanted || strcasecmp(wanted, info->name) == 0;
        const char **list = is_wanted ? &p->names : &others;
        *list = *list ? tool_format("%s,%s", *list, info->name) : info->name;
        if (is_wanted)
            *next++ = info->name;
    }
    if (!p->names)
        tool_note("--runtime names \"%.64s\", but the runtimes for this file are: %s",
                  wanted ? wanted : "", others ? others : "none");
    return p->names != NULL;
}

static bool is_runtime(const planner *p, const char *backend)
{
    for (const char **name = p->runtimes; *name; name++)
        if (strcmp(*name, backend) == 0)
            return true;
    return false;
}

static bool is_reached(const planner *p, const accel_device_info *info)
{
    for (size_t i = 0; i < info->route_count; i++)
        if (is_runtime(p, info->routes[i]->backend))
            return true;
    return false;
}

/* A backend's own modules run together, and so do equal cards. */
static void add_to_run(model_plan *plan, const char *runtime, const accel_device_info *info)
{
    model_run *run = plan->runs;
    for (; run < plan->runs + plan->run_count; run++) {
        const accel_device_info *first = run->devices[0].info;
        if (strcmp(run->runtime, runtime) == 0 && strcmp(first->backend, info->backend) == 0 &&
            (strcmp(runtime, info->backend) == 0 || strcmp(first->name, info->name) == 0))
            break;
    }
    if (run == plan->runs + plan->run_count) {
        plan->run_count++;
        run->runtime = runtime;
        run->devices = tool_alloc(MAX_MODEL_DEVICES, sizeof *run->devices);
    }
    bool is_there = run->device_count && run->devices[run->device_count - 1].info == info;
    if (!is_there && run->device_count < MAX_MODEL_DEVICES)
        run->devices[run->device_count++].info = info;
}

static void add_device(const planner *p, const accel_device_info *info, const char *only)
{
    for (size_t i = 0; i < info->route_count; i++) {
        const char *backend = info->routes[i]->backend;
        if (is_runtime(p, backend) && (!only || strcmp(backend, only) == 0))
            add_to_run(p->plan, backend, info);
    }
}

static int add_group(const planner *p, int32_t id)
{
    const char *known = NULL;
    bool is_found = false;
    for (size_t i = 0; i < accel_inventory_device_count(p->plan->inventory); i++) {
        const accel_device_info *info = accel_inventory_device(p->plan->inventory, i);
        if (!is_reached(p, info) || info->group_id < 0)
            continue;
        if (info->group_id == id)
            add_device(p, info, NULL);
        is_found |= info->group_id == id;
        known = known ? tool_format("%s, %d", known, info->group_id)
                      : tool_format("%d", info->group_id);
    }
    if (!is_found)
        tool_note("--device_ids names %d, but no %s device has that group_id; %s%s", id, p->names,
                  known ? "the ids here are " : "none has one here", known ? known : "");
    return is_found ? EXIT_SUCCESS : EXIT_USAGE;
}

static void make_room(model_plan *plan)
{
    size_t routes = 0;
    for (size_t i = 0; i < accel_inventory_device_count(plan->inventory); i++)
        routes += accel_inventory_device(plan->inventory, i)->route_count;
    plan->runs = tool_alloc(routes, sizeof *plan->runs);
}

static int add_groups(const planner *p)
{
    int exit_status = EXIT_SUCCESS;
    make_room(p->plan);
    for (size_t i = 0; exit_status == EXIT_SUCCESS && i < p->options->id_count; i++)
        exit_status = add_group(p, p->options->ids[i]);
    return exit_status;
}

static int add_matches(const planner *p, accel_inventory *inventory)
{
    const char *variable = getenv("ACCEL_DEVICES");
    const char *given = p->options->selector    ? p->options->selector
                        : variable && *variable ? variable
                                                : NULL;
    accel_selection *chosen = NULL;
    accel_status status =
        accel_select(inventory, given ? given : p->names, ACCEL_COUNT_LISTING, 0, &chosen);
    if (status != ACCEL_OK)
        return tool_report(status);
    if (accel_selection_explanation(chosen))
        tool_note("%s", accel_selection_explanation(chosen));
    accel_inventory_release(p->plan->inventory);
    p->plan->inventory = accel_inventory_retain(accel_selection_inventory(chosen));
    make_room(p->plan);
    for (size_t i = 0; i < accel_selection_count(chosen); i++) {
        const accel_device_info *info = accel_selection_info(chosen, i);
        const accel_route *route = accel_selection_route(chosen, i);
        bool is_named = given && route != info->routes[0] && is_runtime(p, route->backend);
        if (!is_reached(p, info))
            tool_note("leaving out %s, which %s does not reach", info->id, p->names);
        add_device(p, info, is_named ? route->backend : NULL);
    }
    accel_selection_release(chosen);
    return p->plan->run_count ? EXIT_SUCCESS : EXIT_FAILURE;
}

int plan_model(accel_context *context, const bench_options *options, model_plan *out_plan)
{
    const char *owner = NULL;
    accel_inventory *scanned = NULL;
    accel_status status = accel_model_identify(context, options->model, &owner);
    if (status == ACCEL_OK)
        status = accel_inventory_create(context, 0, &scanned);
    if (status != ACCEL_OK)
        return tool_report(status);
    *out_plan = (model_plan){accel_inventory_retain(scanned), NULL, 0};
    planner p = {options, out_plan, NULL, NULL};
    int exit_status = !find_runtimes(&p)  ? EXIT_USAGE
                      : options->id_count ? add_groups(&p)
                                          : add_matches(&p, scanned);
    /* Selecting by the backends' names gives their messages already. */
    bool is_unexplained = exit_status && (options->id_count || options->selector);
    for (size_t i = 0; is_unexplained && i < accel_inventory_backend_count(scanned); i++) {
        const accel_backend_info *info = accel_inventory_backend(scanned, i);
        if (info->message && info->state <= ACCEL_BACKEND_SCAN_ONLY && is_runtime(&p, info->name))
            tool_note("%s: %s", info->name, info->message);
    }
    accel_inventory_release(scanned);
    return exit_status;
}
