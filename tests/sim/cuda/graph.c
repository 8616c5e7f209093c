/* Graphs that are built node by node, and the running of any graph. Only a chain is simulated:
 * other nodes could run in any order, which is a violation. */
#include "driver.h"

#include <stdlib.h>
#include <string.h>

#undef cuGraphAddKernelNode
CUresult cuGraphAddKernelNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                              const CUgraphNode *dependencies, size_t numDependencies,
                              const CUDA_KERNEL_NODE_PARAMS_v1 *nodeParams);

typedef struct chain {
    CUcontext context;
    size_t count;
    operation *nodes;
} chain;

/* NOLINTNEXTLINE(performance-no-int-to-ptr): an address, or a node's number */
#define POINTER(number) ((void *)(uintptr_t)(number))

static chain *make_chain(handle_kind kind)
{
    chain *made = make_handle(kind, sizeof *made);
    made->context = current_context();
    return made;
}

static CUresult destroy_chain(const char *function, handle_kind kind, void *handle)
{
    if (captured_nodes(handle, &(size_t){0}))
        return CUDA_SUCCESS;
    TRY(check_handle(function, kind, handle));
    free(((chain *)handle)->nodes);
    drop_handle(handle);
    return CUDA_SUCCESS;
}

CUresult cuGraphCreate(CUgraph *phGraph, unsigned flags)
{
    ENTER();
    if (flags)
        return MISUSE(CUDA_ERROR_INVALID_VALUE, "%s with flags", __func__);
    *phGraph = (CUgraph)make_chain(GRAPH);
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph hGraph)
{
    ENTER_TO_DESTROY();
    return destroy_chain(__func__, GRAPH, hGraph);
}

static CUresult add(CUgraphNode *out_node, CUgraph graph, const CUgraphNode *needs,
                    size_t need_count, CUcontext context, const operation *work)
{
    TRY(check_handle("adding a node", GRAPH, graph));
    chain *c = (chain *)graph;
    if (need_count != (c->count > 0) || (need_count && *needs != POINTER(c->count)) ||
        context != c->context)
        return MISUSE(CUDA_ERROR_INVALID_VALUE, "a node does not follow the one before it");
    c->nodes = realloc(c->nodes, (c->count + 1) * sizeof *work);
    c->nodes[c->count++] = *work;
    *out_node = POINTER(c->count);
    return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                              const CUgraphNode *dependencies, size_t numDependencies,
                              const CUDA_KERNEL_NODE_PARAMS_v1 *nodeParams)
{
    ENTER();
    const CUDA_KERNEL_NODE_PARAMS_v1 *p = nodeParams;
    operation launch = {.function = p->func,
                        .grid = {p->gridDimX, p->gridDimY, p->gridDimZ},
                        .block = {p->blockDimX, p->blockDimY, p->blockDimZ},
                        .bytes = p->sharedMemBytes};
    TRY(check_handle(__func__, FUNCTION, p->func));
    TRY(check_launch(&launch, p->extra ? NULL : p->kernelParams));
    return add(phGraphNode, hGraph, dependencies, numDependencies, p->func->context, &launch);
}

CUresult cuGraphAddMemsetNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                              const CUgraphNode *dependencies, size_t numDependencies,
                              const CUDA_MEMSET_NODE_PARAMS *memsetParams, CUcontext ctx)
{
    ENTER();
    const CUDA_MEMSET_NODE_PARAMS *p = memsetParams;
    const operation fill = {.to = POINTER(p->dst),
                            .bytes = p->width * p->elementSize,
                            .pattern = p->value,
                            .pattern_bytes = p->elementSize};
    if (p->height != 1 || !p->elementSize || 4 % p->elementSize || p->dst % p->elementSize)
        return MISUSE(CUDA_ERROR_INVALID_VALUE, "%s with a wrong shape", __func__);
    TRY(check_range(__func__, ctx, p->dst, fill.bytes, true));
    return add(phGraphNode, hGraph, dependencies, numDependencies, ctx, &fill);
}

CUresult cuGraphAddMemcpyNode(CUgraphNode *phGraphNode, CUgraph hGraph,
                              const CUgraphNode *dependencies, size_t numDependencies,
                              const CUDA_MEMCPY3D *copyParams, CUcontext ctx)
{
    ENTER();
    const CUDA_MEMCPY3D *p = copyParams;
    const operation copy = {
        .to = POINTER(p->dstDevice), .from = POINTER(p->srcDevice), .bytes = p->WidthInBytes};
    if (p->Height != 1 || p->Depth != 1 || p->srcMemoryType != CU_MEMORYTYPE_DEVICE ||
        p->dstMemoryType != CU_MEMORYTYPE_DEVICE)
        return MISUSE(CUDA_ERROR_INVALID_VALUE, "%s with what is not simulated", __func__);
    TRY(check_range(__func__, ctx, p->dstDevice, copy.bytes, true));
    TRY(check_range(__func__, ctx, p->srcDevice, copy.bytes, false));
    return add(phGraphNode, hGraph, dependencies, numDependencies, ctx, &copy);
}

/* A captured graph is its own instance. */
CUresult cuGraphInstantiateWithFlags(CUgraphExec *phGraphExec, CUgraph hGraph,
                                     unsigned long long flags)
{
    (void)flags;
    ENTER();
    *phGraphExec = (CUgraphExec)hGraph;
    if (captured_nodes(hGraph, &(size_t){0}))
        return CUDA_SUCCESS;
    TRY(check_handle(__func__, GRAPH, hGraph));
    const chain *graph = (const chain *)hGraph;
    chain *instance = make_chain(INSTANCE);
    size_t bytes = graph->count * sizeof(operation);
    instance->count = graph->count;
    instance->nodes = memcpy(malloc(bytes), graph->nodes, bytes);
    *phGraphExec = (CUgraphExec)instance;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec hGraphExec)
{
    ENTER_TO_DESTROY();
    return destroy_chain(__func__, INSTANCE, hGraphExec);
}

CUresult cuGraphLaunch(CUgraphExec hGraphExec, CUstream hStream)
{
    ENTER();
    TRY(find_stream(__func__, &hStream));
    if (hStream->capture)
        return spoil(__func__, hStream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    size_t count = 0;
    const operation *nodes = captured_nodes(hGraphExec, &count);
    if (!nodes) {
        TRY(check_handle(__func__, INSTANCE, hGraphExec));
        nodes = ((const chain *)hGraphExec)->nodes;
        count = ((const chain *)hGraphExec)->count;
    }
    for (size_t i = 0; i < count; i++) {
        if (nodes[i].function)
            TRY(check_handle(__func__, FUNCTION, nodes[i].function));
        TRY(submit(hStream, &nodes[i]));
    }
    return CUDA_SUCCESS;
}
