/* Capturing streams into graphs, under the rules of cuda.h and the programming guide. A call that
 * would have discarded a capture is a violation. */
#include "driver.h"

#include <pthread.h>

enum {
    MAX_GRAPHS = 16,
    MAX_NODES = 300,
    MAX_BRANCHES = 8,
};

/* The order in which work was captured is one in which it may run. */
struct CUgraph_st {
    CUstream streams[MAX_BRANCHES]; /* from the one that began it; none once it has ended */
    pthread_t thread;
    CUstreamCaptureMode mode;
    bool is_spoiled;
    size_t count;
    operation nodes[MAX_NODES];
};

static struct CUgraph_st graphs[MAX_GRAPHS];
static size_t graph_count;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUresult submit(CUstream stream, const operation *work)
{
    CUgraph graph = stream->capture;
    uint64_t *arguments = (uint64_t *)work->arguments;
    if (graph && graph->is_spoiled)
        return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
    if (graph && graph->count == MAX_NODES)
        return CUDA_ERROR_OUT_OF_MEMORY;
    if (graph)
        graph->nodes[graph->count++] = *work;
    else if (work->function)
        sim_launch(stream->work, work->function->name, work->grid, work->block, work->bytes,
                   (void *[]){&arguments[0], &arguments[1], &arguments[2], &arguments[3]});
    else if (work->from)
        sim_copy(stream->work, work->to, work->from, work->bytes);
    else
        sim_fill(stream->work, work->to, work->bytes, &work->pattern, work->pattern_bytes);
    return CUDA_SUCCESS;
}

CUresult spoil(const char *function, CUgraph capture, CUresult result)
{
    capture->is_spoiled = true;
    return MISUSE(result, "%s is not allowed during a capture", function);
}

static bool forbids(const struct CUgraph_st *graph)
{
    if (!graph->streams[0] || thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        return false;
    if (pthread_equal(graph->thread, pthread_self()))
        return graph->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
    return graph->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
           thread_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

CUresult check_safe(const char *function)
{
    CUresult result = CUDA_SUCCESS;
    sim_lock();
    for (size_t i = 0; i < graph_count; i++)
        if (forbids(&graphs[i]))
            result = spoil(function, &graphs[i], CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    sim_unlock();
    return result;
}

CUresult join_capture(CUstream stream, CUgraph capture)
{
    if (stream->capture == capture)
        return CUDA_SUCCESS;
    if (stream->capture)
        return spoil("waiting for outside work", stream->capture,
                     CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
    for (size_t i = 1; i < MAX_BRANCHES && capture->streams[0]; i++) {
        if (!capture->streams[i]) {
            capture->streams[i] = stream;
            stream->capture = capture;
            return CUDA_SUCCESS;
        }
    }
    return MISUSE(CUDA_ERROR_CAPTURED_EVENT, "a wait for an event of a capture that has ended");
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    SIM_ENTER(CUresult);
    CUstreamCaptureMode previous = thread_mode;
    thread_mode = *mode;
    *mode = previous;
    return CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream hStream, CUstreamCaptureStatus *captureStatus)
{
    ENTER();
    TRY(find_stream(__func__, &hStream));
    *captureStatus = !hStream->capture              ? CU_STREAM_CAPTURE_STATUS_NONE
                     : hStream->capture->is_spoiled ? CU_STREAM_CAPTURE_STATUS_INVALIDATED
                                                    : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture_v2(CUstream hStream, CUstreamCaptureMode mode)
{
    ENTER();
    TRY(find_stream(__func__, &hStream));
    if (hStream->capture || hStream == hStream->context->default_stream)
        return MISUSE(CUDA_ERROR_ILLEGAL_STATE, "%s on a stream that cannot be captured", __func__);
    sim_lock();
    if (graph_count < MAX_GRAPHS) {
        hStream->capture = &graphs[graph_count++];
        *hStream->capture =
            (struct CUgraph_st){.streams = {hStream}, .thread = pthread_self(), .mode = mode};
    }
    sim_unlock();
    return hStream->capture ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult cuStreamEndCapture(CUstream hStream, CUgraph *phGraph)
{
    ENTER();
    TRY(find_stream(__func__, &hStream));
    CUgraph graph = hStream->capture;
    if (!graph || graph->streams[0] != hStream)
        return MISUSE(CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, "%s where none began", __func__);
    sim_lock();
    for (size_t i = 0; i < MAX_BRANCHES && graph->streams[i]; i++) {
        graph->streams[i]->capture = NULL;
        graph->streams[i] = NULL;
    }
    sim_unlock();
    *phGraph = graph->is_spoiled ? NULL : graph;
    return *phGraph ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult cuGraphGetNodes(CUgraph hGraph, CUgraphNode *nodes, size_t *numNodes)
{
    ENTER();
    *numNodes = hGraph->count;
    return nodes ? CUDA_ERROR_NOT_SUPPORTED : CUDA_SUCCESS;
}

const operation *captured_nodes(const void *graph, size_t *out_count)
{
    for (size_t i = 0; i < MAX_GRAPHS; i++) {
        if (graph == &graphs[i]) {
            *out_count = graphs[i].count;
            return graphs[i].nodes;
        }
    }
    return NULL;
}
