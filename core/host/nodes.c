/* The device nodes of each entry. */
#include "host/entry.h"
#include "host/journal.h"

#include <stdlib.h>
#include <string.h>

static size_t position_of(const accel_entry *entry, const char *path)
{
    size_t i = 0;
    while (i < entry->node_count && !ax_equal(entry->nodes[i]->path, path))
        i++;
    return i;
}

/* Copies of an entry share its items, so a change makes a new one. */
void ax_add_node(const accel_entry *entry, const char *path, bool shared)
{
    ax_arena *arena = &ax_entry_of(entry)->backend->scan->arena;
    accel_device_info *info = &ax_entry_of(entry)->info;
    /* A pattern stands for a node whose name is not known. */
    if (!path || *path != '/' || strchr(path, '*') || info->node_count >= AX_MAX_LIST_ITEMS)
        return;
    accel_node *node = ax_alloc(arena, 1, sizeof *node);
    if (!node || !(node->path = ax_escaped(arena, path, AX_MAX_SENTENCE_BYTES)))
        return;
    node->struct_size = sizeof *node;
    node->shared = shared;
    size_t position = position_of(entry, node->path);
    if (position < info->node_count)
        ((const accel_node **)info->nodes)[position] = node;
    else
        AX_APPEND(arena, info->nodes, info->node_count, node);
    AX_JOURNAL(entry, AX_OP_NODE, node->path, shared ? "1" : "0");
}

void ax_list_node(const accel_entry *entry, const char *path)
{
    if (position_of(entry, path) == entry->node_count)
        ax_add_node(entry, path, false);
}

typedef struct use {
    const char *path;
    const accel_entry *entry;
} use;

static int compare_uses(const void *a, const void *b)
{
    return strcmp(((const use *)a)->path, ((const use *)b)->path);
}

/* Some runtimes put a partition's number in place of the PCI function. */
static bool is_one_card(const accel_entry *a, const accel_entry *b)
{
    return a->partition >= 0 && b->partition >= 0 &&
           ax_pci_parse_address(a->pci) >> 3 == ax_pci_parse_address(b->pci) >> 3;
}

static void share_common_nodes(ax_backend *backend, size_t total)
{
    use *uses = ax_alloc(&backend->scan->arena, total, sizeof *uses);
    size_t count = 0;
    for (size_t i = 0; uses && i < backend->entry_count; i++) {
        const accel_entry *entry = &backend->entries[i]->info;
        for (size_t n = 0; n < entry->node_count; n++)
            if (!entry->nodes[n]->shared)
                uses[count++] = (use){entry->nodes[n]->path, entry};
    }
    if (count > 1)
        qsort(uses, count, sizeof *uses, compare_uses);
    for (size_t first = 0, end = 0; first < count; first = end) {
        bool common = false;
        for (end = first + 1; end < count && ax_equal(uses[end].path, uses[first].path); end++)
            common |= !is_one_card(uses[first].entry, uses[end].entry);
        for (size_t i = first; common && i < end; i++)
            ax_add_node(uses[i].entry, uses[i].path, true);
    }
}

static void put_own_first(const accel_entry *entry)
{
    const accel_node **nodes = (const accel_node **)entry->nodes;
    for (size_t i = 0, own = 0; i < entry->node_count; i++) {
        const accel_node *node = nodes[i];
        if (node->shared)
            continue;
        memmove(nodes + own + 1, nodes + own, (i - own) * sizeof *nodes);
        nodes[own++] = node;
    }
}

void ax_finish_nodes(ax_backend *backend)
{
    size_t total = 0;
    for (size_t i = 0; i < backend->entry_count; i++) {
        const accel_entry *entry = &backend->entries[i]->info;
        /* A plugin names here the nodes that it opens, also where it has not checked them. */
        ax_list_node(entry, accel_device_info_property(entry, "node"));
        ax_list_node(entry, accel_device_info_property(entry, "second_node"));
        total += entry->node_count;
    }
    if (total && backend->entry_count > 1)
        share_common_nodes(backend, total);
    for (size_t i = 0; i < backend->entry_count; i++)
        put_own_first(&backend->entries[i]->info);
}
