/* Verdicts for people: a table by package, and then why, for those that need a word. */
#include "check.h"
#include "table.h"

#include <string.h>

enum {
    LABEL_WIDTH = 13,
    MAX_EXPLAINED = 8,
    MAX_NAMED_DEVICES = 4,
};

/* A package's rows that say the same of several devices. */
typedef struct entry {
    const check_row *row;
    const char *targets;
    size_t target_count;
} entry;

static table_tone tone_of(accel_verdict verdict)
{
    return verdict == ACCEL_VERDICT_NO       ? TONE_BAD
           : verdict == ACCEL_VERDICT_NATIVE ? TONE_GOOD
           : verdict                         ? TONE_WARNING
                                             : TONE_PLAIN;
}

void check_print_field(const char *label, const char *text)
{
    if (!text)
        return;
    /* The label takes the place of the first line's margin. */
    size_t columns = tool_columns();
    printf("  %-*s", LABEL_WIDTH - 2, label);
    size_t first = strlen(text);
    if (first > columns - LABEL_WIDTH) {
        const char *blank = memrchr(text, ' ', columns - LABEL_WIDTH + 1);
        first = blank ? (size_t)(blank - text) : strcspn(text, " ");
    }
    printf("%.*s\n", (int)first, text);
    print_wrapped(text + first, LABEL_WIDTH, LABEL_WIDTH, columns);
}

static bool says_the_same(const check_row *a, const check_row *b)
{
    return a->worst->file == b->worst->file && a->worst->verdict == b->worst->verdict &&
           a->worst->device && b->worst->device &&
           strcmp(a->worst->target, b->worst->target) == 0 &&
           (!(a->worst->file->flags & ACCEL_FILE_MODEL) ||
            strcmp(a->worst->reason, b->worst->reason) == 0);
}

/* A package's files with no code add nothing to what is said of its others. */
static bool is_redundant(const check_row *rows, size_t position)
{
    const accel_judgement *own = rows[position].worst;
    for (size_t i = 0; i < position && !own->target && !own->verdict; i++)
        if (strcmp(rows[i].worst->file->package, own->file->package) == 0)
            return true;
    return false;
}

static entry *merge_devices(const check_row *rows, size_t *count, bool verbose)
{
    entry *entries = tool_alloc(*count, sizeof *entries);
    size_t merged = 0;
    for (size_t i = 0; i < *count; i++) {
        if (!verbose && is_redundant(rows, i))
            continue;
        const char *name = check_target_name(rows[i].worst);
        entry *e = merged ? &entries[merged - 1] : NULL;
        if (!e || !says_the_same(e->row, &rows[i]))
            entries[merged++] = (entry){&rows[i], name, 1};
        else if (++e->target_count <= MAX_NAMED_DEVICES)
            e->targets = tool_format("%s, %s", e->targets, name);
    }
    for (entry *e = entries; e < entries + merged; e++)
        if (e->target_count > MAX_NAMED_DEVICES)
            e->targets =
                tool_format("%s and %zu more", e->targets, e->target_count - MAX_NAMED_DEVICES);
    *count = merged;
    return entries;
}

static void print_summary(const entry *entries, size_t count)
{
    static const char *const headings[] = {"PACKAGE", "FILES", "ON", "VERDICT", NULL};
    table t = table_create(headings, 0, count);
    for (const entry *e = entries; e < entries + count; e++) {
        const accel_judgement *worst = e->row->worst;
        t.rows[t.row_count++] =
            (table_row){.cells = {worst->file->package, tool_format("%zu", e->row->count),
                                  e->targets, accel_verdict_name(worst->verdict)},
                        .tone = tone_of(worst->verdict)};
    }
    table_print(&t, tool_columns());
}

static void print_file(const accel_judgement *j)
{
    const char *member = strrchr(j->file->path, '!');
    if (strcmp(j->file->path, j->file->package) != 0)
        check_print_field("File", member && member[1] ? member + 1 : j->file->path);
    check_print_field("Needed by", j->file->needed_by);
    check_print_field("Built for", j->file->built_for);
    check_print_field("Why", j->reason);
    check_print_field("Note", j->note);
    check_print_field("To fix", j->remedy);
}

static void print_entry(const entry *e, bool verbose)
{
    const accel_judgement *worst = e->row->worst;
    const char *on = worst->device && strcmp(e->targets, worst->target) != 0
                         ? tool_format("%s (%s)", e->targets, worst->target)
                         : e->targets;
    printf("%s: %s%s%s\n", worst->file->package, accel_verdict_name(worst->verdict),
           on ? " on " : "", on ? on : "");
    print_file(worst);
    size_t alike = 0;
    for (size_t i = 1; i < e->row->count; i++) {
        const accel_judgement *j = e->row->judgements[i];
        alike += j->verdict == worst->verdict;
        if (!verbose)
            continue;
        putchar('\n');
        check_print_field("Verdict", accel_verdict_name(j->verdict));
        print_file(j);
    }
    if (alike && !verbose)
        check_print_field("Also",
                          tool_format("%zu more of its files; --verbose shows them.", alike));
}

void check_print_verdicts(const accel_check *check, const check_options *options)
{
    size_t count;
    const check_row *rows = check_group_by_package(check, &count);
    const entry *entries = merge_devices(rows, &count, options->verbose);
    if (count > 1)
        print_summary(entries, count);
    size_t wanted = 0;
    for (const entry *e = entries; e < entries + count; e++) {
        const accel_judgement *worst = e->row->worst;
        bool plain = worst->verdict <= ACCEL_VERDICT_NATIVE && !worst->file->missing_count;
        if (!options->verbose && count > 1 && (plain || ++wanted > MAX_EXPLAINED))
            continue;
        fputs(count > 1 ? "\n" : "", stdout);
        print_entry(e, options->verbose);
    }
    if (wanted > MAX_EXPLAINED)
        printf("\n--verbose explains the other %zu.\n", wanted - MAX_EXPLAINED);
    if (count > 1)
        printf("\nVerdict: %s\n", accel_verdict_name(accel_check_verdict(check)));
}
