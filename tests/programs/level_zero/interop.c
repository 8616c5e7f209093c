/* Sharing objects with code that calls Level Zero itself, and puts no barriers of its own. */
#include "cases.h"

static ze_device_handle_t handle_of(const rig *r)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a native is an address or a handle */
    return (ze_device_handle_t)accel_device_native_device(r->device);
}

static void native_fill(ze_command_list_handle_t list, const rig *r, uint8_t byte)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a native is an address or a handle */
    ZE(zeCommandListAppendMemoryFill(list, (void *)accel_buffer_native(r->buffer), &byte,
                                     sizeof byte, BYTES, NULL, 0, NULL));
}

static ze_command_list_handle_t make_list(ze_context_handle_t context, const rig *r)
{
    ze_command_queue_desc_t description = {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                           .ordinal = 1,
                                           .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    ze_command_list_handle_t list;
    ZE(zeCommandListCreateImmediate(context, handle_of(r), &description, &list));
    return list;
}

static ze_context_handle_t make_context(uint32_t driver_index)
{
    ze_driver_handle_t drivers[2];
    uint32_t count = 2;
    ze_context_desc_t description = {.stype = ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    ze_context_handle_t context;
    ZE(zeInit(0));
    ZE(zeDriverGet(&count, drivers));
    CHECK(driver_index < count);
    ZE(zeContextCreate(drivers[driver_index], &description, &context));
    return context;
}

void host_uses_ours(rig *rigs, char **words)
{
    (void)words;
    fill(rigs, 1);
    ze_command_list_handle_t list = accel_queue_native(rigs->queue);
    native_fill(list, rigs, 2);
    CHECK(last_word(rigs) == 0x02020202);

    /* A wait covers work that the library never saw. */
    set_flag("stall-0", true);
    native_fill(list, rigs, 3);
    FAILS(TIMEOUT, "not done", accel_queue_wait(rigs->queue, 0));
    set_flag("stall-0", false);

    uint32_t word = 0;
    accel_event *event;
    OK(accel_queue_read(rigs->queue, &word, rigs->buffer, 0, sizeof word));
    OK(accel_queue_record(rigs->queue, &event));
    ZE(zeEventHostSynchronize(accel_event_native(event), UINT64_MAX));
    CHECK(word == 0x03030303);
    OK(accel_queue_wait(rigs->queue, 0));
    accel_event_release(event);
}

static void await_native_event(const rig *r, ze_context_handle_t context,
                               ze_command_list_handle_t list)
{
    ze_event_pool_desc_t one = {ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, NULL,
                                ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 1};
    ze_event_desc_t first = {ZE_STRUCTURE_TYPE_EVENT_DESC, NULL, 0, ZE_EVENT_SCOPE_FLAG_HOST, 0};
    ze_device_handle_t device = handle_of(r);
    ze_event_pool_handle_t pool;
    ze_event_handle_t native;
    ZE(zeEventPoolCreate(context, &one, 1, &device, &pool));
    ZE(zeEventCreate(pool, &first, &native));
    native_fill(list, r, 9);
    ZE(zeCommandListAppendBarrier(list, native, 0, NULL));

    accel_event *event;
    rig other = make_rig(accel_device_retain(r->device));
    OK(accel_event_wrap(r->device, native, &event));
    OK(accel_queue_after(other.queue, event));
    accel_event_release(event);
    OK(accel_queue_copy(other.queue, other.buffer, 0, r->buffer, 0, BYTES));
    CHECK(last_word(&other) == 0x09090909);
    drop_rig(&other);
    ZE(zeEventDestroy(native));
    ZE(zeEventPoolDestroy(pool));
}

void we_use_the_hosts(rig *rigs, char **words)
{
    (void)words;
    ze_context_handle_t context = make_context(0);
    ze_command_list_handle_t list = make_list(context, rigs);
    ze_device_mem_alloc_desc_t description = {.stype = ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    void *address;
    ZE(zeMemAllocDevice(context, &description, 2 * (size_t)BYTES, 0, handle_of(rigs), &address));

    rig inside;
    OK(accel_device_wrap(rigs->device, context, &inside.device));
    OK(accel_queue_wrap(inside.device, list, NULL, &inside.queue));
    uintptr_t middle = (uintptr_t)address + BYTES;
    FAILS(INVALID_ARGUMENT, "256 bytes",
          accel_buffer_wrap(inside.device, middle, BYTES + 1, &inside.buffer));
    OK(accel_buffer_wrap(inside.device, middle, BYTES, &inside.buffer));
    native_fill(list, &inside, 7);
    fill(&inside, 8);
    CHECK(last_word(&inside) == 8);
    await_native_event(&inside, context, list);

    /* The queue goes while the list has yet to signal one of the library's events. */
    accel_event *event;
    OK(accel_queue_record(inside.queue, &event));
    accel_event_release(event);
    drop_rig(&inside);
    ZE(zeCommandListDestroy(list));
    ZE(zeMemFree(context, address));
    ZE(zeContextDestroy(context));
}

/* For two cards that have a driver handle each. With a word, lists can be asked whose they are. */
void foreign_objects(rig *rigs, char **words)
{
    accel_buffer *buffer;
    accel_queue *queue;
    accel_device *device;
    FAILS(INVALID_ARGUMENT, "not Level Zero's",
          accel_buffer_wrap(rigs->device, (uintptr_t)&buffer, 1, &buffer));
    FAILS(INVALID_ARGUMENT, "memory",
          accel_buffer_wrap(rigs->device, accel_buffer_native(rigs[1].buffer), 1, &buffer));
    FAILS(INVALID_ARGUMENT, "no default", accel_queue_wrap(rigs->device, NULL, NULL, &queue));
    FAILS(INVALID_ARGUMENT, "does not include",
          accel_device_wrap(rigs->device, accel_device_native_context(rigs[1].device), &device));
    if (words[0]) {
        ze_context_handle_t context = make_context(0);
        ze_command_list_handle_t list = make_list(context, rigs);
        FAILS(INVALID_ARGUMENT, "another device's",
              accel_queue_wrap(rigs[1].device, list, NULL, &queue));
        FAILS(INVALID_ARGUMENT, "another context",
              accel_queue_wrap(rigs[0].device, list, NULL, &queue));
        ZE(zeCommandListDestroy(list));
        ZE(zeContextDestroy(context));
    }
    fill(rigs, 4);
    CHECK(last_word(rigs) == 4);
}
