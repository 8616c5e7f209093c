/* --format slurm: the lines of this node's gres.conf. */
#include "ls.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define NO_MASK "no_gpu_env"

/* Slurm numbers devices as the file lists them, and wants that to be the order of their nodes. */
static int compare_nodes(const void *a, const void *b)
{
    return strverscmp(ls_node_of(*(const accel_device_info *const *)a),
                      ls_node_of(*(const accel_device_info *const *)b));
}

/* "a100_sxm4_80gb", to be typed in --gres=gpu:TYPE:1. */
static const char *type_of(const accel_device_info *info)
{
    const char *name = ls_brief_name(info);
    char *type = tool_alloc(strlen(name) + 1, 1);
    size_t length = 0;
    for (const char *at = name; *at; at++) {
        if (isalnum((unsigned char)*at))
            type[length++] = (char)tolower((unsigned char)*at);
        else if (length && type[length - 1] != '_')
            type[length++] = '_';
    }
    if (length && type[length - 1] == '_')
        type[--length] = '\0';
    return length ? type : info->backend;
}

static const char *flags_of(const accel_device_info *info)
{
    const char *flags = accel_device_info_property(info, "slurm_flags");
    return flags ? flags : NO_MASK;
}

/* With no flag Slurm writes a GPU's number into the masks of all vendors, and it refuses a node
 * whose GPUs differ in their flags. */
static const char *common_flags(const accel_device_info **devices, size_t count)
{
    const char *flags = NULL;
    for (size_t i = 0; i < count; i++) {
        if (devices[i]->kind != ACCEL_KIND_GPU)
            continue;
        if (flags && strcmp(flags, flags_of(devices[i])) != 0) {
            puts("# Slurm cannot set masks for the GPUs of several vendors: use ConstrainDevices.");
            return NO_MASK;
        }
        flags = flags_of(devices[i]);
    }
    return flags;
}

/* Slurm denies a job the files of the devices that it was not given, so shared nodes stay out. 0 if
 * a path would not be one word of the file. */
static size_t own_node_count(const accel_device_info *info)
{
    size_t count = 0;
    for (; count < info->node_count && !info->nodes[count]->shared; count++)
        if (strpbrk(info->nodes[count]->path, " #,[]\\\""))
            return 0;
    return count;
}

static void print_line(const accel_device_info *info, const char *flags)
{
    size_t own = own_node_count(info);
    printf("Name=%s Type=%s %s=", accel_kind_name(info->kind), type_of(info),
           own > 1 ? "MultipleFiles" : "File");
    for (size_t i = 0; i < own; i++)
        printf("%s%s", i ? "," : "", info->nodes[i]->path);
    if (info->kind == ACCEL_KIND_GPU)
        printf(" Flags=%s", flags);
    putchar('\n');
}

/* NULL if it gets a line. */
static const char *why_left_out(const ls_view *view, const accel_device_info *info)
{
    if (!own_node_count(info))
        return "no device node of its own is known";
    for (size_t i = 0; i < view->count && info->kind == ACCEL_KIND_GPU && info->integrated == 1;
         i++)
        if (view->devices[i]->kind == ACCEL_KIND_GPU && view->devices[i]->integrated != 1 &&
            ls_node_of(view->devices[i]))
            return "it is integrated, and a job that asks for a GPU could be given it";
    return NULL;
}

int ls_print_slurm(const ls_view *view)
{
    const accel_device_info **devices = tool_alloc(view->count, sizeof *devices);
    size_t count = 0;
    for (size_t i = 0; i < view->count; i++) {
        const accel_device_info *info = view->devices[i];
        const char *why = why_left_out(view, info);
        if (!why)
            devices[count++] = info;
        else if (info->kind != ACCEL_KIND_CPU)
            printf("# %s (%s) is left out: %s.\n", info->id, type_of(info), why);
    }
    qsort(devices, count, sizeof *devices, compare_nodes);
    const char *flags = common_flags(devices, count);
    /* Slurm confines jobs by node, so tiles that share one are one device to it. */
    for (size_t i = 0; i < count; i++)
        if (!i || compare_nodes(&devices[i - 1], &devices[i]) != 0)
            print_line(devices[i], flags);
    return EXIT_SUCCESS;
}
