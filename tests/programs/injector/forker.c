/* A fork from a thread that knows nothing of what the library is doing. */
#include "injector.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 20
};

static pthread_t thread;
static atomic_int child;
static int go[2];

static _Noreturn void live_as_child(void)
{
    static outcome own;
    /* The forking thread may block every signal, and the story has a handler for this one. */
    timer_t timer;
    timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGKILL}, &timer);
    timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = 60}, NULL);
    close(go[1]);
    if (read(go[0], &(char){0}, 1) != 1)
        _exit(1);
    accel_status status = tell_story(&own);
    if (status != ACCEL_OK || *own.wrong)
        fprintf(stderr, "in the child: %s\n", *own.wrong ? own.wrong : accel_last_error());
    _exit(status != ACCEL_OK || *own.wrong);
}

static void *do_fork(void *unused)
{
    pid_t pid = fork();
    if (pid == 0)
        live_as_child();
    child = pid;
    return unused;
}

void fork_now(void)
{
    if (pipe(go) != 0 || pthread_create(&thread, NULL, do_fork, NULL) != 0)
        abort();
    for (int i = 0; i < PATIENCE_MS * 10 && !child; i++)
        usleep(100);
}

int finish_forked_child(void)
{
    int status = -1;
    pthread_join(thread, NULL);
    if (write(go[1], "", 1) == 1)
        waitpid(child, &status, 0);
    close(go[0]);
    close(go[1]);
    return status;
}
