/* Refusing a comma that was meant as "and". Read as "or", it would grant a device that fails the
 * very condition that the user wrote. */
#include "select/match.h"
#include "select/parser.h"

typedef enum role {
    DEVICE,  /* picks out one */
    FAMILY,  /* a kind, a backend or a vendor */
    TRAIT,   /* can narrow a family, or stand for one */
    MEASURE, /* a requirement on whatever is chosen */
    PASSING, /* the same, but it changes from one moment to the next */
} role;

static role role_of(const ax_alternative *a)
{
    if (a->key <= AX_KEY_VENDOR)
        return a->key <= AX_KEY_GROUP ? DEVICE : FAMILY;
    if (a->key == AX_KEY_DRIVER || a->key == AX_KEY_NAME || a->key == AX_KEY_INTEGRATED)
        return TRAIT;
    return a->key < AX_KEY_FREE ? MEASURE : PASSING;
}

/* No other term matches a CPU, so naming it always adds something. */
static bool names_cpu(const ax_alternative *a)
{
    if (a->key == AX_KEY_KIND)
        return a->number == ACCEL_KIND_CPU;
    return (a->key == AX_KEY_BACKEND || a->key == AX_KEY_INDEX) && ax_equal_folded(a->text, "cpu");
}

static int64_t rank_of_arch(const ax_backend *backend, ax_arena *arena, const char *text)
{
    char *lower = ax_alloc(arena, strlen(text) + 1, 1);
    for (size_t i = 0; lower && text[i]; i++)
        lower[i] = ax_lower(text[i]);
    int64_t (*rank)(const char *) = backend->plugin->table.arch_rank;
    return lower && rank ? rank(lower) : ACCEL_UNKNOWN;
}

/* "mem>=20G,mem<=80G" holds for every size. */
static bool are_ends_of_a_range(const parser *p, const ax_alternative *low,
                                const ax_alternative *high)
{
    unsigned order = AX_LESS | AX_GREATER;
    if ((low->relation & order) != AX_GREATER || (high->relation & order) != AX_LESS)
        return false;
    if (low->key != AX_KEY_ARCH)
        return low->number < high->number;
    for (size_t i = 0; i < p->inventory->backend_count; i++) {
        int64_t from = rank_of_arch(&p->inventory->backends[i], p->arena, low->text);
        if (from >= 0 && from < rank_of_arch(&p->inventory->backends[i], p->arena, high->text))
            return true;
    }
    return false;
}

/* Whether, on this machine, one of them matches only some of the other's devices. A trait that
 * matches none adds nothing to a backend or a vendor either. */
static bool one_narrows_the_other(const accel_inventory *inventory, const ax_alternative *a,
                                  const ax_alternative *b)
{
    bool both = false;
    bool only_a = false;
    bool only_b = false;
    for (size_t i = 0; i < inventory->device_count; i++) {
        const accel_device_info *info = &inventory->devices[i]->info;
        bool by_a = ax_picks(inventory, a, info);
        bool by_b = ax_picks(inventory, b, info);
        both |= by_a && by_b;
        only_a |= by_a && !by_b && info->kind != ACCEL_KIND_CPU;
        only_b |= by_b && !by_a && info->kind != ACCEL_KIND_CPU;
    }
    bool is_idle_trait = a->key != AX_KEY_KIND && role_of(b) == TRAIT && only_a;
    return (both || is_idle_trait) && only_a != only_b;
}

static bool means_and(const parser *p, const ax_term *term, const ax_alternative *earlier,
                      const ax_alternative *later)
{
    if (term->negated) /* the ! would reach past the comma, and turn the condition round */
        return earlier->key != later->key && role_of(later) >= MEASURE;
    if (earlier->key == later->key)
        return are_ends_of_a_range(p, earlier, later) || are_ends_of_a_range(p, later, earlier);
    const ax_alternative *wide = role_of(earlier) <= role_of(later) ? earlier : later;
    const ax_alternative *narrow = wide == earlier ? later : earlier;
    if (role_of(narrow) >= MEASURE)
        return role_of(narrow) == PASSING || role_of(wide) <= FAMILY;
    if (wide->key == AX_KEY_KIND && wide->number == ACCEL_KIND_GPU && role_of(narrow) == TRAIT)
        return true;
    return role_of(wide) == FAMILY && one_narrows_the_other(p->inventory, wide, narrow);
}

/* The first alternative that should start a term of its own, or the term's count. */
static size_t first_mistake(const parser *p, const ax_term *term)
{
    const ax_alternative *latest[AX_KEY_IDLE + 1] = {0};
    for (size_t i = 0; i < term->count; i++) {
        const ax_alternative *a = term->alternatives[i];
        if (names_cpu(a) && !term->negated)
            continue;
        for (size_t key = 0; key < AX_COUNT_OF(latest); key++)
            if (latest[key] && means_and(p, term, latest[key], a))
                return i;
        latest[a->key] = a;
    }
    return term->count;
}

static const char *comma_before(const parser *p, const ax_alternative *a)
{
    return memrchr(p->selector->source, ',', a->position);
}

accel_status ax_check_commas(parser *p, const ax_choice *choice, const char *start)
{
    const char *first = NULL;
    const char *copied = start;
    ax_text meant = {0};
    for (size_t t = 0; t < choice->count; t++) {
        const ax_term *term = choice->terms[t];
        size_t mistake = first_mistake(p, term);
        for (size_t i = mistake; i < term->count; i++) {
            const ax_alternative *a = term->alternatives[i];
            const ax_alternative *before = term->alternatives[i - 1];
            if (i > mistake && (a->key == before->key || names_cpu(a)))
                continue;
            const char *comma = comma_before(p, a);
            first = first ? first : comma;
            ax_text_printf(&meant, "%s ", ax_trimmed(p->arena, copied, (size_t)(comma - copied)));
            copied = comma + 1;
        }
    }
    if (!first)
        return ACCEL_OK;
    ax_text_printf(&meant, "%s", ax_trimmed(p->arena, copied, (size_t)(p->at - copied)));
    return FAIL_AT(p, first,
                   "a comma means \"or\", so a device would not have to meet both sides; did you "
                   "mean \"%.200s\"? For one or the other, write else",
                   ax_text_keep(&meant, p->arena));
}
