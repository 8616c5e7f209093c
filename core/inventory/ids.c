/* Matching the ids that a user gives against those of devices. */
#include "inventory/inventory.h"

#include <stdlib.h>
#include <string.h>

bool ax_id_covers(const char *given, const char *id)
{
    return ax_starts_with_folded(id, given) && (!id[strlen(given)] || id[strlen(given)] == '/');
}

typedef struct id_start {
    const char *id;
    size_t length;
} id_start;

static int compare_to_start(const void *key, const void *item)
{
    const id_start *start = key;
    const char *other = *(const char *const *)item;
    size_t i = 0;
    while (i < start->length && ax_lower(start->id[i]) == ax_lower(other[i]))
        i++;
    return (i < start->length ? (unsigned char)ax_lower(start->id[i]) : 0) -
           (unsigned char)ax_lower(other[i]);
}

static int compare_folded(const void *a, const void *b)
{
    const char *id = *(const char *const *)a;
    return compare_to_start(&(id_start){id, strlen(id)}, b);
}

const char **ax_sorted_ids(ax_arena *arena, const char *list, size_t *out_count)
{
    const char **ids = ax_split(arena, list, AX_ID_SEPARATORS, out_count);
    ax_sort(ids, *out_count, compare_folded);
    return ids;
}

bool ax_ids_cover(const char *const *sorted, size_t count, const char *id)
{
    for (id_start start = {id, 0}; count && id[start.length];) {
        start.length += 1 + strcspn(id + start.length + 1, "/");
        if (bsearch(&start, sorted, count, sizeof *sorted, compare_to_start))
            return true;
    }
    return false;
}

bool ax_inventory_has_id(const accel_inventory *inventory, const char *given)
{
    for (size_t i = 0; i < inventory->device_count; i++)
        if (ax_id_covers(given, inventory->devices[i]->info.id))
            return true;
    return false;
}
