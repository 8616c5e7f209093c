/* The selector parser. It reads by hand, since blanks both separate terms and may stand around any
 * operator. */
#include "base/error.h"
#include "select/selector.h"

#include <string.h>

#define DEFAULT_SELECTOR "gpu else npu"
#define BLANKS " \t\r\n\v\f"
#define DIGITS "0123456789"
#define WORD_ENDS BLANKS ",<>=~!:\"'"

typedef struct parser {
    ax_arena *arena;
    const accel_inventory *inventory;
    ax_selector *selector;
    const char *at;
    ax_term *term;
    const ax_alternative *last; /* of any term */
    size_t alternative_count;
} parser;

#define FAIL_AT(p, where, ...)                                                                     \
    ax_selector_fail((p)->selector, (size_t)((where) - (p)->selector->source), __VA_ARGS__)

static const char *after_blanks(const char *at)
{
    return at + strspn(at, BLANKS);
}

/* Moves past the next character and the blanks around it, if it is c. */
static bool accept(parser *p, char c)
{
    const char *next = after_blanks(p->at);
    if (*next == c)
        p->at = after_blanks(next + 1);
    return *next == c;
}

static const char *take_until(parser *p, const char *ends)
{
    size_t length = strcspn(p->at, ends);
    p->at += length;
    return ax_copy_n(p->arena, p->at - length, length);
}

static bool at_else(const char *at)
{
    return ax_starts_with_folded(at, "else") && (!at[4] || ax_is_blank(at[4]));
}

static accel_status add(parser *p, ax_alternative alternative, const char *start)
{
    if (++p->alternative_count > AX_MAX_ALTERNATIVES)
        return FAIL_AT(p, start, "it lists more than the limit of %d items", AX_MAX_ALTERNATIVES);
    ax_alternative *copy = ax_alloc(p->arena, 1, sizeof *copy);
    if (!copy)
        return ax_fail_memory();
    *copy = alternative;
    copy->position = (size_t)(start - p->selector->source);
    AX_APPEND(p->arena, p->term->alternatives, p->term->count, copy);
    p->last = copy;
    return ACCEL_OK;
}

static bool read_integer(parser *p, int64_t *out_value)
{
    size_t length = strspn(p->at, DIGITS);
    *out_value = ax_parse_number(ax_copy_n(p->arena, p->at, length), 10);
    p->at += length;
    return *out_value >= 0 && *out_value <= INT32_MAX;
}

/* "3", or where equality is asked for, "0-3". */
static accel_status parse_integers(parser *p, ax_alternative base, const char *example)
{
    const char *start = p->at;
    int64_t first;
    if (!read_integer(p, &first))
        return FAIL_AT(p, start, "expected a whole number, as in %s", example);
    int64_t last = first;
    if (base.relation == AX_EQUAL && accept(p, '-') && !read_integer(p, &last))
        return FAIL_AT(p, p->at, "expected the end of the range, as in 0-3");
    if (last < first)
        return FAIL_AT(p, start, "the range runs backwards; did you mean %lld-%lld?",
                       (long long)last, (long long)first);
    accel_status status = ACCEL_OK;
    for (base.number = first; base.number <= last && status == ACCEL_OK; base.number++)
        status = add(p, base, start);
    return status;
}

/* The power of 1024 that a unit stands for, or -1. */
static int power_of(const char *unit)
{
    static const char prefixes[] = "kmgt";
    const char *prefix = *unit ? strchr(prefixes, ax_lower(*unit)) : NULL;
    if (!prefix)
        return ax_equal_folded(unit, "b") ? 0 : -1;
    unit += 1 + (ax_lower(unit[1]) == 'i');
    return !*unit || ax_equal_folded(unit, "b") ? (int)(prefix - prefixes) + 1 : -1;
}

static accel_status parse_size(parser *p, ax_alternative base)
{
    const char *start = p->at;
    double value;
    if (!ax_read_decimal(&p->at, &value))
        return FAIL_AT(p, start, "expected a size, as in %s", ax_key_example(base.key));
    const char *number_end = p->at;
    p->at = after_blanks(p->at);
    const char *unit_start = p->at;
    const char *unit = take_until(p, WORD_ENDS);
    int power = power_of(unit);
    if (power < 0 && *unit && unit_start == number_end)
        return FAIL_AT(p, unit_start, "unknown unit \"%.32s\"; use K, M, G or T, as in %s", unit,
                       ax_key_example(base.key));
    if (power < 0)
        p->at = number_end;
    /* Nobody means 20 bytes. */
    if (power < 0 && value > 0 && value < 1 << 20)
        return FAIL_AT(p, number_end, "the size needs a unit; did you mean %.*sG?",
                       (int)(number_end - start < 32 ? number_end - start : 32), start);
    while (power-- > 0)
        value *= 1024;
    if (value > 9e18)
        return FAIL_AT(p, start, "the size is too large; write one like 20G");
    base.number = (int64_t)value;
    return add(p, base, start);
}

/* Utilisation is compared in thousandths, so that 0.5 can be asked for. */
static accel_status parse_percent(parser *p, ax_alternative base)
{
    const char *start = p->at;
    double value;
    if (!ax_read_decimal(&p->at, &value) || value > 100)
        return FAIL_AT(p, start, "expected a percentage from 0 to 100, as in %s",
                       ax_key_example(base.key));
    const char *next = after_blanks(p->at);
    if (*next == '%')
        p->at = next + 1;
    base.number = (int64_t)(value * 1000 + 0.5);
    return add(p, base, start);
}

/* The mate of the quote that text starts with, or NULL. Editors and web pages make quotes curly. */
static const char *closing_quote(const char *text)
{
    static const char *const pairs[][2] = {
        {"\"", "\""}, {"'", "'"}, {u8"\u201c", u8"\u201d"}, {u8"\u2018", u8"\u2019"}};
    for (size_t i = 0; i < AX_COUNT_OF(pairs); i++)
        if (ax_starts_with(text, pairs[i][0]))
            return pairs[i][1];
    return NULL;
}

static accel_status parse_text(parser *p, ax_alternative base)
{
    const char *start = p->at;
    const char *quote = closing_quote(start);
    if (quote) {
        const char *inside = start + strlen(quote);
        const char *end = strstr(inside, quote);
        if (!end)
            return FAIL_AT(p, start, "this quote is never closed; add a %s after the text", quote);
        base.text = ax_copy_n(p->arena, inside, (size_t)(end - inside));
        p->at = end + strlen(quote);
    } else {
        base.text = take_until(p, base.key == AX_KEY_RUNS ? BLANKS "," : BLANKS ",<>=~!\"'");
    }
    base.text = ax_trimmed(p->arena, base.text, strlen(base.text));
    if (!*base.text)
        return FAIL_AT(p, start, "expected a value, as in %s", ax_key_example(base.key));
    if (base.key != AX_KEY_KIND)
        return add(p, base, start);
    for (base.number = ACCEL_KIND_GPU; base.number <= ACCEL_KIND_CPU; base.number++)
        if (ax_equal_folded(accel_kind_name((accel_kind)base.number), base.text))
            return add(p, base, start);
    return FAIL_AT(p, start, "unknown kind \"%.64s\"; use gpu, npu or cpu", base.text);
}

static bool takes_text(ax_key key)
{
    return (key >= AX_KEY_KIND && key <= AX_KEY_ARCH) || key == AX_KEY_RUNS;
}

static accel_status parse_value(parser *p, ax_alternative base)
{
    if (takes_text(base.key))
        return parse_text(p, base);
    if (base.key == AX_KEY_MEMORY || base.key == AX_KEY_FREE)
        return parse_size(p, base);
    if (base.key == AX_KEY_UTILIZATION)
        return parse_percent(p, base);
    return parse_integers(p, base,
                          base.key == AX_KEY_INDEX ? ax_format(p->arena, "%.32s:0", base.text)
                                                   : ax_key_example(base.key));
}

/* The operator at *cursor, after any blanks, or 0. Moves past it if there is one. */
static unsigned read_relation(const char **cursor)
{
    static const struct {
        const char *text;
        unsigned relation;
    } operators[] = {
        {">=", AX_GREATER | AX_EQUAL},
        {"<=", AX_LESS | AX_EQUAL},
        {"!=", AX_LESS | AX_GREATER},
        {"==", AX_EQUAL},
        {">", AX_GREATER},
        {"<", AX_LESS},
        {"=", AX_EQUAL},
        {"~", AX_CONTAINS},
    };
    const char *at = after_blanks(*cursor);
    for (size_t i = 0; i < AX_COUNT_OF(operators); i++) {
        if (ax_starts_with(at, operators[i].text)) {
            *cursor = after_blanks(at + strlen(operators[i].text));
            return operators[i].relation;
        }
    }
    return 0;
}

static accel_status parse_comparison(parser *p, const char *word, const char *start,
                                     const char *operator_at, unsigned relation)
{
    ax_alternative base = {.relation = relation};
    const char *nearest = NULL;
    if (!ax_key_meaning(word, &base.key, &nearest))
        return nearest ? FAIL_AT(p, start, "unknown property \"%.64s\"; did you mean \"%s\"?", word,
                                 nearest)
                       : FAIL_AT(p, start,
                                 "unknown property \"%.64s\"; try name, arch, mem, free, util, "
                                 "numa or group",
                                 word);
    if (*p->at && strchr("<>=~", *p->at))
        return FAIL_AT(p, operator_at, "unknown operator; use =, !=, <, <=, >, >= or ~, as in %s",
                       ax_key_example(base.key));
    bool ordered =
        relation != AX_EQUAL && relation != AX_CONTAINS && relation != (AX_LESS | AX_GREATER);
    if (relation == AX_CONTAINS
            ? !takes_text(base.key) || base.key == AX_KEY_KIND || base.key == AX_KEY_RUNS
            : ordered && takes_text(base.key) && base.key != AX_KEY_ARCH)
        return FAIL_AT(p, operator_at, "%s cannot be compared that way; write it as in %s", word,
                       ax_key_example(base.key));
    /* "group!=0,1" means neither of them, as "!group=0,1" does. */
    if (relation == (AX_LESS | AX_GREATER) && !p->term->count && base.key != AX_KEY_BACKEND) {
        p->term->negated = !p->term->negated;
        base.relation = AX_EQUAL;
    }
    return parse_value(p, base);
}

/* "0000:3b:00.0", "3b:00.0" or either with "/PARTITION". False, unmoved, if there is none. */
static bool read_address(parser *p, ax_alternative *out_alternative)
{
    const char *end = p->at;
    bool has_domain;
    int64_t address = ax_pci_read_address(&end, &has_domain);
    if (address < 0)
        return false;
    *out_alternative =
        (ax_alternative){.key = AX_KEY_ADDRESS, .number = address, .abbreviated = !has_domain};
    p->at = end;
    if (*end == '/' && ax_is_digit(end[1])) {
        p->at += 1 + strspn(end + 1, DIGITS ".");
        out_alternative->text = ax_copy_n(p->arena, end, (size_t)(p->at - end));
    }
    return true;
}

static bool looks_like_uuid(const char *word)
{
    const char *digits = ax_uuid_digits(word);
    size_t length = strspn(digits, DIGITS "abcdefABCDEF-");
    return !digits[length] && length >= (digits == word ? 8U : 1U);
}

/* An id that has a prefix of its own can hold any character but a blank, so it is looked for among
 * the devices before the text is cut at a comma. */
static const char *take_id(parser *p, const char *prefix)
{
    size_t length = strcspn(p->at, BLANKS ",");
    for (size_t i = 0; i < p->inventory->device_count; i++) {
        const char *id = p->inventory->devices[i]->info.id;
        const char *rest = strchr(id, ':') + 1;
        if (ax_starts_with_folded(id, prefix) && strlen(rest) > length &&
            ax_starts_with_folded(p->at, rest) && strchr(BLANKS ",", p->at[strlen(rest)]))
            length = strlen(rest);
    }
    p->at += length;
    return ax_copy_n(p->arena, p->at - length, length);
}

static bool is_id_prefix(const parser *p, const char *prefix)
{
    bool known = ax_equal_folded(prefix, "usb:") || ax_equal_folded(prefix, "platform:") ||
                 ax_equal_folded(prefix, "uuid:");
    for (size_t i = 0; i < p->inventory->device_count && !known; i++)
        known = ax_starts_with_folded(p->inventory->devices[i]->info.id, prefix);
    return known;
}

/* Where modules are missing, a word that is no slip may be one of their names: it matches nothing,
 * and a later choice gets its turn. */
static accel_status look_up(parser *p, const char *word, const char *start, ax_alternative *out)
{
    const char *nearest = NULL;
    ax_key key;
    if (ax_word_meaning(p->arena, p->inventory, word, out, &nearest))
        return ACCEL_OK;
    *out = (ax_alternative){.key = AX_KEY_BACKEND, .relation = AX_EQUAL, .text = word};
    bool excused = p->inventory->scan.context->lacks_modules && !nearest && !ax_is_digit(*word) &&
                   !ax_key_meaning(word, &key, &(const char *){NULL});
    return excused ? ACCEL_OK
                   : FAIL_AT(p, start, "%s",
                             ax_word_advice(p->arena, p->inventory, word, nearest, p->last));
}

/* What follows "word:". */
static accel_status parse_prefixed(parser *p, const char *word, const char *start)
{
    ax_alternative found = {0};
    const char *prefix = ax_format(p->arena, "%s:", word);
    if (ax_equal_folded(word, "pci"))
        return read_address(p, &found)
                   ? add(p, found, start)
                   : FAIL_AT(p, p->at, "expected a PCI address, as in pci:0000:3b:00.0");
    const ax_backend *backend = ax_inventory_backend_named(p->inventory, word);
    size_t digits = strspn(p->at, DIGITS "-");
    bool is_index = backend && digits && strchr(BLANKS ",", p->at[digits]);
    if (!is_index && is_id_prefix(p, prefix)) {
        const char *before = p->at;
        const char *rest = take_id(p, prefix);
        bool is_uuid = ax_equal_folded(word, "uuid");
        found.key = is_uuid ? AX_KEY_UUID : AX_KEY_ID;
        found.text = is_uuid ? rest : ax_format(p->arena, "%s%s", prefix, rest);
        if (!*rest && !backend)
            return FAIL_AT(p, before, "expected the rest of an id, as accel-ls --json prints it");
        if (!backend || ax_inventory_has_id(p->inventory, found.text))
            return add(p, found, start);
        p->at = before;
    }
    accel_status status = look_up(p, word, start, &found);
    if (status == ACCEL_OK && found.key != AX_KEY_BACKEND)
        return FAIL_AT(p, start,
                       "only a backend numbers its devices; write BACKEND:N, or \"%.32s group=N\"",
                       word);
    found.key = AX_KEY_INDEX;
    return status == ACCEL_OK ? parse_value(p, found) : status;
}

/* Whether the text after a comma is another value for the comparison or backend before it. */
static bool continues(parser *p, const ax_alternative *previous)
{
    const char *end = p->at + strcspn(p->at, WORD_ENDS);
    const char *word = ax_copy_n(p->arena, p->at, (size_t)(end - p->at));
    if (previous->key > AX_KEY_INDEX && previous->key < AX_KEY_GROUP)
        return false;
    if (*after_blanks(end) == ':' || read_relation(&end))
        return false;
    if (previous->key == AX_KEY_NAME || previous->key == AX_KEY_DRIVER ||
        previous->key == AX_KEY_RUNS)
        return true;
    if (previous->key == AX_KEY_ARCH)
        return !looks_like_uuid(word) && !ax_word_meaning(p->arena, p->inventory, word,
                                                          &(ax_alternative){0}, &(const char *){0});
    return !takes_text(previous->key) && previous->key != AX_KEY_INTEGRATED &&
           previous->key != AX_KEY_IDLE && ax_is_digit(*word) && !looks_like_uuid(word);
}

static accel_status parse_alternative(parser *p)
{
    const char *start = p->at;
    ax_alternative found = {0};
    if (!*start || at_else(start))
        return FAIL_AT(p, start, "something is missing here; add a term such as gpu or cpu");
    if (p->term->count && continues(p, p->term->alternatives[p->term->count - 1]))
        return parse_value(p, *p->term->alternatives[p->term->count - 1]);
    if (read_address(p, &found))
        return add(p, found, start);
    const char *word = take_until(p, WORD_ENDS);
    if (!*word)
        return FAIL_AT(p, start, "unexpected %c; a term starts with a word, as in %s", *start,
                       *start == '!' ? "\"gpu !integrated\"" : ax_key_example(AX_KEY_NAME));
    const char *operator_at = after_blanks(p->at);
    unsigned relation = read_relation(&p->at);
    if (relation)
        return parse_comparison(p, word, start, operator_at, relation);
    if (accept(p, ':'))
        return parse_prefixed(p, word, start);
    if (looks_like_uuid(word))
        return add(p, (ax_alternative){.key = AX_KEY_UUID, .text = word}, start);
    accel_status status = look_up(p, word, start, &found);
    return status == ACCEL_OK ? add(p, found, start) : status;
}

static accel_status parse_term(parser *p, ax_choice *choice)
{
    const char *start = p->at;
    if (!(p->term = ax_alloc(p->arena, 1, sizeof *p->term)))
        return ax_fail_memory();
    p->term->negated = accept(p, '!');
    accel_status status;
    do
        status = parse_alternative(p);
    while (status == ACCEL_OK && accept(p, ','));
    if (status != ACCEL_OK)
        return status;
    if (*p->at && !ax_is_blank(*p->at) && *p->at != '!')
        return FAIL_AT(p, p->at,
                       "unexpected text; put a blank between terms, or a comma between "
                       "alternatives");
    p->term->source = ax_escaped(p->arena, ax_copy_n(p->arena, start, (size_t)(p->at - start)), 96);
    AX_APPEND(p->arena, choice->terms, choice->count, p->term);
    return ACCEL_OK;
}

static accel_status parse_choice(parser *p)
{
    const char *start = p->at = after_blanks(p->at);
    ax_choice *choice = ax_alloc(p->arena, 1, sizeof *choice);
    if (!choice)
        return ax_fail_memory();
    accel_status status;
    do {
        status = parse_term(p, choice);
        if (status == ACCEL_OK)
            p->at = after_blanks(p->at);
    } while (status == ACCEL_OK && *p->at && !at_else(p->at));
    if (status != ACCEL_OK)
        return status;
    choice->source =
        ax_escaped(p->arena, ax_trimmed(p->arena, start, (size_t)(p->at - start)), 160);
    AX_APPEND(p->arena, p->selector->choices, p->selector->count, choice);
    return ACCEL_OK;
}

/* Blanks out what comes with pasted text: no-break spaces, and the quotes round a whole selector
 * that a container's variable file leaves on. Positions stay as they were. */
static const char *tidied(ax_arena *arena, const char *text)
{
    size_t length = strnlen(text, AX_MAX_SELECTOR_BYTES + 1);
    char *copy = ax_alloc(arena, length + 1, 1);
    if (!copy)
        return text;
    memcpy(copy, text, length);
    for (char *at = copy; (at = strstr(at, u8"\u00a0"));)
        at[0] = at[1] = ' ';
    char *first = copy + strspn(copy, BLANKS);
    const char *quote = closing_quote(first);
    char *last = quote ? strstr(first + strlen(quote), quote) : NULL;
    if (last && !*after_blanks(last + strlen(quote))) {
        memset(first, ' ', strlen(quote));
        *last = '\0';
    }
    return copy;
}

accel_status ax_selector_parse(ax_arena *arena, const accel_inventory *inventory, const char *text,
                               ax_selector *out_selector)
{
    const char *setting =
        text ? NULL : ax_context_setting(inventory->scan.context, "ACCEL_DEVICES");
    if (!text)
        text = setting && *after_blanks(setting) ? setting : DEFAULT_SELECTOR;
    *out_selector = (ax_selector){.source = tidied(arena, ax_skip_bom(text))};
    parser p = {arena, inventory, out_selector, out_selector->source, NULL, NULL, 0};
    accel_status status =
        strnlen(text, AX_MAX_SELECTOR_BYTES + 1) > AX_MAX_SELECTOR_BYTES
            ? FAIL_AT(&p, p.at, "it is longer than the limit of %d bytes", AX_MAX_SELECTOR_BYTES)
            : parse_choice(&p);
    while (status == ACCEL_OK && *p.at) {
        p.at += strlen("else");
        p.last = NULL;
        status = parse_choice(&p);
    }
    if (arena->failed)
        return ax_fail_memory();
    return status != ACCEL_OK && setting ? ax_fail(status, "ACCEL_DEVICES: %s", accel_last_error())
                                         : status;
}
