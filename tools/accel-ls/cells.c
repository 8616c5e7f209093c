#include "ls.h"

#include <string.h>
#include <strings.h>

size_t ls_columns(const ls_options *options)
{
    return options->wide ? SIZE_MAX / 2 : tool_columns();
}

const char *ls_name_of(const ls_view *view, size_t position)
{
    const char *label = tool_label(view->routes[position]);
    return label ? label : view->devices[position]->id;
}

const char *ls_range_of(const ls_view *view, size_t position, size_t count)
{
    const accel_route *first = view->routes[position];
    if (count == 1)
        return ls_name_of(view, position);
    if (first->device_index < 0)
        return tool_format("pci:%s", view->devices[position]->pci);
    return tool_format("%s-%d", tool_label(first),
                       view->routes[position + count - 1]->device_index);
}

/* What a name can lose and still tell one model from another. */
static size_t noise_at(const char *text)
{
    static const char *const words[] = {"(R)", "(TM)", " CPU", " Processor"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strncasecmp(text, words[i], strlen(words[i])) == 0)
            return strlen(words[i]);
    return strncmp(text, " @ ", strlen(" @ ")) == 0 ? strlen(text) : 0;
}

const char *ls_brief_name(const accel_device_info *info)
{
    char *brief = tool_alloc(strlen(info->name) + 1, 1);
    char *out = brief;
    for (const char *at = info->name; *at;) {
        size_t noise = at == info->name ? 0 : noise_at(at);
        if (noise)
            at += noise;
        else
            *out++ = *at++;
    }
    const char *vendor = info->vendor ? strcasestr(brief, tool_format("%s ", info->vendor)) : NULL;
    bool is_word =
        vendor && (vendor == brief || (vendor[-1] == ' ' && info->kind == ACCEL_KIND_CPU));
    /* Bare PCI ids say nothing without their vendor. */
    return is_word && !strchr(brief, ':') ? vendor + strlen(info->vendor) + 1 : brief;
}

const char *ls_memory(int64_t part_bytes, int64_t total_bytes)
{
    double part = (double)part_bytes / (1 << 30);
    double total = (double)total_bytes / (1 << 30);
    int decimals = total < 99.95;
    if (total_bytes < 0)
        return NULL;
    return part_bytes < 0 ? tool_format("%.*f GiB", decimals, total)
                          : tool_format("%.*f/%.*f GiB", decimals, part, decimals, total);
}

const char *ls_state(const accel_device_info *info)
{
    if (info->outside_use && !info->reason)
        return "in-use";
    return info->suspended == 1 && !info->reason ? "asleep" : accel_state_name(info->state);
}

const char *ls_node_of(const accel_device_info *info)
{
    return info->node_count && !info->nodes[0]->shared ? info->nodes[0]->path : NULL;
}

table_tone ls_tone(const accel_device_info *info)
{
    accel_state state = info->state;
    if (state == ACCEL_STATE_READY)
        return info->outside_use ? TONE_WARNING : TONE_GOOD;
    return state == ACCEL_STATE_HIDDEN || state == ACCEL_STATE_BUSY || state == ACCEL_STATE_UNKNOWN
               ? TONE_WARNING
               : TONE_BAD;
}
