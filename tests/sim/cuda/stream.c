/* Streams and events. */
#include "driver.h"

struct CUevent_st {
    CUcontext context;
    unsigned flags;
    sim_mark *mark;  /* NULL until it is recorded */
    CUgraph capture; /* in which it was last recorded */
};

static CUresult result_of(CUcontext context, sim_progress progress)
{
    if (progress == SIM_LOST)
        context->is_lost = true;
    return progress == SIM_PENDING ? CUDA_ERROR_NOT_READY : health_of(context);
}

static CUstream make_stream(unsigned flags)
{
    CUstream stream = make_handle(STREAM, sizeof *stream);
    CUcontext context = current_context();
    *stream = (struct CUstream_st){context, flags, sim_stream_create(context->section), NULL};
    return stream;
}

void destroy_stream(CUstream stream)
{
    sim_stream_destroy(stream->work);
    drop_handle(stream);
}

static bool is_default(CUstream stream)
{
    return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

CUresult find_stream(const char *function, CUstream *stream)
{
    CUcontext context = current_context();
    if (is_default(*stream)) {
        sim_lock();
        if (!context->default_stream)
            context->default_stream = make_stream(CU_STREAM_DEFAULT);
        *stream = context->default_stream;
        sim_unlock();
    }
    TRY(check_handle(function, STREAM, *stream));
    return (*stream)->context == context
               ? CUDA_SUCCESS
               : MISUSE(CUDA_ERROR_INVALID_HANDLE, "%s on another context's stream", function);
}

CUresult cuStreamCreate(CUstream *phStream, unsigned Flags)
{
    ENTER();
    *phStream = make_stream(Flags);
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy_v2(CUstream hStream)
{
    ENTER_TO_DESTROY();
    TRY(check_handle(__func__, STREAM, hStream));
    if (hStream->capture)
        return spoil(__func__, hStream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    destroy_stream(hStream);
    return health_of(current_context());
}

CUresult cuStreamGetCtx(CUstream hStream, CUcontext *pctx)
{
    ENTER();
    if (!is_default(hStream))
        TRY(check_handle(__func__, STREAM, hStream));
    *pctx = is_default(hStream) ? current_context() : hStream->context;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetFlags(CUstream hStream, unsigned *flags)
{
    ENTER();
    TRY(find_stream(__func__, &hStream));
    *flags = hStream->flags;
    return CUDA_SUCCESS;
}

static CUresult await_stream(const char *function, CUstream stream,
                             sim_progress (*await)(sim_stream *))
{
    TRY(find_stream(function, &stream));
    if (stream->capture)
        return spoil(function, stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    TRY(check_safe(function));
    return result_of(stream->context, await(stream->work));
}

CUresult cuStreamQuery(CUstream hStream)
{
    ENTER();
    return await_stream(__func__, hStream, sim_stream_query);
}

CUresult cuStreamSynchronize(CUstream hStream)
{
    ENTER();
    return await_stream(__func__, hStream, sim_stream_finish);
}

CUresult cuCtxSynchronize(void)
{
    ENTER();
    TRY(check_safe(__func__));
    return result_of(current_context(), sim_device_finish(current_context()->section));
}

/* The event may be of any context or device. */
CUresult cuStreamWaitEvent(CUstream hStream, CUevent hEvent, unsigned Flags)
{
    ENTER();
    TRY(find_stream(__func__, &hStream));
    TRY(check_handle(__func__, EVENT, hEvent));
    TRY(health_of(hEvent->context));
    if (Flags)
        return MISUSE(CUDA_ERROR_INVALID_VALUE, "%s with flags %u", __func__, Flags);
    if (hStream->capture || hEvent->capture)
        return join_capture(hStream, hEvent->capture);
    if (hEvent->mark)
        sim_wait_for_mark(hStream->work, hEvent->mark);
    return CUDA_SUCCESS;
}

CUresult cuLaunchHostFunc(CUstream hStream, CUhostFn fn, void *userData)
{
    ENTER();
    TRY(find_stream(__func__, &hStream));
    if (hStream->capture)
        return MISUSE(CUDA_ERROR_NOT_SUPPORTED, "a graph would call a host function many times");
    sim_call(hStream->work, fn, userData);
    return CUDA_SUCCESS;
}

/* ---- Events ---- */

CUresult cuEventCreate(CUevent *phEvent, unsigned Flags)
{
    ENTER();
    *phEvent = make_handle(EVENT, sizeof **phEvent);
    **phEvent = (struct CUevent_st){.context = current_context(), .flags = Flags};
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy_v2(CUevent hEvent)
{
    ENTER_TO_DESTROY();
    TRY(check_handle(__func__, EVENT, hEvent));
    if (hEvent->mark)
        sim_mark_destroy(hEvent->mark);
    drop_handle(hEvent);
    return health_of(current_context());
}

CUresult cuEventRecord(CUevent hEvent, CUstream hStream)
{
    ENTER();
    TRY(find_stream(__func__, &hStream));
    TRY(check_handle(__func__, EVENT, hEvent));
    if (hEvent->context != hStream->context)
        return MISUSE(CUDA_ERROR_INVALID_HANDLE, "%s with another context's event", __func__);
    if (hEvent->mark)
        sim_mark_destroy(hEvent->mark);
    hEvent->capture = hStream->capture;
    hEvent->mark = hStream->capture ? NULL : sim_mark_create(hStream->work);
    return CUDA_SUCCESS;
}

static CUresult await_event(const char *function, CUevent event, sim_progress (*await)(sim_mark *))
{
    TRY(check_handle(function, EVENT, event));
    if (event->capture)
        return spoil(function, event->capture, CUDA_ERROR_CAPTURED_EVENT);
    TRY(check_safe(function));
    return result_of(event->context, event->mark ? await(event->mark) : SIM_DONE);
}

CUresult cuEventQuery(CUevent hEvent)
{
    ENTER();
    return await_event(__func__, hEvent, sim_mark_query);
}

CUresult cuEventSynchronize(CUevent hEvent)
{
    ENTER();
    return await_event(__func__, hEvent, sim_mark_finish);
}

static CUresult read_time(CUevent event, int64_t *out_ns)
{
    TRY(check_handle("cuEventElapsedTime", EVENT, event));
    if (!event->mark || (event->flags & CU_EVENT_DISABLE_TIMING))
        return CUDA_ERROR_INVALID_HANDLE;
    *out_ns = sim_mark_time_ns(event->mark);
    return *out_ns < 0 ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

#undef cuEventElapsedTime
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd);
CUresult cuEventElapsedTime(float *pMilliseconds, CUevent hStart, CUevent hEnd)
{
    ENTER();
    int64_t start_ns, end_ns;
    TRY(read_time(hStart, &start_ns));
    TRY(read_time(hEnd, &end_ns));
    *pMilliseconds = (float)(end_ns - start_ns) / 1e6F;
    return CUDA_SUCCESS;
}

__typeof__(cuEventElapsedTime) cuEventElapsedTime_v2 __attribute__((alias("cuEventElapsedTime")));
