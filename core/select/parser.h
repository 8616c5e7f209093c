/* What the parser's files share. */
#ifndef AX_PARSER_H
#define AX_PARSER_H

#include "base/error.h"
#include "select/selector.h"

#include <string.h>

#define BLANKS " \t\r\n\v\f"
#define DIGITS "0123456789"
#define WORD_ENDS BLANKS ",<>=~!:\"'"

typedef struct parser {
    ax_arena *arena;
    const accel_inventory *inventory;
    ax_selector *selector;
    const char *at;
    ax_term *term;
    const ax_alternative *last; /* of any term */
    size_t alternative_count;
} parser;

#define FAIL_AT(p, where, ...)                                                                     \
    ax_selector_fail((p)->selector, (size_t)((where) - (p)->selector->source), __VA_ARGS__)

static inline const char *after_blanks(const char *at)
{
    return at + strspn(at, BLANKS);
}

/* Moves past the next character and the blanks around it, if it is c. */
static inline bool accept(parser *p, char c)
{
    const char *next = after_blanks(p->at);
    if (*next == c)
        p->at = after_blanks(next + 1);
    return *next == c;
}

static inline const char *take_until(parser *p, const char *ends)
{
    size_t length = strcspn(p->at, ends);
    p->at += length;
    return ax_copy_n(p->arena, p->at - length, length);
}

/* ---- commas.c ---- */

/* Fails if a comma of the choice that runs from start to p->at was most likely meant as "and". */
accel_status ax_check_commas(parser *p, const ax_choice *choice, const char *start);

/* ---- values.c ---- */

/* Adds a copy to the term. start is where it stands in the selector. */
accel_status ax_add_alternative(parser *p, ax_alternative alternative, const char *start);

/* Reads the value that base lacks, and adds what it stands for: a range is several alternatives. */
accel_status ax_parse_value(parser *p, ax_alternative base);
bool ax_takes_text(ax_key key);

/* The mate of the quote that text starts with, or NULL. Editors and web pages make quotes curly. */
const char *ax_closing_quote(const char *text);

#endif
