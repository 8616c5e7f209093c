/* The grammar of ONEAPI_DEVICE_SELECTOR, as Intel's SYCL runtime reads it:
 *
 *     TERM;TERM...    [!]BACKEND:DEVICE,DEVICE...    TYPE or NUMBER or *, then .TILE and .ENGINE
 *
 * Case does not matter, and empty terms and devices are skipped. */
#include "sycl.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static const char *const backends[] = {
    "*", "level_zero", "opencl", "cuda", "hip", "native_cpu", "offload", "host", NULL,
};
static const char *const types[] = {"cpu", "gpu", "npu", "acc", "fpga", "custom", "host", NULL};

static bool is_among(const char *word, const char *const *words)
{
    while (*words && strcmp(*words, word) != 0)
        words++;
    return *words != NULL;
}

/* As std::stoi: blanks may lead, and anything may follow. */
static bool read_number(const char *text, int32_t *out_number)
{
    char *end = NULL;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    *out_number = (int32_t)number;
    return end != text && errno != ERANGE && number == *out_number;
}

/* At most two, and none by number below a wildcard. */
static bool are_valid_parts(const char *parts, bool is_below_wildcard)
{
    int32_t number;
    for (int depth = 0; parts && *parts; depth++, parts = strchr(parts + 1, '.')) {
        bool is_wildcard = parts[1] == '*';
        if (depth == 2 || (!is_wildcard && (is_below_wildcard || !read_number(parts + 1, &number))))
            return false;
        is_below_wildcard = is_wildcard;
    }
    return true;
}

static bool read_device(const accel_host *host, const char *text, lz_target *target)
{
    size_t length = strcspn(text, ".");
    target->device = host->format(host, "%.*s", (int)length, text);
    target->parts = text + length;
    if (is_among(target->device, types))
        return !*target->parts;
    target->is_numbered = strcmp(target->device, "*") != 0;
    return (!target->is_numbered || read_number(target->device, &target->number)) &&
           are_valid_parts(target->parts, !target->is_numbered);
}

/* Returns what is wrong with it, or NULL. */
static const char *read_term(const accel_host *host, char *term, lz_selector *selector)
{
    char *devices = strchr(term, ':');
    if (!devices || !devices[1] || strchr(devices + 1, ':'))
        return host->format(host, "\"%.64s\" is not BACKEND:DEVICES", term);
    *devices++ = '\0';
    lz_target target = {.discards = *term == '!'};
    target.backend = term + target.discards;
    if (!is_among(target.backend, backends))
        return host->format(host, "\"%.64s\" is not one of SYCL's backends", target.backend);

    for (char *device; (device = strsep(&devices, ","));) {
        if (!*device)
            continue;
        lz_target *added = &selector->targets[selector->count++];
        *added = target;
        if (added > selector->targets && added[-1].discards && !added->discards)
            return "terms with \"!\" must come last";
        if (!read_device(host, device, added))
            return host->format(host, "\"%.64s\" is not a device", device);
    }
    return NULL;
}

lz_selector lz_read_selector(const accel_host *host)
{
    const char *text = host->getenv(host, LZ_SELECTOR);
    if (!text || !*text)
        return (lz_selector){0};
    size_t length = strlen(text);
    char *terms = host->alloc(host, length + 1, 1);
    lz_selector selector = {.text = text,
                            .targets = host->alloc(host, length / 2 + 1, sizeof(lz_target))};
    for (size_t i = 0; terms && i < length; i++)
        terms[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
    for (char *term; selector.targets && !selector.error && (term = strsep(&terms, ";"));)
        selector.error = *term ? read_term(host, term, &selector) : NULL;
    return selector;
}

bool lz_target_is_for(const lz_target *target, const char *backend)
{
    return strcmp(target->backend, "*") == 0 || strcmp(target->backend, backend) == 0;
}
