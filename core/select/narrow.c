/* Setting candidates aside: for a request that would rather wait than make do, and for one of
 * several ranks. Neither looks at what passes, so all who ask at any moment agree. */
#include "select/choose.h"

enum {
    CLASS_COUNT = 4
};

bool ax_is_hopeful(const ax_match *match, const ax_request *request)
{
    return match->grade <= AX_NOT_NOW && !(request->to_open && match->lacks_runtime);
}

/* Lower is better. */
static int class_of(const ax_match *match)
{
    return match->lacks_runtime * 2 + (match->entry->info.integrated == 1);
}

/* Hopeful devices of one backend, up to some class. */
typedef struct family {
    const ax_match *first;
    int worst_class;
    size_t size;
} family;

static bool is_member(const family *f, const ax_match *match, const ax_request *request)
{
    return ax_is_hopeful(match, request) && class_of(match) <= f->worst_class &&
           ax_go_together(f->first, match);
}

/* The largest family of the best class that has one of the size needed; else the largest of all. */
static family best_family(const ax_attempt *attempt, size_t count, const ax_request *request,
                          size_t needed)
{
    family best = {0};
    for (int worst = 0; worst < CLASS_COUNT && best.size < needed; worst++) {
        family f = {0};
        for (const ax_match *j = attempt->matches; j < attempt->matches + count; j++) {
            if (!ax_is_hopeful(j, request) || (f.first && ax_go_together(f.first, j)))
                continue;
            f = (family){j, worst, 0};
            for (size_t i = 0; i < count; i++)
                f.size += is_member(&f, &attempt->matches[i], request);
            best = f.size > best.size ? f : best;
        }
    }
    return best;
}

static void set_aside(ax_match *match, const char *why)
{
    match->grade = AX_UNUSABLE;
    match->aside = why;
}

void ax_keep_best_class(ax_attempt *attempt, size_t count, const ax_request *request)
{
    size_t needed = attempt->wanted ? attempt->wanted : 1;
    family best = best_family(attempt, count, request, needed);
    bool any_now = false;
    for (size_t i = 0; i < count; i++)
        any_now |= attempt->matches[i].grade <= ax_accepted(request) &&
                   class_of(&attempt->matches[i]) <= best.worst_class;
    /* One who wants all that there are waits only for the first. */
    if (best.size < needed || (!attempt->wanted && any_now))
        return;
    for (ax_match *j = attempt->matches; j < attempt->matches + count; j++)
        if (ax_is_hopeful(j, request) && class_of(j) > best.worst_class)
            set_aside(j, "passed over, to wait for a better kind of device");
}

static int compare_lasting(const void *a, const void *b)
{
    const ax_match *left = *(const ax_match *const *)a;
    const ax_match *right = *(const ax_match *const *)b;
    int order = ax_compare((int64_t)left->item, (int64_t)right->item);
    order = order ? order : class_of(left) - class_of(right);
    return order ? order : left < right ? -1 : left > right;
}

/* Whether this process is kept from other devices of the family's backend. */
static bool is_narrowed(const ax_attempt *attempt, size_t count, const family *f)
{
    for (const ax_match *j = attempt->matches; j < attempt->matches + count; j++) {
        accel_state state = j->entry->info.state;
        if ((state == ACCEL_STATE_HIDDEN || state == ACCEL_STATE_NO_ACCESS) &&
            ax_go_together(f->first, j))
            return true;
    }
    return false;
}

/* The family is cut into hands, one rank's worth each, and those are dealt round. A rank takes from
 * its first hand if it can, and else from a later one, so two jobs can share a large machine. */
void ax_keep_for_rank(ax_arena *arena, ax_attempt *attempt, size_t count, const ax_request *request)
{
    const ax_ranks *ranks = request->ranks;
    size_t players = ranks->count ? ranks->count : ranks->own + 1;
    size_t each = attempt->wanted ? attempt->wanted : 1;
    family f = best_family(attempt, count, request, ranks->may_share ? each : each * players);
    if (f.size < each)
        return;
    if (!attempt->wanted)
        each = attempt->wanted = players && f.size > players ? f.size / players : 1;
    size_t hands = f.size / each;
    bool enough = hands >= players || ranks->may_share || !ax_is_leasable(&f.first->entry->info) ||
                  (ranks->may_be_narrowed && hands == 1 && is_narrowed(attempt, count, &f));
    const char *why = "left to other ranks";
    if (!enough)
        why = ax_format(arena,
                        "%s%zu ranks need %zu devices, but there %s only %zu. Start fewer ranks on "
                        "this machine, or let them share (accel-run --shared).",
                        ranks->count ? "" : "at least ", players, players * each,
                        f.size == 1 ? "is" : "are", f.size);

    ax_match **members = NULL;
    size_t size = 0;
    for (ax_match *j = attempt->matches; j < attempt->matches + count; j++) {
        if (is_member(&f, j, request))
            AX_APPEND(arena, members, size, j);
        else if (ax_is_hopeful(j, request))
            set_aside(j, "the ranks use another kind of device");
    }
    ax_sort(members, size, compare_lasting);
    size_t round = ranks->count && ranks->count < hands ? ranks->count : hands;
    for (size_t i = 0; i < size; i++) {
        members[i]->item = i;
        if (!enough || i / each >= hands || i / each % round != ranks->own % round)
            set_aside(members[i], why);
    }
}
