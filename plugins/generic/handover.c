/* The vendors' masks, and writing them. */
#include "backend.h"

#include <stdlib.h>

#define NEURON_GROUPING "NEURON_LOGICAL_NC_CONFIG"
#define NEURON_OLD_GROUPING "NEURON_RT_VIRTUAL_CORE_SIZE"

const char *const generic_variables[] = {
    "ASCEND_RT_VISIBLE_DEVICES",
    "HABANA_VISIBLE_MODULES",
    "NEURON_RT_VISIBLE_CORES",
    NEURON_GROUPING,
    NEURON_OLD_GROUPING,
    "QAIC_VISIBLE_DEVICES",
    "TPU_VISIBLE_CHIPS",
    "TPU_VISIBLE_DEVICES",
    "TT_VISIBLE_DEVICES",
    "VEDA_VISIBLE_DEVICES",
    "VE_NODE_NUMBER",
    "_VENODELIST",
    NULL,
};

/* From Trainium2 on, a chip has eight cores, which count in pairs unless the job says otherwise. */
static bool groups_cores(const accel_entry *entry)
{
    return entry->compute_units == 8;
}

static int64_t neuron_cores(const accel_host *host, const accel_entry *entry)
{
    if (!groups_cores(entry))
        return entry->compute_units;
    const char *value = host->getenv(host, NEURON_GROUPING);
    value = value && *value ? value : host->getenv(host, NEURON_OLD_GROUPING);
    int64_t size = value && *value ? host->parse_number(value, 10) : 2;
    return size == 1 || size == 2 ? entry->compute_units / size : ACCEL_UNKNOWN;
}

/* The numbers hold for one grouping only, and a framework sets its own where it finds none. */
static accel_status pin_grouping(const accel_host *host, const accel_grant *grant,
                                 const accel_entry *const *entries, size_t count, bool is_all)
{
    (void)is_all;
    if (count && groups_cores(*entries))
        grant->set_variable(grant, NEURON_GROUPING, neuron_cores(host, *entries) == 8 ? "1" : "2");
    return ACCEL_OK;
}

/* libtpu must be told the shape of a part of its host, which has to be a rectangle. A whole host
 * keeps the bounds that it has, since they can tie it to others. */
static accel_status set_bounds(const accel_host *host, const accel_grant *grant,
                               const accel_entry *const *entries, size_t count, bool is_all)
{
    static const char *const shapes[] = {[1] = "1,1,1", [2] = "1,2,1", [4] = "2,2,1"};
    if (!count || is_all)
        return ACCEL_OK;
    int64_t first = entries[0]->unmasked_index;
    if (count >= ACCEL_LENGTH_OF(shapes) || !shapes[count] || first % (int64_t)count ||
        entries[count - 1]->unmasked_index != first + (int64_t)count - 1)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                          "these %zu TPU chips do not form a rectangle: take one, all, or an "
                          "aligned two or four, as with --select 'google group=2,3'",
                          count);
    grant->set_variable(grant, "TPU_CHIPS_PER_PROCESS_BOUNDS", shapes[count]);
    grant->set_variable(grant, "TPU_CHIPS_PER_HOST_BOUNDS", shapes[count]);
    grant->set_variable(grant, "TPU_PROCESS_BOUNDS", "1,1,1");
    grant->set_variable(grant, "TPU_HOST_BOUNDS", "1,1,1");
    return ACCEL_OK;
}

/* A program that does not use VEDA starts on the one engine that this names. */
static accel_status set_default_engine(const accel_host *host, const accel_grant *grant,
                                       const accel_entry *const *entries, size_t count, bool is_all)
{
    (void)is_all;
    grant->set_variable(grant, "VE_NODE_NUMBER",
                        count ? host->format(host, "%d", entries[0]->unmasked_index)
                              : generic_nec_mask.none);
    return ACCEL_OK;
}

const generic_mask generic_ascend_mask = {"ASCEND_RT_VISIBLE_DEVICES", .none = "-1",
                                          .counting = COUNT_BY_DRIVER, .stray = STRAY_ENDS_LIST};
const generic_mask generic_gaudi_mask = {"HABANA_VISIBLE_MODULES", .none = "-1",
                                         .empty_is_unset = true};
/* To VEDA, a list with no number from 0 up is no mask at all. */
const generic_mask generic_nec_mask = {"VEDA_VISIBLE_DEVICES", "VE_NODE_NUMBER",
                                       .none = "99",           .renumbering = "_VENODELIST",
                                       .empty_is_unset = true, .negative_is_unset = true,
                                       .takes_halves = true,   .accompany = set_default_engine};
const generic_mask generic_neuron_mask = {"NEURON_RT_VISIBLE_CORES", .none = "-1",
                                          .counting = COUNT_PRESENT, .stray = STRAY_IS_FATAL,
                                          .empty_is_unset = true,    .cores = neuron_cores,
                                          .accompany = pin_grouping};
const generic_mask generic_qaic_mask = {"QAIC_VISIBLE_DEVICES", .none = "-1",
                                        .counting = COUNT_EITHER, .empty_is_unset = true};
const generic_mask generic_tenstorrent_mask = {"TT_VISIBLE_DEVICES", .none = "",
                                               .counting = COUNT_EITHER, .stray = STRAY_IS_FATAL,
                                               .takes_addresses = true};
const generic_mask generic_tpu_mask = {"TPU_VISIBLE_CHIPS", "TPU_VISIBLE_DEVICES",
                                       .none = "-1",        .empty_is_unset = true,
                                       .aligns_sets = true, .accompany = set_bounds};

/* One vendor's part of a grant. */
typedef struct share {
    const generic_maker *maker;
    const accel_entry **entries; /* the granted ones, by their numbers */
    size_t count;
    size_t bound;     /* of the vendor's devices; a fence has taken out those that it refuses */
    size_t reachable; /* likewise */
} share;

/* Ascend takes its numbers in rising order only, and the others do not mind. */
static int compare_indices(const void *a, const void *b)
{
    return (*(const accel_entry *const *)a)->unmasked_index -
           (*(const accel_entry *const *)b)->unmasked_index;
}

static share share_of(const accel_host *host, const accel_grant *grant, const generic_maker *maker,
                      const accel_entry **room)
{
    share s = {.maker = maker, .entries = room};
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++) {
        if (generic_is_made_by(entry, maker)) {
            s.bound += !host->has_fault(entry, ACCEL_STATE_NO_DRIVER);
            s.reachable += accel_is_reachable(host, entry);
        }
    }
    for (size_t i = 0; i < grant->entry_count; i++)
        if (generic_is_made_by(grant->entries[i], maker))
            s.entries[s.count++] = grant->entries[i];
    qsort(s.entries, s.count, sizeof *s.entries, compare_indices);
    return s;
}

/* Whether a fence takes away a device that comes before a granted one, and so may renumber it. */
static bool is_shifted(const share *s)
{
    return s->maker->mask->counting != COUNT_FIXED &&
           s->entries[s->count - 1]->unmasked_index >= (int64_t)s->reachable;
}

/* Of each device, the cores that the caller's own mask leaves, as ranges. */
static const char *list_cores(const accel_host *host, const share *s)
{
    generic_setting setting = generic_read_mask(host, s->maker);
    const char *done = "";
    const char *text = "";
    long long start = -1;
    long long last = -2;
    for (size_t i = 0; i < s->count; i++) {
        int64_t width = generic_width(host, s->maker->mask, s->entries[i]);
        int64_t first = s->entries[i]->unmasked_index * width;
        for (long long core = first; core < first + width; core++) {
            if (setting.variable && !generic_names_number(&setting, core))
                continue;
            if (core != last + 1) {
                done = *text ? host->format(host, "%s,", text) : "";
                start = core;
            }
            last = core;
            text = start == last ? host->format(host, "%s%lld", done, start)
                                 : host->format(host, "%s%lld-%lld", done, start, last);
        }
    }
    return text;
}

/* Whether the caller's own mask leaves only some cores of a granted device. */
static bool is_partial(const accel_host *host, const share *s)
{
    generic_setting setting = generic_read_mask(host, s->maker);
    for (size_t i = 0; s->maker->mask->cores && setting.variable && i < s->count; i++) {
        int64_t width = generic_width(host, s->maker->mask, s->entries[i]);
        for (int64_t core = 0; core < width; core++)
            if (!generic_names_number(&setting, s->entries[i]->unmasked_index * width + core))
                return true;
    }
    return false;
}

static const char *list_numbers(const accel_host *host, const share *s)
{
    if (s->maker->mask->cores)
        return list_cores(host, s);
    const char *text = "";
    for (size_t i = 0; i < s->count; i++)
        text = host->format(host, "%s%s%d", text, i ? "," : "", s->entries[i]->unmasked_index);
    return text;
}

static accel_status hand_over_share(const accel_host *host, const accel_grant *grant,
                                    const share *s)
{
    const generic_mask *mask = s->maker->mask;
    bool lacks_number = s->count && s->entries[0]->unmasked_index < 0;
    bool shifts = s->count && is_shifted(s);
    if (shifts && mask->counting == COUNT_BY_DRIVER)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                          "cannot name %s in %s behind a fence: whether the driver still counts "
                          "the devices before it depends on its version; leave out the fence, or "
                          "use a container",
                          s->entries[s->count - 1]->id, mask->variable);
    if (shifts && is_partial(host, s))
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                          "cannot keep to the cores in %s behind a fence, which may renumber them; "
                          "leave out the fence, or name whole devices there",
                          mask->variable);
    if (lacks_number && s->count < s->reachable)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED,
                          "cannot name %s in %s: nothing tells which number its runtime gives it, "
                          "as when nodes are not numbered in address order; take all of these "
                          "devices, or use --fence",
                          s->entries[0]->id, mask->variable);
    if (mask->fallback)
        grant->set_variable(grant, mask->fallback, NULL);
    /* A job that can reach no other device needs no number. */
    if (lacks_number || shifts) {
        grant->set_variable(grant, mask->variable, NULL);
        return ACCEL_OK;
    }
    grant->set_variable(grant, mask->variable, s->count ? list_numbers(host, s) : mask->none);
    bool is_all =
        s->count && accel_number_property(host, *s->entries, KEY_PEERS) < (int64_t)s->count;
    return mask->accompany ? mask->accompany(host, grant, s->entries, s->count, is_all) : ACCEL_OK;
}

accel_status generic_hand_over(const accel_host *host, const accel_grant *grant)
{
    const accel_entry **room = host->alloc(host, grant->entry_count + 1, sizeof *room);
    if (!room)
        return accel_fail_memory(host);
    accel_status status = ACCEL_OK;
    for (const generic_maker *maker = generic_makers; maker->vendor && status == ACCEL_OK;
         maker++) {
        share s = share_of(host, grant, maker, room);
        if (maker->mask && s.bound)
            status = hand_over_share(host, grant, &s);
    }
    return status;
}
