#include "base/record.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static void write_word(ax_text *text, const char *word)
{
    while (word && *word) {
        size_t plain = 0;
        while ((unsigned char)word[plain] >= ' ' && word[plain] != '%' && word[plain] != 0x7f)
            plain++;
        ax_text_add(text, word, plain);
        word += plain;
        if (*word)
            ax_text_printf(text, "%%%02X", (unsigned char)*word++);
    }
}

void ax_record_write(ax_text *text, const ax_record *record)
{
    size_t count = AX_RECORD_WORDS;
    while (count > 1 && !record->word[count - 1])
        count--;
    for (size_t i = 0; i < count; i++) {
        write_word(text, record->word[i]);
        ax_text_add(text, i + 1 < count ? "\t" : "\n", 1);
    }
}

static void decode(char *word)
{
    char *out = word;
    for (; *word; word++) {
        if (*word == '%' && ax_hex_value(word[1]) >= 0 && ax_hex_value(word[2]) >= 0) {
            *out++ = (char)(ax_hex_value(word[1]) * 16 + ax_hex_value(word[2]));
            word += 2;
        } else {
            *out++ = *word;
        }
    }
    *out = '\0';
}

bool ax_record_read(ax_arena *arena, const char **cursor, ax_record *out_record)
{
    const char *start = *cursor + strspn(*cursor, "\r\n");
    size_t length = strcspn(start, "\r\n");
    char *rest = length ? ax_alloc(arena, length + 1, 1) : NULL;
    *cursor = start + length;
    if (!rest)
        return false;
    memcpy(rest, start, length);
    for (size_t i = 0; i < AX_RECORD_WORDS; i++) {
        char *word = strsep(&rest, "\t");
        if (word)
            decode(word);
        out_record->word[i] = word ? word : "";
    }
    return true;
}

const char *ax_number_word(char buffer[24], int64_t number)
{
    snprintf(buffer, 24, "%" PRId64, number);
    return buffer;
}
