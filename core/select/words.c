/* The vocabulary of selectors. */
#include "select/selector.h"

static const struct {
    const char *word;
    ax_key key;
    const char *example; /* NULL for another spelling */
} keys[] = {
    {"name", AX_KEY_NAME, "name~\"PART OF A NAME\""},
    {"arch", AX_KEY_ARCH, "arch>=ARCH"},
    {"mem", AX_KEY_MEMORY, "mem>=20G"},
    {"free", AX_KEY_FREE, "free>=20G"},
    {"util", AX_KEY_UTILIZATION, "util<10"},
    {"numa", AX_KEY_NUMA, "numa=0"},
    {"group", AX_KEY_GROUP, "group=0"},
    {"partition", AX_KEY_PARTITION, "partition=0"},
    {"runs", AX_KEY_RUNS, "runs=PATH"},
    {"kind", AX_KEY_KIND, "kind=gpu"},
    {"backend", AX_KEY_BACKEND, "backend=NAME"},
    {"vendor", AX_KEY_VENDOR, "vendor=NAME"},
    {"driver", AX_KEY_DRIVER, "driver=NAME"},
    {"memory", AX_KEY_MEMORY, NULL},
    {"memory_total", AX_KEY_MEMORY, NULL},
    {"memory_free", AX_KEY_FREE, NULL},
    {"utilization", AX_KEY_UTILIZATION, NULL},
    {"numa_node", AX_KEY_NUMA, NULL},
    {"group_id", AX_KEY_GROUP, NULL},
};

static const struct {
    const char *word;
    ax_key key;
    int64_t number;
} words[] = {
    {"gpu", AX_KEY_KIND, ACCEL_KIND_GPU},
    {"npu", AX_KEY_KIND, ACCEL_KIND_NPU},
    {"integrated", AX_KEY_INTEGRATED, 1},
    {"discrete", AX_KEY_INTEGRATED, 0},
    {"idle", AX_KEY_IDLE, 0},
};

bool ax_key_meaning(const char *word, ax_key *out_key, const char **out_nearest)
{
    const char *candidates[AX_COUNT_OF(keys)];
    for (size_t i = 0; i < AX_COUNT_OF(keys); i++) {
        candidates[i] = keys[i].word;
        if (ax_equal_folded(keys[i].word, word)) {
            *out_key = keys[i].key;
            return true;
        }
    }
    *out_nearest = ax_nearest(word, candidates, AX_COUNT_OF(keys));
    return false;
}

const char *ax_key_example(ax_key key)
{
    for (size_t i = 0; i < AX_COUNT_OF(keys); i++)
        if (keys[i].key == key)
            return keys[i].example;
    return "gpu";
}

typedef struct lookup {
    ax_arena *arena;
    const char *word;
    ax_alternative *meaning;
    bool found;
    const char **tried;
    size_t tried_count;
} lookup;

static void try_word(lookup *l, const char *word, ax_key key, int64_t number)
{
    if (l->found || !word)
        return;
    l->found = ax_equal_folded(word, l->word);
    if (l->found) {
        l->meaning->key = key;
        l->meaning->relation = AX_EQUAL;
        l->meaning->text = l->word;
        l->meaning->number = number;
    }
    AX_APPEND(l->arena, l->tried, l->tried_count, word);
}

bool ax_word_meaning(ax_arena *arena, const accel_inventory *inventory, const char *word,
                     ax_alternative *out_meaning, const char **out_nearest)
{
    lookup l = {.arena = arena, .word = word, .meaning = out_meaning};
    for (size_t i = 0; i < AX_COUNT_OF(words); i++)
        try_word(&l, words[i].word, words[i].key, words[i].number);
    for (size_t i = 0; i < inventory->backend_count; i++)
        if (inventory->backends[i].plugin->path ||
            ax_plugin_is_loaded(inventory->backends[i].plugin))
            try_word(&l, inventory->backends[i].plugin->name, AX_KEY_BACKEND, 0);
    for (size_t i = 0; i < inventory->backend_count; i++)
        for (const char *const *v = inventory->backends[i].plugin->table.vendors; v && *v; v++)
            try_word(&l, *v, AX_KEY_VENDOR, 0);
    for (size_t i = 0; i < inventory->device_count; i++)
        try_word(&l, inventory->devices[i]->info.vendor, AX_KEY_VENDOR, 0);
    if (l.found)
        return true;
    try_word(&l, "else", AX_KEY_KIND, 0);
    *out_nearest = ax_nearest(word, l.tried, l.tried_count);
    return false;
}
