#include "conform.h"
#include "json.h"
#include "table.h"

#include <string.h>

static const char *const outcome_names[] = {"passed", "failed", "skipped"};
static const char *const outcome_words[] = {"passed", "failed", "not checked"};

static bool is_unchecked_for(const result *item, const char *why)
{
    return item->outcome == NOT_CHECKED && strcmp(item->message, why) == 0;
}

/* One line for each reason. */
static void print_unchecked(const results *group)
{
    bool told[MAX_RULES] = {0};
    for (size_t i = 0; i < group->count; i++) {
        const char *why = group->items[i].message;
        if (told[i] || group->items[i].outcome != NOT_CHECKED)
            continue;
        const char *ids = "";
        for (size_t j = i; j < group->count; j++) {
            if (is_unchecked_for(&group->items[j], why)) {
                ids = tool_format("%s %s", ids, group->items[j].rule->id);
                told[j] = true;
            }
        }
        print_wrapped(tool_format("not checked%s: %s", ids, why), 2, 4, tool_columns());
    }
}

void print_results(const results *group, bool verbose)
{
    size_t counts[3] = {0};
    for (size_t i = 0; i < group->count; i++)
        counts[group->items[i].outcome]++;
    if (group->target)
        printf("%s (%s): ", group->target->label, group->target->name);
    else
        printf("discovery: ");
    printf("%zu passed", counts[PASSED]);
    for (outcome o = FAILED; o <= NOT_CHECKED; o++)
        if (counts[o])
            printf(", %zu %s", counts[o], outcome_words[o]);
    putchar('\n');
    for (size_t i = 0; i < group->count; i++) {
        const result *item = &group->items[i];
        if (item->outcome == NOT_CHECKED || (item->outcome == PASSED && !verbose))
            continue;
        printf("  %-7s %s  %s\n", item->outcome == FAILED ? "FAILED" : "passed", item->rule->id,
               item->rule->title);
        if (*item->message)
            print_wrapped(item->message, 14, 14, tool_columns());
    }
    print_unchecked(group);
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
            json_text(&out, "result", outcome_names[item->outcome]);
            json_text(&out, "message", *item->message ? item->message : NULL);
            json_close(&out, '}');
        }
    }
    json_close(&out, ']');
    json_close(&out, '}');
}
