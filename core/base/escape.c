/* Making outside text safe to print. */
#include "base/text.h"

#include <accel/base.h>
#include <stdio.h>
#include <string.h>

/* The length of the printable character that text starts with, or 0. Direction overrides and line
 * separators do not count as printable, since they can rearrange what follows them. */
static size_t printable_length(const unsigned char *text)
{
    static const uint32_t smallest[] = {0, 0, 0xa0, 0x800, 0x10000};
    if (*text < 0x80)
        return *text >= 0x20 && *text != 0x7f;
    size_t length = *text >= 0xf8 ? 0 : *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : 2;
    if (!length || *text < 0xc0)
        return 0;
    uint32_t code = *text & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    bool invalid = code < smallest[length] || code > 0x10ffff || (code >> 11) == (0xd800 >> 11);
    bool rearranges = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    return invalid || rearranges ? 0 : length;
}

char *accel_escape_text(const char *text, char *buffer, size_t buffer_bytes)
{
    if (!buffer || !buffer_bytes)
        return buffer;
    size_t used = 0;
    for (const unsigned char *at = (const unsigned char *)text; at && *at;) {
        size_t length = printable_length(at);
        size_t needed = length ? length : strlen("\\x00");
        if (used + needed >= buffer_bytes)
            break;
        if (length)
            memcpy(buffer + used, at, length);
        else
            snprintf(buffer + used, needed + 1, "\\x%02x", *at);
        used += needed;
        at += length ? length : 1;
    }
    buffer[used] = '\0';
    return buffer;
}

const char *ax_escaped(ax_arena *arena, const char *text, size_t max_bytes)
{
    char buffer[4096];
    if (!text || !*text)
        return NULL;
    size_t room = max_bytes < sizeof buffer ? max_bytes + 1 : sizeof buffer;
    return ax_copy(arena, accel_escape_text(text, buffer, room));
}
