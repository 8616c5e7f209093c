/* A kernel's parameters as its image gives them, for drivers before CUDA 12.4. */
#include "../images/images.h"
#include "compute.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* ---- Cubins. A kernel's .nv.info is a list of records: a format, a kind, and 16 bits that are
 * either the value or the size of what follows. ---- */

enum {
    RECORD_BYTES = 4,
    FORMAT_SIZED = 4,
    KIND_PARAMETER = 0x17,       /* its size is in the top 14 bits of the last word */
    KIND_LARGE_PARAMETER = 0x45, /* past 4 KiB in all; its size is that word's low half */
    PARAMETER_BYTES = 12,
};

bool cuda_read_cubin_parameters(accel_bytes info, accel_compute_kernel *kernel)
{
    int32_t count = 0;
    for (size_t at = 0; accel_lies_within(at, RECORD_BYTES, info.size);) {
        const uint8_t *record = info.start + at;
        size_t size = record[0] == FORMAT_SIZED ? accel_little_endian(record + 2, 2) : 0;
        at += RECORD_BYTES + size;
        if (record[1] != KIND_PARAMETER && record[1] != KIND_LARGE_PARAMETER)
            continue;
        if (at > info.size || size != PARAMETER_BYTES)
            return false;
        uint64_t position = accel_little_endian(record + 8, 2);
        uint32_t word = (uint32_t)accel_little_endian(record + 12, 4);
        if (position < ACCEL_MAX_ARGUMENTS)
            kernel->argument_bytes[position] =
                record[1] == KIND_PARAMETER ? word >> 18 : word & 0xffff;
        count++;
    }
    kernel->argument_count = count;
    return true;
}

/* ---- PTX: ".entry name(.param .u64 a, .param .align 4 .b8 b[12])" ---- */

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_' || c == '$' || c == '%';
}

/* A word with its leading dot, a string, or one other character. It is empty at the end. */
static cuda_text next_token(cuda_text *text)
{
    cuda_skip_blanks(text);
    cuda_text token = *text;
    if (text->at < text->end) {
        char first = *text->at++;
        while (text->at < text->end && (first == '.' || is_in_word(first)) && is_in_word(*text->at))
            text->at++;
        for (bool in_string = first == '"'; in_string && text->at < text->end;)
            in_string = *text->at++ != '"';
    }
    token.end = text->at;
    return token;
}

static bool is(cuda_text token, const char *word)
{
    size_t length = strlen(word);
    return (size_t)(token.end - token.at) == length && memcmp(token.at, word, length) == 0;
}

/* The size of a type such as .u64 or .f16x2; 0 for any other token. */
static uint32_t size_of_type(cuda_text token)
{
    char *rest;
    if (token.end - token.at < 3 || token.at[0] != '.' || !strchr("bfsu", token.at[1]) ||
        !isdigit((unsigned char)token.at[2]))
        return 0;
    uint32_t bytes = (uint32_t)strtoul(token.at + 2, &rest, 10) / 8;
    return rest < token.end ? 2 * bytes : bytes;
}

static bool read_list(cuda_text *text, accel_compute_kernel *kernel)
{
    int32_t count = 0;
    uint32_t unkept = 0;
    uint32_t *bytes = &unkept;
    for (cuda_text token; !is(token = next_token(text), ")");) {
        if (is(token, "") || count == INT32_MAX)
            return false;
        if (is(token, ".param"))
            bytes = count++ < ACCEL_MAX_ARGUMENTS ? &kernel->argument_bytes[count - 1] : &unkept;
        else if (size_of_type(token))
            *bytes = size_of_type(token);
        else if (is(token, "["))
            *bytes *= (uint32_t)strtoul(next_token(text).at, NULL, 0);
    }
    kernel->argument_count = count;
    return true;
}

bool cuda_read_ptx_parameters(accel_bytes ptx, const char *name, accel_compute_kernel *kernel)
{
    cuda_text text = {(const char *)ptx.start, (const char *)ptx.start + ptx.size};
    for (cuda_text token; !is(token = next_token(&text), "");) {
        if (!is(token, ".entry") || !is(next_token(&text), name))
            continue;
        if (is(next_token(&text), "("))
            return read_list(&text, kernel);
        kernel->argument_count = 0;
        return true;
    }
    return false;
}
