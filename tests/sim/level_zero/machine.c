/* The simulated cards, the mask, and handles. */
#include "driver.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_OBJECTS = 2048
};

machine the_machine;
static object objects[MAX_OBJECTS];
static _Atomic int object_count;

long long driver_number(const char *key, long long fallback)
{
    return sim_number(PROFILE, "driver", 0, key, fallback);
}

long long card_number(const card *c, const char *key, long long fallback)
{
    return sim_number(PROFILE, "card", c->section, key, fallback);
}

const char *card_text(const card *c, const char *key)
{
    return sim_text(PROFILE, "card", c->section, key, "");
}

long long tile_number(const card *c, int tile, const char *key)
{
    char own_key[64];
    snprintf(own_key, sizeof own_key, "%s.%d", key, tile);
    return card_number(c, own_key, card_number(c, key, -1));
}

int enabled_tiles(const card *c)
{
    int count = 0;
    for (int tile = 0; tile < c->tile_count; tile++)
        count += c->enabled[tile];
    return count;
}

static int compare_cards(const void *left, const void *right)
{
    const char *by_address = getenv("ZE_ENABLE_PCI_ID_DEVICE_ORDER");
    long long by_kind = card_number(left, "integrated", 0) - card_number(right, "integrated", 0);
    if (by_kind != 0 && !(by_address && strcmp(by_address, "1") == 0))
        return (int)by_kind;
    return strcmp(card_text(left, "pci"), card_text(right, "pci"));
}

static hierarchy choose_hierarchy(const card *first)
{
    static const char *const names[] = {"COMPOSITE", "FLAT", "COMBINED"};
    const char *wanted = getenv("ZE_FLAT_DEVICE_HIERARCHY");
    if (driver_number("api", 3) < 7)
        return COMPOSITE;
    for (hierarchy h = COMPOSITE; wanted && h <= COMBINED; h++) {
        if (strcmp(wanted, names[h]) == 0)
            return h;
    }
    return card_number(first, "flat", 0) ? FLAT : COMPOSITE;
}

void find_cards(void)
{
    machine *m = &the_machine;
    if (m->card_count > 0)
        return;
    for (; m->card_count < sim_count(PROFILE, "card") && m->card_count < MAX_CARDS;
         m->card_count++) {
        card *c = &m->cards[m->card_count];
        c->section = m->card_count;
        c->tile_count = (int)card_number(c, "tiles", 1);
        sscanf(card_text(c, "pci"), "%x:%x:%x.%x", &c->domain, &c->bus, &c->slot, &c->function);
    }
    m->hierarchy = choose_hierarchy(&m->cards[0]);
    qsort(m->cards, (size_t)m->card_count, sizeof *m->cards, compare_cards);
}

/* Intel's driver lets std::stoul's exception end the process. */
static uint32_t number_or_abort(const char *text)
{
    char *end = NULL;
    errno = 0;
    unsigned long value = strtoul(text, &end, 0);
    if (end == text || errno == ERANGE)
        abort();
    return (uint32_t)value;
}

static void enable_nth_tile(uint32_t n)
{
    for (int i = 0; i < the_machine.card_count; i++) {
        for (int tile = 0; tile < the_machine.cards[i].tile_count; tile++) {
            if (n-- == 0)
                the_machine.cards[i].enabled[tile] = true;
        }
    }
}

static void enable_all(card *c)
{
    for (int tile = 0; tile < c->tile_count; tile++)
        c->enabled[tile] = true;
}

static void apply_entry(char *entry)
{
    char *parts[4] = {entry};
    int count = 0;
    for (char *rest = entry; rest && *rest && count < 4;)
        parts[count++] = strsep(&rest, ".");
    uint32_t first = number_or_abort(parts[0]);
    if (the_machine.hierarchy != COMPOSITE) {
        if (count == 1)
            enable_nth_tile(first);
        return;
    }
    if (first >= (uint32_t)the_machine.card_count)
        return;
    card *c = &the_machine.cards[first];
    if (count < 2) {
        enable_all(c);
        return;
    }
    uint32_t tile = number_or_abort(parts[1]);
    if (tile < (uint32_t)c->tile_count && count == 4)
        abort();
    if (tile < (uint32_t)c->tile_count && count == 2)
        c->enabled[tile] = true;
}

void apply_mask(void)
{
    const char *mask = getenv("ZE_AFFINITY_MASK");
    if (!mask || !*mask || strcmp(mask, "default") == 0 || driver_number("npu", 0)) {
        for (int i = 0; i < the_machine.card_count; i++)
            enable_all(&the_machine.cards[i]);
        return;
    }
    char copy[1024];
    snprintf(copy, sizeof copy, "%s", mask);
    for (char *rest = copy; rest && *rest && the_machine.card_count > 0;)
        apply_entry(strsep(&rest, ","));
}

void *handle_of(object_kind kind, card *c, int tile, int variant)
{
    for (object *o = objects; o < objects + object_count; o++) {
        if (o->kind == kind && o->card == c && o->tile == tile && o->variant == variant)
            return o;
    }
    if (object_count == MAX_OBJECTS)
        abort();
    objects[object_count] = (object){kind, c, tile, variant};
    return &objects[object_count++];
}

object *object_of(const void *handle, object_kind kind, const char *function)
{
    for (object *o = objects; o < objects + object_count; o++) {
        if (o == handle && o->kind == kind)
            return o;
    }
    sim_violation("%s was given a handle of the wrong kind, or of another driver", function);
    return NULL;
}

ze_result_t hand_out(void *const *handles, uint32_t available, uint32_t *count, void *out)
{
    bool only_counting = *count == 0;
    if (only_counting || *count > available)
        *count = available;
    if (out && !only_counting)
        memcpy(out, handles, *count * sizeof *handles);
    return ZE_RESULT_SUCCESS;
}

bool check_structure(const void *structure, unsigned stype, const char *function)
{
    const ze_base_properties_t *base = structure;
    bool may_chain = strcmp(function, "zeDriverGetProperties") == 0 ||
                     strcmp(function, "zeDeviceGetProperties") == 0;
    if (base && (unsigned)base->stype == stype && (may_chain || !base->pNext))
        return true;
    sim_violation("%s needs a structure of type %#x with no pNext", function, stype);
    return false;
}
