/* Writes indented JSON to standard output. key is NULL inside an array and at the top. Text must be
 * UTF-8, as the library's is. */
#ifndef JSON_H
#define JSON_H

#include <stdbool.h>
#include <stdint.h>

typedef struct json {
    int depth;
    bool has_items;
    bool one_line;
} json;

/* bracket is one of {[ to open, and its mate to close. */
void json_open(json *out, const char *key, char bracket);
void json_close(json *out, char bracket);

/* NULL and ACCEL_UNKNOWN are written as null. */
void json_text(json *out, const char *key, const char *text);
void json_integer(json *out, const char *key, int64_t value);
void json_boolean(json *out, const char *key, int32_t value);
void json_thousandths(json *out, const char *key, int64_t value);
/* To three digits. One that is negative or not finite is written as null. */
void json_real(json *out, const char *key, double value);

#endif
