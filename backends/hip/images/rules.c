/* Which image of a bundle HIP can use on a device, as ROCr's table of ISAs has it. */
#include "images.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *generic;
    const char *covers;
} generics[] = {
    {"gfx9-generic", " gfx900 gfx902 gfx904 gfx906 gfx909 gfx90c "},
    {"gfx9-4-generic", " gfx942 gfx950 "},
    {"gfx10-1-generic", " gfx1010 gfx1011 gfx1012 gfx1013 "},
    {"gfx10-3-generic", " gfx1030 gfx1031 gfx1032 gfx1033 gfx1034 gfx1035 gfx1036 "},
    {"gfx11-generic", " gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151 gfx1152 gfx1153 "},
    {"gfx12-generic", " gfx1200 gfx1201 "},
    {"gfx12-5-generic", " gfx1250 gfx1251 "},
};

bool hip_parse_target_id(const char *text, hip_target_id *out_id)
{
    *out_id = (hip_target_id){0};
    size_t length = strcspn(text, ":");
    if (length >= sizeof out_id->processor)
        return false;
    memcpy(out_id->processor, text, length);
    for (text += length; *text; text += length) {
        length = 1 + strcspn(text + 1, ":");
        char sign = text[length - 1];
        char *feature = length == sizeof ":xnack" && !strncmp(text, ":xnack", length - 1)
                            ? &out_id->xnack
                        : length == sizeof ":sramecc" && !strncmp(text, ":sramecc", length - 1)
                            ? &out_id->sramecc
                            : NULL;
        if (!feature || (sign != '+' && sign != '-'))
            return false;
        *feature = sign;
    }
    return true;
}

/* ---- Targets ---- */

/* "6.2", "6.2.41133" or "rocm 6.2". A major version alone says too little. Negative for no version.
 */
static int parse_release(const char *text)
{
    if (strncmp(text, "rocm", 4) == 0)
        text += 4 + strspn(text + 4, " -");
    size_t digits = strspn(text, "0123456789");
    if (!digits || digits > 2 || text[strspn(text, "0123456789.-")])
        return -1;
    return accel_parse_release(text) ? accel_parse_release(text) : -1;
}

static void aim_at_device(const accel_host *host, const accel_device_info *device, hip_rules *rules)
{
    const char *target_id = host->property(device, "target_id");
    const char *hardware = host->property(device, HIP_HARDWARE_ARCH);
    if (device->arch)
        hip_parse_target_id(target_id ? target_id : device->arch, &rules->device);
    if (hardware && strcmp(hardware, rules->device.processor) != 0)
        rules->hardware = hardware;
    int release = hip_release(host, device);
    rules->release = release % 100 == 99 ? 0 : release;
}

static accel_status aim_at_description(const accel_host *host, const accel_target *target,
                                       hip_rules *rules)
{
    rules->is_described = true;
    if (!hip_parse_target_id(target->arch, &rules->device))
        return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                          "\"%.64s\" has a feature that is not known; write it as in "
                          "gfx90a:sramecc+:xnack-",
                          target->arch);
    if (target->driver && (rules->release = parse_release(target->driver)) < 0)
        return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                          "\"%.64s\" is no ROCm version; give one such as 6.2", target->driver);
    const char *value = host->getenv(host, "HSA_OVERRIDE_GFX_VERSION");
    const char *override = value ? hip_parse_override(host, value) : NULL;
    if (override && strcmp(override, rules->device.processor) != 0) {
        rules->hardware = host->format(host, "%s", rules->device.processor);
        snprintf(rules->device.processor, sizeof rules->device.processor, "%s", override);
    }
    return ACCEL_OK;
}

accel_status hip_aim(const accel_host *host, accel_target *target)
{
    if (!target->device && hip_arch_rank(target->arch) < 0)
        return ACCEL_ERROR_UNSUPPORTED;
    hip_rules *rules = host->alloc(host, 1, sizeof *rules);
    if (!rules)
        return ACCEL_ERROR_OUT_OF_MEMORY;
    accel_status status = ACCEL_OK;
    if (target->device)
        aim_at_device(host, target->device, rules);
    else
        status = aim_at_description(host, target, rules);
    hip_target_id *id = &rules->device;
    const char *xnack = host->getenv(host, "HSA_XNACK");
    if (!id->xnack && xnack && (strcmp(xnack, "0") == 0 || strcmp(xnack, "1") == 0))
        id->xnack = *xnack == '1' ? '+' : '-';
    target->rules = rules;
    target->label =
        host->format(host, "%s%s%s%s%s", *id->processor ? id->processor : "an unknown chip",
                     id->sramecc ? host->format(host, ":sramecc%c", id->sramecc) : "",
                     id->xnack ? host->format(host, ":xnack%c", id->xnack) : "",
                     rules->hardware ? host->format(host, " (really %s)", rules->hardware) : "",
                     rules->release ? host->format(host, " with ROCm %d.%d", rules->release / 100,
                                                   rules->release % 100)
                                    : "");
    return status;
}

/* ---- Images ---- */

static bool covers(const char *built, const char *processor)
{
    char word[ACCEL_ARCH_BYTES + 2];
    for (size_t i = 0; i < ACCEL_LENGTH_OF(generics); i++) {
        if (strcmp(generics[i].generic, built) == 0) {
            snprintf(word, sizeof word, " %s ", processor);
            return strstr(generics[i].covers, word) != NULL;
        }
    }
    return strcmp(built, processor) == 0 || strcmp(built, HIP_SPIRV) == 0;
}

int hip_release_for(const accel_image *image, const char **out_trait)
{
    const struct {
        bool applies;
        int release;
        const char *trait;
    } needs[] = {
        {HIP_BUNDLE_VERSION(image) >= 3, HIP_RELEASE(7, 0), "a compressed bundle of version 3"},
        {strcmp(image->arch, HIP_SPIRV) == 0, HIP_RELEASE(6, 4), "SPIR-V"},
        {strstr(image->arch, "-generic") != NULL, HIP_RELEASE(6, 4), "a generic target"},
        {HIP_OBJECT_VERSION(image) >= 6, HIP_RELEASE(6, 3), "a code object of version 6"},
        {HIP_BUNDLE_VERSION(image) >= 1, HIP_RELEASE(6, 2), "a compressed bundle"},
        {HIP_OBJECT_VERSION(image) == 5, HIP_RELEASE(5, 1), "a code object of version 5"},
        {HIP_OBJECT_VERSION(image) == 4, HIP_RELEASE(4, 1), "a code object of version 4"},
        {true, 0, NULL},
    };
    size_t i = 0;
    while (!needs[i].applies)
        i++;
    *out_trait = needs[i].trait;
    return needs[i].release;
}

/* A file that was built for a later major version than the machine's brings a runtime with it. */
static int release_for_file(const hip_rules *rules, const accel_file_info *file)
{
    static const char runtime[] = "libamdhip64.so.";
    for (size_t i = 0; i < file->needed_count && !rules->is_described; i++)
        if (strncmp(file->needed[i], runtime, strlen(runtime)) == 0 &&
            strtol(file->needed[i] + strlen(runtime), NULL, 10) > rules->release / 100)
            return 0;
    return rules->release;
}

static hip_obstacle obstacle_to(const hip_rules *rules, int release, const accel_image *image,
                                hip_target_id *built)
{
    const hip_target_id *device = &rules->device;
    const char *trait;
    if (!hip_parse_target_id(image->arch, built) || !covers(built->processor, device->processor))
        return HIP_OTHER_PROCESSOR;
    if ((built->xnack && device->xnack && built->xnack != device->xnack) ||
        (built->sramecc && device->sramecc && built->sramecc != device->sramecc))
        return HIP_FEATURE_DIFFERS;
    if (release && release < hip_release_for(image, &trait))
        return HIP_NEEDS_NEWER_RUNTIME;
    /* xnack is off unless the user turns it on. */
    return (built->xnack == '+' && !device->xnack) || (built->sramecc && !device->sramecc)
               ? HIP_FEATURE_UNKNOWN
               : HIP_NO_OBSTACLE;
}

const accel_image *hip_nearest(const hip_rules *rules, const accel_container *container,
                               hip_obstacle *out_obstacle)
{
    int release = release_for_file(rules, container->file);
    const accel_image *best = NULL;
    char sramecc_seen = 0;
    for (size_t i = 0; i < container->image_count; i++) {
        const accel_image *image = container->images[i];
        hip_target_id built;
        hip_obstacle obstacle = obstacle_to(rules, release, image, &built);
        /* With an image for each setting, the setting does not matter. */
        if (obstacle == HIP_FEATURE_UNKNOWN && (built.xnack != '+' || rules->device.xnack)) {
            obstacle = sramecc_seen && sramecc_seen != built.sramecc ? HIP_NO_OBSTACLE : obstacle;
            sramecc_seen = built.sramecc;
        }
        if (!best || obstacle < *out_obstacle ||
            (obstacle == *out_obstacle && (best->flags & ACCEL_IMAGE_INTERMEDIATE))) {
            best = image;
            *out_obstacle = obstacle;
        }
    }
    return best;
}

accel_verdict hip_fit(const accel_target *target, const accel_container *container)
{
    const hip_rules *rules = target->rules;
    hip_obstacle obstacle = HIP_OTHER_PROCESSOR;
    const accel_image *image = hip_nearest(rules, container, &obstacle);
    if (!*rules->device.processor || obstacle == HIP_FEATURE_UNKNOWN)
        return ACCEL_VERDICT_UNKNOWN;
    if (obstacle != HIP_NO_OBSTACLE)
        return ACCEL_VERDICT_NO;
    return image->flags & ACCEL_IMAGE_INTERMEDIATE ? ACCEL_VERDICT_JIT : ACCEL_VERDICT_NATIVE;
}
