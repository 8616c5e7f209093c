/* Lists, which are graphs. They are built node by node: while a stream is captured, a call such as
 * cudaDeviceSynchronize would fail on any other thread of the program. */
#include "compute.h"

#include <stdlib.h>
#include <string.h>

typedef struct cuda_list {
    const cuda_device *device;
    CUgraphExec instance;
} cuda_list;

/* A graph that grows as one chain. */
typedef struct chain {
    cuda_scope scope;
    CUgraph graph;
    CUgraphNode last;
} chain;

#define ADD_NODE(c, function, ...)                                                                 \
    do {                                                                                           \
        CUgraphNode before = (c)->last;                                                            \
        CALL(&(c)->scope, function, &(c)->last, (c)->graph, before ? &before : NULL,               \
             before ? 1 : 0, __VA_ARGS__);                                                         \
    } while (0)

static void add_launch(chain *c, const accel_compute_step *step)
{
    const accel_launch *launch = step->launch;
    const CUDA_KERNEL_NODE_PARAMS node = {.func = step->kernel,
                                          .gridDimX = launch->grid[0],
                                          .gridDimY = launch->grid[1],
                                          .gridDimZ = launch->grid[2],
                                          .blockDimX = launch->block[0],
                                          .blockDimY = launch->block[1],
                                          .blockDimZ = launch->block[2],
                                          .sharedMemBytes = launch->shared_bytes,
                                          .kernelParams = step->values};
    ADD_NODE(c, add_kernel_node, &node);
}

static void add_fill(chain *c, const accel_compute_step *step)
{
    CUDA_MEMSET_NODE_PARAMS node = {.dst = step->to->native + step->to_offset,
                                    .elementSize = step->pattern_bytes,
                                    .width = step->bytes / step->pattern_bytes,
                                    .height = 1};
    memcpy(&node.value, step->pattern, step->pattern_bytes);
    ADD_NODE(c, add_fill_node, &node, c->scope.device->context);
}

static void add_copy(chain *c, const accel_compute_step *step)
{
    const CUDA_MEMCPY3D node = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                                .srcDevice = step->from->native + step->from_offset,
                                .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                .dstDevice = step->to->native + step->to_offset,
                                .WidthInBytes = step->bytes,
                                .Height = 1,
                                .Depth = 1};
    ADD_NODE(c, add_copy_node, &node, c->scope.device->context);
}

accel_status cuda_create_list(void *opened, const accel_compute_step *const *steps, size_t count,
                              void **out_list)
{
    const cuda_device *device = opened;
    if (!device->api.instantiate_graph)
        return ACCEL_ERROR_UNSUPPORTED;
    cuda_list *list = malloc(sizeof *list);
    if (!list)
        return cuda_check(device, CUDA_ERROR_OUT_OF_MEMORY);
    list->device = device;
    chain c = {.scope = cuda_enter(device)};
    bool has_graph = CALL(&c.scope, create_graph, &c.graph, 0) == CUDA_SUCCESS;
    for (size_t i = 0; i < count; i++) {
        if (steps[i]->kind == ACCEL_STEP_LAUNCH)
            add_launch(&c, steps[i]);
        else if (steps[i]->kind == ACCEL_STEP_FILL)
            add_fill(&c, steps[i]);
        else
            add_copy(&c, steps[i]);
    }
    if (CALL(&c.scope, instantiate_graph, &list->instance, c.graph, 0) == CUDA_SUCCESS)
        *out_list = list;
    else
        free(list);
    if (has_graph)
        (void)DRIVER_CALL(&device->api, destroy_graph, c.graph);
    return cuda_leave(&c.scope);
}

/* Like a launch, it neither allocates nor waits, and so needs no scope. */
accel_status cuda_submit_list(void *queue_handle, void *handle)
{
    const cuda_queue *queue = queue_handle;
    const cuda_list *list = handle;
    CUcontext current = NULL;
    queue->get_context(&current);
    bool is_current = current == queue->context;
    CUresult result = is_current ? CUDA_SUCCESS : queue->push_context(queue->context);
    if (result == CUDA_SUCCESS) {
        result = queue->device->api.launch_graph(list->instance, queue->stream);
        if (!is_current)
            queue->pop_context(NULL);
    }
    return result == CUDA_SUCCESS ? ACCEL_OK : cuda_check(queue->device, result);
}

void cuda_destroy_list(void *handle)
{
    cuda_list *list = handle;
    cuda_scope scope = cuda_enter(list->device);
    CALL(&scope, destroy_instance, list->instance);
    cuda_leave_quietly(&scope);
    free(list);
}
