/* Runs rules in child processes, under a deadline. */
#include "conform.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    TICK_MS = 5
};

typedef struct run {
    results results;
    atomic_size_t position; /* of the rule under way */
} run;

static result *current;

/* A root that cannot exist, so that asking for it leaves a message that can be recognised. */
static const char stale_mark[] = "/dev/null/stale";

void *shared_alloc(size_t bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        tool_note("out of memory");
        exit(EXIT_FAILURE);
    }
    return memory;
}

void fail(const char *format, ...)
{
    static atomic_flag is_failing = ATOMIC_FLAG_INIT;
    while (atomic_flag_test_and_set(&is_failing))
        pause();
    char text[sizeof current->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *end; (end = strchr(text, '\n'));)
        *end = ' ';
    accel_escape_text(text, current->message, sizeof current->message);
    current->outcome = FAILED;
    _exit(EXIT_FAILURE);
}

void not_checked(const char *why)
{
    current->outcome = NOT_CHECKED;
    snprintf(current->message, sizeof current->message, "%s", why);
}

void mark_last_error(void)
{
    accel_context_options options = ACCEL_CONTEXT_OPTIONS_INIT;
    accel_context *none = NULL;
    options.root = stale_mark;
    expect(accel_context_create(&options, &none) != ACCEL_OK, "%s exists", stale_mark);
}

void check_error(accel_status actual, accel_status expected, const char *what)
{
    expect(actual == expected, "%s gave %s, not %s%s%s", what, accel_status_name(actual),
           accel_status_name(expected), actual ? ": " : "", actual ? accel_last_error() : "");
    expect(!strstr(accel_last_error(), stale_mark), "%s failed without host->fail()", what);
}

static _Noreturn void work(subject s, run *r)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(STDERR_FILENO, STDOUT_FILENO); /* what a vendor prints is not a result */
    current = &r->results.items[r->position];
    must(create_context(s.options, s.options->root, &s.context));
    if (s.target) {
        s.device = acquire_target(&s, s.target);
        s.can = accel_device_capabilities(s.device);
    }
    accel_capabilities fewer;
    if (s.can && s.options->no_shared) {
        fewer = *s.can;
        fewer.features &= ~(uint32_t)ACCEL_FEATURE_SHARED_BUFFERS;
        s.can = &fewer;
    }
    for (;; current = &r->results.items[++r->position]) {
        if (current->rule->check)
            current->rule->check(&s);
        else
            not_checked("only a reading of the plugin's source can tell");
        release_kept();
        if (r->position + 1 == r->results.count)
            break;
    }
    accel_device_release(s.device);
    accel_context_release(s.context);
    exit(tool_finish(EXIT_SUCCESS));
}

/* Returns the child's wait status, or -1 if one rule took too long. */
static int supervise(pid_t child, const run *r, int timeout_s)
{
    int status = 0;
    size_t position = r->position;
    for (long waited_ms = 0; waitpid(child, &status, WNOHANG) == 0; waited_ms += TICK_MS) {
        if (position != r->position) {
            position = r->position;
            waited_ms = 0;
        } else if (waited_ms >= timeout_s * 1000L) {
            kill(child, SIGKILL); /* one that is stuck in a driver may never be reaped */
            return -1;
        }
        poll(NULL, 0, TICK_MS);
    }
    return status;
}

static void note_death(result *item, int status, int timeout_s)
{
    size_t room = sizeof item->message;
    item->outcome = FAILED;
    if (status < 0)
        snprintf(item->message, room, "it hung for %d s", timeout_s);
    else if (WIFSIGNALED(status))
        snprintf(item->message, room, "it crashed: %s", strsignal(WTERMSIG(status)));
    else
        snprintf(item->message, room, "it ended the process, with status %d", WEXITSTATUS(status));
}

const results *run_rules(const subject *s, const rule *const *lists)
{
    run *r = shared_alloc(sizeof *r);
    results *all = &r->results;
    all->target = s->target;
    for (const rule *const *list = lists; *list; list++)
        for (const rule *next = *list; next->id && all->count < MAX_RULES; next++)
            if (!s->options->rules || strstr(s->options->rules, tool_format(",%s,", next->id)))
                all->items[all->count++].rule = next;
    for (; r->position < all->count; r->position++) {
        fflush(NULL);
        pid_t child = fork();
        if (child < 0) {
            tool_note("cannot start a process: %s", strerror(errno));
            exit(EXIT_FAILURE);
        }
        if (child == 0)
            work(*s, r);
        int status = supervise(child, r, s->options->timeout_s);
        result *item = &all->items[r->position];
        if (item->outcome != FAILED && (status != 0 || r->position + 1 < all->count))
            note_death(item, status, s->options->timeout_s);
        /* The first rule is that it loads or opens at all. */
        while (item->outcome == FAILED && *lists && item->rule == *lists &&
               r->position + 1 < all->count) {
            current = &all->items[++r->position];
            not_checked(tool_format("%s failed", item->rule->id));
        }
    }
    return all;
}
