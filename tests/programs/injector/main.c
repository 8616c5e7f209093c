/* Usage: injector KIND,... MOST CODE STORY [SELECTOR [FILE]]
 *
 * Counts the places where the story can have each kind of fault, and forks a trial for each place,
 * or for MOST of them, evenly spread. CODE is what a vendor's function returns. A trial prints:
 * kind, place, the call that was struck, the status, what is wrong, and the message. */
#include "injector.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_DESCRIPTORS = 64,
    DESCRIPTOR_TRIALS = 12,
    SIGNAL_TRIALS = 4,
    SIGNAL_PERIOD_US = 150,
    HANG_S = 60,
};

static const char *const kind_names[KIND_COUNT] = {"memory", "exhausted",   "broken",
                                                   "stale",  "interrupted", "fork",
                                                   "vendor", "descriptors", "signals"};

typedef struct trial {
    accel_status status;
    char message[512];
    long allocations; /* how many more there are than before, */
    int descriptors;  /* some of which a runtime may keep for good */
    outcome outcome;
} trial;

static trial *shared;
static trial unharmed;
static sim_countdown *countdown;
static sim_countdown *vendors_countdown;

static void *share(size_t bytes, int file)
{
    if (file >= 0 && ftruncate(file, (off_t)bytes) != 0)
        abort();
    void *memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | (file < 0 ? MAP_ANON : 0), file, 0);
    if (memory == MAP_FAILED)
        abort();
    return memory;
}

static int count_descriptors(void)
{
    int count = 0;
    for (int fd = 0; fd < MAX_DESCRIPTORS; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static void ignore(int number)
{
    (void)number;
}

static void send_signals(long period_us)
{
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, period_us}, {0, period_us}}, NULL);
}

static void tell_with_fault(fault_kind kind, long place)
{
    struct rlimit usual;
    getrlimit(RLIMIT_NOFILE, &usual);
    if (kind == DESCRIPTORS && place)
        setrlimit(RLIMIT_NOFILE,
                  &(struct rlimit){(rlim_t)(count_descriptors() + place - 1), usual.rlim_max});
    send_signals(kind == SIGNALS ? SIGNAL_PERIOD_US * place : 0);
    arm(kind, countdown);
    shared->status = tell_story(&shared->outcome);
    disarm();
    send_signals(0);
    setrlimit(RLIMIT_NOFILE, &usual);
    clear_stage();
    if (shared->status != ACCEL_OK)
        accel_escape_text(accel_last_error(), shared->message, sizeof shared->message);
}

/* Whatever is lacking may cause an error or a complaint. A file or a vendor that fails may also
 * change the listing, since that is how an absent device looks. */
static const char *judge_result(fault_kind kind)
{
    bool is_harmless = kind == INTERRUPTED || kind == FORK || kind == SIGNALS;
    bool may_differ = kind == BROKEN || kind == STALE || kind == VENDOR ||
                      (!is_harmless && shared->outcome.complaints > unharmed.outcome.complaints);
    if (shared->status != ACCEL_OK)
        return is_harmless ? "failed" : strstr(shared->message, "no reason") ? "no reason" : NULL;
    if (may_differ || strcmp(shared->outcome.result, unharmed.outcome.result) == 0)
        return NULL;
    snprintf(shared->message, sizeof shared->message, "%.500s", shared->outcome.result);
    return "another result";
}

/* A vendor's runtime may stay broken. Nothing else may: the process can simply try again. */
static const char *judge_recovery(fault_kind kind)
{
    static outcome again;
    if (kind == VENDOR || (shared->status == ACCEL_OK && kind != FORK))
        return NULL;
    if (tell_story(&again) == ACCEL_OK && strcmp(again.result, unharmed.outcome.result) == 0)
        return *again.wrong ? again.wrong : NULL;
    accel_escape_text(accel_last_error(), shared->message, sizeof shared->message);
    return "no recovery";
}

static const char *run_trial(fault_kind kind, long place)
{
    int descriptors = count_descriptors();
    long allocations = live_allocations();
    tell_with_fault(kind, place);
    shared->allocations = live_allocations() - allocations;
    shared->descriptors = count_descriptors() - descriptors;
    if (!place || *shared->outcome.wrong)
        return NULL;
    const char *wrong = judge_result(kind);
    wrong = wrong ? wrong : judge_recovery(kind);
    if (kind == FORK && *countdown->struck && finish_forked_child() != 0 && !wrong)
        wrong = "the forked child failed";
    if (!wrong && shared->allocations > unharmed.allocations)
        wrong = "memory is left";
    if (!wrong && count_descriptors() > descriptors + unharmed.descriptors)
        wrong = "a descriptor is left"; /* as any lease would be */
    if (!wrong && waitpid(-1, NULL, WNOHANG | __WALL) >= 0)
        wrong = "a process is left";
    return wrong;
}

static void fork_trial(fault_kind kind, long place)
{
    *shared = (trial){0};
    *countdown = (sim_countdown){.due = place};
    *vendors_countdown =
        (sim_countdown){.due = kind == VENDOR ? place : 0, .code = vendors_countdown->code};
    clear_stage();
    fflush(stdout);
    pid_t pid = fork();
    if (pid == 0) {
        timer_t timer;
        timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGKILL}, &timer);
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = HANG_S}, NULL);
        const char *wrong = run_trial(kind, place);
        if (wrong)
            snprintf(shared->outcome.wrong, sizeof shared->outcome.wrong, "%s", wrong);
        exit(0); /* the simulators now look for what was left to them */
    }
    int status = -1;
    waitpid(pid, &status, 0);
    if (status != 0)
        snprintf(shared->outcome.wrong, sizeof shared->outcome.wrong, "%s (status %#x)",
                 status == SIGKILL ? "hung" : "crashed", status);
}

/* Takes the first misuse that a simulator saw as what is wrong, if nothing else is. */
static void take_violations(void)
{
    char *wrong = shared->outcome.wrong;
    FILE *file = fopen("violations", "r");
    char line[200];
    if (file && fgets(line, sizeof line, file) && !*wrong)
        snprintf(wrong, sizeof shared->outcome.wrong, "misuse: %.*s", (int)strcspn(line, "\n"),
                 line);
    if (file)
        fclose(file);
    remove("violations");
}

static void try_kind(fault_kind kind, long most)
{
    const sim_countdown *counted = kind == VENDOR ? vendors_countdown : countdown;
    fork_trial(kind, 0);
    take_violations();
    unharmed = *shared;
    if (unharmed.status != ACCEL_OK || *unharmed.outcome.wrong) {
        fprintf(stderr, "with no fault: %s%s\n", unharmed.message, unharmed.outcome.wrong);
        exit(1);
    }
    long places = kind == DESCRIPTORS ? DESCRIPTOR_TRIALS
                  : kind == SIGNALS   ? SIGNAL_TRIALS
                                      : counted->calls;
    long count = places < most ? places : most;
    for (long i = 0; i < count; i++) {
        long place = 1 + (2 * i + 1) * places / (2 * count);
        fork_trial(kind, place);
        take_violations();
        printf("%s\t%ld\t%s\t%s\t%s\t%s\n", kind_names[kind], place, counted->struck,
               accel_status_name(shared->status), shared->outcome.wrong, shared->message);
    }
}

int main(int argc, char **argv)
{
    const char *directory = getenv("SIM_DIR");
    if (argc < 5 || !directory || chdir(directory) != 0)
        return 2;
    given = (setting){argv[4], argv[5], argc > 5 ? argv[6] : NULL,
                      .image = share(sizeof *given.image, -1)};
    if (prepare_story() != ACCEL_OK) {
        fprintf(stderr, "%s\n", accel_last_error());
        return 1;
    }
    watch_calls();
    shared = share(sizeof *shared, -1);
    countdown = share(sizeof *countdown, -1);
    vendors_countdown = share(sizeof *countdown, open("countdown", O_RDWR | O_CREAT, 0600));
    vendors_countdown->code = strtoll(argv[3], NULL, 0);
    for (fault_kind kind = 0; kind < KIND_COUNT; kind++)
        if (strstr(argv[1], kind_names[kind]))
            try_kind(kind, strtol(argv[2], NULL, 10));
    return 0;
}
