#include "table.h"

#include "tool.h"

#include <string.h>

enum {
    WIDE_GAP = 2,
    NARROWEST_FLEXIBLE = 10,
    CRAMPED_BELOW = 16,
};

/* The columns that a byte of UTF-8 takes. From U+3000 on, most characters are double width. */
static size_t byte_width(char c)
{
    unsigned char byte = (unsigned char)c;
    return (byte & 0xc0) == 0x80 ? 0 : byte >= 0xe3 ? 2 : 1;
}

static size_t width_of(const char *text, size_t length)
{
    size_t width = 0;
    for (size_t i = 0; i < length && text[i]; i++)
        width += byte_width(text[i]);
    return width;
}

/* How many bytes of text fit in width. */
static size_t fitting_bytes(const char *text, size_t width)
{
    size_t length = 0;
    for (size_t used = 0; text[length] && (used += byte_width(text[length])) <= width;)
        length++;
    return length;
}

static const char *cell_of(const table_row *row, size_t column)
{
    return row->cells[column] ? row->cells[column] : "-";
}

table table_create(const char *const *headings, size_t flexible, size_t capacity)
{
    table t = {
        .rows = tool_alloc(capacity + 1, sizeof *t.rows), .row_count = 1, .flexible = flexible};
    for (; headings[t.column_count]; t.column_count++)
        t.rows[0].cells[t.column_count] = headings[t.column_count];
    return t;
}

void table_drop_column(table *t, size_t column)
{
    t->column_count--;
    t->flexible -= t->flexible > column;
    for (table_row *row = t->rows; row < t->rows + t->row_count; row++)
        memmove(row->cells + column, row->cells + column + 1,
                (t->column_count - column) * sizeof *row->cells);
}

/* Fills in each column's width and returns their sum. */
static size_t measure(const table *t, bool brief, size_t *widths)
{
    size_t total = 0;
    for (size_t c = 0; c < t->column_count; c++) {
        widths[c] = 0;
        for (const table_row *row = t->rows; row < t->rows + t->row_count; row++) {
            const char *text =
                brief && c == t->flexible && row->brief ? row->brief : cell_of(row, c);
            size_t width = width_of(text, SIZE_MAX);
            widths[c] = width > widths[c] ? width : widths[c];
        }
        total += widths[c];
    }
    return total;
}

bool table_fits(const table *t, size_t columns)
{
    size_t widths[TABLE_MAX_COLUMNS];
    return measure(t, false, widths) + WIDE_GAP * (t->column_count - 1) <= columns;
}

bool table_is_cramped(const table *t, size_t columns)
{
    size_t widths[TABLE_MAX_COLUMNS] = {0};
    size_t total = measure(t, true, widths) + t->column_count - 1;
    return total > columns && total - widths[t->flexible] + CRAMPED_BELOW > columns;
}

/* Keeps both ends, since a product's name starts with its family and ends with its model. */
static const char *shortened(const char *text, size_t width)
{
    size_t excess = width_of(text, SIZE_MAX) - width + strlen("..");
    size_t head = fitting_bytes(text, (width - strlen("..") + 1) / 2);
    const char *tail = text + head;
    for (size_t dropped = 0; *tail && (dropped < excess || !byte_width(*tail));)
        dropped += byte_width(*tail++);
    return tool_format("%.*s..%s", (int)head, text, tail);
}

static void print_row(const table *t, const table_row *row, const size_t *widths, size_t gap,
                      bool brief, bool colour)
{
    static const char *const colours[] = {"", "\033[32m", "\033[33m", "\033[31m"};
    for (size_t c = 0; c < t->column_count; c++) {
        const char *text = brief && c == t->flexible && row->brief ? row->brief : cell_of(row, c);
        if (width_of(text, SIZE_MAX) > widths[c])
            text = shortened(text, widths[c]);
        if (c + 1 < t->column_count)
            printf("%s%*s", text, (int)(widths[c] - width_of(text, SIZE_MAX) + gap), "");
        else if (colour && row->tone)
            printf("%s%s\033[0m\n", colours[row->tone], text);
        else
            puts(text);
    }
}

/* Gives up, in this order: the wide gaps, the long form of the flexible column, and its middle. */
void table_print(const table *t, size_t columns)
{
    size_t widths[TABLE_MAX_COLUMNS] = {0};
    size_t gaps = t->column_count - 1;
    bool brief = measure(t, false, widths) + gaps > columns;
    size_t total = measure(t, brief, widths);
    size_t gap = total + WIDE_GAP * gaps <= columns ? WIDE_GAP : 1;
    size_t excess = total + gaps > columns ? total + gaps - columns : 0;
    size_t *flexible = &widths[t->flexible];
    if (excess && *flexible > NARROWEST_FLEXIBLE)
        *flexible =
            *flexible > excess + NARROWEST_FLEXIBLE ? *flexible - excess : NARROWEST_FLEXIBLE;
    bool colour = tool_uses_colour();
    for (size_t i = 0; i < t->row_count; i++)
        print_row(t, &t->rows[i], widths, gap, brief, colour);
}

void print_wrapped(const char *text, size_t first_indent, size_t indent, size_t columns)
{
    for (size_t margin = first_indent; *(text += strspn(text, " ")); margin = indent) {
        size_t length = fitting_bytes(text, columns - margin);
        size_t whole_words = length;
        while (text[length] && whole_words && text[whole_words] != ' ')
            whole_words--;
        length = whole_words ? whole_words : length;
        printf("%*s%.*s\n", (int)margin, "", (int)length, text);
        text += length;
    }
}
