/* A hand-over's masks renumber the devices, so the numbers in the caller's selector must follow.
 * The rest of it stays, since it also chooses between SYCL's backends. */
#include "sycl.h"

#include <string.h>

static bool is_granted(const accel_grant *grant, const accel_entry *entry)
{
    for (size_t i = 0; i < grant->entry_count; i++) {
        if (grant->entries[i] == entry)
            return true;
    }
    return false;
}

/* This and the next give NULL for a device that the masks will hide. */
static const char *level_zero_number(const accel_host *host, const accel_grant *grant, int32_t old)
{
    bool is_left = false;
    int number = 0;
    for (size_t i = 0; i < grant->entry_count; i++) {
        const accel_entry *entry = grant->entries[i];
        if (entry->kind == ACCEL_KIND_GPU && entry->device_index != ACCEL_UNKNOWN) {
            is_left |= entry->device_index == old;
            number += entry->device_index < old;
        }
    }
    return is_left ? host->format(host, "%d", number) : NULL;
}

/* OpenCL also counts devices that no mask hides, such as CPUs. */
static const char *opencl_number(const accel_host *host, const accel_grant *grant, int32_t old)
{
    int32_t number = old;
    const accel_entry *entry;
    for (size_t i = 0; (entry = host->entry_at(host, i)); i++) {
        int64_t index = accel_number_property(host, entry, LZ_PROPERTY_OPENCL_INDEX);
        if (index == ACCEL_UNKNOWN || is_granted(grant, entry))
            continue;
        if (index == old)
            return NULL;
        number -= index < old;
    }
    return host->format(host, "%d", number);
}

static const char *new_device(const accel_host *host, const accel_grant *grant,
                              const lz_target *target, const char *backend)
{
    if (strcmp(backend, "level_zero") == 0)
        return level_zero_number(host, grant, target->number);
    if (strcmp(backend, "opencl") == 0)
        return opencl_number(host, grant, target->number);
    /* Their own masks will leave only what is granted. */
    if (strcmp(backend, "cuda") == 0 || strcmp(backend, "hip") == 0)
        return target->discards ? NULL : "*";
    return target->device;
}

static void add_term(const accel_host *host, lz_texts *to, const lz_target *target,
                     const char *backend, const char *device)
{
    if (device)
        to->texts[to->count++] =
            host->format(host, "%s%s:%s%s", target->discards ? "!" : "", backend, device,
                         *device == '*' && target->is_numbered ? "" : target->parts);
}

static char *join_terms(const accel_host *host, const lz_texts *all)
{
    const char *joined = accel_join(host, all->texts, all->count);
    char *text = host->alloc(host, strlen(joined) + 1, 1);
    for (size_t i = 0; text && joined[i]; i++)
        text[i] = (char)(joined[i] == ',' ? ';' : joined[i]);
    return text;
}

void lz_hand_over_selector(const accel_host *host, const accel_grant *grant)
{
    static const char *const masked[] = {"level_zero", "opencl", "cuda", "hip"};
    lz_selector selector = lz_read_selector(host);
    /* An empty value is meant as none, but SYCL refuses it. */
    if (!selector.text && host->getenv(host, LZ_SELECTOR))
        grant->set_variable(grant, LZ_SELECTOR, NULL);
    bool has_numbers = false;
    for (size_t i = 0; i < selector.count && !selector.error; i++)
        has_numbers |= selector.targets[i].is_numbered;
    lz_texts all = {host->alloc(host, selector.count + 1, sizeof masked), 0};
    if (!has_numbers || !all.texts)
        return;

    /* With no term left that accepts, SYCL would accept everything. */
    const char *fallback = selector.targets->discards ? "*:*" : "level_zero:gpu";
    for (const lz_target *t = selector.targets; t < selector.targets + selector.count; t++) {
        if (t->discards && all.count == 0)
            all.texts[all.count++] = fallback;
        if (!t->is_numbered)
            add_term(host, &all, t, t->backend, t->device);
        else if (*t->backend != '*')
            add_term(host, &all, t, t->backend, new_device(host, grant, t, t->backend));
        else
            for (size_t i = 0; i < ACCEL_LENGTH_OF(masked); i++)
                add_term(host, &all, t, masked[i], new_device(host, grant, t, masked[i]));
    }
    grant->set_variable(grant, LZ_SELECTOR, all.count ? join_terms(host, &all) : fallback);
}
