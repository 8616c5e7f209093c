/* Streams and events. */
#include "hip_sim.h"

#include <stdlib.h>

struct ihipEvent_t {
    struct ihipEvent_t *next;
    int device;
    unsigned flags;
    sim_mark *mark; /* NULL until it is recorded */
};

static hipStream_t streams;
static hipEvent_t events;

/* Defines a function that gives the link to a live object, or NULL. */
#define DEFINE_FIND(function, type, list)                                                          \
    static __typeof__(type) *function(type wanted)                                                 \
    {                                                                                              \
        sim_lock();                                                                                \
        __typeof__(type) *link = &(list);                                                          \
        while (*link && *link != wanted)                                                           \
            link = &(*link)->next;                                                                 \
        link = *link ? link : NULL;                                                                \
        sim_unlock();                                                                              \
        return link;                                                                               \
    }

DEFINE_FIND(find_stream, hipStream_t, streams)
DEFINE_FIND(find_event, hipEvent_t, events)

#define CHECK_STREAM(stream)                                                                       \
    if (!find_stream(stream))                                                                      \
    return MISUSE("%s: that is no live stream", __func__)
#define CHECK_EVENT(event)                                                                         \
    if (!find_event(event))                                                                        \
    return MISUSE("%s: that is no live event", __func__)

hipError_t error_of(sim_progress progress)
{
    return finish(progress == SIM_DONE      ? hipSuccess
                  : progress == SIM_PENDING ? hipErrorNotReady
                                            : hipErrorLaunchFailure);
}

/* HIP looks some things up on the current device and others on the stream's, so they must agree. */
hipStream_t begin_work(const char *function, hipStream_t stream, hipError_t *out_error)
{
    *out_error = hipSuccess;
    if (!find_stream(stream))
        *out_error = MISUSE("%s: that is no live stream", function);
    else if (stream->device != current())
        *out_error = MISUSE("%s: the stream's device is not current", function);
    else if (sim_is_lost(stream->gpu))
        *out_error = error_of(SIM_LOST);
    else
        return stream;
    return NULL;
}

hipError_t hipStreamCreateWithFlags(hipStream_t *stream, unsigned int flags)
{
    HIP_ENTER();
    if (flags != hipStreamNonBlocking)
        return MISUSE("hipStreamCreateWithFlags: the stream would wait for the default one");
    int gpu = use_current_gpu(__func__);
    hipStream_t made = *stream = malloc(sizeof *made);
    sim_lock();
    *made = (struct ihipStream_t){streams, sim_stream_create(gpu), current(), gpu};
    streams = made;
    sim_unlock();
    return finish(hipSuccess);
}

hipError_t hipStreamDestroy(hipStream_t stream)
{
    HIP_ENTER();
    CHECK_STREAM(stream);
    sim_lock();
    *find_stream(stream) = stream->next;
    sim_unlock();
    sim_stream_destroy(stream->work);
    free(stream);
    return finish(hipSuccess);
}

int hipGetStreamDeviceId(hipStream_t stream)
{
    return !stream ? current() : find_stream(stream) ? stream->device : -1;
}

hipError_t hipStreamQuery(hipStream_t stream)
{
    HIP_ENTER();
    CHECK_STREAM(stream);
    return error_of(sim_stream_query(stream->work));
}

hipError_t hipStreamSynchronize(hipStream_t stream)
{
    HIP_ENTER();
    CHECK_STREAM(stream);
    return error_of(sim_stream_finish(stream->work));
}

hipError_t hipDeviceSynchronize(void)
{
    HIP_ENTER();
    return error_of(sim_device_finish(use_current_gpu(__func__)));
}

typedef struct callback_call {
    hipStreamCallback_t function;
    hipStream_t stream;
    void *argument;
} callback_call;

static void call_back(void *argument)
{
    callback_call *call = argument;
    call->function(call->stream, hipSuccess, call->argument);
    free(call);
}

hipError_t hipStreamAddCallback(hipStream_t stream, hipStreamCallback_t callback, void *userData,
                                unsigned int flags)
{
    HIP_ENTER();
    if (flags != 0)
        return MISUSE("hipStreamAddCallback: flags must be 0");
    hipError_t error;
    if (begin_work(__func__, stream, &error)) {
        callback_call *call = malloc(sizeof *call);
        *call = (callback_call){callback, stream, userData};
        sim_call(stream->work, call_back, call);
    }
    return finish(error);
}

hipError_t hipEventCreateWithFlags(hipEvent_t *event, unsigned flags)
{
    HIP_ENTER();
    use_current_gpu(__func__);
    if (flags & ~(unsigned)(hipEventDisableTiming | hipEventBlockingSync))
        return MISUSE("hipEventCreateWithFlags: flags %#x", flags);
    hipEvent_t made = *event = malloc(sizeof *made);
    sim_lock();
    *made = (struct ihipEvent_t){events, current(), flags, NULL};
    events = made;
    sim_unlock();
    sim_count_live("event handles", 1);
    return finish(hipSuccess);
}

hipError_t hipEventDestroy(hipEvent_t event)
{
    HIP_ENTER();
    CHECK_EVENT(event);
    sim_lock();
    *find_event(event) = event->next;
    sim_unlock();
    if (event->mark)
        sim_mark_destroy(event->mark);
    free(event);
    sim_count_live("event handles", -1);
    return finish(hipSuccess);
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream)
{
    HIP_ENTER();
    CHECK_EVENT(event);
    hipError_t error;
    if (!begin_work(__func__, stream, &error))
        return error;
    if (event->device != stream->device)
        return MISUSE("hipEventRecord: the event is another device's");
    if (event->mark)
        sim_mark_destroy(event->mark);
    event->mark = sim_mark_create(stream->work);
    return finish(hipSuccess);
}

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned int flags)
{
    HIP_ENTER();
    CHECK_EVENT(event);
    if (flags != 0)
        return MISUSE("hipStreamWaitEvent: flags must be 0");
    hipError_t error;
    if (begin_work(__func__, stream, &error) && event->mark)
        sim_wait_for_mark(stream->work, event->mark);
    return finish(error);
}

hipError_t hipEventQuery(hipEvent_t event)
{
    HIP_ENTER();
    CHECK_EVENT(event);
    return error_of(event->mark ? sim_mark_query(event->mark) : SIM_DONE);
}

hipError_t hipEventSynchronize(hipEvent_t event)
{
    HIP_ENTER();
    CHECK_EVENT(event);
    return error_of(event->mark ? sim_mark_finish(event->mark) : SIM_DONE);
}

hipError_t hipEventElapsedTime(float *ms, hipEvent_t start, hipEvent_t stop)
{
    HIP_ENTER();
    CHECK_EVENT(start);
    CHECK_EVENT(stop);
    if (start->device != stop->device || !start->mark || !stop->mark ||
        ((start->flags | stop->flags) & hipEventDisableTiming))
        return finish(hipErrorInvalidHandle);
    int64_t start_ns = sim_mark_time_ns(start->mark);
    int64_t stop_ns = sim_mark_time_ns(stop->mark);
    if (start_ns < 0 || stop_ns < 0)
        return finish(hipErrorNotReady);
    *ms = (float)(stop_ns - start_ns) / 1e6f;
    return finish(hipSuccess);
}
