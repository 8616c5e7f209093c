/* Adding up the verdicts on files by package and target. */
#include "check.h"

#include <stdlib.h>
#include <string.h>

const char *check_target_name(const accel_judgement *judgement)
{
    const char *label = judgement->device ? tool_label(judgement->device->routes[0]) : NULL;
    return label ? label : judgement->device ? judgement->device->id : judgement->target;
}

static int compare_groups(const accel_judgement *a, const accel_judgement *b)
{
    int order = strcmp(a->file->package, b->file->package);
    if (order || !a->target || !b->target)
        return order ? order : !a->target - !b->target;
    return a->device && b->device ? strcmp(a->device->id, b->device->id) : 0;
}

static int compare_judgements(const void *left, const void *right)
{
    const accel_judgement *a = *(const accel_judgement *const *)left;
    const accel_judgement *b = *(const accel_judgement *const *)right;
    int order = compare_groups(a, b);
    if (order || a->verdict != b->verdict)
        return order ? order : b->verdict - a->verdict;
    if (a->file->image_count != b->file->image_count)
        return a->file->image_count > b->file->image_count ? -1 : 1;
    return strcmp(a->file->path, b->file->path);
}

static int compare_rows(const void *left, const void *right)
{
    const accel_judgement *a = ((const check_row *)left)->worst;
    const accel_judgement *b = ((const check_row *)right)->worst;
    return a->verdict != b->verdict ? b->verdict - a->verdict : compare_groups(a, b);
}

check_row *check_group_by_package(const accel_check *check, size_t *out_count)
{
    size_t count = accel_check_judgement_count(check);
    const accel_judgement **sorted = tool_alloc(count, sizeof(accel_judgement *));
    check_row *rows = tool_alloc(count, sizeof *rows);
    for (size_t i = 0; i < count; i++)
        sorted[i] = accel_check_judgement(check, i);
    qsort(sorted, count, sizeof(accel_judgement *), compare_judgements);
    *out_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!i || compare_groups(sorted[i - 1], sorted[i]))
            rows[(*out_count)++] = (check_row){.worst = sorted[i], .judgements = &sorted[i]};
        rows[*out_count - 1].count++;
    }
    qsort(rows, *out_count, sizeof *rows, compare_rows);
    return rows;
}
