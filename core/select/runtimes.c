/* Which route of a device is to be opened for a model or for kernel images. */
#include "select/choose.h"

#include "check/image_set.h"
#include "host/entry.h"

/* Whether the choice asks for this backend by name, or with against, rules it out. */
static bool names(const ax_choice *choice, const char *backend, bool against)
{
    for (size_t t = 0; t < choice->count; t++) {
        const ax_term *term = choice->terms[t];
        for (size_t i = 0; i < term->count; i++) {
            const ax_alternative *a = term->alternatives[i];
            bool is_name = a->key == AX_KEY_BACKEND || (a->key == AX_KEY_INDEX && !term->negated);
            bool is_unequal = a->key == AX_KEY_BACKEND && a->relation == (AX_LESS | AX_GREATER);
            if (is_name && ax_equal_folded(a->text, backend) &&
                (term->negated != is_unequal) == against)
                return true;
        }
    }
    return false;
}

/* To name a backend that runs models is to name the runtime, unless it is the device's own name.
 * For images, so is to name an API of many vendors. */
static bool allows(const ax_choice *choice, const accel_device_info *info, const accel_route *route)
{
    bool is_for_images = !ax_route_entry(route)->backend->plugin->model.load;
    bool names_one = false;
    for (size_t i = 0; i < info->route_count; i++) {
        const ax_plugin *plugin = ax_route_entry(info->routes[i])->backend->plugin;
        bool is_runtime = (plugin->model.load && !ax_equal(plugin->name, info->backend)) ||
                          (is_for_images && plugin->table.role == ACCEL_ROLE_SECONDARY);
        names_one |= is_runtime && names(choice, plugin->name, false);
    }
    return !names(choice, route->backend, true) &&
           (!names_one || names(choice, route->backend, false));
}

static const char *why_none(ax_arena *arena, const ax_request *request, const ax_match *match,
                            const ax_fitness *fitness)
{
    if (!fitness->route_count)
        return fitness->reason;
    if (!request->images)
        return "the selector rules out each runtime for the model";
    return ax_format(
        arena, "the selector rules out %s, which has an image; %s", fitness->routes[0]->backend,
        ax_explain_no_image(arena, match->entry->backend->scan->context, request->images,
                            &match->entry->info, match->route->backend));
}

static const ax_fitness *fitness_in(const ax_choice *choice, size_t position)
{
    for (size_t t = 0; t < choice->count; t++) {
        const ax_term *term = choice->terms[t];
        for (size_t i = 0; i < term->count && !term->negated; i++) {
            const ax_alternative *a = term->alternatives[i];
            if (a->key == AX_KEY_RUNS && a->relation == AX_EQUAL &&
                a->fitness[position].route_count)
                return &a->fitness[position];
        }
    }
    return NULL;
}

void ax_apply_refusals(ax_match *match, const ax_request *request)
{
    for (size_t i = 0; i < request->refusal_count && match->grade == AX_READY; i++) {
        const ax_refusal *refusal = request->refusals[i];
        if (ax_equal(refusal->id, match->entry->info.id) &&
            (!refusal->backend || ax_equal(refusal->backend, match->route->backend))) {
            match->grade = refusal->is_passing ? AX_TAKEN : AX_UNUSABLE;
            match->refusal = refusal->message;
        }
    }
}

/* Adds what is wrong with one route, if it is the route's own fault. */
static const char *tell(ax_arena *arena, const char *before, const ax_match *match)
{
    const char *why = match->refusal;
    if (!why && match->fault && match->fault != match->entry->info.reason)
        why = ax_format(arena, "%s: %s%s %s", match->route->backend, match->fault->message,
                        accel_has_suffix(match->fault->message, ".") ? "" : ".",
                        match->fault->remedy);
    return before && why ? ax_format(arena, "%s; %s", before, why) : why ? why : before;
}

void ax_choose_runtime(ax_arena *arena, const accel_inventory *inventory, const ax_choice *choice,
                       const ax_request *request, size_t position, ax_match *match)
{
    const ax_fitness *fitness = request->fitness                      ? &request->fitness[position]
                                : request->to_open && !request->route ? fitness_in(choice, position)
                                                                      : NULL;
    if (!fitness || match->grade >= AX_UNLIKE)
        return;
    ax_match best = {.grade = AX_UNNAMED};
    const char *passed_over = NULL;
    for (size_t i = 0; i < fitness->route_count && best.grade != AX_READY; i++) {
        if (!allows(choice, &match->entry->info, fitness->routes[i]))
            continue;
        ax_match tried = ax_judge(inventory, choice, match->entry, &match->occupancy, AX_READY,
                                  fitness->routes[i]->backend);
        ax_apply_refusals(&tried, request);
        passed_over = tell(arena, passed_over, &tried);
        best = tried.grade < best.grade ? tried : best;
    }
    if (best.entry) {
        *match = best;
        match->is_for_model = true;
        match->passed_over = passed_over;
        match->refusal = match->refusal ? passed_over : NULL;
    } else if (match->grade != AX_UNUSABLE) {
        match->grade = AX_UNUSABLE;
        match->misfit = why_none(arena, request, match, fitness);
    }
}
