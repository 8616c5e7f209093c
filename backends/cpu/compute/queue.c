/* A queue is a thread that works through a list of commands. */
#include "compute.h"

#include <stdlib.h>
#include <string.h>

typedef struct cpu_event {
    atomic_int references; /* the host's, and one for each command that names it */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    atomic_bool reached;
    int64_t time_ns;
} cpu_event;

typedef struct command {
    struct command *next;
    enum {
        FILL,
        COPY,
        LAUNCH,
        LIST,
        SIGNAL,
        AWAIT
    } kind;
    char *to;
    const void *from;
    size_t bytes;
    size_t rows; /* of a copy, after the first */
    size_t to_stride;
    size_t from_stride;
    struct command *steps; /* of a list, which keeps them */
    unsigned char pattern[4];
    bool is_awaited; /* a thread sleeps until it is done; under the queue's lock */
    cpu_event *event;
    cpu_job job;
    max_align_t arguments[]; /* their addresses, then their values */
} command;

typedef struct cpu_queue {
    cpu_device *device;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t posted;
    pthread_cond_t progressed;
    command *first;
    command *last;
    uint64_t posted_count;
    uint64_t done_count;
    bool closing;
} cpu_queue;

void ax_cpu_destroy_event(void *event)
{
    cpu_event *e = event;
    if (atomic_fetch_sub(&e->references, 1) != 1)
        return;
    pthread_cond_destroy(&e->changed);
    pthread_mutex_destroy(&e->lock);
    free(e);
}

accel_status ax_cpu_finish_event(void *event)
{
    cpu_event *e = event;
    pthread_mutex_lock(&e->lock);
    while (!e->reached)
        pthread_cond_wait(&e->changed, &e->lock);
    pthread_mutex_unlock(&e->lock);
    return ACCEL_OK;
}

accel_status ax_cpu_query_event(void *event)
{
    return ((cpu_event *)event)->reached ? ACCEL_OK : ACCEL_ERROR_TIMEOUT;
}

accel_status ax_cpu_elapsed(void *start, void *end, int64_t *out_ns)
{
    *out_ns = ((cpu_event *)end)->time_ns - ((cpu_event *)start)->time_ns;
    return ACCEL_OK;
}

static void signal_event(cpu_event *event)
{
    pthread_mutex_lock(&event->lock);
    event->time_ns = ax_cpu_now_ns();
    event->reached = true;
    pthread_cond_broadcast(&event->changed);
    pthread_mutex_unlock(&event->lock);
}

static void fill(char *to, size_t bytes, const unsigned char pattern[4])
{
    if (memcmp(pattern, pattern + 1, 3) == 0) {
        memset(to, pattern[0], bytes);
        return;
    }
    for (; bytes >= 4; to += 4, bytes -= 4)
        memcpy(to, pattern, 4);
    memcpy(to, pattern, bytes);
}

static void carry_out(cpu_device *device, command *c)
{
    switch (c->kind) {
    case FILL:
        fill(c->to, c->bytes, c->pattern);
        break;
    case COPY:
        for (size_t i = 0; i <= c->rows; i++)
            memmove(c->to + i * c->to_stride, (const char *)c->from + i * c->from_stride, c->bytes);
        break;
    case LAUNCH:
        c->job.next_block = 0; /* a list's job has run before */
        ax_cpu_run_job(device, &c->job);
        break;
    case LIST:
        for (command *step = c->steps; step; step = step->next)
            carry_out(device, step);
        break;
    case SIGNAL:
        break;
    case AWAIT:
        ax_cpu_finish_event(c->event);
        break;
    }
}

static void *work(void *argument)
{
    cpu_queue *queue = argument;
    pthread_mutex_lock(&queue->lock);
    while (queue->first || !queue->closing) {
        command *c = queue->first;
        if (!c) {
            pthread_cond_wait(&queue->posted, &queue->lock);
            continue;
        }
        queue->first = c->next;
        pthread_mutex_unlock(&queue->lock);
        carry_out(queue->device, c);
        pthread_mutex_lock(&queue->lock);
        /* Under the lock, so that whoever sees the event reached also sees the queue past it. */
        if (c->kind == SIGNAL)
            signal_event(c->event);
        if (c->event)
            ax_cpu_destroy_event(c->event);
        queue->done_count++;
        if (c->is_awaited)
            pthread_cond_broadcast(&queue->progressed);
        free(c);
    }
    pthread_mutex_unlock(&queue->lock);
    return NULL;
}

static cpu_queue *new_queue(cpu_device *device)
{
    cpu_queue *queue = calloc(1, sizeof *queue);
    if (!queue)
        return NULL;
    queue->device = device;
    pthread_mutex_init(&queue->lock, NULL);
    pthread_cond_init(&queue->posted, NULL);
    pthread_cond_init(&queue->progressed, NULL);
    return queue;
}

static void free_queue(cpu_queue *queue)
{
    pthread_cond_destroy(&queue->progressed);
    pthread_cond_destroy(&queue->posted);
    pthread_mutex_destroy(&queue->lock);
    free(queue);
}

accel_status ax_cpu_create_queue(void *device, uint32_t flags, void **out_queue)
{
    (void)flags;
    cpu_device *cpu = device;
    cpu_queue *queue = new_queue(cpu);
    if (!queue)
        return cpu_fail_memory(cpu);
    int error = ax_cpu_start_thread(&queue->thread, work, queue);
    if (error) {
        free_queue(queue);
        return cpu_fail(cpu, ACCEL_ERROR_OUT_OF_MEMORY, "no thread can be started (errno %d)",
                        error);
    }
    *out_queue = queue;
    return ACCEL_OK;
}

void ax_cpu_destroy_queue(void *queue)
{
    cpu_queue *q = queue;
    pthread_mutex_lock(&q->lock);
    q->closing = true;
    pthread_cond_signal(&q->posted);
    pthread_mutex_unlock(&q->lock);
    pthread_join(q->thread, NULL);
    free_queue(q);
}

/* c may be NULL, from an allocation that failed. */
static accel_status post(cpu_queue *queue, command *c)
{
    if (!c)
        return cpu_fail_memory(queue->device);
    pthread_mutex_lock(&queue->lock);
    *(queue->first ? &queue->last->next : &queue->first) = c;
    queue->last = c;
    queue->posted_count++;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->posted);
    return ACCEL_OK;
}

static accel_status post_copy_of(cpu_queue *queue, const command *original)
{
    command *c = malloc(sizeof *c);
    if (c)
        memcpy(c, original, sizeof *c);
    return post(queue, c);
}

accel_status ax_cpu_fill(void *queue, const accel_compute_memory *to, size_t to_offset,
                         size_t bytes, const void *pattern, size_t pattern_bytes)
{
    command c = {.kind = FILL, .to = (char *)to->host_pointer + to_offset, .bytes = bytes};
    for (size_t i = 0; i < sizeof c.pattern; i += pattern_bytes)
        memcpy(c.pattern + i, pattern, pattern_bytes);
    return post_copy_of(queue, &c);
}

accel_status ax_cpu_read(void *queue, void *to, const accel_compute_memory *from,
                         size_t from_offset, size_t bytes)
{
    const char *start = (const char *)from->host_pointer + from_offset;
    return post_copy_of(queue, &(command){.kind = COPY, .to = to, .from = start, .bytes = bytes});
}

accel_status ax_cpu_write(void *queue, const accel_compute_memory *to, size_t to_offset,
                          const void *from, size_t bytes)
{
    char *start = (char *)to->host_pointer + to_offset;
    return post_copy_of(queue, &(command){.kind = COPY, .to = start, .from = from, .bytes = bytes});
}

accel_status ax_cpu_copy(void *queue, const accel_compute_memory *to, size_t to_offset,
                         const accel_compute_memory *from, size_t from_offset, size_t bytes)
{
    return ax_cpu_read(queue, (char *)to->host_pointer + to_offset, from, from_offset, bytes);
}

accel_status ax_cpu_copy_rows(void *queue, const accel_compute_memory *to,
                              const accel_compute_memory *from, const accel_compute_rows *rows)
{
    return post_copy_of(queue, &(command){.kind = COPY,
                                          .to = (char *)to->host_pointer + rows->to_offset,
                                          .from = (char *)from->host_pointer + rows->from_offset,
                                          .bytes = rows->row_bytes,
                                          .rows = rows->count - 1,
                                          .to_stride = rows->to_stride,
                                          .from_stride = rows->from_stride});
}

static size_t padded(size_t bytes)
{
    return (bytes + sizeof(max_align_t) - 1) / sizeof(max_align_t) * sizeof(max_align_t);
}

static size_t size_of(const accel_argument *argument)
{
    return argument->bytes == ACCEL_IS_BUFFER ? sizeof(void *) : argument->bytes;
}

accel_status ax_cpu_launch(void *queue, void *kernel, const accel_launch *launch, void **values,
                           const accel_argument *arguments, size_t argument_count)
{
    size_t bytes = padded(argument_count * sizeof(void *));
    for (size_t i = 0; i < argument_count; i++)
        bytes += padded(size_of(&arguments[i]));
    command *c = calloc(1, sizeof *c + bytes);
    if (c) {
        void **addresses = (void **)c->arguments;
        char *next = (char *)c->arguments + padded(argument_count * sizeof(void *));
        for (size_t i = 0; i < argument_count; i++) {
            addresses[i] = memcpy(next, values[i], size_of(&arguments[i]));
            next += padded(size_of(&arguments[i]));
        }
        c->kind = LAUNCH;
        c->job.function = ((const accel_cpu_kernel *)kernel)->function;
        c->job.launch = *launch;
        c->job.arguments = addresses;
    }
    return post(queue, c);
}

/* A list is the commands of a queue that has no thread. */
accel_status ax_cpu_create_list(void *device, const accel_compute_step *const *steps, size_t count,
                                void **out_list)
{
    cpu_queue *recorder = new_queue(device);
    if (!recorder)
        return cpu_fail_memory((cpu_device *)device);
    accel_status status = ACCEL_OK;
    for (size_t i = 0; status == ACCEL_OK && i < count; i++)
        status = accel_run_step(&ax_cpu_compute_table, recorder, steps[i]);
    if (status == ACCEL_OK)
        *out_list = recorder->first;
    else
        ax_cpu_destroy_list(recorder->first);
    free_queue(recorder);
    return status;
}

accel_status ax_cpu_submit_list(void *queue, void *list)
{
    return post_copy_of(queue, &(command){.kind = LIST, .steps = list});
}

void ax_cpu_destroy_list(void *list)
{
    for (command *c = list, *next; c; c = next) {
        next = c->next;
        free(c);
    }
}

accel_status ax_cpu_finish_queue(void *queue)
{
    cpu_queue *q = queue;
    pthread_mutex_lock(&q->lock);
    if (q->done_count < q->posted_count)
        q->last->is_awaited = true;
    for (uint64_t end = q->posted_count; q->done_count < end;)
        pthread_cond_wait(&q->progressed, &q->lock);
    pthread_mutex_unlock(&q->lock);
    return ACCEL_OK;
}

accel_status ax_cpu_query_queue(void *queue)
{
    cpu_queue *q = queue;
    pthread_mutex_lock(&q->lock);
    bool is_idle = q->done_count == q->posted_count;
    pthread_mutex_unlock(&q->lock);
    return is_idle ? ACCEL_OK : ACCEL_ERROR_TIMEOUT;
}

accel_status ax_cpu_record(void *queue, void **out_event)
{
    cpu_event *event = calloc(1, sizeof *event);
    if (!event)
        return post(queue, NULL);
    event->references = 2;
    pthread_mutex_init(&event->lock, NULL);
    pthread_cond_init(&event->changed, NULL);
    accel_status status = post_copy_of(queue, &(command){.kind = SIGNAL, .event = event});
    if (status == ACCEL_OK) {
        *out_event = event;
    } else {
        event->references = 1;
        ax_cpu_destroy_event(event);
    }
    return status;
}

accel_status ax_cpu_after(void *queue, void *event)
{
    cpu_event *e = event;
    e->references++;
    accel_status status = post_copy_of(queue, &(command){.kind = AWAIT, .event = e});
    if (status != ACCEL_OK)
        e->references--;
    return status;
}
