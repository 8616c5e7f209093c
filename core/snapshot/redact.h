/* Takes users' names out of the paths in a text. docs/snapshots.md has the rules. A name gets the
 * same stand-in everywhere, so paths that were equal stay equal, and others stay apart. */
#ifndef AX_REDACT_H
#define AX_REDACT_H

#include "base/text.h"

typedef struct ax_redactor {
    ax_arena *arena;
    const char **users; /* names that are hidden wherever they stand in a path */
    size_t user_count;
    const char **hidden; /* each name that has a stand-in, which its position gives */
    size_t hidden_count;
    const char **looked_up; /* among the accounts */
    size_t looked_up_count;
} ax_redactor;

/* It starts with the names of whoever runs this process. */
ax_redactor ax_redactor_begin(ax_arena *arena);

/* It also learns names from the text. So go through all texts once before keeping any result. */
const char *ax_redact(ax_redactor *redactor, const char *text);

#endif
