/* Which devices CUDA counts, after the Programming Guide's "CUDA Environment Variables" and the MIG
 * User Guide's "CUDA Device Enumeration". */
#include "model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct device_list {
    int items[MAX_DEVICES];
    int count;
} device_list;

static bool contains(const device_list *list, int device)
{
    for (int i = 0; i < list->count; i++)
        if (list->items[i] == device)
            return true;
    return false;
}

/* An insertion sort, so that equals stay in PCI order. */
static device_list usable_cards(bool fastest_first)
{
    device_list cards = {0};
    for (int card = 0, count = model_device_count(); card < count; card++) {
        if (model_is_instance(card) || model_flag(card, "nvml_error") ||
            model_flag(card, "uncounted") ||
            (model_flag(card, "mig") && model_instance(card, 0) == ABSENT))
            continue;
        int place = cards.count++;
        for (; fastest_first && place > 0 &&
               model_number(cards.items[place - 1], "speed") < model_number(card, "speed");
             place--)
            cards.items[place] = cards.items[place - 1];
        cards.items[place] = card;
    }
    return cards;
}

static int first_unit(int card)
{
    return model_flag(card, "mig") ? model_instance(card, 0) : card;
}

static int by_uuid(const device_list *cards, const char *prefix)
{
    int found = ABSENT;
    for (int device = 0, count = model_device_count(); device < count; device++) {
        if (!contains(cards, model_card_of(device)) ||
            strncmp(model_text(device, "uuid"), prefix, strlen(prefix)) != 0)
            continue;
        if (found != ABSENT)
            return ABSENT;
        found = device;
    }
    return found;
}

static int by_name(const device_list *cards, const char *word)
{
    char card_uuid[64];
    int gi, ci, device;
    if (sscanf(word, "MIG-%63[^/]/%d/%d", card_uuid, &gi, &ci) == 3) {
        int card = by_uuid(cards, card_uuid);
        for (int nth = 0; card != ABSENT && (device = model_instance(card, nth)) != ABSENT; nth++)
            if (model_number(device, "gi") == gi && model_number(device, "ci") == ci)
                return device;
        return ABSENT;
    }
    device = *word ? by_uuid(cards, word) : ABSENT;
    return device == ABSENT ? ABSENT : first_unit(device);
}

static int by_number(const device_list *cards, const char *word)
{
    int number;
    if (sscanf(word, "%d", &number) != 1 || number < 0 || number >= cards->count)
        return ABSENT;
    return first_unit(cards->items[number]);
}

/* Returns false if a device is named twice. */
static bool read_mask(const device_list *cards, const char *mask, device_list *named)
{
    char copy[8192];
    snprintf(copy, sizeof copy, "%s", mask);
    bool uuids = strncmp(copy, "GPU-", 4) == 0 || strncmp(copy, "MIG-", 4) == 0;
    for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
        int device = uuids ? by_name(cards, word) : by_number(cards, word);
        if (device == ABSENT)
            break;
        if (contains(named, device))
            return false;
        named->items[named->count++] = device;
    }
    return true;
}

static void name_everything(const device_list *cards, device_list *named)
{
    for (int i = 0; i < cards->count; i++) {
        int card = cards->items[i];
        if (!model_flag(card, "mig"))
            named->items[named->count++] = card;
        for (int nth = 0; model_instance(card, nth) != ABSENT; nth++)
            named->items[named->count++] = model_instance(card, nth);
    }
}

static bool same_gpu_instance(int a, int b)
{
    return model_card_of(a) == model_card_of(b) && model_number(a, "gi") == model_number(b, "gi");
}

static int apply_mig_limits(const device_list *named, int devices[MAX_DEVICES])
{
    bool only_one = strtol(sim_text(PROFILE, "system", 0, "driver", ""), NULL, 10) < 570;
    int count = 0;
    for (int i = 0; i < named->count; i++) {
        int device = named->items[i];
        if (only_one && model_is_instance(device)) {
            devices[0] = device;
            return 1;
        }
        bool taken = false;
        for (int j = 0; j < count; j++)
            taken |= same_gpu_instance(devices[j], device);
        if (!taken)
            devices[count++] = device;
    }
    return count;
}

int enumerate_devices(int devices[MAX_DEVICES])
{
    const char *order = getenv("CUDA_DEVICE_ORDER");
    const char *mask = getenv("CUDA_VISIBLE_DEVICES");
    device_list cards = usable_cards(!order || strcmp(order, "PCI_BUS_ID") != 0);
    device_list named = {0};
    if (!mask)
        name_everything(&cards, &named);
    else if (!read_mask(&cards, mask, &named))
        return ABSENT;
    for (int i = 0; i < named.count; i++)
        model_touch(named.items[i]);
    return apply_mig_limits(&named, devices);
}
