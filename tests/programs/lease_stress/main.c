/* Many processes take leases of mixed sizes while some are killed, and a witness that shares no
 * code with the library looks for double grants.
 *
 * Usage: lease-stress PROCESSES LEASES SEED [none]     "none" takes no leases, to test the witness
 *
 * The witness is a file with a classic POSIX lock on one byte for each device. A dying process
 * loses those when its descriptors are closed, and its leases only later, when the files are let
 * go. */
#include <accel/accel.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_PROCESSES = 256,
    LEASES_PER_KILL = 25,
    WAIT_MS = 120 * 1000,
};

static struct {
    atomic_long granted;
    atomic_long doubled;
    atomic_long whole_machine;
} * tally;

static accel_context *context;
static accel_inventory *inventory;
static int witness;
static long wanted;
static bool takes_none;

static void check(accel_status status)
{
    if (status == ACCEL_OK)
        return;
    fprintf(stderr, "%s\n", accel_last_error());
    _exit(2);
}

static bool testify(short type, int32_t device)
{
    return fcntl(witness, F_SETLK,
                 &(struct flock){.l_type = type, .l_start = device, .l_len = 1}) == 0;
}

static void lease_once(unsigned *seed)
{
    static const int32_t sizes[] = {1, 1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 3, 4, 4, 8};
    int32_t size = sizes[rand_r(seed) % 16];
    bool shared = rand_r(seed) % 5 == 0;
    accel_acquire_options how = ACCEL_ACQUIRE_OPTIONS_INIT;
    how.flags = ACCEL_ACQUIRE_NO_OPEN | ACCEL_ACQUIRE_NO_PROBE;
    how.lease = takes_none ? ACCEL_LEASE_NONE : shared ? ACCEL_LEASE_SHARED : ACCEL_LEASE_EXCLUSIVE;
    how.wait_ms = WAIT_MS;
    how.inventory = inventory;
    accel_selection *set;
    check(accel_acquire_set(context, "gpu", size, &how, &set));
    for (int32_t i = 0; i < size; i++)
        tally->doubled +=
            !testify(shared ? F_RDLCK : F_WRLCK, accel_selection_info(set, i)->group_id);
    usleep((unsigned)rand_r(seed) % 500);
    for (int32_t i = 0; i < size; i++)
        testify(F_UNLCK, accel_selection_info(set, i)->group_id);
    accel_selection_release(set);
    tally->whole_machine += size == 8;
    tally->granted++;
}

static pid_t start_worker(unsigned seed)
{
    pid_t pid = fork();
    if (pid < 0)
        exit(2);
    if (pid)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (tally->granted < wanted)
        lease_once(&seed);
    _exit(0);
}

static size_t count_holders(void)
{
    accel_inventory *now;
    size_t holders = 0;
    check(accel_inventory_create(context, 0, &now));
    for (size_t i = 0; i < accel_inventory_device_count(now); i++)
        holders += accel_inventory_device(now, i)->holder_count;
    accel_inventory_release(now);
    return holders;
}

static bool ended_badly(pid_t pid)
{
    int status = 0;
    waitpid(pid, &status, 0);
    return status != 0 && !(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static bool any_has_ended(void)
{
    siginfo_t ended = {0};
    return waitid(P_ALL, 0, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && ended.si_pid;
}

int main(int argc, char **argv)
{
    int count = argc > 3 ? atoi(argv[1]) : 0;
    FILE *file = tmpfile();
    tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (count < 1 || count > MAX_PROCESSES || !file || tally == MAP_FAILED)
        return 2;
    wanted = atol(argv[2]);
    unsigned seed = (unsigned)atol(argv[3]);
    takes_none = argc > 4;
    witness = fileno(file);
    check(accel_context_create(NULL, &context));
    check(accel_inventory_create(context, 0, &inventory));

    pid_t workers[MAX_PROCESSES];
    for (int i = 0; i < count; i++)
        workers[i] = start_worker((unsigned)rand_r(&seed));
    long killed = 0;
    int failed = 0;
    while (killed < wanted / LEASES_PER_KILL - 1) {
        if (tally->granted < (killed + 1) * LEASES_PER_KILL) {
            if (any_has_ended())
                break;
            usleep(1000);
            continue;
        }
        pid_t *victim = &workers[rand_r(&seed) % count];
        kill(*victim, SIGKILL);
        failed += ended_badly(*victim);
        *victim = start_worker((unsigned)rand_r(&seed));
        killed++;
    }
    for (int i = 0; i < count; i++)
        failed += ended_badly(workers[i]);
    printf("{\"granted\": %ld, \"whole_machine\": %ld, \"killed\": %ld, \"doubled\": %ld, "
           "\"failed\": %d, \"left\": %zu}\n",
           tally->granted, tally->whole_machine, killed, tally->doubled, failed, count_holders());
    accel_inventory_release(inventory);
    accel_context_release(context);
    return fclose(file) != 0;
}
