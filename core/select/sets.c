/* Ranking candidates, and finding those that go well together. */
#include "select/choose.h"

#include <string.h>

enum {
    MAX_SEEDS = 32, /* cards that a set is tried around; more would cost time and gain little */
    MAX_PAIRS = 1 << 22, /* compared, after which no other seed is tried */
};

/* What counts before free memory, and is never given up for a better set. Lower is better. */
static int class_of(const ax_judgement *candidate)
{
    const accel_device_info *info = &candidate->entry->info;
    int integrated = info->integrated == 1 ? 2 : info->integrated < 0;
    uint32_t leases = candidate->standing.lease_count;
    int used = leases ? 1 + (int)leases : info->process_count > 0;
    return (((int)candidate->verdict * 2 + !candidate->open_here) * 3 + integrated) *
               (AX_MAX_SLOTS + 3) +
           used;
}

int ax_compare_candidates(const void *a, const void *b)
{
    const ax_judgement *left = *(const ax_judgement *const *)a;
    const ax_judgement *right = *(const ax_judgement *const *)b;
    int order = ax_compare(left->verdict == AX_TAKEN, right->verdict == AX_TAKEN);
    if (!order)
        order = ax_compare((int64_t)left->item, (int64_t)right->item);
    if (!order)
        order = class_of(left) - class_of(right);
    if (!order)
        order =
            ax_compare(right->entry->info.memory_free_bytes, left->entry->info.memory_free_bytes);
    if (!order)
        order =
            ax_compare((uint32_t)left->entry->info.group_id, (uint32_t)right->entry->info.group_id);
    return order ? order : left < right ? -1 : left > right;
}

static bool same_model(const accel_device_info *a, const accel_device_info *b)
{
    return a->pci_device_id == b->pci_device_id && ax_equal(a->name, b->name) &&
           a->compute_units == b->compute_units;
}

/* How badly two devices go together: unlike models are worst, then distance. */
static int misfit_of(const ax_judgement *a, const ax_judgement *b)
{
    accel_proximity proximity = accel_device_info_proximity(&a->entry->info, &b->entry->info);
    int distance = proximity >= ACCEL_PROXIMITY_FAST_LINK   ? 0
                   : proximity >= ACCEL_PROXIMITY_NUMA_NODE ? 1
                                                            : 2;
    return distance + (same_model(&a->entry->info, &b->entry->info) ? 0 : 3);
}

typedef struct set {
    bool *members;
    int64_t class_sum;
    int misfit; /* of its worst pair */
    size_t rank_sum;
} set;

/* Grows a set from one candidate, each time by the one that harms it least. */
static void grow(set *s, const ax_judgement **candidates, size_t count, size_t wanted, size_t seed,
                 int *misfits)
{
    *s = (set){.members = memset(s->members, 0, count * sizeof *s->members)};
    memset(misfits, 0, count * sizeof *misfits);
    const char *last_card = NULL;
    for (size_t taken = 0, next = seed; taken < wanted; taken++) {
        const ax_judgement *added = candidates[next];
        s->members[next] = true;
        s->class_sum += class_of(added);
        s->misfit = misfits[next] > s->misfit ? misfits[next] : s->misfit;
        s->rank_sum += next;
        /* Another partition of the same card changes nobody's fit. */
        bool new_card = !ax_equal(added->entry->info.pci, last_card);
        last_card = added->entry->info.pci;
        int best = INT32_MAX;
        for (size_t i = 0; i < count; i++) {
            int misfit = new_card && !s->members[i] ? misfit_of(added, candidates[i]) : 0;
            misfits[i] = misfit > misfits[i] ? misfit : misfits[i];
            int harm =
                class_of(candidates[i]) * 8 + (misfits[i] > s->misfit ? misfits[i] : s->misfit);
            if (!s->members[i] && harm < best) {
                best = harm;
                next = i;
            }
        }
    }
}

static bool is_better(const set *a, const set *b)
{
    if (a->class_sum != b->class_sum)
        return a->class_sum < b->class_sum;
    return a->misfit != b->misfit ? a->misfit < b->misfit : a->rank_sum < b->rank_sum;
}

void ax_arrange_set(ax_arena *arena, const ax_judgement **candidates, size_t count, size_t wanted)
{
    if (wanted < 2 || wanted == count)
        return;
    set best = {.members = ax_alloc(arena, count, sizeof(bool)), .class_sum = INT64_MAX};
    set trial = {.members = ax_alloc(arena, count, sizeof(bool))};
    int *misfits = ax_alloc(arena, count, sizeof *misfits);
    if (!best.members || !trial.members || !misfits)
        return;
    for (size_t seed = 0, tried = 0;
         seed < count && tried < MAX_SEEDS && tried * wanted * count < MAX_PAIRS; seed++) {
        if (seed &&
            ax_equal(candidates[seed]->entry->info.pci, candidates[seed - 1]->entry->info.pci))
            continue;
        tried++;
        grow(&trial, candidates, count, wanted, seed, misfits);
        if (is_better(&trial, &best)) {
            set worse = best;
            best = trial;
            trial = worse;
        }
    }
    for (size_t i = 0, placed = 0; i < count; i++)
        if (best.members[i])
            candidates[placed++] = candidates[i];
}
