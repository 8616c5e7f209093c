/* Text laid out for a terminal. */
#ifndef TABLE_H
#define TABLE_H

#include <stdbool.h>
#include <stddef.h>

enum {
    TABLE_MAX_COLUMNS = 10
};

typedef enum table_tone {
    TONE_PLAIN,
    TONE_GOOD,
    TONE_WARNING,
    TONE_BAD,
} table_tone;

typedef struct table_row {
    const char *cells[TABLE_MAX_COLUMNS]; /* NULL is shown as "-" */
    const char *brief; /* for the flexible column, when its cell does not fit; or NULL */
    table_tone tone;   /* of the last column */
} table_row;

typedef struct table {
    table_row *rows; /* the first is the heading */
    size_t row_count;
    size_t column_count;
    size_t flexible; /* the column that is cut to make the table fit */
} table;

/* Room for a heading and up to capacity rows. headings ends with NULL. */
table table_create(const char *const *headings, size_t flexible, size_t capacity);

/* The columns after it move up. */
void table_drop_column(table *t, size_t column);

/* Whether it fits in this many columns with nothing cut or squeezed. */
bool table_fits(const table *t, size_t columns);
/* Whether it fits only by cutting the flexible column so short that it says little. */
bool table_is_cramped(const table *t, size_t columns);
void table_print(const table *t, size_t columns);

/* Prints text broken at blanks, its first line after first_indent blanks, the rest after indent. */
void print_wrapped(const char *text, size_t first_indent, size_t indent, size_t columns);

#endif
