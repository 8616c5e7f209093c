/* What the environment does to the GPUs: first in libhsakmt, then in ROCr, then in ROCclr. */
#include "hip_sim.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void write_uuid(int gpu, char out_uuid[static 21])
{
    unsigned long long id = (unsigned long long)gpu_number(gpu, "unique_id");
    snprintf(out_uuid, 21, id ? "GPU-%016llx" : "GPU-XX", id);
}

bool write_target_id(int gpu, char out_target_id[static 256])
{
    char name[64];
    snprintf(name, sizeof name, "HSA_OVERRIDE_GFX_VERSION_%lld", gpu_number(gpu, "hsa_node"));
    const char *value = getenv(name);
    if (!value)
        value = getenv("HSA_OVERRIDE_GFX_VERSION");
    if (!value) {
        snprintf(out_target_id, 256, "%s", sim_text("hip", "gpu", gpu, "target_id", ""));
        return true;
    }
    unsigned parts[3];
    int end = 0;
    if (sscanf(value, "%u.%u.%u%n", &parts[0], &parts[1], &parts[2], &end) != 3 || value[end])
        return false;
    snprintf(out_target_id, 256, "gfx%u%x%x", parts[0], parts[1], parts[2]);
    return parts[0] < 64 && parts[1] < 256 && parts[2] < 256;
}

static bool append_once(gpu_list *list, int gpu)
{
    for (int i = 0; i < list->count; i++) {
        if (list->gpus[i] == gpu)
            return false;
    }
    list->gpus[list->count++] = gpu;
    return true;
}

static char *trim_and_raise(char *token)
{
    for (char *c = token; *c; c++)
        *c = (char)toupper((unsigned char)*c);
    for (size_t end = strlen(token); end > 0 && isspace((unsigned char)token[end - 1]); end--)
        token[end - 1] = '\0';
    return token + strspn(token, " \t\n\v\f\r");
}

static long rocr_position(const gpu_list *all, const char *token)
{
    if (*token != 'G') {
        char *end;
        long number = strtol(token, &end, 0);
        return *end ? -1 : number;
    }
    int matches = 0;
    long position = -1;
    for (int i = 0; i < all->count; i++) {
        char uuid[21];
        write_uuid(all->gpus[i], uuid);
        if (gpu_number(all->gpus[i], "unique_id") && strstr(trim_and_raise(uuid), token) == uuid) {
            matches++;
            position = i;
        }
    }
    return matches == 1 && strlen(token) >= 5 ? position : -1;
}

static bool filter_in_rocr(gpu_list *list)
{
    const char *value = getenv("ROCR_VISIBLE_DEVICES");
    if (!value)
        return true;
    char copy[4096];
    snprintf(copy, sizeof copy, "%s", value);
    gpu_list all = *list;
    list->count = 0;
    for (char *rest = copy; rest && *rest && list->count < all.count;) {
        const char *token = trim_and_raise(strsep(&rest, ","));
        if (!*token)
            return false;
        long position = rocr_position(&all, token);
        if (position < 0 || position >= all.count || !append_once(list, all.gpus[position]))
            break;
    }
    return true;
}

/* Leaves out_value empty for a flag that counts as unset. */
static void read_flag(const char *name, char *out_value, size_t bytes)
{
    const char *value = getenv(name);
    size_t length = value ? strlen(value) : 0;
    if (length >= 2 && value[0] == '"' && value[length - 1] == '"')
        snprintf(out_value, bytes, "%.*s", (int)length - 2, value + 1);
    else if (value)
        snprintf(out_value, bytes, "%s", length > 0 ? value : " ");
}

static int rocclr_position(const gpu_list *all, const char *token)
{
    for (int i = 0; i < all->count; i++) {
        char text[21];
        snprintf(text, sizeof text, "%d", i);
        if (strcmp(text, token) == 0)
            return i;
        write_uuid(all->gpus[i], text);
        if (strstr(token, "GPU-") && strstr(text, token))
            return i;
    }
    return -1;
}

static void filter_in_rocclr(gpu_list *list)
{
    char value[4096] = "";
    read_flag("HIP_VISIBLE_DEVICES", value, sizeof value);
    if (!*value)
        read_flag("CUDA_VISIBLE_DEVICES", value, sizeof value);
    if (!*value)
        return;
    gpu_list all = *list;
    list->count = 0;
    for (char *rest = value; rest;) {
        int position = rocclr_position(&all, strsep(&rest, ","));
        if (position < 0)
            break;
        append_once(list, all.gpus[position]);
    }
}

static void drop_unknown_isas(gpu_list *list)
{
    gpu_list all = *list;
    list->count = 0;
    for (int i = 0; i < all.count; i++) {
        if (!gpu_number(all.gpus[i], "unknown_isa"))
            append_once(list, all.gpus[i]);
    }
}

bool list_visible_gpus(gpu_list *out_list)
{
    out_list->count = 0;
    int count = sim_count("hip", "gpu");
    for (int gpu = 0; gpu < count && gpu < MAX_GPUS; gpu++) {
        char target_id[256];
        if (!write_target_id(gpu, target_id))
            return false;
        append_once(out_list, gpu);
    }
    if (!filter_in_rocr(out_list))
        return false;
    drop_unknown_isas(out_list);
    filter_in_rocclr(out_list);
    return true;
}
