/* The line format of snapshots and of the helper's messages: words joined by tabs, in which '%' and
 * control characters are written %XX. */
#ifndef AX_RECORD_H
#define AX_RECORD_H

#include "base/text.h"

enum {
    AX_RECORD_WORDS = 5
};

/* Missing words are "". Words past the last are ignored, so a later release can add some. */
typedef struct ax_record {
    const char *word[AX_RECORD_WORDS];
} ax_record;

/* Appends one line. A NULL word is written as an empty one. */
#define AX_WRITE_RECORD(text, ...) ax_record_write((text), &(ax_record){{__VA_ARGS__}})
void ax_record_write(ax_text *text, const ax_record *record);

/* Reads the line at *cursor, with either kind of line end, and moves past it. False at the end. */
bool ax_record_read(ax_arena *arena, const char **cursor, ax_record *out_record);

/* A number as a word, valid to the end of the enclosing block. */
#define AX_WORD(number) ax_number_word((char[24]){0}, (number))
const char *ax_number_word(char buffer[24], int64_t number);

#endif
