/* Refusing a shortened UUID or address that fits two cards. */
#include "select/match.h"

static bool is_exact(const accel_device_info *info, const ax_alternative *a)
{
    return a->key == AX_KEY_UUID && info->uuid &&
           (ax_equal_folded(info->uuid, a->text) ||
            ax_equal_folded(ax_uuid_digits(info->uuid), a->text));
}

static accel_status check_abbreviation(const accel_inventory *inventory,
                                       const ax_selector *selector, const ax_alternative *a)
{
    const accel_device_info *first = NULL;
    if (a->key != AX_KEY_UUID && !a->abbreviated)
        return ACCEL_OK;
    for (size_t i = 0; i < inventory->device_count; i++) {
        const accel_device_info *info = &inventory->devices[i]->info;
        if (!ax_picks(inventory, a, info) || is_exact(info, a))
            continue;
        if (first && !ax_equal(first->pci, info->pci) &&
            !ax_equal(first->card_uuid, info->card_uuid))
            return ax_selector_fail(selector, a->position,
                                    "this fits both %s and %s; write more of it, or use an id",
                                    first->id, info->id);
        first = info;
    }
    return ACCEL_OK;
}

accel_status ax_check_abbreviations(const accel_inventory *inventory, const ax_selector *selector)
{
    accel_status status = ACCEL_OK;
    for (size_t c = 0; c < selector->count; c++) {
        for (size_t t = 0; t < selector->choices[c]->count; t++) {
            const ax_term *term = selector->choices[c]->terms[t];
            for (size_t i = 0; i < term->count && status == ACCEL_OK; i++)
                status = check_abbreviation(inventory, selector, term->alternatives[i]);
        }
    }
    return status;
}
