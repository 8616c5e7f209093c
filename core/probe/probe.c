#include "probe/probe.h"

#include "base/error.h"
#include "host/entry.h"
#include "host/fields.h"
#include "os/child.h"
#include "os/system.h"
#include "probe/replay.h"

#include <string.h>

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
    if (plugin->telemetry.sample)
        plugin->telemetry.sample(&backend->host);
    backend->journal = NULL;
}

/* Runtimes open every device that they can, so one sleeper rules out a whole backend. A secondary
 * API loads every vendor's driver. */
static const accel_entry *sleeper_of(const ax_backend *backend, const ax_backend *all, size_t count)
{
    for (const ax_backend *other = all; other < all + count; other++) {
        if (other != backend && backend->plugin->table.role != ACCEL_ROLE_SECONDARY)
            continue;
        for (size_t i = 0; i < other->entry_count; i++) {
            const accel_entry *entry = &other->entries[i]->info;
            if (entry->suspended == 1 && entry->kind == ACCEL_KIND_GPU &&
                !ax_has_fault(entry, ACCEL_STATE_NO_DRIVER) &&
                !ax_has_fault(entry, ACCEL_STATE_NO_ACCESS))
                return entry;
        }
    }
    return NULL;
}

static void mark_failed(ax_backend *backend)
{
    bool timed_out = backend->outcome.result == ACCEL_PROBE_TIMEOUT;
    for (size_t i = 0; i < backend->entry_count; i++)
        ax_add_fault(&backend->entries[i]->info, ACCEL_STATE_FAILED,
                     timed_out ? "probe-timeout" : "probe-crash", backend->outcome.message,
                     timed_out ? "Look in the kernel log (dmesg) for a hung device. If the driver "
                                 "is only slow, raise ACCEL_PROBE_TIMEOUT."
                               : "Look in the kernel log (dmesg), and check that the vendor's "
                                 "libraries match its kernel driver.");
}

/* Makes an outcome the backend's own, and applies it to the entries. */
static void adopt(ax_backend *backend, ax_outcome outcome, unsigned skip)
{
    ax_arena *arena = &backend->scan->arena;
    backend->outcome =
        (ax_outcome){outcome.result, ax_escaped(arena, outcome.message, AX_MAX_SENTENCE_BYTES),
                     ax_copy(arena, outcome.answers), ax_copy(arena, outcome.variables)};
    if (outcome.result == ACCEL_PROBE_TIMEOUT || outcome.result == ACCEL_PROBE_CRASH)
        mark_failed(backend);
    if (outcome.result != ACCEL_PROBE_DONE)
        return;
    if (!ax_equal(outcome.variables, ax_variables_text(backend, false)))
        skip |= AX_NUMBERING;
    ax_journal_replay(backend, outcome.answers, skip);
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

static const char *describe_end(const ax_backend *backend, const ax_child *child)
{
    ax_arena *arena = &backend->scan->arena;
    uint32_t timeout_ms = backend->scan->context->options.probe_timeout_ms;
    switch (child->end) {
    case AX_CHILD_TIMED_OUT:
        return timeout_ms % 1000
                   ? ax_format(arena, "did not answer within %u ms", timeout_ms)
                   : ax_format(arena, "did not answer within %u s", timeout_ms / 1000);
    case AX_CHILD_KILLED:
        return ax_format(arena, "crashed when it was asked (signal %d, %s)", child->detail,
                         strsignal(child->detail));
    case AX_CHILD_EXITED:
        return ax_format(arena, "exited with status %d when it was asked", child->detail);
    case AX_CHILD_OVERFLOWED:
        return ax_format(arena, "sent more than %d MiB", AX_MESSAGE_MAX_BYTES >> 20);
    case AX_CHILD_REPLIED:
        return "sent a garbled reply";
    default:
        return "crashed or exited when it was asked";
    }
}

static ax_outcome outcome_of(const ax_backend *backend, const ax_child *child)
{
    ax_arena *arena = &backend->scan->arena;
    const char *reply = ax_text_string(&child->reply);
    if (child->end == AX_CHILD_REPLIED && ax_journal_is_reply(arena, reply, child->reply.length))
        return (ax_outcome){ACCEL_PROBE_DONE, NULL, reply, ax_variables_text(backend, false)};
    if (child->end == AX_CHILD_NOT_STARTED)
        return (ax_outcome){.result = ACCEL_PROBE_NO_HELPER,
                            .message = ax_format(arena, "not probed: the helper %s cannot run: %s",
                                                 backend->scan->context->options.helper_path,
                                                 ax_errno_text(child->detail))};
    return (ax_outcome){
        .result = child->end == AX_CHILD_TIMED_OUT ? ACCEL_PROBE_TIMEOUT : ACCEL_PROBE_CRASH,
        .message = ax_format(arena, "the %s runtime %s", backend->plugin->name,
                             describe_end(backend, child)),
    };
}

/* A sample adds to the outcome that was kept; if it fails, it replaces it. */
static void take_reply(ax_backend *backend, const ax_child *child, bool sample_only)
{
    ax_arena *arena = &backend->scan->arena;
    ax_outcome outcome = outcome_of(backend, child);
    if (sample_only && outcome.result == ACCEL_PROBE_DONE)
        ax_journal_replay(backend, outcome.answers, 0);
    else
        adopt(backend, outcome, 0);
    if (child->abandoned)
        backend->outcome.message = ax_format(
            arena, "%s; its helper, pid %d, cannot be killed and was left behind",
            backend->outcome.message ? backend->outcome.message : "it answered", child->pid);
    if (backend->outcome.message)
        ax_log(backend->scan->context, ACCEL_LOG_WARNING, "%s", backend->outcome.message);
}

/* Takes over the scan's journal. The helper loads the very libraries that were found here. */
static void prepare_request(ax_backend *backend, bool probe, ax_child *child)
{
    const ax_scan *scan = backend->scan;
    child->argument = backend->plugin->path;
    ax_text *request = &child->request;
    AX_WRITE_RECORD(request, probe ? AX_OP_PROBE : AX_OP_SAMPLE, accel_version());
    for (size_t i = 0; i < scan->library_count; i++)
        if (scan->libraries[i]->found)
            AX_WRITE_RECORD(request, AX_OP_LIBRARY, scan->libraries[i]->name,
                            scan->libraries[i]->library.path,
                            scan->libraries[i]->library.real_path);
    ax_text_add(request, ax_text_string(backend->journal), backend->journal->length);
    ax_text_add(request, AX_MESSAGE_END, strlen(AX_MESSAGE_END));
    backend->scan->arena.failed |= request->failed || backend->journal->failed;
    backend->journal = NULL;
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

/* A privileged program's environment is its caller's, and must not steer vendor code. */
static const char *const *helper_environment(const accel_context *context)
{
    static const char *const empty[] = {NULL};
    return ax_is_privileged() && !context->options.environment ? empty
                                                               : ax_context_environment(context);
}

void ax_probe(ax_backend *backends, size_t count, const ax_plan *plans, const ax_backend *earlier)
{
    ax_scan *scan = backends->scan;
    ax_child *children = ax_alloc(&scan->arena, count, sizeof *children);
    size_t *owners = ax_alloc(&scan->arena, count, sizeof *owners);
    size_t asked = 0;
    for (size_t i = 0; children && owners && i < count; i++) {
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
            ax_log(scan->context, ACCEL_LOG_DEBUG, "starting a helper for %s", backend->info.name);
            prepare_request(backend, plan != AX_PLAN_SAMPLE, &children[asked]);
            owners[asked++] = i;
        }
    }
    const accel_context_options *options = &scan->context->options;
    if (asked && !scan->arena.failed)
        ax_children_run(children, asked, options->helper_path, helper_environment(scan->context),
                        (int64_t)options->probe_timeout_ms * 1000);
    for (size_t i = 0; i < asked; i++) {
        scan->arena.failed |= children[i].reply.failed;
        if (!scan->arena.failed)
            take_reply(&backends[owners[i]], &children[i], plans[owners[i]] == AX_PLAN_SAMPLE);
        ax_text_free(&children[i].request);
        ax_text_free(&children[i].reply);
    }
}
