/* Many processes take leases on eight cards: for themselves, for jobs whose workers outlive them,
 * and as ranks. Meanwhile holders are killed and outsiders come and go; in the first half the lock
 * files are removed, and in the second the keepers are killed. A witness that shares no code with
 * the library looks for double use.
 *
 * Usage: lease-stress DIRECTORY PROCESSES LEASES SEED [none]    "none" takes no leases
 *
 * DIRECTORY has a folder for each card, named by its group id, which shows an outsider on that card
 * when it is moved to where the link "outsider" leads.
 *
 * The witness is a file with a classic POSIX lock on one byte for each device. A dying process
 * loses those when its descriptors are closed, and its leases only later, when the files are let
 * go. */
#include "stress.h"

#include <accel/lease.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_PROCESSES = 256,
    LEASES_PER_UPSET = 25,
    UPSETS_PER_OUTSIDER = 4,
    OUTSIDER_PATIENCE = 200, /* rounds with no upset, after which it leaves */
};

shared_tally *tally;
accel_context *context;
accel_inventory *inventory;

static unsigned seed;
static long killed;
static long removals;
static long killed_keepers;

static pid_t start_worker(long until)
{
    unsigned own_seed = (unsigned)rand_r(&seed);
    pid_t pid = fork();
    if (pid < 0)
        exit(2);
    if (pid)
        return pid;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while (tally->granted < until && !tally->failed)
        take_turn(&own_seed);
    _exit(0);
}

static void remove_lock_files(void)
{
    const char *path = accel_context_lock_dir(context);
    DIR *directory = opendir(path);
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));)
        unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
    if (++removals % 2)
        rmdir(path);
}

/* Keepers are orphans, and so children of this process. */
static void kill_keepers(void)
{
    FILE *children = fopen("/proc/thread-self/children", "re");
    for (char word[16]; children && fscanf(children, "%15s", word) == 1;) {
        char path[64];
        char name[32] = "";
        snprintf(path, sizeof path, "/proc/%s/comm", word);
        FILE *file = fopen(path, "re");
        if (file && fgets(name, sizeof name, file) && strcmp(name, "accel-lease\n") == 0)
            killed_keepers += kill(atoi(word), SIGKILL) == 0;
        if (file)
            fclose(file);
    }
    if (children)
        fclose(children);
}

/* The tally has it only while the machine shows it. */
static void move_outsider(bool comes)
{
    static long serial;
    long card = comes ? rand_r(&seed) % DEVICES : tally->outsider % DEVICES;
    char folder[] = {(char)('0' + card), '\0'};
    char place[PATH_MAX] = "";
    if (comes == (tally->outsider != 0))
        return;
    tally->outsider = 0;
    tally->failed += readlink("outsider", place, sizeof place - 1) < 0 ||
                     rename(comes ? folder : place, comes ? place : folder) != 0;
    if (comes)
        tally->outsider = ++serial * DEVICES + card;
}

static void note_end(int status)
{
    tally->failed += status != 0 && !(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
}

static void run_half(int count, long until)
{
    pid_t workers[MAX_PROCESSES];
    for (int i = 0; i < count; i++)
        workers[i] = start_worker(until);
    int status;
    for (int quiet = 0; tally->granted < until && !tally->failed; quiet++) {
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0; note_end(status))
            for (int i = 0; i < count; i++)
                workers[i] = workers[i] == ended ? 0 : workers[i];
        if (tally->kills_keepers && quiet % 4 == 0)
            kill_keepers();
        if (quiet > OUTSIDER_PATIENCE)
            move_outsider(false);
        if (tally->granted < (killed + 1) * LEASES_PER_UPSET) {
            usleep(1000);
            continue;
        }
        pid_t *victim = &workers[rand_r(&seed) % count];
        if (*victim)
            kill(*victim, SIGKILL);
        *victim = start_worker(until);
        if (!tally->kills_keepers)
            remove_lock_files();
        move_outsider(killed++ % UPSETS_PER_OUTSIDER != UPSETS_PER_OUTSIDER - 1);
        quiet = 0;
    }
    move_outsider(false);
    while (wait(&status) > 0)
        note_end(status);
}

static size_t count_leases(void)
{
    accel_inventory *now;
    size_t leases = 0;
    check(accel_inventory_create(context, 0, &now));
    for (size_t i = 0; i < accel_inventory_device_count(now); i++) {
        const accel_device_info *info = accel_inventory_device(now, i);
        leases += info->holder_count + (info->state == ACCEL_STATE_BUSY);
    }
    accel_inventory_release(now);
    return leases;
}

int main(int argc, char **argv)
{
    play_part(argc, argv);
    int count = argc > 4 ? atoi(argv[2]) : 0;
    if (count < 1 || count > MAX_PROCESSES || chdir(argv[1]) != 0)
        return 2;
    int file = creat("witness", 0600);
    if (file < 0 || ftruncate(file, sizeof *tally) != 0 || close(file) != 0)
        return 2;
    join_witness("witness");
    long wanted = atol(argv[3]);
    seed = (unsigned)atol(argv[4]);
    tally->takes_none = argc > 5;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    check(accel_context_create(NULL, &context));
    check(accel_inventory_create(context, ACCEL_INVENTORY_TELEMETRY, &inventory));

    run_half(count, wanted / 2);
    tally->kills_keepers = true;
    run_half(count, wanted);
    printf("{\"granted\": %ld, \"whole_machine\": %ld, \"killed\": %ld, \"killed_wrappers\": %ld, "
           "\"detached_workers\": %ld, \"killed_keepers\": %ld, \"removals\": %ld, "
           "\"rank_jobs\": %ld, \"beside_outsiders\": %ld, \"doubled\": %ld, \"failed\": %ld, "
           "\"left\": %zu}\n",
           tally->granted, tally->whole_machine, killed, tally->killed_wrappers,
           tally->detached_workers, killed_keepers, removals, tally->rank_jobs,
           tally->beside_outsiders, tally->doubled, tally->failed, count_leases());
    accel_inventory_release(inventory);
    accel_context_release(context);
    return 0;
}
