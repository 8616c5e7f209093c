/* A parsed selector: choices joined by "else", each a list of terms that must all hold, each a list
 * of alternatives. docs/selectors.md has the language. */
#ifndef AX_SELECTOR_H
#define AX_SELECTOR_H

#include "inventory/inventory.h"

enum {
    AX_MAX_SELECTOR_BYTES = 16384,
    AX_MAX_ALTERNATIVES = 4096, /* in a whole selector, with ranges written out */
};

/* What an alternative looks at. */
typedef enum ax_key {
    /* These pick out devices one by one, so a list of them is also a count and an order. */
    AX_KEY_INDEX, /* text is the backend */
    AX_KEY_ID,
    AX_KEY_ADDRESS, /* text is the partition, or NULL */
    AX_KEY_UUID,
    AX_KEY_GROUP,
    /* These describe devices. */
    AX_KEY_KIND,
    AX_KEY_BACKEND,
    AX_KEY_VENDOR,
    AX_KEY_DRIVER,
    AX_KEY_NAME,
    AX_KEY_ARCH,
    AX_KEY_INTEGRATED,
    AX_KEY_PARTITION,
    AX_KEY_NUMA,
    AX_KEY_MEMORY,
    AX_KEY_RUNS, /* text is a path */
    /* These can change from one moment to the next. */
    AX_KEY_FREE,
    AX_KEY_UTILIZATION,
    AX_KEY_IDLE,
} ax_key;

/* The outcomes of a comparison that meet it. */
enum {
    AX_LESS = 1 << 0,
    AX_EQUAL = 1 << 1,
    AX_GREATER = 1 << 2,
    AX_CONTAINS = 1 << 3,
};

typedef struct ax_alternative {
    ax_key key;
    unsigned relation;
    const char *text;
    int64_t number;
    bool abbreviated;                 /* an address with no domain */
    size_t position;                  /* in the selector, from 0 */
    const struct ax_fitness *fitness; /* of each device, for a path; see runs.h */
} ax_alternative;

typedef struct ax_term {
    const char *source;
    bool negated;
    const ax_alternative **alternatives;
    size_t count;
} ax_term;

typedef struct ax_choice {
    const char *source;
    const ax_term **terms;
    size_t count;
} ax_choice;

typedef struct ax_selector {
    const char *source;
    const ax_choice **choices;
    size_t count;
    bool is_built_in; /* nobody wrote it */
} ax_selector;

/* The inventory supplies the names of backends and vendors. A NULL text means the default. */
accel_status ax_selector_parse(ax_arena *arena, const accel_inventory *inventory, const char *text,
                               ax_selector *out_selector);

/* ---- mistakes.c ---- */

/* Fails with the selector shown and a mark under position. */
accel_status ax_selector_fail(const ax_selector *selector, size_t position, const char *format, ...)
    AX_PRINTF(3);

/* What to say of a word that means nothing. nearest is from ax_word_meaning, and before is the
 * alternative that it follows; either may be NULL. */
const char *ax_word_advice(ax_arena *arena, const accel_inventory *inventory, const char *word,
                           const char *nearest, const ax_alternative *before);

/* ---- words.c ---- */

/* What a bare word means. False if it means nothing, with the nearest word that does, or NULL. */
bool ax_word_meaning(ax_arena *arena, const accel_inventory *inventory, const char *word,
                     ax_alternative *out_meaning, const char **out_nearest);

/* The same for the left side of a comparison. */
bool ax_key_meaning(const char *word, ax_key *out_key, const char **out_nearest);

/* A comparison that shows how a key is used. */
const char *ax_key_example(ax_key key);

#endif
