/* The ways in which a lease is taken and used. */
#include "stress.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    WAIT_MS = 120 * 1000,
    WORK_US = 500,
    WORKER_US = 3000, /* long enough for a waiter to get a card that was freed too soon */
};

static const char self[] = "/proc/self/exe";
static const char *witness_path;
static int witness;

void check(accel_status status)
{
    if (status == ACCEL_OK)
        return;
    fprintf(stderr, "%s\n", accel_last_error());
    tally->failed++;
    _exit(2);
}

void join_witness(const char *path)
{
    witness_path = path;
    witness = open(path, O_RDWR | O_CLOEXEC);
    tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED, witness, 0);
    if (tally == MAP_FAILED)
        _exit(2);
}

static void testify(short type, unsigned cards)
{
    for (int card = 0; card < DEVICES; card++) {
        struct flock lock = {.l_type = type, .l_start = card, .l_len = 1};
        if (cards >> card & 1)
            tally->doubled += fcntl(witness, F_SETLK, &lock) != 0;
    }
}

static void work(bool shared, unsigned cards, unsigned duration_us)
{
    testify(shared ? F_RDLCK : F_WRLCK, cards);
    usleep(duration_us);
    testify(F_UNLCK, cards);
}

static accel_acquire_options options_for(bool shared)
{
    accel_acquire_options how = ACCEL_ACQUIRE_OPTIONS_INIT;
    how.flags = ACCEL_ACQUIRE_NO_OPEN | ACCEL_ACQUIRE_NO_PROBE;
    how.lease = tally->takes_none ? ACCEL_LEASE_NONE
                : shared          ? ACCEL_LEASE_SHARED
                                  : ACCEL_LEASE_EXCLUSIVE;
    how.wait_ms = WAIT_MS;
    how.inventory = inventory;
    return how;
}

/* A request that looks at the machine itself must keep off an outsider that was there all along. */
static unsigned acquire(const accel_acquire_options *how, int32_t size, accel_selection **out_set)
{
    long outsider = how->inventory || how->lease == ACCEL_LEASE_SHARED ? 0 : tally->outsider;
    check(accel_acquire_set(context, "gpu", size, how, out_set));
    unsigned cards = 0;
    for (int32_t i = 0; i < size; i++)
        cards |= 1U << accel_selection_info(*out_set, (size_t)i)->group_id;
    if (outsider && outsider == tally->outsider) {
        tally->beside_outsiders++;
        tally->doubled += cards >> outsider % DEVICES & 1;
    }
    tally->whole_machine += size == DEVICES;
    tally->granted++;
    return cards;
}

static bool in_child(void)
{
    pid_t child = fork();
    tally->failed += child < 0;
    if (child > 0)
        waitpid(child, NULL, 0);
    return child == 0;
}

static void run_job(const accel_acquire_options *how, int32_t size, bool shared, const char *part)
{
    if (!in_child())
        return;
    accel_selection *set;
    accel_handover *handover;
    char cards[16];
    snprintf(cards, sizeof cards, "%u", acquire(how, size, &set));
    check(accel_handover_create(set, 0, 0, &handover));
    const char *words[] = {self, part, witness_path, shared ? "shared" : "own", cards, NULL};
    accel_status status = accel_handover_exec(handover, (char *const *)words);
    check(errno == ECHILD && tally->kills_keepers ? ACCEL_OK : status);
    _exit(0);
}

/* A worker closes its descriptors and has no environment. It starts once its parent is gone. */
void play_part(int argc, char **argv)
{
    if (argc != 5 || argv[1][0] != '-')
        return;
    join_witness(argv[2]);
    if (strcmp(argv[1], "-work") == 0) {
        work(strcmp(argv[3], "shared") == 0, (unsigned)atoi(argv[4]), WORKER_US);
        _exit(0);
    }
    bool detaches = strcmp(argv[1], "-detach") == 0;
    ++*(detaches ? &tally->detached_workers : &tally->killed_wrappers);
    pid_t wrapper = getpid();
    if (fork() != 0) {
        if (!detaches)
            raise(SIGKILL);
        _exit(0);
    }
    if (detaches && (setsid() < 0 || fork() != 0))
        _exit(0);
    closefrom(STDERR_FILENO + 1);
    while (getppid() == wrapper)
        usleep(100);
    argv[1] = (char[]){"-work"};
    execve(self, argv, (char *[]){NULL});
    _exit(2);
}

/* The ranks come one after another, and none can finish until all have their cards: half a job
 * would wait for ever. Reservations are only in the files, so they meet only while those stay. */
static void run_ranks(unsigned *seed)
{
    uint32_t count = 2 + (uint32_t)rand_r(seed) % 3;
    int meeting[2];
    if (!in_child())
        return;
    tally->failed += pipe(meeting) != 0;
    for (uint32_t rank = 0; rank < count; rank++) {
        usleep((unsigned)rand_r(seed) % WORK_US);
        if (fork() != 0)
            continue;
        accel_acquire_options how = options_for(false);
        how.flags |= ACCEL_ACQUIRE_BY_RANK;
        how.rank = rank;
        how.rank_count = count;
        accel_selection *set;
        testify(F_WRLCK, acquire(&how, 1, &set));
        close(meeting[1]);
        char byte;
        tally->failed += tally->kills_keepers && read(meeting[0], &byte, 1) != 0;
        usleep(WORK_US);
        testify(F_UNLCK, ~0U);
        _exit(0);
    }
    close(meeting[1]);
    while (wait(NULL) > 0)
        continue;
    tally->rank_jobs++;
    _exit(0);
}

void take_turn(unsigned *seed)
{
    static const int32_t sizes[] = {1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 4, 4, 8};
    int32_t size = sizes[rand_r(seed) % 16];
    bool shared = rand_r(seed) % 5 == 0;
    accel_acquire_options how = options_for(shared);
    if (size < DEVICES && rand_r(seed) % 4 == 0)
        how.inventory = NULL;
    int kind = rand_r(seed) % 20;
    if (kind < 2) {
        run_job(&how, size, shared, kind ? "-detach" : "-die");
    } else if (kind == 2) {
        run_ranks(seed);
    } else {
        accel_selection *set;
        work(shared, acquire(&how, size, &set), (unsigned)rand_r(seed) % WORK_US);
        accel_selection_release(set);
    }
}
