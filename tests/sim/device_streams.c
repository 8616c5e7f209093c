/* Simulated streams, which do their work as late as the rules allow. */
#include "device.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    NO_DEVICE = -1
};

struct sim_mark {
    int references;
    int device;
    sim_stream *stream; /* NULL once it is reached, or its stream is gone */
    int64_t time_ns;
    bool was_asked;
};

typedef struct work {
    struct work *next;
    enum {
        FILL,
        COPY,
        CALL,
        KERNEL,
        MARK,
        WAIT
    } kind;
    void *to;
    const void *from;
    size_t bytes;
    char pattern[16];
    size_t pattern_bytes;
    void (*function)(void *);
    sim_kernel kernel;
    sim_mark *mark;
} work;

struct sim_stream {
    sim_stream *next;
    int device;
    work *first;
    work *last;
    bool was_asked;
};

static sim_stream *streams;
static int64_t clock_ns;

static void drop_mark(sim_mark *mark)
{
    if (mark && --mark->references == 0)
        free(mark);
}

static sim_progress advance(sim_stream *stream, const sim_mark *until);

static sim_progress reach(sim_mark *mark)
{
    return mark->time_ns >= 0          ? SIM_DONE
           : mark->stream              ? advance(mark->stream, mark)
           : sim_is_lost(mark->device) ? SIM_LOST
                                       : SIM_PENDING;
}

static void carry_out(work *w)
{
    char *to =
        w->kind == FILL || w->kind == COPY ? sim_contents(w->to, w->bytes, w->kind == FILL) : NULL;
    const char *from = w->kind == COPY ? sim_contents(w->from, w->bytes, false) : NULL;
    clock_ns += 1000 + (int64_t)w->bytes / 16;
    for (size_t i = 0; to && w->kind == FILL && i < w->bytes; i++)
        to[i] = w->pattern[i % w->pattern_bytes];
    if (to && from)
        memmove(to, from, w->bytes);
    if (w->kind == CALL)
        w->function(w->to);
    if (w->kind == KERNEL && w->kernel.play)
        w->kernel.play(&w->kernel);
    if (w->kind == MARK) {
        w->mark->time_ns = clock_ns;
        w->mark->stream = NULL;
    }
}

static void drop_first(sim_stream *stream)
{
    work *w = stream->first;
    stream->first = w->next;
    if (w->mark && w->kind == MARK)
        w->mark->stream = NULL;
    drop_mark(w->mark);
    free(w);
}

static sim_progress advance(sim_stream *stream, const sim_mark *until)
{
    if (sim_is_lost(stream->device))
        return SIM_LOST;
    if (stream->first && sim_is_stalled(stream->device))
        return SIM_PENDING;
    for (bool arrived = false; stream->first && !arrived; drop_first(stream)) {
        work *w = stream->first;
        if (w->kind == WAIT && reach(w->mark) == SIM_PENDING)
            return SIM_PENDING;
        carry_out(w);
        arrived = w->kind == MARK && w->mark == until;
    }
    return SIM_DONE;
}

static void post(sim_stream *stream, const work *original)
{
    work *w = malloc(sizeof *w);
    *w = *original;
    w->next = NULL;
    sim_lock();
    if (w->mark)
        w->mark->references++;
    if (!stream->first)
        stream->was_asked = false;
    *(stream->first ? &stream->last->next : &stream->first) = w;
    stream->last = w;
    sim_unlock();
}

sim_stream *sim_stream_create(int device)
{
    sim_stream *stream = malloc(sizeof *stream);
    sim_lock();
    *stream = (sim_stream){.next = streams, .device = device};
    streams = stream;
    sim_unlock();
    sim_count_live("streams", 1);
    return stream;
}

void sim_stream_destroy(sim_stream *stream)
{
    sim_lock();
    if (stream->device != NO_DEVICE)
        advance(stream, NULL);
    while (stream->first)
        drop_first(stream);
    sim_stream **link = &streams;
    while (*link != stream)
        link = &(*link)->next;
    *link = stream->next;
    sim_unlock();
    free(stream);
    sim_count_live("streams", -1);
}

sim_progress sim_stream_query(sim_stream *stream)
{
    sim_lock();
    bool is_early = stream->first && !stream->was_asked && !sim_is_lost(stream->device);
    stream->was_asked = true;
    sim_progress progress = is_early ? SIM_PENDING : advance(stream, NULL);
    sim_unlock();
    return progress;
}

sim_progress sim_stream_finish(sim_stream *stream)
{
    sim_progress progress = sim_stream_query(stream);
    while (progress == SIM_PENDING && (progress = sim_stream_query(stream)) == SIM_PENDING)
        usleep(1000);
    return progress;
}

sim_progress sim_device_finish(int device)
{
    for (;; usleep(1000)) {
        sim_progress progress = sim_is_lost(device) ? SIM_LOST : SIM_DONE;
        sim_lock();
        for (sim_stream *stream = streams; stream && progress == SIM_DONE; stream = stream->next)
            progress = stream->device == device ? advance(stream, NULL) : SIM_DONE;
        sim_unlock();
        if (progress != SIM_PENDING)
            return progress;
    }
}

void sim_fill(sim_stream *stream, void *to, size_t bytes, const void *pattern, size_t pattern_bytes)
{
    work w = {.kind = FILL, .to = to, .bytes = bytes, .pattern_bytes = pattern_bytes};
    memcpy(w.pattern, pattern, pattern_bytes);
    post(stream, &w);
}

void sim_copy(sim_stream *stream, void *to, const void *from, size_t bytes)
{
    post(stream, &(work){.kind = COPY, .to = to, .from = from, .bytes = bytes});
}

void sim_copy_rows(sim_stream *stream, void *to, size_t to_stride, const void *from,
                   size_t from_stride, size_t row_bytes, size_t rows)
{
    for (size_t i = 0; i < rows; i++)
        sim_copy(stream, (char *)to + i * to_stride, (const char *)from + i * from_stride,
                 row_bytes);
}

sim_stream *sim_recording_create(void)
{
    return sim_stream_create(NO_DEVICE);
}

void sim_replay(sim_stream *stream, const sim_stream *recording)
{
    sim_lock();
    for (const work *w = recording->first; w; w = w->next)
        post(stream, w);
    sim_unlock();
}

void sim_call(sim_stream *stream, void (*function)(void *), void *argument)
{
    post(stream, &(work){.kind = CALL, .function = function, .to = argument});
}

void sim_launch(sim_stream *stream, const char *name, const uint32_t grid[3],
                const uint32_t block[3], size_t shared_bytes, void *const *values)
{
    work w = {.kind = KERNEL, .kernel.shared_bytes = shared_bytes};
    memcpy(w.kernel.grid, grid, sizeof w.kernel.grid);
    memcpy(w.kernel.block, block, sizeof w.kernel.block);
    sim_bind_kernel(&w.kernel, name, values);
    post(stream, &w);
}

sim_mark *sim_mark_create(sim_stream *stream)
{
    sim_mark *mark = malloc(sizeof *mark);
    *mark = (sim_mark){.references = 1, .device = stream->device, .stream = stream, .time_ns = -1};
    post(stream, &(work){.kind = MARK, .mark = mark});
    sim_count_live("events", 1);
    return mark;
}

void sim_mark_destroy(sim_mark *mark)
{
    sim_lock();
    drop_mark(mark);
    sim_unlock();
    sim_count_live("events", -1);
}

void sim_wait_for_mark(sim_stream *stream, sim_mark *mark)
{
    post(stream, &(work){.kind = WAIT, .mark = mark});
}

sim_progress sim_mark_query(sim_mark *mark)
{
    sim_lock();
    sim_progress progress = sim_is_lost(mark->device)               ? SIM_LOST
                            : mark->time_ns < 0 && !mark->was_asked ? SIM_PENDING
                                                                    : reach(mark);
    mark->was_asked = true;
    sim_unlock();
    return progress;
}

sim_progress sim_mark_finish(sim_mark *mark)
{
    sim_progress progress = sim_mark_query(mark);
    while (progress == SIM_PENDING && (progress = sim_mark_query(mark)) == SIM_PENDING)
        usleep(1000);
    return progress;
}

int64_t sim_mark_time_ns(const sim_mark *mark)
{
    sim_lock();
    int64_t time_ns = mark->time_ns;
    sim_unlock();
    return time_ns;
}
