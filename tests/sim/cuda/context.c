/* Contexts, each thread's stack of them, and the list of live handles. */
#include "driver.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_DEPTH = 16
};

typedef struct handle {
    struct handle *next;
    handle_kind kind;
    max_align_t object[];
} handle;

static const char *const kind_names[] = {"CUDA contexts",       "CUDA streams",   "CUDA events",
                                         "CUDA modules",        "CUDA functions", "CUDA graphs",
                                         "CUDA graph instances"};
static handle *handles;
static CUcontext primaries[MAX_DEVICES];
static _Thread_local CUcontext stack[MAX_DEPTH];
static _Thread_local int depth;

void *make_handle(handle_kind kind, size_t bytes)
{
    handle *made = calloc(1, sizeof *made + bytes);
    sim_lock();
    made->next = handles;
    made->kind = kind;
    handles = made;
    sim_count_live(kind_names[kind], 1);
    sim_unlock();
    return made->object;
}

static handle **link_to(const void *object)
{
    handle **link = &handles;
    while (*link && (const void *)(*link)->object != object)
        link = &(*link)->next;
    return link;
}

void drop_handle(void *object)
{
    sim_lock();
    handle **link = link_to(object);
    handle *dropped = *link;
    *link = dropped->next;
    sim_count_live(kind_names[dropped->kind], -1);
    sim_unlock();
    free(dropped);
}

CUresult check_handle(const char *function, handle_kind kind, const void *object)
{
    sim_lock();
    const handle *found = *link_to(object);
    bool is_live = found && found->kind == kind;
    sim_unlock();
    if (is_live)
        return CUDA_SUCCESS;
    return MISUSE(kind == CONTEXT ? CUDA_ERROR_INVALID_CONTEXT : CUDA_ERROR_INVALID_HANDLE,
                  "%s with %p, which is none of the live %s", function, object, kind_names[kind]);
}

CUcontext current_context(void)
{
    return depth ? stack[depth - 1] : NULL;
}

CUresult check_context(const char *function)
{
    TRY(check_started(function));
    return check_handle(function, CONTEXT, current_context());
}

CUresult health_of(CUcontext context)
{
    if (sim_is_lost(context->section))
        context->is_lost = true;
    return context->is_lost ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
}

static CUresult make_context(CUcontext *context, CUdevice dev)
{
    if (strcmp(program_invocation_short_name, "accel-probe") == 0)
        sim_violation("a probe created a context");
    if (model_flag(section_of(dev), "context_error"))
        return (CUresult)model_number(section_of(dev), "context_error");
    *context = make_handle(CONTEXT, sizeof **context);
    (*context)->dev = dev;
    (*context)->section = section_of(dev);
    return CUDA_SUCCESS;
}

static void destroy_context(CUcontext context)
{
    if (context->default_stream)
        destroy_stream(context->default_stream);
    for (size_t i = 0; i < COUNT_OF(primaries); i++)
        for (size_t j = 0; primaries[i] && j < COUNT_OF(context->peers); j++)
            if (primaries[i]->peers[j] == context)
                primaries[i]->peers[j] = NULL;
    drop_handle(context);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    ENTER_WITH_DEVICE(pctx, dev);
    sim_lock();
    CUresult result = primaries[dev] ? CUDA_SUCCESS : make_context(&primaries[dev], dev);
    if (result == CUDA_SUCCESS)
        (*pctx = primaries[dev])->references++;
    sim_unlock();
    return result;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice dev)
{
    ENTER_WITH_DEVICE(primaries, dev);
    sim_lock();
    CUcontext context = primaries[dev];
    if (context && --context->references == 0) {
        primaries[dev] = NULL;
        destroy_context(context);
    }
    sim_unlock();
    return context ? CUDA_SUCCESS
                   : MISUSE(CUDA_ERROR_INVALID_CONTEXT, "%s without a retain", __func__);
}

CUresult cuDevicePrimaryCtxGetState(CUdevice dev, unsigned *flags, int *active)
{
    ENTER_WITH_DEVICE(active, dev);
    *flags = 0;
    *active = primaries[dev] != NULL;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxReset_v2(CUdevice dev)
{
    return MISUSE(CUDA_ERROR_NOT_PERMITTED, "device %d was reset under its other users", dev);
}

CUresult cuDevicePrimaryCtxSetFlags_v2(CUdevice dev, unsigned flags)
{
    return MISUSE(CUDA_ERROR_NOT_PERMITTED, "device %d's shared flags were set to %u", dev, flags);
}

CUresult cuCtxPushCurrent_v2(CUcontext ctx)
{
    SIM_ENTER(CUresult);
    TRY(check_started(__func__));
    TRY(check_handle(__func__, CONTEXT, ctx));
    if (depth == MAX_DEPTH)
        return MISUSE(CUDA_ERROR_OUT_OF_MEMORY, "contexts are pushed and not popped");
    stack[depth++] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *pctx)
{
    ENTER_TO_DESTROY();
    if (pctx)
        *pctx = current_context();
    depth--;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    SIM_ENTER(CUresult);
    TRY(check_started(__func__));
    *pctx = current_context();
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    ENTER_TO_DESTROY();
    *device = current_context()->dev;
    return CUDA_SUCCESS;
}

/* Of its four signatures, the one that every driver has. */
CUresult cuCtxCreate_v2(CUcontext *pctx, unsigned flags, CUdevice dev);
CUresult cuCtxCreate_v2(CUcontext *pctx, unsigned flags, CUdevice dev)
{
    (void)flags;
    ENTER_WITH_DEVICE(pctx, dev);
    TRY(make_context(pctx, dev));
    return cuCtxPushCurrent_v2(*pctx);
}

CUresult cuCtxDestroy_v2(CUcontext ctx)
{
    SIM_ENTER(CUresult);
    TRY(check_handle(__func__, CONTEXT, ctx));
    if (ctx->references)
        return MISUSE(CUDA_ERROR_INVALID_CONTEXT, "%s with a primary context", __func__);
    depth -= current_context() == ctx;
    sim_lock();
    destroy_context(ctx);
    sim_unlock();
    return CUDA_SUCCESS;
}

/* ---- Peers: cards that both have links ---- */

static bool are_linked(CUdevice a, CUdevice b)
{
    return a != b && *model_text(section_of(a), "links") && *model_text(section_of(b), "links");
}

CUresult cuDeviceCanAccessPeer(int *canAccessPeer, CUdevice dev, CUdevice peerDev)
{
    ENTER_WITH_DEVICE(canAccessPeer, dev);
    TRY(check_device(__func__, canAccessPeer, peerDev));
    *canAccessPeer = are_linked(dev, peerDev);
    return CUDA_SUCCESS;
}

CUresult cuCtxEnablePeerAccess(CUcontext peerContext, unsigned Flags)
{
    ENTER();
    TRY(check_handle(__func__, CONTEXT, peerContext));
    TRY(check_safe(__func__));
    CUcontext context = current_context();
    if (Flags || !are_linked(context->dev, peerContext->dev))
        return MISUSE(CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, "%s with no peer", __func__);
    CUresult result = CUDA_ERROR_TOO_MANY_PEERS;
    sim_lock();
    for (size_t i = 0; i < COUNT_OF(context->peers) && result == CUDA_ERROR_TOO_MANY_PEERS; i++) {
        if (context->peers[i] && context->peers[i] != peerContext)
            continue;
        result = context->peers[i] ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED : CUDA_SUCCESS;
        context->peers[i] = peerContext;
    }
    sim_unlock();
    return result;
}
