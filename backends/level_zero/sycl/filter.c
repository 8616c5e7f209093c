/* Which GPUs ONEAPI_DEVICE_SELECTOR leaves. SYCL meets each twice, through Level Zero and through
 * OpenCL, under different numbers. */
#include "sycl.h"

#include <stdlib.h>
#include <string.h>

/* A GPU as one of SYCL's backends has it. */
typedef struct sycl_device {
    const char *backend;
    int64_t number; /* or ACCEL_UNKNOWN */
    int sub_device_count;
} sycl_device;

static lz_answer least(lz_answer a, lz_answer b)
{
    return a < b ? a : b;
}

static lz_answer most(lz_answer a, lz_answer b)
{
    return a > b ? a : b;
}

static lz_answer opposite(lz_answer answer)
{
    return LZ_YES - answer;
}

/* A target that discards a sub-device discards its whole device. */
static lz_answer matches(const lz_target *target, const sycl_device *device)
{
    if (!lz_target_is_for(target, device->backend))
        return LZ_NO;
    unsigned long sub_device = *target->parts ? strtoul(target->parts + 1, NULL, 10) : 0;
    if (*target->parts && !target->discards && sub_device >= (unsigned)device->sub_device_count)
        return LZ_NO;
    if (!target->is_numbered)
        return *target->device == '*' || strcmp(target->device, "gpu") == 0 ? LZ_YES : LZ_NO;
    if (device->number == ACCEL_UNKNOWN)
        return LZ_MAYBE;
    return device->number == target->number ? LZ_YES : LZ_NO;
}

static lz_answer lets_through(const lz_selector *selector, const sycl_device *device)
{
    bool only_discards = selector->count > 0 && selector->targets->discards;
    lz_answer accepted = !selector->text || only_discards ? LZ_YES : LZ_NO;
    lz_answer discarded = selector->error ? LZ_YES : LZ_NO;
    for (size_t i = 0; i < selector->count && !selector->error; i++) {
        lz_answer *answer = selector->targets[i].discards ? &discarded : &accepted;
        *answer = most(*answer, matches(&selector->targets[i], device));
    }
    return least(accepted, opposite(discarded));
}

/* Without ZEX_NUMBER_OF_CCS, only a card of several tiles can be divided. */
static int count_sub_devices(const lz_lineup *lineup, const accel_entry *entry)
{
    const lz_card *card = lz_card_of(lineup, entry);
    int tiles = card ? __builtin_popcount(card->visible_tiles & lz_tiles_of(entry)) : 0;
    return tiles > 1 ? tiles : 0;
}

lz_answer lz_sycl_lists(const accel_host *host, const lz_lineup *lineup,
                        const lz_selector *selector, const accel_entry *entry)
{
    bool is_listed = host->runtime_numbered(host) ? entry->device_index != ACCEL_UNKNOWN
                                                  : lz_is_visible(lineup, entry);
    sycl_device device = {"level_zero", entry->device_index, count_sub_devices(lineup, entry)};
    return is_listed && entry->kind == ACCEL_KIND_GPU ? lets_through(selector, &device) : LZ_NO;
}

static lz_answer sycl_lists_as_opencl(const accel_host *host, const lz_lineup *lineup,
                                      const lz_selector *selector, const accel_entry *entry)
{
    const char *index = host->property(entry, LZ_PROPERTY_OPENCL_INDEX);
    sycl_device device = {"opencl", host->parse_number(index, 10),
                          count_sub_devices(lineup, entry)};
    lz_answer is_listed = !index ? LZ_MAYBE : device.number == ACCEL_UNKNOWN ? LZ_NO : LZ_YES;
    return least(is_listed, lets_through(selector, &device));
}

bool lz_selector_needs_opencl(const lz_selector *selector)
{
    bool counts_opencl = false;
    for (size_t i = 0; i < selector->count && !selector->error; i++)
        counts_opencl |=
            selector->targets[i].is_numbered && lz_target_is_for(&selector->targets[i], "opencl");
    return counts_opencl ||
           (lets_through(selector, &(sycl_device){"level_zero", ACCEL_UNKNOWN, 0}) != LZ_YES &&
            lets_through(selector, &(sycl_device){"opencl", ACCEL_UNKNOWN, 0}) != LZ_NO);
}

/* "!level_zero:0" means that card, though SYCL would still reach it through OpenCL. */
static lz_answer is_discarded_by_number(const lz_selector *selector, const accel_entry *entry)
{
    sycl_device device = {"level_zero", entry->device_index, 0};
    lz_answer answer = LZ_NO;
    for (size_t i = 0; i < selector->count && !selector->error; i++) {
        if (selector->targets[i].discards && selector->targets[i].is_numbered)
            answer = most(answer, matches(&selector->targets[i], &device));
    }
    return answer;
}

static void add_fault(const accel_host *host, const lz_selector *selector, const accel_entry *entry,
                      lz_answer is_left)
{
    if (is_left == LZ_MAYBE)
        host->add_fault(entry, ACCEL_STATE_UNKNOWN, "needs-probe",
                        "only a probe can tell whether " LZ_SELECTOR " leaves it",
                        "Run accel-ls on the machine itself, without --no-probe.");
    else if (selector->error)
        accel_hide(host, entry, LZ_SELECTOR, selector->text,
                   host->format(host, ", which SYCL refuses: %s", selector->error),
                   "Write " LZ_SELECTOR " like level_zero:0,1 or level_zero:*, or unset it.");
    else
        accel_hide(host, entry, LZ_SELECTOR, selector->text, "",
                   "Have " LZ_SELECTOR
                   " accept level_zero:N, where N is its device_index, or unset the variable.");
}

void lz_apply_selector(const accel_host *host, const lz_lineup *lineup, const lz_selector *selector)
{
    const accel_entry *entry;
    for (size_t i = 0; selector->text && (entry = host->entry_at(host, i)); i++) {
        if (entry->kind != ACCEL_KIND_GPU || !lz_is_counted(host, entry) ||
            host->has_fault(entry, ACCEL_STATE_HIDDEN))
            continue;
        /* What Level Zero leaves out for another reason has its fault already. */
        sycl_device device = {"level_zero", entry->device_index, count_sub_devices(lineup, entry)};
        lz_answer by_opencl = least(sycl_lists_as_opencl(host, lineup, selector, entry),
                                    opposite(is_discarded_by_number(selector, entry)));
        lz_answer is_left = most(lets_through(selector, &device), by_opencl);
        if (is_left == LZ_MAYBE && host->runtime_numbered(host))
            is_left = LZ_NO;
        if (is_left != LZ_YES)
            add_fault(host, selector, entry, is_left);
    }
}
