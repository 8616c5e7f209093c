/* cuda-runtime-cost ROUNDS: queues 300 launches as a list and singly, and allocates from a pool and
 * releases, that many times. It is meant for the library that does nothing; the functions named
 * loop_* are what to count. */
#include "rig.h"

enum {
    LISTED = 300,
    SCRATCH_BYTES = 1 << 20,
};

static const accel_launch single = ACCEL_LAUNCH_1D(1, 1);
static accel_queue *queue;

static __attribute__((noinline)) void loop_replay(accel_list *list, long count)
{
    while (count--)
        MUST(accel_queue_submit(queue, list));
}

static __attribute__((noinline)) void loop_singly(long count)
{
    for (count *= LISTED; count--;)
        MUST(accel_queue_launch(queue, rig.empty, &single, NULL, 0));
}

static inline void borrow(size_t bytes)
{
    accel_buffer *buffer;
    MUST(accel_queue_allocate(queue, bytes, &buffer));
    accel_buffer_release(buffer);
}

static __attribute__((noinline)) void loop_same_size(long count)
{
    while (count--)
        borrow(SCRATCH_BYTES);
}

/* The least that the pool's one buffer serves, and so the longest search. */
static __attribute__((noinline)) void loop_smaller(long count)
{
    while (count--)
        borrow(SCRATCH_BYTES / 2 + 1);
}

int main(int argc, char **argv)
{
    long rounds = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (rounds < 1) {
        fprintf(stderr, "usage: %s ROUNDS\n", *argv);
        return 2;
    }
    accel_list *list;
    open_rig("cuda", ACCEL_CONTEXT_NO_PROBE);
    MUST(accel_queue_create(rig.device, NULL, &queue));
    MUST(accel_list_create(rig.device, &list));
    for (int i = 0; i < LISTED; i++)
        MUST(accel_list_launch(list, rig.empty, &single, NULL, 0));
    MUST(accel_queue_submit(queue, list));
    borrow(SCRATCH_BYTES);

    loop_replay(list, rounds);
    loop_singly(rounds);
    loop_same_size(rounds);
    loop_smaller(rounds);

    accel_list_release(list);
    accel_queue_release(queue);
    close_rig();
    return 0;
}
