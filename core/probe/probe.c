#include "probe/probe.h"

#include "host/asking.h"
#include "host/entry.h"
#include "host/fields.h"
#include "probe/ask.h"
#include "probe/replay.h"

/* A driver that puts idle cards away can take over 1.5 s to start each again. */
enum {
    FIRST_DEVICE_TIMEOUT_MS = 15000,
    NEXT_DEVICE_TIMEOUT_MS = 3000,
    LONGEST_DEFAULT_TIMEOUT_MS = 120000,
    UNCOUNTED_CARDS = 8, /* assumed where a scan cannot count them, as under WSL2 and gVisor */
};

bool ax_probe_is_wanted(ax_backend *backend)
{
    const accel_context *context = backend->scan->context;
    const ax_plugin *plugin = backend->plugin;
    if (!context->root.live || (context->options.flags & ACCEL_CONTEXT_NO_PROBE) ||
        !(plugin->probe.probe || plugin->telemetry.sample) ||
        !(plugin->path || (context->options.flags & ACCEL_CONTEXT_PROBE_IN_PROCESS)))
        return false;
    if (plugin->probe.wanted)
        return plugin->probe.wanted(&backend->host);
    for (size_t i = 0; i < backend->entry_count; i++) {
        const accel_entry *entry = &backend->entries[i]->info;
        if (!ax_has_fault(entry, ACCEL_STATE_NO_DRIVER) &&
            !ax_has_fault(entry, ACCEL_STATE_NO_ACCESS) &&
            !ax_has_fault(entry, ACCEL_STATE_NO_RUNTIME))
            return true;
    }
    return false;
}

void ax_probe_run_steps(ax_backend *backend, bool probe, ax_text *answers)
{
    const ax_plugin *plugin = backend->plugin;
    backend->journal = answers;
    backend->journal_entry = NULL;
    if (probe) {
        AX_WRITE_RECORD(answers, AX_OP_PROBE);
        if (plugin->probe.probe)
            plugin->probe.probe(&backend->host);
    }
    AX_WRITE_RECORD(answers, AX_OP_SAMPLE);
    backend->journal_entry = NULL;
    if (plugin->telemetry.sample && ax_ask_about(&backend->host, NULL))
        plugin->telemetry.sample(&backend->host);
    backend->journal = NULL;
}

/* Runtimes open every device that they can, so one sleeper rules out a whole backend. A secondary
 * API loads every vendor's driver, and can tell of sleepers that only it would reach in entries of
 * no kind. */
static const accel_entry *sleeper_of(const ax_backend *backend, const ax_backend *all, size_t count)
{
    for (const ax_backend *other = all; other < all + count; other++) {
        if (other != backend && backend->plugin->table.role != ACCEL_ROLE_SECONDARY)
            continue;
        for (size_t i = 0; i < other->entry_count; i++) {
            const accel_entry *entry = &other->entries[i]->info;
            bool is_gpu =
                entry->kind == ACCEL_KIND_GPU || (other == backend && entry->kind == ACCEL_UNKNOWN);
            if (entry->suspended == 1 && is_gpu && !ax_has_fault(entry, ACCEL_STATE_NO_DRIVER) &&
                !ax_has_fault(entry, ACCEL_STATE_NO_ACCESS))
                return entry;
        }
    }
    return NULL;
}

/* Makes an outcome the backend's own, and applies it to the entries. */
static void adopt(ax_backend *backend, ax_outcome outcome, unsigned skip)
{
    ax_arena *arena = &backend->scan->arena;
    backend->outcome =
        (ax_outcome){outcome.result, ax_escaped(arena, outcome.message, AX_MAX_SENTENCE_BYTES),
                     ax_copy(arena, outcome.answers), ax_copy(arena, outcome.variables)};
    bool failed = outcome.result == ACCEL_PROBE_TIMEOUT || outcome.result == ACCEL_PROBE_CRASH;
    if (outcome.answers) {
        if (failed || !ax_equal(outcome.variables, ax_variables_text(backend, false)))
            skip |= AX_NUMBERING;
        ax_journal_replay(backend, outcome.answers, skip);
    }
    for (size_t i = 0; failed && i < backend->entry_count; i++)
        ax_add_probe_fault(&backend->entries[i]->info, outcome.result, backend->outcome.message);
}

const char *ax_probe_answers_in_force(const ax_backend *backend)
{
    const ax_outcome *outcome = &backend->outcome;
    if (!outcome->answers || ax_equal(outcome->variables, ax_variables_text(backend, false)))
        return outcome->answers;
    return ax_format(&backend->scan->arena, AX_OP_UNNUMBERED "\n%s", outcome->answers);
}

static void adopt_from_snapshot(ax_backend *backend)
{
    const ax_manifest *manifest = &backend->scan->context->manifest;
    const ax_record *kept = ax_manifest_find(manifest, AX_KEPT_PROBE, backend->plugin->name);
    for (accel_probe_result result = ACCEL_PROBE_DONE; kept && result <= ACCEL_PROBE_CRASH;
         result++)
        if (ax_equal(accel_probe_result_name(result), kept->word[2]))
            adopt(backend,
                  (ax_outcome){result, kept->word[3], kept->word[4],
                               ax_variables_text(backend, true)},
                  0);
}

/* A sample adds to the outcome that was kept; if it fails, it replaces it. */
static void take_answer(const ax_question *question)
{
    ax_backend *backend = question->backend;
    if (question->sample_only && question->outcome.result == ACCEL_PROBE_DONE)
        ax_journal_replay(backend, question->outcome.answers, 0);
    else
        adopt(backend, question->outcome, 0);
    if (question->abandoned_pid)
        backend->outcome.message = ax_format(
            &backend->scan->arena, "%s; its helper, pid %d, cannot be killed and was left behind",
            backend->outcome.message ? backend->outcome.message : "it answered",
            question->abandoned_pid);
    if (backend->outcome.message)
        ax_log(backend->scan->context, ACCEL_LOG_WARNING, "%s", backend->outcome.message);
}

static void ask_in_process(ax_backend *backend, bool probe)
{
    ax_text answers = {0};
    ax_probe_run_steps(backend, probe, &answers);
    const char *kept = ax_text_keep(&answers, &backend->scan->arena);
    if (probe)
        backend->outcome =
            (ax_outcome){ACCEL_PROBE_DONE, NULL, kept, ax_variables_text(backend, false)};
}

/* Applies what is remembered, and returns what is still to do: KEEP for nothing. */
static ax_plan recall(ax_backend *backend, ax_plan plan, const ax_outcome *earlier)
{
    if (!backend->scan->context->root.live) {
        if (plan >= AX_PLAN_PROBE || (earlier && earlier->result != ACCEL_PROBE_NOT_RUN))
            adopt_from_snapshot(backend);
        return AX_PLAN_KEEP;
    }
    if (plan < AX_PLAN_PROBE && earlier)
        adopt(backend, *earlier, plan == AX_PLAN_SAMPLE ? AX_PASSING : 0);
    if (plan == AX_PLAN_SAMPLE &&
        (backend->outcome.result != ACCEL_PROBE_DONE || !backend->plugin->telemetry.sample))
        return AX_PLAN_KEEP;
    return backend->probe_wanted ? plan : AX_PLAN_KEEP;
}

/* Whether a vendor's backend has no entry, or one that stands for whatever the probe will find. */
static bool is_uncounted(const ax_backend *backend)
{
    if (!backend->probe_wanted || backend->plugin->table.role != ACCEL_ROLE_PRIMARY)
        return false;
    const accel_entry *only = backend->entry_count == 1 ? &backend->entries[0]->info : NULL;
    return !backend->entry_count ||
           (only && !only->pci && !only->uuid && ax_has_fault(only, ACCEL_STATE_UNKNOWN));
}

/* The devices of all backends count, since a secondary API starts every one. */
static uint32_t timeout_ms_for(const ax_backend *backends, size_t count)
{
    uint32_t given_ms = backends->scan->context->options.probe_timeout_ms;
    if (given_ms)
        return given_ms;
    size_t cards = 0;
    size_t uncounted = 0;
    for (const ax_backend *backend = backends; backend < backends + count; backend++) {
        if (is_uncounted(backend))
            uncounted = UNCOUNTED_CARDS - (backend->entry_count > 0);
        for (size_t i = 0; i < backend->entry_count; i++) {
            const accel_entry *entry = &backend->entries[i]->info;
            cards += entry->kind != ACCEL_KIND_CPU && entry->partition <= 0 &&
                     backend->plugin->probe.probe && !ax_has_fault(entry, ACCEL_STATE_NO_DRIVER);
        }
    }
    cards += uncounted;
    size_t scaled_ms = FIRST_DEVICE_TIMEOUT_MS + (cards ? cards - 1 : 0) * NEXT_DEVICE_TIMEOUT_MS;
    return scaled_ms < LONGEST_DEFAULT_TIMEOUT_MS ? (uint32_t)scaled_ms
                                                  : LONGEST_DEFAULT_TIMEOUT_MS;
}

void ax_probe(ax_backend *backends, size_t count, const ax_plan *plans, const ax_backend *earlier)
{
    ax_scan *scan = backends->scan;
    ax_question *questions = ax_alloc(&scan->arena, count, sizeof *questions);
    size_t asked = 0;
    for (size_t i = 0; questions && i < count; i++) {
        ax_backend *backend = &backends[i];
        ax_plan plan = recall(backend, plans[i], earlier ? &earlier[i].outcome : NULL);
        const accel_entry *sleeper = sleeper_of(backend, backends, count);
        if (plan == AX_PLAN_KEEP || (plan == AX_PLAN_SAMPLE && sleeper))
            continue;
        if (plan == AX_PLAN_PROBE && sleeper) {
            backend->outcome.result = ACCEL_PROBE_ASLEEP;
            backend->outcome.message = ax_format(&scan->arena, "not probed: that would wake %s",
                                                 ax_entry_of(sleeper)->key);
        } else if (!backend->plugin->path) {
            ask_in_process(backend, plan != AX_PLAN_SAMPLE);
        } else {
            questions[asked++] = (ax_question){backend, .sample_only = plan == AX_PLAN_SAMPLE};
        }
    }
    if (asked && !scan->arena.failed)
        ax_ask_helpers(questions, asked, timeout_ms_for(backends, count));
    for (size_t i = 0; i < asked && !scan->arena.failed; i++)
        take_answer(&questions[i]);
}
