/* What the files of accel-check share. */
#ifndef CHECK_H
#define CHECK_H

#include "tool.h"

typedef struct check_options {
    const char *const *paths;
    size_t path_count;
    const char *selector;
    const char *arch;
    const char *driver;
    const char *root;
    uint32_t threads;
    bool list;
    bool json;
    bool verbose;
    bool no_follow;
    bool no_probe;
} check_options;

check_options check_parse_options(int argc, char **argv);

/* ---- packages.c ---- */

/* One package on one target. */
typedef struct check_row {
    const accel_judgement *worst;       /* of those with that verdict, the one on the most code */
    const accel_judgement **judgements; /* worst first */
    size_t count;
} check_row;

/* Worst first. */
check_row *check_group_by_package(const accel_check *check, size_t *out_count);

/* What a user calls the judgement's device or described target; NULL if it has none. */
const char *check_target_name(const accel_judgement *judgement);

/* ---- text.c, list.c, json.c ---- */

void check_print_verdicts(const accel_check *check, const check_options *options);
void check_print_list(const accel_contents *contents, const check_options *options);
/* check is NULL for a list. */
void check_print_json(const accel_contents *contents, const accel_check *check);

/* Prints "LABEL  text" under a heading, unless text is NULL. */
void check_print_field(const char *label, const char *text);

/* ---- progress.c ---- */

/* An accel_progress_fn. user points to the tool_now_ns of the start, and later of the last draw. */
void check_draw_progress(void *user, uint64_t done_bytes, uint64_t total_bytes);

#endif
