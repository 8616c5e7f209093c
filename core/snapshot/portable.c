#include "snapshot/portable.h"

#include "snapshot/manifest.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    LINE_LENGTH = 72 /* mail leaves such lines alone */
};

/* FNV-1a, as eight digits. */
static void checksum(const char *text, size_t length, char out[9])
{
    uint32_t hash = 2166136261U;
    for (size_t i = 0; i < length; i++)
        hash = (hash ^ (unsigned char)text[i]) * 16777619U;
    snprintf(out, 9, "%08" PRIx32, hash);
}

/* What editors and mail add: blanks, a BOM, and the marks of a quotation or a soft line break. */
static bool means_nothing(char c)
{
    return (unsigned char)c <= ' ' || (unsigned char)c >= 0x7f || c == '>' || c == '=';
}

static const char separators[] = "\t\n ";
static const char marks[] = "|;+";

static char exchange(char c, const char *from, const char *to)
{
    const char *found = strchr(from, c);
    if (found)
        return to[found - from];
    return c;
}

void ax_portable_encode(const char *lines, ax_text *out)
{
    /* Records are read with %XX for any byte, so this is still the same manifest. */
    ax_text plain = {0};
    for (const char *at = lines; *at; at++)
        if (!strchr(separators, *at) && (means_nothing(*at) || strchr("|;+<&`\\*", *at)))
            ax_text_printf(&plain, "%%%02X", (unsigned char)*at);
        else
            ax_text_add(&plain, at, 1);
    char sum[9];
    checksum(plain.data, plain.length, sum);
    AX_WRITE_RECORD(&plain, AX_MANIFEST_END, sum);
    for (size_t i = 0, column = 0; i < plain.length; i++) {
        char c = exchange(plain.data[i], separators, marks);
        ax_text_add(out, &c, 1);
        if (++column == LINE_LENGTH || c == ';') {
            ax_text_add(out, "\n", 1);
            column = 0;
        }
    }
    out->failed |= plain.failed;
    ax_text_free(&plain);
}

ax_portable_result ax_portable_decode(char *data, size_t bytes)
{
    size_t length = 0;
    for (size_t i = 0; i < bytes; i++)
        if (!means_nothing(data[i]))
            data[length++] = exchange(data[i], marks, separators);
    data[length] = '\0';
    char *start = strstr(data, AX_MANIFEST_MAGIC "\t");
    if (!start)
        return AX_PORTABLE_ABSENT;
    memmove(data, start, strlen(start) + 1);
    if (strstr(data, "\n" AX_MANIFEST_END "\n")) /* whoever edited it has taken the sum away */
        return AX_PORTABLE_WHOLE;
    const char *last = strstr(data, "\n" AX_MANIFEST_END "\t");
    if (!last || !strchr(last + 1, '\n'))
        return AX_PORTABLE_CUT;
    char sum[9];
    checksum(data, (size_t)(last + 1 - data), sum);
    return ax_starts_with(strchr(last, '\t') + 1, sum) ? AX_PORTABLE_WHOLE : AX_PORTABLE_CHANGED;
}
