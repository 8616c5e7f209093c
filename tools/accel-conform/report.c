#include "conform.h"
#include "json.h"
#include "table.h"

static const char *const verdict_names[] = {"passed", "failed", "skipped"};

void print_results(const results *group, bool verbose)
{
    size_t counts[3] = {0};
    for (size_t i = 0; i < group->count; i++)
        counts[group->items[i].verdict]++;
    if (group->target)
        printf("%s (%s): ", group->target->label, group->target->name);
    else
        printf("discovery: ");
    printf("%zu passed", counts[PASSED]);
    for (verdict v = FAILED; v <= SKIPPED; v++)
        if (counts[v])
            printf(", %zu %s", counts[v], verdict_names[v]);
    putchar('\n');
    for (size_t i = 0; i < group->count; i++) {
        const result *item = &group->items[i];
        if (item->verdict != FAILED && !verbose)
            continue;
        printf("  %-7s %s  %s\n", item->verdict == FAILED ? "FAILED" : verdict_names[item->verdict],
               item->rule->id, item->rule->title);
        if (*item->message)
            print_wrapped(item->message, 14, 14, tool_columns());
    }
    fflush(stdout);
}

void print_json(const results *const *groups, size_t count, bool passed)
{
    json out = {0};
    json_open(&out, NULL, '{');
    json_integer(&out, "schema", 1);
    json_boolean(&out, "passed", passed);
    json_open(&out, "checks", '[');
    for (size_t g = 0; g < count; g++) {
        const target *t = groups[g]->target;
        for (size_t i = 0; i < groups[g]->count; i++) {
            const result *item = &groups[g]->items[i];
            json_open(&out, NULL, '{');
            json_text(&out, "device", t ? t->id : NULL);
            json_text(&out, "backend", t ? t->backend : NULL);
            json_text(&out, "rule", item->rule->id);
            json_text(&out, "title", item->rule->title);
            json_text(&out, "result", verdict_names[item->verdict]);
            json_text(&out, "message", *item->message ? item->message : NULL);
            json_close(&out, '}');
        }
    }
    json_close(&out, ']');
    json_close(&out, '}');
}
