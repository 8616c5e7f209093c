/* Memory, queues and events. Where there are two rigs, they are cards 0 and 1 of the profile. */
#include "cases.h"

#include <pthread.h>
#include <unistd.h>

/* The word says whose queue does it: "0" the destination's, "1" the source's. */
void copies(rig *rigs, char **words)
{
    accel_queue *queue = rigs[*words[0] == '1'].queue;
    fill(&rigs[0], 1);
    fill(&rigs[1], 2);
    CHECK(last_word(&rigs[0]) == 1 && last_word(&rigs[1]) == 2);
    OK(accel_queue_copy(queue, rigs[0].buffer, BYTES - 4, rigs[1].buffer, 8, 4));
    OK(accel_queue_wait(queue, PATIENCE_MS));
    CHECK(last_word(&rigs[0]) == 2);
}

/* More events than a pool holds, each released while one queue signals it and another awaits it. */
void events(rig *rigs, char **words)
{
    (void)words;
    rig other = make_rig(accel_device_retain(rigs->device));
    for (uint32_t round = 1; round <= 2; round++) {
        set_flag("stall-0", true);
        for (uint32_t i = 0; i < 150; i++) {
            accel_event *event;
            fill(rigs, round * i);
            OK(accel_queue_record(rigs->queue, &event));
            OK(accel_queue_after(other.queue, event));
            accel_event_release(event);
        }
        OK(accel_queue_copy(other.queue, other.buffer, 0, rigs->buffer, 0, BYTES));
        set_flag("stall-0", false);
        CHECK(last_word(&other) == round * 149 && last_word(rigs) == round * 149);
    }
    drop_rig(&other);
}

void hang(rig *rigs, char **words)
{
    (void)words;
    set_flag("stall-0", true);
    fill(&rigs[0], 5);
    FAILS(TIMEOUT, "not done", accel_queue_wait(rigs[0].queue, 5));
    for (int i = 0; i < 200; i++)
        FAILS(TIMEOUT, "not done", accel_queue_wait(rigs[0].queue, 0));
    fill(&rigs[1], 6);
    CHECK(last_word(&rigs[1]) == 6);
    set_flag("stall-0", false);
    CHECK(last_word(&rigs[0]) == 5);
    OK(accel_queue_wait(rigs[0].queue, 0));
}

/* The word is the timeout of the wait that finds out. */
void loss(rig *rigs, char **words)
{
    accel_buffer *buffer;
    fill(&rigs[0], 5);
    accel_event *event;
    set_flag("stall-0", true);
    OK(accel_queue_record(rigs[0].queue, &event));
    set_flag("lose-0", true);
    FAILS(DEVICE_LOST, "DEVICE_LOST", accel_event_wait(event, strtol(words[0], NULL, 10)));
    FAILS(DEVICE_LOST, "lost", accel_buffer_create(rigs[0].device, ACCEL_MEMORY_HOST, 1, &buffer));
    accel_event_release(event);
    fill(&rigs[1], 6);
    CHECK(last_word(&rigs[1]) == 6);
}

/* For a card of 16 MiB. */
void memory(rig *rigs, char **words)
{
    (void)words;
    accel_buffer *buffer;
    FAILS(OUT_OF_MEMORY, "OUT_OF_DEVICE_MEMORY",
          accel_buffer_create(rigs->device, ACCEL_MEMORY_DEVICE, 17 << 20, &buffer));

    size_t count = (2 << 20) + 3; /* twice the room that such a fill copies from, and a bit */
    uint16_t *mine = calloc(2 * count + 2, sizeof *mine);
    uint16_t pattern = 0x1234;
    OK(accel_buffer_pin(rigs->device, mine, (2 * count + 2) * sizeof *mine, 0, &buffer));
    OK(accel_queue_fill(rigs->queue, buffer, 2, 2 * count * sizeof *mine, &pattern, 2));
    OK(accel_queue_wait(rigs->queue, PATIENCE_MS));
    CHECK(mine[0] == 0 && mine[1] == pattern && mine[2 * count + 1] == 0);
    CHECK(memcmp(mine + 1, mine + 2, (2 * count - 1) * sizeof *mine) == 0);
    accel_buffer_release(buffer);
    free(mine);
}

typedef struct worker {
    rig rig;
    accel_kernel *kernel;
    pthread_t thread;
} worker;

static void *double_often(void *argument)
{
    const worker *self = argument;
    uint32_t n = WORDS;
    float one = 1;
    accel_launch launch = ACCEL_LAUNCH_1D(1, WORDS);
    accel_argument arguments[] = {ACCEL_ARGUMENT_VALUE(n), ACCEL_ARGUMENT_VALUE(one),
                                  ACCEL_ARGUMENT_BUFFER(self->rig.buffer),
                                  ACCEL_ARGUMENT_BUFFER(self->rig.buffer)};
    for (int i = 0; i < 50; i++)
        OK(accel_queue_launch(self->rig.queue, self->kernel, &launch, arguments, 4));
    return NULL;
}

/* One kernel, two queues, and two threads on each queue. */
void threads(rig *rigs, char **words)
{
    (void)words;
    const uint32_t float_one = 127 << 23;
    rig both[2] = {*rigs, make_rig(accel_device_retain(rigs->device))};
    accel_kernel *kernel = test_kernel(rigs, "accel_test_saxpy");
    worker workers[4];
    fill(&both[0], float_one);
    fill(&both[1], float_one);
    for (int i = 0; i < 4; i++) {
        workers[i] = (worker){.rig = both[i % 2], .kernel = kernel};
        CHECK(pthread_create(&workers[i].thread, NULL, double_often, &workers[i]) == 0);
    }
    for (int i = 0; i < 4; i++)
        pthread_join(workers[i].thread, NULL);
    for (int i = 0; i < 2; i++)
        CHECK(last_word(&both[i]) == float_one + (100 << 23));
    accel_kernel_release(kernel);
    drop_rig(&both[1]);
}

/* Prints the time of a fill of 16 MB, forwards and backwards. The word is a pause in ms. */
void timing(rig *rigs, char **words)
{
    accel_buffer *buffer;
    accel_event *marks[2];
    OK(accel_buffer_create(rigs->device, ACCEL_MEMORY_DEVICE, 16000000, &buffer));
    OK(accel_queue_record(rigs->queue, &marks[0]));
    OK(accel_queue_fill(rigs->queue, buffer, 0, 16000000, "wwww", 4));
    usleep((useconds_t)strtol(words[0], NULL, 10) * 1000);
    OK(accel_queue_record(rigs->queue, &marks[1]));
    OK(accel_event_wait(marks[1], ACCEL_FOREVER));
    for (int i = 0; i < 2; i++) {
        int64_t ns;
        if (accel_event_elapsed(marks[i], marks[!i], &ns) == ACCEL_OK)
            printf("%lld\n", (long long)ns);
        else
            puts(accel_last_error());
    }
    accel_event_release(marks[0]);
    accel_event_release(marks[1]);
    accel_buffer_release(buffer);
}
