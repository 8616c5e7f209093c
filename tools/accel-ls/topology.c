/* The tree of NUMA nodes, host bridges, switches and cards, then the links that bypass it. */
#include "ls.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_DEPTH = 16
};

/* A card, with its partitions, and the headings above it. */
typedef struct leaf {
    const ls_view *view;
    size_t first;
    size_t count;
    const char *path[MAX_DEPTH];
    size_t depth;
} leaf;

static const accel_device_info *info_of(const leaf *card)
{
    return card->view->devices[card->first];
}

/* The width that was agreed and the best speed: the speed at this instant falls on an idle card. */
static const char *link_text(const accel_pci_hop *hop)
{
    const char *text = "";
    if (hop->width > 0)
        text =
            tool_format(" x%d%s", hop->width,
                        hop->max_width > hop->width ? tool_format(" of x%d", hop->max_width) : "");
    if (hop->max_speed_mts > 0)
        text = tool_format("%s %g GT/s", text, hop->max_speed_mts / 1000.0);
    return *text ? tool_format("  [%s]", text + 1) : "";
}

/* Below a root port, bridges come in pairs: a switch's upstream port, then a downstream one. */
static void find_path(leaf *card)
{
    const accel_device_info *info = info_of(card);
    card->path[card->depth++] =
        info->numa_node >= 0 ? tool_format("NUMA node %d", info->numa_node) : "No NUMA node";
    if (info->pci_root)
        card->path[card->depth++] = tool_format("host bridge %s", info->pci_root);
    for (size_t i = 1; i + 1 < info->pci_hop_count && card->depth < MAX_DEPTH; i += 2)
        card->path[card->depth++] =
            tool_format("switch %s%s", info->pci_hops[i]->pci, link_text(info->pci_hops[i]));
}

static int compare_leaves(const void *a, const void *b)
{
    const leaf *left = a;
    const leaf *right = b;
    for (size_t i = 0; i < left->depth && i < right->depth; i++) {
        int order = strverscmp(left->path[i], right->path[i]);
        if (order && i == 0)
            return order;
        if (order)
            return strcmp(left->path[i], right->path[i]);
    }
    if (left->depth != right->depth)
        return left->depth < right->depth ? -1 : 1;
    return left->first < right->first ? -1 : left->first > right->first;
}

static const char *card_name(const leaf *card)
{
    int32_t first = card->view->routes[card->first]->device_index;
    for (size_t i = 1; i < card->count; i++)
        if (first < 0 || card->view->routes[card->first + i]->device_index != first + (int32_t)i)
            return tool_format("pci:%s", info_of(card)->pci);
    return ls_range_of(card->view, card->first, card->count);
}

static void print_tree(const leaf *cards, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const leaf *card = &cards[i];
        const accel_device_info *info = info_of(card);
        size_t shared = 0;
        while (i && shared < card->depth && shared < card[-1].depth &&
               strcmp(card->path[shared], card[-1].path[shared]) == 0)
            shared++;
        for (; shared < card->depth; shared++)
            printf("%*s%s\n", (int)shared * 2, "", card->path[shared]);
        const char *name = card_name(card);
        printf("%*s%s  %s", (int)card->depth * 2, "", name, info->name);
        if (info->pci && !strstr(name, info->pci))
            printf("  %s", info->pci);
        puts(info->pci_hop_count ? link_text(info->pci_hops[info->pci_hop_count - 1]) : "");
    }
}

static const char *peer_name(const leaf *cards, size_t count, const char *pci)
{
    for (size_t i = 0; i < count; i++)
        if (info_of(&cards[i])->pci && strcmp(info_of(&cards[i])->pci, pci) == 0)
            return card_name(&cards[i]);
    return pci;
}

static void print_links(const leaf *cards, size_t count)
{
    const char *heading = "\nFast links\n";
    for (size_t i = 0; i < count; i++) {
        const accel_device_info *info = info_of(&cards[i]);
        const char *line = tool_format("%s:", card_name(&cards[i]));
        for (size_t l = 0; l < info->link_count; l++) {
            const accel_link *link = info->links[l];
            const accel_link *before = l ? info->links[l - 1] : NULL;
            if (!before || before->count != link->count || strcmp(before->type, link->type) != 0)
                line = tool_format("%s%s %s%s to", line, l ? ";" : "", link->type,
                                   link->count > 0 ? tool_format(" x%d", link->count) : "");
            line = tool_format("%s %s", line, peer_name(cards, count, link->peer_pci));
        }
        if (info->link_count) {
            fputs(heading, stdout);
            heading = "";
            print_wrapped(line, 2, 4, tool_columns());
        }
    }
}

void ls_print_topology(const ls_view *view)
{
    leaf *cards = tool_alloc(view->count, sizeof *cards);
    size_t count = 0;
    for (size_t i = 0; i < view->count; i++) {
        const accel_device_info *info = view->devices[i];
        if (info->kind == ACCEL_KIND_CPU)
            continue;
        if (count &&
            accel_device_info_proximity(view->devices[i - 1], info) == ACCEL_PROXIMITY_SAME_CARD) {
            cards[count - 1].count++;
        } else {
            cards[count] = (leaf){.view = view, .first = i, .count = 1};
            find_path(&cards[count++]);
        }
    }
    if (!count)
        puts("No accelerator was found.");
    qsort(cards, count, sizeof *cards, compare_leaves);
    print_tree(cards, count);
    print_links(cards, count);
}
