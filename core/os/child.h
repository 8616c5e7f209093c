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
    int64_t heard_us; /* when the reply last grew */
    ax_child_end end;
    int detail;
    bool abandoned; /* it outlived SIGKILL, as a process stuck in a driver does */
    int pid;

    int socket;
    size_t sent;
    bool reaped;
} ax_child;

/* Children that run at the same time, until one deadline. */
typedef struct ax_children {
    ax_child *items;
    size_t count;
    int64_t deadline_us;
    struct pollfd *watches;
} ax_children;

/* Room for capacity of them, in the arena. */
ax_children ax_children_create(ax_arena *arena, size_t capacity, int64_t timeout_us);
/* Runs "program argument". */
void ax_child_start(ax_child *child, const char *program, const char *const *environment);
/* Waits some milliseconds at most for those that are running, and sends and receives what it can.
 * One that has replied, died or run out of time is killed. */
void ax_children_advance(ax_children *children);
/* Kills one that is running, and calls it timed out. */
void ax_child_stop(ax_child *child);
bool ax_child_has_died(const ax_child *child);
/* For when none is running. It leaves no process, zombie or descriptor, but for a child that it
 * marks abandoned. */
void ax_children_reap(ax_children *children);

/* The child's side. Begin cuts it off from what it inherited and reads the request. */
bool ax_child_begin(ax_text *out_request);
/* Each sends what the reply has gained since the last call. */
void ax_child_send(const ax_text *reply);
_Noreturn void ax_child_finish(const ax_text *reply);

#endif
