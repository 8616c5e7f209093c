/* Helper processes: each gets one request and sends one reply, over a socket of its own. */
#ifndef AX_CHILD_H
#define AX_CHILD_H

#include "base/text.h"

enum {
    AX_MESSAGE_MAX_BYTES = 16 << 20
};

/* Requests and replies are text whose last line is this. */
#define AX_MESSAGE_END "end\n"

typedef enum ax_child_end {
    AX_CHILD_RUNNING,
    AX_CHILD_REPLIED,
    AX_CHILD_NOT_STARTED, /* detail is the errno */
    AX_CHILD_EXITED,      /* detail is its exit status */
    AX_CHILD_KILLED,      /* detail is the signal */
    AX_CHILD_VANISHED,    /* the host program ignores SIGCHLD or reaps all children itself */
    AX_CHILD_OVERFLOWED,
    AX_CHILD_TIMED_OUT,
} ax_child_end;

typedef struct ax_child {
    const char *argument;
    ax_text request;

    ax_text reply;
    ax_child_end end;
    int detail;
    bool abandoned; /* it outlived SIGKILL, as a process stuck in a driver does */
    int pid;

    int socket;
    size_t sent;
    bool reaped;
} ax_child;

/* Runs "program argument" for each child, all at once, until they have replied or the time is up.
 * It leaves no process, zombie or descriptor, but for a child that is marked abandoned. */
void ax_children_run(ax_child *children, size_t count, const char *program,
                     const char *const *environment, int64_t timeout_us);

/* The child's side. Begin cuts it off from what it inherited and reads the request. */
bool ax_child_begin(ax_text *out_request);
_Noreturn void ax_child_finish(const ax_text *reply);

#endif
