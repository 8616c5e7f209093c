/* Event pools, and what the host does with events. */
#include "compute.h"

typedef struct pool {
    part part;
    ze_event_pool_desc_t description;
} pool;

ze_result_t zeEventPoolCreate(ze_context_handle_t hContext, const ze_event_pool_desc_t *desc,
                              uint32_t numDevices, ze_device_handle_t *phDevices,
                              ze_event_pool_handle_t *phEventPool)
{
    ENTER_PART(part, hContext, "context");
    CHECK_STRUCTURE(desc, ZE_STRUCTURE_TYPE_EVENT_POOL_DESC);
    const object *device = numDevices == 1 ? object_of(*phDevices, OBJECT_DEVICE, __func__) : NULL;
    if (!context_includes(self, device))
        return MISUSE("an event pool must be for one device of its context, to touch no other");
    pool *made = make_part("pool", sizeof *made, self, device);
    made->description = *desc;
    *phEventPool = (ze_event_pool_handle_t)made;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeEventPoolDestroy(ze_event_pool_handle_t hEventPool)
{
    ENTER_PART(part, hEventPool, "pool");
    return destroy_part(self);
}

static bool has_index(const part *other, uint32_t index)
{
    return ((const event *)other)->index == index;
}

ze_result_t zeEventCreate(ze_event_pool_handle_t hEventPool, const ze_event_desc_t *desc,
                          ze_event_handle_t *phEvent)
{
    ENTER_PART(pool, hEventPool, "pool");
    CHECK_STRUCTURE(desc, ZE_STRUCTURE_TYPE_EVENT_DESC);
    if (desc->index >= self->description.count || has_part(&self->part, has_index, desc->index))
        return MISUSE("place %u of the event pool is taken or does not exist", desc->index);
    event *made = make_part("event", sizeof *made, &self->part, self->part.device);
    made->index = desc->index;
    made->signals_host = desc->signal & ZE_EVENT_SCOPE_FLAG_HOST;
    *phEvent = (ze_event_handle_t)made;
    return ZE_RESULT_SUCCESS;
}

static bool pool_has(const event *self, ze_event_pool_flags_t flag)
{
    return ((const pool *)self->part.parent)->description.flags & flag;
}

static void clear(event *self)
{
    if (self->mark)
        sim_mark_destroy(self->mark);
    self->mark = NULL;
}

ze_result_t zeEventDestroy(ze_event_handle_t hEvent)
{
    ENTER_PART(event, hEvent, "event");
    clear(self);
    return destroy_part(&self->part);
}

ze_result_t zeEventHostReset(ze_event_handle_t hEvent)
{
    ENTER_PART(event, hEvent, "event");
    if (sim_is_lost(self->part.device->card->section))
        return ZE_RESULT_ERROR_DEVICE_LOST;
    if (self->part.uses > 0)
        return MISUSE("an event was reset while work refers to it");
    clear(self);
    return ZE_RESULT_SUCCESS;
}

/* As with Intel's driver, only a wait without a limit notices a lost device. */
ze_result_t zeEventHostSynchronize(ze_event_handle_t hEvent, uint64_t timeout)
{
    ENTER_PART(event, hEvent, "event");
    if (!pool_has(self, ZE_EVENT_POOL_FLAG_HOST_VISIBLE) || !self->signals_host)
        return MISUSE("the host waits for an event that does not make work visible to it");
    if (!self->mark)
        return timeout == UINT64_MAX ? MISUSE("the host waits for an event that nothing signals")
                                     : ZE_RESULT_NOT_READY;
    if (sim_mark_time_ns(self->mark) >= 0)
        return ZE_RESULT_SUCCESS;
    if (timeout == UINT64_MAX)
        return sim_mark_finish(self->mark) == SIM_DONE ? ZE_RESULT_SUCCESS
                                                       : ZE_RESULT_ERROR_DEVICE_LOST;
    bool is_done = sim_mark_query(self->mark) == SIM_DONE ||
                   (timeout > 0 && sim_mark_query(self->mark) == SIM_DONE);
    return is_done ? ZE_RESULT_SUCCESS : ZE_RESULT_NOT_READY;
}

ze_result_t zeEventQueryKernelTimestamp(ze_event_handle_t hEvent,
                                        ze_kernel_timestamp_result_t *dstptr)
{
    static _Atomic uint64_t origin;
    ENTER_PART(event, hEvent, "event");
    if (!pool_has(self, ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP))
        return MISUSE("the event's pool was not made for timestamps");
    int64_t ns = self->mark ? sim_mark_time_ns(self->mark) : -1;
    if (ns < 0)
        return ZE_RESULT_NOT_READY;
    uint64_t ticks = (uint64_t)((double)ns * TICKS_PER_SECOND / 1e9);
    if (!origin && driver_number("wraps", 0))
        origin = ticks + 1;
    ticks = (ticks - origin) & UINT64_MAX >> (64 - driver_number("timestamp_bits", 32));
    /* The context's clock stands still while it is idle, so it cannot time two commands. */
    *dstptr = (ze_kernel_timestamp_result_t){.global = {ticks, ticks}};
    return ZE_RESULT_SUCCESS;
}
