#include <accel/sdk/errors.h>
#include <accel/sdk/source.h>
#include <limits.h>

enum {
    MAX_OPTIONS = 256,
    RTC_OUT_OF_MEMORY = 1,
    RTC_INVALID_OPTION = 5,
    RTC_COMPILATION = 6,
};

typedef struct command {
    const char *words[ACCEL_LENGTH_OF(((accel_rtc *)0)->options) + MAX_OPTIONS];
    int count;
} command;

/* Cuts text at its blanks. False if there is no room. */
static bool add_words(command *c, char *text)
{
    int limit = c->count + MAX_OPTIONS;
    for (char *word; (word = strsep(&text, " \t\r\n"));) {
        if (*word && c->count == limit)
            return false;
        if (*word)
            c->words[c->count++] = word;
    }
    return true;
}

static void copy_log(const accel_rtc *rtc, void *program, const accel_module_loader *loader)
{
    size_t bytes = 0;
    char *whole = rtc->log_size(program, &bytes) == 0 && bytes ? calloc(1, bytes + 1) : NULL;
    if (whole && rtc->log(program, whole) == 0)
        snprintf(loader->log, loader->log_bytes, "%s", whole);
    free(whole);
}

static int copy_code(const accel_rtc *rtc, void *program, char **out_code, size_t *out_bytes)
{
    int result = rtc->code_size(program, out_bytes);
    if (result != 0)
        return result;
    char *code = calloc(1, *out_bytes + 1);
    result = code ? rtc->code(program, code) : RTC_OUT_OF_MEMORY;
    if (result == 0)
        *out_code = code;
    else
        free(code);
    return result;
}

static int run(const accel_rtc *rtc, const accel_module_loader *loader, command *c, char **out_code,
               size_t *out_bytes)
{
    char *source = accel_source_text(loader->file);
    void *program = NULL;
    int result = source ? rtc->create(&program, source, rtc->program_name, 0, NULL, NULL)
                        : RTC_OUT_OF_MEMORY;
    if (result == 0) {
        result = rtc->compile(program, c->count, c->words);
        copy_log(rtc, program, loader);
        if (result == 0)
            result = copy_code(rtc, program, out_code, out_bytes);
        rtc->destroy(&program);
    }
    free(source);
    return result;
}

static accel_status explain(const accel_host *host, const accel_rtc *rtc, int result)
{
    switch (result) {
    case 0:
        return ACCEL_OK;
    case RTC_OUT_OF_MEMORY:
        return accel_fail_memory(host);
    case RTC_INVALID_OPTION:
    case RTC_COMPILATION:
        return host->fail(host, ACCEL_ERROR_BAD_FORMAT, "it does not compile for %s", rtc->target);
    default:
        return host->fail(host, ACCEL_ERROR_DEVICE, "%s failed (error %d)", rtc->name, result);
    }
}

accel_status accel_rtc_compile(const accel_host *host, const accel_rtc *rtc,
                               const accel_module_loader *loader, char **out_code,
                               size_t *out_bytes)
{
    const accel_module_file *file = loader->file;
    command c = {0};
    char beside[PATH_MAX + 2];
    int length = accel_header_directory_length(file);
    snprintf(beside, sizeof beside, "-I%.*s", length, file->name);
    if (length)
        c.words[c.count++] = beside;
    for (const char *const *option = rtc->options; *option; option++)
        c.words[c.count++] = *option;
    char *text = strdup(loader->build_options);
    if (!text)
        return accel_fail_memory(host);
    accel_status status = add_words(&c, text)
                              ? explain(host, rtc, run(rtc, loader, &c, out_code, out_bytes))
                              : host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                                           "there are over %d build options", MAX_OPTIONS);
    free(text);
    return status;
}
