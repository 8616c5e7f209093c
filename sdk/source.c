#include <accel/sdk/source.h>

#include <ctype.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

bool accel_is_text(const accel_module_file *file)
{
    const unsigned char *text = file->data;
    size_t bytes = file->bytes;
    while (bytes > 0 && !text[bytes - 1])
        bytes--;
    for (size_t i = 0; i < bytes; i++)
        if (text[i] < '\t' || (text[i] > '\r' && text[i] < ' '))
            return false;
    return bytes > 0;
}

static bool has_ending(const char *name, const char *ending)
{
    const char *dot = strrchr(name, '.');
    return dot && strcasecmp(dot, ending) == 0;
}

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* Moves past one word, comment, string or other character. */
static const char *skip_token(const char *at, const char *end)
{
    size_t left = (size_t)(end - at);
    const char *closer = *at == '"'               ? "\""
                         : *at != '/' || left < 2 ? NULL
                         : at[1] == '/'           ? "\n"
                         : at[1] == '*'           ? "*/"
                                                  : NULL;
    if (closer) {
        const char *found = memmem(at + 1, left - 1, closer, strlen(closer));
        return found ? found + strlen(closer) : end;
    }
    if (!is_in_word(*at))
        return at + 1;
    while (at < end && is_in_word(*at))
        at++;
    return at;
}

static bool is_word(accel_bytes token, const char *word)
{
    return token.size == strlen(word) && memcmp(token.start, word, token.size) == 0;
}

static const char *format_by_keywords(const accel_module_file *file)
{
    const char *format = NULL;
    accel_bytes before = {0};
    for (const char *at = file->data, *end = at + file->bytes, *next; at < end; at = next) {
        next = skip_token(at, end);
        accel_bytes token = {(const uint8_t *)at, (size_t)(next - at)};
        if (is_word(token, "__global__"))
            return ACCEL_FORMAT_CUDA_SOURCE;
        if (is_word(token, "__kernel") ||
            (is_word(before, "kernel") &&
             (is_word(token, "void") || is_word(token, "__attribute__"))))
            format = ACCEL_FORMAT_OPENCL_C;
        if (!isspace((unsigned char)*at))
            before = token;
    }
    return format;
}

const char *accel_source_format(const accel_module_file *file)
{
    if (!accel_is_text(file))
        return NULL;
    return has_ending(file->name, ".cl")    ? ACCEL_FORMAT_OPENCL_C
           : has_ending(file->name, ".cu")  ? ACCEL_FORMAT_CUDA_SOURCE
           : has_ending(file->name, ".hip") ? ACCEL_FORMAT_HIP_SOURCE
                                            : format_by_keywords(file);
}

bool accel_is_cuda_like(const char *format)
{
    return format && (strcmp(format, ACCEL_FORMAT_CUDA_SOURCE) == 0 ||
                      strcmp(format, ACCEL_FORMAT_HIP_SOURCE) == 0);
}

char *accel_source_text(const accel_module_file *file)
{
    const char *text = file->data;
    if (strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        text += strlen(BYTE_ORDER_MARK);
    char *whole;
    if (asprintf(&whole, "#line 1 \"%s\"\n%s", file->name, text) < 0)
        return NULL;
    char *name = whole + strlen("#line 1 \"");
    for (size_t i = 0; file->name[i]; i++)
        if (name[i] == '"' || name[i] == '\\' || iscntrl((unsigned char)name[i]))
            name[i] = '_';
    return whole;
}

int accel_header_directory_length(const accel_module_file *file)
{
    const char *slash = file->is_file ? strrchr(file->name, '/') : NULL;
    return slash && strstr(file->data, "include") ? (int)(slash + 1 - file->name) : 0;
}
