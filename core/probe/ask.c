/* A helper that hangs or dies while it asks about one device must not cost the others. So a second
 * helper is started, which skips that device. A stalled helper is left running, since its device
 * may only be slow, and the complete reply that skips the fewest devices counts. */
#include "probe/ask.h"

#include "base/error.h"
#include "os/child.h"
#include "os/system.h"
#include "probe/replay.h"

#include <string.h>

enum {
    MAX_EXTRA_HELPERS = 16,
    STALL_SHARE = 8, /* a helper has stalled after this fraction of the deadline on one device */
};

/* What one helper was started for. */
typedef struct attempt {
    ax_question *question;
    size_t skip_count;
    size_t stall_seen_at; /* the length of its reply when it was last found stalled */
    bool end_seen;
} attempt;

typedef struct session {
    ax_scan *scan;
    uint32_t timeout_ms;
    ax_children helpers;
    attempt *attempts; /* one for each helper */
    size_t capacity;
} session;

/* A privileged program's environment is its caller's, and must not steer vendor code. */
static const char *const *helper_environment(const accel_context *context)
{
    static const char *const empty[] = {NULL};
    return ax_is_privileged() && !context->options.environment ? empty
                                                               : ax_context_environment(context);
}

static void start_helper(session *s, ax_question *question, size_t skip_count, ax_text *request)
{
    const accel_context *context = s->scan->context;
    ax_log(context, ACCEL_LOG_DEBUG, "starting a helper for %s", question->backend->info.name);
    ax_text_add(request, AX_MESSAGE_END, strlen(AX_MESSAGE_END));
    s->scan->arena.failed |= request->failed;
    if (s->scan->arena.failed) {
        ax_text_free(request);
        return;
    }
    s->attempts[s->helpers.count] = (attempt){.question = question, .skip_count = skip_count};
    ax_child *helper = &s->helpers.items[s->helpers.count++];
    *helper = (ax_child){.argument = question->backend->plugin->path, .request = *request};
    ax_child_start(helper, context->options.helper_path, helper_environment(context));
}

/* The helper loads the very libraries that were found here. */
static void start_first_helper(session *s, ax_question *question)
{
    const ax_scan *scan = s->scan;
    ax_backend *backend = question->backend;
    ax_text request = {0};
    AX_WRITE_RECORD(&request, question->sample_only ? AX_OP_SAMPLE : AX_OP_PROBE, accel_version());
    for (size_t i = 0; i < scan->library_count; i++)
        if (scan->libraries[i]->found)
            AX_WRITE_RECORD(&request, AX_OP_LIBRARY, scan->libraries[i]->name,
                            scan->libraries[i]->library.path,
                            scan->libraries[i]->library.real_path);
    ax_text_add(&request, ax_text_string(backend->journal), backend->journal->length);
    request.failed |= backend->journal->failed;
    backend->journal = NULL;
    start_helper(s, question, 0, &request);
}

/* ---- What became of a helper ---- */

static const char *describe_end(const session *s, const ax_child *helper)
{
    ax_arena *arena = &s->scan->arena;
    switch (helper->end) {
    case AX_CHILD_RUNNING:
    case AX_CHILD_TIMED_OUT:
        return s->timeout_ms % 1000
                   ? ax_format(arena, "did not answer within %u ms", s->timeout_ms)
                   : ax_format(arena, "did not answer within %u s", s->timeout_ms / 1000);
    case AX_CHILD_KILLED:
        return ax_format(arena, "crashed when it was asked (signal %d, %s)", helper->detail,
                         strsignal(helper->detail));
    case AX_CHILD_EXITED:
        return ax_format(arena, "exited with status %d when it was asked", helper->detail);
    case AX_CHILD_OVERFLOWED:
        return ax_format(arena, "sent more than %d MiB", AX_MESSAGE_MAX_BYTES >> 20);
    case AX_CHILD_REPLIED:
        return "sent a garbled reply";
    default:
        return "crashed or exited when it was asked";
    }
}

/* Of one that is still running, the failure that it will be unless it goes on. */
static ax_outcome failure_of(const session *s, size_t at)
{
    const ax_child *helper = &s->helpers.items[at];
    bool is_late = helper->end == AX_CHILD_RUNNING || helper->end == AX_CHILD_TIMED_OUT;
    return (ax_outcome){
        .result = is_late ? ACCEL_PROBE_TIMEOUT : ACCEL_PROBE_CRASH,
        .message =
            ax_format(&s->scan->arena, "the %s runtime %s",
                      s->attempts[at].question->backend->plugin->name, describe_end(s, helper)),
    };
}

/* An unfinished reply ends with what the helper is asking about. That is an entry's key, or "" for
 * the whole runtime. NULL for any other reply. */
static const char *subject_of(ax_arena *arena, const ax_text *reply)
{
    if (reply->length < 2 || reply->data[reply->length - 1] != '\n')
        return NULL;
    const char *line = memrchr(reply->data, '\n', reply->length - 1);
    ax_record record;
    bool is_read = line && ax_record_read(arena, &line, &record);
    return is_read && ax_equal(record.word[0], AX_OP_ASKING) ? record.word[1] : NULL;
}

static ax_outcome outcome_of(const session *s, size_t at)
{
    ax_arena *arena = &s->scan->arena;
    const ax_child *helper = &s->helpers.items[at];
    if (helper->end == AX_CHILD_NOT_STARTED)
        return (ax_outcome){.result = ACCEL_PROBE_NO_HELPER,
                            .message = ax_format(arena, "not probed: the helper %s cannot run: %s",
                                                 s->scan->context->options.helper_path,
                                                 ax_errno_text(helper->detail))};
    bool is_whole = helper->end == AX_CHILD_REPLIED;
    const char *answers = NULL;
    if (is_whole || subject_of(arena, &helper->reply))
        answers = ax_format(arena, "%s%s", helper->reply.data, is_whole ? "" : AX_MESSAGE_END);
    size_t length = helper->reply.length + (is_whole ? 0 : strlen(AX_MESSAGE_END));
    if (!answers || !ax_journal_is_reply(arena, answers, length))
        return failure_of(s, at);
    ax_outcome outcome = is_whole ? (ax_outcome){.result = ACCEL_PROBE_DONE} : failure_of(s, at);
    outcome.answers = answers;
    outcome.variables = ax_variables_text(s->attempts[at].question->backend, false);
    return outcome;
}

/* ---- Going on without a device ---- */

static void start_next_helper(session *s, size_t at)
{
    const attempt *stuck = &s->attempts[at];
    const ax_child *helper = &s->helpers.items[at];
    ax_arena *arena = &s->scan->arena;
    const char *key = subject_of(arena, &helper->reply);
    if (!key || !*key || s->helpers.count == s->capacity)
        return;
    /* A key that starts with '#' is of an entry that the probe made, among who knows how many. */
    if (*key != '#' && stuck->skip_count + 1 >= stuck->question->backend->entry_count)
        return;
    ax_outcome failure = failure_of(s, at);
    ax_text request = {0};
    ax_text_add(&request, helper->request.data, helper->request.length - strlen(AX_MESSAGE_END));
    AX_WRITE_RECORD(&request, AX_OP_SKIP, key, AX_WORD(failure.result), failure.message);
    start_helper(s, stuck->question, stuck->skip_count + 1, &request);
}

/* Whether a helper has died or stalled since the last call. */
static bool is_newly_stuck(session *s, size_t at)
{
    attempt *a = &s->attempts[at];
    const ax_child *helper = &s->helpers.items[at];
    if (helper->end == AX_CHILD_RUNNING) {
        if (a->stall_seen_at == helper->reply.length ||
            ax_now_us() - helper->heard_us < (int64_t)s->timeout_ms * 1000 / STALL_SHARE)
            return false;
        a->stall_seen_at = helper->reply.length;
        return true;
    }
    bool is_new = !a->end_seen;
    a->end_seen = true;
    return is_new && ax_child_has_died(helper);
}

/* Among equals the later helper knows better what became of the devices that it skips. */
static bool is_preferred(const session *s, size_t at, size_t other)
{
    size_t skips = s->attempts[at].skip_count;
    size_t other_skips = s->attempts[other].skip_count;
    return skips < other_skips || (skips == other_skips && at > other);
}

/* The helper with the best complete reply; failing that, the one that got furthest. */
static size_t best_helper(const session *s, const ax_question *question)
{
    const ax_child *helpers = s->helpers.items;
    size_t best = SIZE_MAX;
    for (size_t i = 0; i < s->helpers.count; i++) {
        if (s->attempts[i].question != question)
            continue;
        bool replied = helpers[i].end == AX_CHILD_REPLIED;
        if (best == SIZE_MAX ||
            (helpers[best].end == AX_CHILD_REPLIED
                 ? replied && is_preferred(s, i, best)
                 : replied || helpers[i].reply.length > helpers[best].reply.length))
            best = i;
    }
    return best;
}

static void stop_if_outdone(session *s, size_t at)
{
    size_t best = best_helper(s, s->attempts[at].question);
    if (s->helpers.items[best].end == AX_CHILD_REPLIED && is_preferred(s, best, at))
        ax_child_stop(&s->helpers.items[at]);
}

/* Returns whether any helper is still running. */
static bool supervise(session *s)
{
    bool any_running = false;
    for (size_t i = 0; i < s->helpers.count; i++) {
        stop_if_outdone(s, i);
        if (is_newly_stuck(s, i))
            start_next_helper(s, i);
        any_running |= s->helpers.items[i].end == AX_CHILD_RUNNING;
    }
    return any_running;
}

void ax_ask_helpers(ax_question *questions, size_t count, uint32_t timeout_ms)
{
    session s = {questions->backend->scan, timeout_ms, .capacity = count + MAX_EXTRA_HELPERS};
    ax_arena *arena = &s.scan->arena;
    s.attempts = ax_alloc(arena, s.capacity, sizeof *s.attempts);
    s.helpers = ax_children_create(arena, s.capacity, (int64_t)timeout_ms * 1000);
    for (size_t i = 0; i < count; i++)
        start_first_helper(&s, &questions[i]);
    while (supervise(&s))
        ax_children_advance(&s.helpers);
    ax_children_reap(&s.helpers);

    for (size_t i = 0; i < s.helpers.count; i++) {
        arena->failed |= s.helpers.items[i].reply.failed;
        if (s.helpers.items[i].abandoned)
            s.attempts[i].question->abandoned_pid = s.helpers.items[i].pid;
    }
    for (size_t i = 0; i < count && !arena->failed; i++)
        questions[i].outcome = outcome_of(&s, best_helper(&s, &questions[i]));
    for (size_t i = 0; i < s.helpers.count; i++) {
        ax_text_free(&s.helpers.items[i].request);
        ax_text_free(&s.helpers.items[i].reply);
    }
}
