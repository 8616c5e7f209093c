#include "json.h"

#include <accel/base.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

static void write_string(const char *text)
{
    putchar_unlocked('"');
    for (; *text; text++) {
        if ((unsigned char)*text < ' ') {
            printf("\\u%04x", *text);
            continue;
        }
        if (*text == '"' || *text == '\\')
            putchar_unlocked('\\');
        putchar_unlocked(*text);
    }
    putchar_unlocked('"');
}

static void new_line(const json *out)
{
    if (!out->one_line)
        printf("\n%*s", out->depth * 2, "");
}

static void start_value(json *out, const char *key)
{
    if (out->has_items && out->depth)
        putchar(',');
    if (out->depth)
        new_line(out);
    if (key) {
        write_string(key);
        fputs(": ", stdout);
    }
    out->has_items = true;
}

void json_open(json *out, const char *key, char bracket)
{
    start_value(out, key);
    putchar(bracket);
    out->depth++;
    out->has_items = false;
}

void json_close(json *out, char bracket)
{
    out->depth--;
    if (out->has_items)
        new_line(out);
    putchar(bracket);
    out->has_items = true;
    if (!out->depth)
        putchar('\n');
}

void json_text(json *out, const char *key, const char *text)
{
    start_value(out, key);
    if (text)
        write_string(text);
    else
        fputs("null", stdout);
}

/* Starts a number, or writes all of an unknown one. */
static bool start_known(json *out, const char *key, int64_t value)
{
    if (value == ACCEL_UNKNOWN)
        json_text(out, key, NULL);
    else
        start_value(out, key);
    return value != ACCEL_UNKNOWN;
}

void json_integer(json *out, const char *key, int64_t value)
{
    if (start_known(out, key, value))
        printf("%" PRId64, value);
}

void json_boolean(json *out, const char *key, int32_t value)
{
    if (start_known(out, key, value))
        fputs(value ? "true" : "false", stdout);
}

void json_thousandths(json *out, const char *key, int64_t value)
{
    if (start_known(out, key, value))
        printf("%.10g", (double)value / 1000);
}

void json_real(json *out, const char *key, double value)
{
    if (start_known(out, key, isfinite(value) && value >= 0 ? 0 : ACCEL_UNKNOWN))
        printf("%.3g", value);
}
