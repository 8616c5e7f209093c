/* Command lists. Two commands that nothing orders are a violation.
 *
 * As with Intel's driver, some appends wait for a GPU that is stalled: a small copy between a
 * discrete card and the host, a copy to ordinary memory, and any use of a discrete card's shared
 * memory, which keeps other threads out of the driver too. A copy from ordinary memory reads that
 * at once. */
#include "compute.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FLAG_IN_ORDER = 2,
    HOST_COPY_BYTES = 4 << 10,
    STAGED_BYTES = 2 << 20,
};

typedef struct list {
    part part;
    sim_stream *stream;
    bool runs_kernels;
    bool is_in_order;
    bool needs_barrier;
    bool is_regular;
    bool is_closed;
} list;

ze_result_t zeDeviceGetCommandQueueGroupProperties(
    ze_device_handle_t hDevice, uint32_t *pCount,
    ze_command_queue_group_properties_t *pCommandQueueGroupProperties)
{
    ENTER(hDevice, OBJECT_DEVICE);
    for (uint32_t i = 0; pCommandQueueGroupProperties && i < *pCount && i <= COMPUTE_GROUP; i++) {
        ze_command_queue_group_properties_t *group = &pCommandQueueGroupProperties[i];
        CHECK_STRUCTURE(group, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES);
        group->flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY |
                       (i == COPY_GROUP ? 0 : ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE);
        group->maxMemoryFillPatternSize = 16;
        group->numQueues = 1;
    }
    *pCount = COMPUTE_GROUP + 1;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListCreateImmediate(ze_context_handle_t hContext, ze_device_handle_t hDevice,
                                         const ze_command_queue_desc_t *altdesc,
                                         ze_command_list_handle_t *phCommandList)
{
    ENTER_PART(part, hContext, "context");
    CHECK_STRUCTURE(altdesc, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC);
    const object *device = object_of(hDevice, OBJECT_DEVICE, __func__);
    if (!context_includes(self, device) || altdesc->ordinal > COMPUTE_GROUP || altdesc->index ||
        altdesc->mode != ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS)
        return MISUSE("a list needs a device of its context, an engine, and to be asynchronous");
    list *made = make_part("list", sizeof *made, self, device);
    made->stream = sim_stream_create(device->card->section);
    made->runs_kernels = altdesc->ordinal == COMPUTE_GROUP;
    made->is_in_order = altdesc->flags & FLAG_IN_ORDER && driver_number("api", 3) >= 7;
    *phCommandList = (ze_command_list_handle_t)made;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListCreate(ze_context_handle_t hContext, ze_device_handle_t hDevice,
                                const ze_command_list_desc_t *desc,
                                ze_command_list_handle_t *phCommandList)
{
    ENTER_PART(part, hContext, "context");
    CHECK_STRUCTURE(desc, ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC);
    const object *device = object_of(hDevice, OBJECT_DEVICE, __func__);
    if (!context_includes(self, device) || desc->commandQueueGroupOrdinal != COMPUTE_GROUP)
        return MISUSE("a regular list needs a device of its context, and its compute engine");
    list *made = make_part("list", sizeof *made, self, device);
    made->stream = sim_recording_create();
    made->runs_kernels = made->is_regular = true;
    *phCommandList = (ze_command_list_handle_t)made;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListClose(ze_command_list_handle_t hCommandList)
{
    ENTER_PART(list, hCommandList, "list");
    self->is_closed = true;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeCommandListDestroy(ze_command_list_handle_t hCommandList)
{
    ENTER_PART(list, hCommandList, "list");
    await_migrations();
    sim_stream *stream = self->stream;
    ze_result_t result = destroy_part(&self->part);
    if (result == ZE_RESULT_SUCCESS)
        sim_stream_destroy(stream);
    return result;
}

ze_result_t list_is_immediate(ze_command_list_handle_t handle, ze_bool_t *out)
{
    ENTER_PART(list, handle, "list");
    *out = !self->is_regular;
    return ZE_RESULT_SUCCESS;
}

ze_result_t get_list_device(ze_command_list_handle_t handle, ze_device_handle_t *out)
{
    ENTER_PART(part, handle, "list");
    *out = (ze_device_handle_t)self->device;
    return ZE_RESULT_SUCCESS;
}

ze_result_t get_list_context(ze_command_list_handle_t handle, ze_context_handle_t *out)
{
    ENTER_PART(part, handle, "list");
    *out = (ze_context_handle_t)self->parent;
    return ZE_RESULT_SUCCESS;
}

static void end_use(void *used)
{
    ((part *)used)->uses--;
}

/* Until what has been appended so far has run. */
static void use(list *self, part *used)
{
    if (self->is_regular)
        return;
    used->uses++;
    sim_call(self->stream, end_use, used);
}

static event *event_for(list *self, ze_event_handle_t handle)
{
    event *found = part_of(handle, "event", "a command");
    if (found && context_of(&found->part) == self->part.parent &&
        found->part.device == self->part.device)
        return found;
    sim_violation("a command was given an event of another context or device");
    return NULL;
}

static pthread_mutex_t migrating = PTHREAD_MUTEX_INITIALIZER;

void await_migrations(void)
{
    pthread_mutex_lock(&migrating);
    pthread_mutex_unlock(&migrating);
}

static void await_gpu(const list *self)
{
    int device = self->part.device->card->section;
    while (sim_is_stalled(device) && !sim_is_lost(device))
        usleep(1000);
}

static bool is_discrete(const list *self)
{
    return !card_number(self->part.device->card, "integrated", 0);
}

static ze_result_t begin(list *self, bool is_work, uint32_t wait_count, ze_event_handle_t *waits)
{
    if (sim_is_lost(self->part.device->card->section))
        return ZE_RESULT_ERROR_DEVICE_LOST;
    await_migrations();
    if (self->is_closed)
        return MISUSE("a command is appended to a list that is closed");
    if (self->part.callers++ > 0)
        sim_violation("two threads append to one list at once");
    sched_yield();
    if (is_work && self->needs_barrier && !self->is_in_order)
        sim_violation("two commands have no barrier between them, and may run in either order");
    self->needs_barrier |= is_work;
    for (uint32_t i = 0; i < wait_count; i++) {
        event *awaited = event_for(self, waits[i]);
        if (awaited && !awaited->mark)
            sim_violation("a command waits for an event that nothing signals");
        if (!awaited || !awaited->mark)
            continue;
        sim_wait_for_mark(self->stream, awaited->mark);
        use(self, &awaited->part);
    }
    return ZE_RESULT_SUCCESS;
}

static ze_result_t end(list *self, ze_event_handle_t signal)
{
    event *signalled = signal ? event_for(self, signal) : NULL;
    sim_lock();
    if (signalled && signalled->mark) {
        sim_violation("an event is signalled again without a reset");
    } else if (signalled) {
        use(self, &self->part);
        use(self, &signalled->part);
        signalled->mark = sim_mark_create(self->stream);
    }
    sim_unlock();
    self->part.callers--;
    return ZE_RESULT_SUCCESS;
}

#define BEGIN(is_work, wait_count, waits)                                                          \
    ENTER_PART(list, hCommandList, "list");                                                        \
    ze_result_t begun = begin(self, is_work, wait_count, waits);                                   \
    if (begun != ZE_RESULT_SUCCESS)                                                                \
    return begun

static ze_result_t end_work(list *self, ze_event_handle_t signal)
{
    use(self, &self->part);
    return end(self, signal);
}

ze_result_t zeCommandListAppendBarrier(ze_command_list_handle_t hCommandList,
                                       ze_event_handle_t hSignalEvent, uint32_t numWaitEvents,
                                       ze_event_handle_t *phWaitEvents)
{
    BEGIN(false, numWaitEvents, phWaitEvents);
    self->needs_barrier &= numWaitEvents > 0;
    return end(self, hSignalEvent);
}

ze_result_t zeCommandListAppendWaitOnEvents(ze_command_list_handle_t hCommandList,
                                            uint32_t numEvents, ze_event_handle_t *phEvents)
{
    BEGIN(false, numEvents, phEvents);
    return end_work(self, NULL);
}

ze_result_t append_lists(ze_command_list_handle_t hCommandList, uint32_t count,
                         ze_command_list_handle_t *lists, ze_event_handle_t signal,
                         uint32_t wait_count, ze_event_handle_t *waits)
{
    BEGIN(true, wait_count, waits);
    for (uint32_t i = 0; i < count; i++) {
        list *regular = part_of(lists[i], "list", __func__);
        if (!regular || self->is_regular || !regular->is_closed || regular->part.uses > 0 ||
            regular->part.parent != self->part.parent)
            return MISUSE(
                "a list that is run must be closed, and not one that the device refers to");
        sim_replay(self->stream, regular->stream);
        use(self, &regular->part);
    }
    return end_work(self, signal);
}

/* Intel's driver shares host allocations between contexts, though the specification does not. */
static void check_memory(const list *self, const part *context, const void *address,
                         bool must_be_allocated)
{
    sim_memory memory;
    if (!sim_find(address, &memory)) {
        if (must_be_allocated)
            sim_violation("a fill or a kernel was given memory that the driver did not allocate");
        return;
    }
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    const part *tag = (const part *)memory.tag;
    if (tag->parent != context && (tag->device || must_be_allocated))
        sim_violation("a command was given another context's memory");
    if (tag->device && tag->device != self->part.device && !driver_number("peers", 1))
        sim_violation("a command was given the memory of a device that is out of reach");
    if (tag->device && memory.kind == SIM_HOST && is_discrete(self)) {
        pthread_mutex_lock(&migrating);
        await_gpu(self);
        pthread_mutex_unlock(&migrating);
    }
}

ze_result_t zeCommandListAppendMemoryFill(ze_command_list_handle_t hCommandList, void *ptr,
                                          const void *pattern, size_t pattern_size, size_t size,
                                          ze_event_handle_t hSignalEvent, uint32_t numWaitEvents,
                                          ze_event_handle_t *phWaitEvents)
{
    BEGIN(true, numWaitEvents, phWaitEvents);
    check_memory(self, self->part.parent, ptr, true);
    if (pattern_size > 1 && driver_number("api", 3) < 13)
        sim_violation("this driver leaks a page for each fill with a pattern of several bytes");
    sim_fill(self->stream, ptr, size, pattern, pattern_size);
    return end_work(self, hSignalEvent);
}

static ze_result_t copy(list *self, void *to, const part *source, const void *from, size_t size,
                        ze_event_handle_t signal)
{
    check_memory(self, self->part.parent, to, false);
    check_memory(self, source, from, false);
    sim_memory target;
    sim_memory origin;
    bool knows_target = sim_find(to, &target);
    bool knows_origin = sim_find(from, &origin);
    bool crosses =
        (knows_target && target.kind == SIM_DEVICE) != (knows_origin && origin.kind == SIM_DEVICE);
    bool is_on_host = crosses && is_discrete(self) && size <= HOST_COPY_BYTES;
    if ((is_on_host && self->part.uses > 0) || (knows_origin && !knows_target))
        await_gpu(self);

    bool is_staged = knows_target && !knows_origin && !is_on_host && size <= STAGED_BYTES;
    void *staged = is_staged ? memcpy(malloc(size), from, size) : NULL;
    sim_copy(self->stream, to, staged ? staged : from, size);
    if (staged)
        sim_call(self->stream, free, staged);
    return end_work(self, signal);
}

ze_result_t zeCommandListAppendMemoryCopy(ze_command_list_handle_t hCommandList, void *dstptr,
                                          const void *srcptr, size_t size,
                                          ze_event_handle_t hSignalEvent, uint32_t numWaitEvents,
                                          ze_event_handle_t *phWaitEvents)
{
    BEGIN(true, numWaitEvents, phWaitEvents);
    return copy(self, dstptr, self->part.parent, srcptr, size, hSignalEvent);
}

ze_result_t zeCommandListAppendMemoryCopyRegion(
    ze_command_list_handle_t hCommandList, void *dstptr, const ze_copy_region_t *dstRegion,
    uint32_t dstPitch, uint32_t dstSlicePitch, const void *srcptr,
    const ze_copy_region_t *srcRegion, uint32_t srcPitch, uint32_t srcSlicePitch,
    ze_event_handle_t hSignalEvent, uint32_t numWaitEvents, ze_event_handle_t *phWaitEvents)
{
    BEGIN(true, numWaitEvents, phWaitEvents);
    const ze_copy_region_t flat = {.width = dstRegion->width, .height = dstRegion->height};
    if (memcmp(dstRegion, &flat, sizeof flat) != 0 || memcmp(srcRegion, &flat, sizeof flat) != 0 ||
        dstSlicePitch || srcSlicePitch)
        return MISUSE("only like regions of two dimensions, at their origins, are simulated");
    check_memory(self, self->part.parent, dstptr, true);
    check_memory(self, self->part.parent, srcptr, true);
    sim_copy_rows(self->stream, dstptr, dstPitch, srcptr, srcPitch, flat.width, flat.height);
    return end_work(self, hSignalEvent);
}

ze_result_t zeCommandListAppendMemoryCopyFromContext(ze_command_list_handle_t hCommandList,
                                                     void *dstptr, ze_context_handle_t hContextSrc,
                                                     const void *srcptr, size_t size,
                                                     ze_event_handle_t hSignalEvent,
                                                     uint32_t numWaitEvents,
                                                     ze_event_handle_t *phWaitEvents)
{
    BEGIN(true, numWaitEvents, phWaitEvents);
    const part *source = part_of(hContextSrc, "context", __func__);
    if (source && source->device != self->part.parent->device)
        sim_violation("a copy is from a context of another driver");
    return copy(self, dstptr, source, srcptr, size, hSignalEvent);
}

ze_result_t zeCommandListAppendLaunchKernel(ze_command_list_handle_t hCommandList,
                                            ze_kernel_handle_t hKernel,
                                            const ze_group_count_t *pLaunchFuncArgs,
                                            ze_event_handle_t hSignalEvent, uint32_t numWaitEvents,
                                            ze_event_handle_t *phWaitEvents)
{
    BEGIN(true, numWaitEvents, phWaitEvents);
    kernel *launched = part_of(hKernel, "kernel", __func__);
    if (!launched || !self->runs_kernels || launched->part.device != self->part.device ||
        context_of(&launched->part) != self->part.parent)
        return MISUSE("a kernel needs a compute engine of its own device and context");
    const signature *takes = launched->signature;
    void *values[MAX_PARAMETERS];
    for (int i = 0; i <= takes->count; i++) {
        if (!pthread_equal(launched->setters[i < takes->count ? i : MAX_PARAMETERS],
                           pthread_self()))
            return MISUSE("%s lacks an argument or its size, or another thread changed it",
                          takes->name);
    }
    for (int i = 0; i < takes->count; i++) {
        values[i] = &launched->values[i];
        if (takes->parameters[i] == GLOBAL_POINTER && launched->values[i])
            /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
            check_memory(self, self->part.parent, (void *)(uintptr_t)launched->values[i], true);
    }
    long long local_bytes = ((long long)launched->local_bytes + 1023) / 1024 * 1024;
    if (local_bytes + driver_number("own_local_bytes", 0) > MAX_LOCAL_BYTES)
        return MISUSE("%s takes too much local memory, counted in whole KiB", takes->name);
    const uint32_t grid[] = {pLaunchFuncArgs->groupCountX, pLaunchFuncArgs->groupCountY,
                             pLaunchFuncArgs->groupCountZ};
    sim_launch(self->stream, takes->name, grid, launched->block, launched->local_bytes, values);
    use(self, &launched->part);
    return end_work(self, hSignalEvent);
}
