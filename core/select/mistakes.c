/* Showing a mistake in a selector, and guessing what was meant. */
#include "base/error.h"
#include "select/selector.h"

#include <stdio.h>
#include <string.h>

#define DIGITS "0123456789"

accel_status ax_selector_fail(const ax_selector *selector, size_t position, const char *format, ...)
{
    enum {
        CONTEXT_BYTES = 36
    };
    char problem[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);

    /* Anything but plain ASCII is shown as one character, so that the mark lines up. */
    char shown[2 * CONTEXT_BYTES + 1];
    size_t start = position > CONTEXT_BYTES ? position - CONTEXT_BYTES : 0;
    snprintf(shown, sizeof shown, "%s", selector->source + start);
    for (char *c = shown; *c; c++)
        *c = (char)(ax_is_blank(*c) ? ' ' : *c < ' ' || *c > '~' ? '?' : *c);
    return ax_fail(ACCEL_ERROR_BAD_SELECTOR, "bad selector at position %zu: %s\n  %s\n  %*s^",
                   position + 1, problem, shown, (int)(position - start), "");
}

/* What the user most likely meant by a word that names something of a device, or NULL. */
static const char *term_for(ax_arena *arena, const accel_inventory *inventory, const char *word)
{
    size_t letters = strcspn(word, DIGITS);
    const char *stem = ax_copy_n(arena, word, letters);
    if (ax_parse_number(word + letters, 10) >= 0 && ax_inventory_backend_named(inventory, stem))
        return ax_format(arena, "%s:%s", stem, word + letters);
    for (size_t i = 0; i < inventory->device_count; i++) {
        const accel_device_info *info = &inventory->devices[i]->info;
        if (ax_equal_folded(info->arch, word))
            return ax_format(arena, "arch=%s", word);
        if (strlen(word) > 2 && info->kind != ACCEL_KIND_CPU &&
            ax_contains_folded(info->name, word))
            return ax_format(arena, "name~%s", word);
    }
    return NULL;
}

const char *ax_word_advice(ax_arena *arena, const accel_inventory *inventory, const char *word,
                           const char *nearest, const ax_alternative *before)
{
    ax_key key;
    word = ax_copy_n(arena, word, strnlen(word, 64));
    if (ax_key_meaning(word, &key, &(const char *){NULL}))
        return ax_format(arena, "%s needs a comparison, as in %s", word, ax_key_example(key));
    if (ax_equal_folded(word, "and") || ax_equal_folded(word, "or") || ax_equal_folded(word, "not"))
        return ax_format(
            arena,
            "unknown word \"%s\"; write a blank for and, a comma or else for or, and ! for not",
            word);
    if (before && before->key == AX_KEY_NAME && !nearest)
        return ax_format(arena, "a name with a blank needs quotes; did you mean name~\"%.64s %s\"?",
                         before->text, word);
    if (!word[strspn(word, DIGITS "-")])
        return ax_format(arena, "a number alone is ambiguous; write BACKEND:%s or group=%s", word,
                         word);
    const char *meant = term_for(arena, inventory, word);
    if (meant || nearest)
        return ax_format(arena, "unknown word \"%s\"; did you mean \"%s\"?", word,
                         meant && (!nearest || strchr(meant, ':')) ? meant : nearest);
    return ax_format(arena,
                     "unknown word \"%s\"; try gpu, npu, cpu, a backend, a vendor or name~%s", word,
                     word);
}
