#include "mask.h"

#include "backend.h"

#include <stdlib.h>
#include <string.h>

enum {
    NO_GPU = -1,
    SHORTEST_ROCR_UUID = 5, /* "GPU-" and one digit */
    FIRST_WITH_EMPTY_MASKS = HIP_RELEASE(5, 5),
    FIRST_WITH_HIP_UUIDS = HIP_RELEASE(6, 2),
};

/* One mask at work. It picks from the GPUs that are offered, by giving each a device_index. */
typedef struct stage {
    const accel_host *host;
    hip_prediction *prediction;
    hip_gpu **offered;
    int32_t offered_count;
    int32_t picked_count;
    bool used_numbers;
    const char *ended_by;
} stage;

static int32_t take_number(stage *s, int64_t number)
{
    if (number < 0 || number >= s->offered_count)
        return NO_GPU;
    s->used_numbers = true;
    return (int32_t)number;
}

static const char *uuid_of(const hip_gpu *gpu)
{
    return gpu->entry ? gpu->entry->uuid : NULL;
}

/* False if the GPU was picked before. */
static bool pick(stage *s, int32_t position)
{
    if (s->offered[position]->device_index != ACCEL_UNKNOWN)
        return false;
    s->offered[position]->device_index = s->picked_count++;
    return true;
}

/* ---- ROCR_VISIBLE_DEVICES, as ROCr's RvdFilter reads it ---- */

/* A prefix in any case, which must fit one GPU alone: partitions that share a UUID never match. */
static int32_t find_rocr_uuid(const stage *s, const char *prefix)
{
    size_t length = strlen(prefix);
    int32_t found = NO_GPU;
    for (int32_t i = 0; i < s->offered_count && length >= SHORTEST_ROCR_UUID; i++) {
        if (!accel_uuid_starts_with(uuid_of(s->offered[i]), prefix))
            continue;
        if (found != NO_GPU)
            return NO_GPU;
        found = i;
    }
    return found;
}

static int32_t find_rocr_item(stage *s, const char *item)
{
    if (*item == 'G' || *item == 'g')
        return find_rocr_uuid(s, item);
    char *end;
    int32_t number = (int32_t)strtol(item, &end, 0); /* ROCr keeps only 32 bits too */
    return *end ? NO_GPU : take_number(s, number);
}

static void pick_as_rocr(stage *s, const char *rest)
{
    const char *item;
    while (s->picked_count < s->offered_count && (item = accel_next_item(s->host, &rest))) {
        item = accel_trim(s->host, item);
        if (!*item) {
            s->prediction->rocr_breaks_init = true; /* it throws, and hsa_init fails */
            return;
        }
        int32_t position = find_rocr_item(s, item);
        if (position == NO_GPU || !pick(s, position)) {
            s->ended_by = item;
            return;
        }
    }
}

/* ---- HIP_VISIBLE_DEVICES and CUDA_VISIBLE_DEVICES, as ROCclr's Device::init reads them ---- */

static const char *unquote(const accel_host *host, const char *value)
{
    const char *first = value + strspn(value, " ");
    const char *last = strrchr(value, '"');
    if (*first != '"' || last == first || last[1 + strspn(last + 1, " ")] != '\0')
        return value;
    return host->format(host, "%.*s", (int)(last - first - 1), first + 1);
}

/* A prefix in lower case; the first GPU that it fits wins. */
static int32_t find_hip_uuid(const stage *s, const char *prefix)
{
    for (int32_t i = 0; i < s->offered_count; i++) {
        const char *uuid = uuid_of(s->offered[i]);
        if (strncmp(uuid ? uuid : "GPU-XX", prefix, strlen(prefix)) == 0)
            return i;
    }
    return NO_GPU;
}

static int32_t find_hip_item(stage *s, const char *item)
{
    if (strncmp(item, "GPU-", 4) == 0 && s->prediction->release >= FIRST_WITH_HIP_UUIDS)
        return find_hip_uuid(s, item);
    bool is_plain = item[strspn(item, "0123456789")] == '\0' && (item[0] != '0' || !item[1]);
    return is_plain ? take_number(s, s->host->parse_number(item, 10)) : NO_GPU;
}

static void pick_as_hip(stage *s, const char *value)
{
    const char *rest = unquote(s->host, value);
    for (const char *item; (item = accel_next_item(s->host, &rest));) {
        int32_t position = find_hip_item(s, item);
        if (position == NO_GPU) {
            s->ended_by = item;
            return;
        }
        pick(s, position); /* unlike ROCr, it passes over a repeat */
    }
}

/* To ROCclr, a value that is empty once its quotes are gone is unset. Newer releases first turn a
 * really empty one into a blank, which hides everything. */
static hip_mask read_hip_mask(const accel_host *host, int release)
{
    static const char *const names[] = {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"};
    for (size_t i = 0; i < ACCEL_LENGTH_OF(names); i++) {
        const char *value = host->getenv(host, names[i]);
        if (value && (*value ? *unquote(host, value) != '\0' : release >= FIRST_WITH_EMPTY_MASKS))
            return (hip_mask){names[i], .value = value};
    }
    return (hip_mask){0};
}

/* ---- The chain ---- */

/* Offers the GPUs that have a device_index, in its order, and leaves one only on those picked. */
static void apply(const accel_host *host, hip_prediction *prediction, hip_mask *mask,
                  void (*pick_from)(stage *, const char *))
{
    stage s = {.host = host, .prediction = prediction};
    size_t count = prediction->gpu_count + prediction->unreadable_count;
    s.offered = mask->name ? host->alloc(host, count, sizeof *s.offered) : NULL;
    if (!s.offered)
        return;
    for (size_t i = 0; i < count; i++) {
        hip_gpu *gpu = &prediction->gpus[i];
        if (gpu->device_index != ACCEL_UNKNOWN) {
            s.offered[gpu->device_index] = gpu;
            s.offered_count++;
            gpu->device_index = ACCEL_UNKNOWN;
        }
    }
    pick_from(&s, mask->value);
    mask->ended_by = s.ended_by;
    for (int32_t i = 0; i < s.offered_count; i++) {
        if (prediction->rocr_breaks_init)
            s.offered[i]->device_index = ACCEL_UNKNOWN;
        if (s.offered[i]->device_index == ACCEL_UNKNOWN)
            s.offered[i]->hidden_by = mask;
    }
    if (s.used_numbers && s.picked_count < s.offered_count && !prediction->rocr_breaks_init)
        prediction->depends_on_order = true;
}

static bool is_in_kfd_order(const accel_host *host, const accel_entry *entry)
{
    return host->property(entry, HIP_HSA_NODE) != NULL;
}

/* unreadable lists, in order, the numbers that go to GPUs with no entry. */
static bool count_from_zero(const accel_host *host, hip_prediction *prediction,
                            bool (*counts)(const accel_host *, const accel_entry *),
                            const char *unreadable)
{
    hip_gpu *nameless = prediction->gpus + prediction->gpu_count;
    size_t nameless_count = 0;
    for (const char *item; (item = accel_next_item(host, &unreadable));) {
        int32_t index = (int32_t)host->parse_number(item, 10);
        nameless[nameless_count++] = (hip_gpu){.unmasked_index = index};
    }
    int32_t next = 0;
    size_t passed = 0;
    for (size_t i = 0; i < prediction->gpu_count; i++) {
        while (passed < nameless_count && nameless[passed].unmasked_index == next)
            nameless[passed++].device_index = next++;
        const accel_entry *entry = host->entry_at(host, i);
        int32_t index = counts(host, entry) ? next++ : ACCEL_UNKNOWN;
        prediction->gpus[i] = (hip_gpu){entry, .unmasked_index = index, .device_index = index};
    }
    bool counted_an_entry = (size_t)next > passed;
    while (passed < nameless_count)
        nameless[passed++].device_index = next++;
    prediction->unreadable_count = nameless_count;
    return counted_an_entry;
}

const hip_prediction *hip_predict(const accel_host *host)
{
    const accel_entry *first = host->entry_at(host, 0);
    const char *unreadable = first ? host->property(first, HIP_UNREADABLE) : NULL;
    if (!unreadable)
        unreadable = "";
    size_t count = host->entry_count(host);
    hip_prediction *prediction = host->alloc(host, 1, sizeof *prediction);
    hip_gpu *gpus = host->alloc(host, count + strlen(unreadable) + 1, sizeof *gpus);
    if (!prediction || !gpus)
        return NULL;
    *prediction = (hip_prediction){.gpus = gpus, .gpu_count = count};
    if (!first)
        return prediction;
    prediction->release = hip_release(host, first);
    prediction->unordered = !count_from_zero(host, prediction, is_in_kfd_order, unreadable);
    if (prediction->unordered)
        count_from_zero(host, prediction, accel_is_reachable, "");

    const char *rocr = host->getenv(host, "ROCR_VISIBLE_DEVICES");
    if (rocr)
        prediction->rocr = (hip_mask){"ROCR_VISIBLE_DEVICES", .value = rocr};
    prediction->hip = read_hip_mask(host, prediction->release);
    apply(host, prediction, &prediction->rocr, pick_as_rocr);
    apply(host, prediction, &prediction->hip, pick_as_hip);
    return prediction;
}
