/* Contexts, the life of what is in them, and memory. */
#include "compute.h"

#include <stdlib.h>
#include <string.h>

static part *parts;

void *make_part(const char *kind, size_t bytes, part *parent, const object *device)
{
    part *made = calloc(1, bytes);
    sim_lock();
    *made = (part){.kind = kind, .next = parts, .parent = parent, .device = device};
    parts = made;
    sim_unlock();
    sim_count_live("handles", 1);
    return made;
}

void *part_of(const void *handle, const char *kind, const char *function)
{
    sim_lock();
    part *found = parts;
    while (found && (found != handle || strcmp(found->kind, kind) != 0))
        found = found->next;
    sim_unlock();
    if (!found)
        sim_violation("%s was given something that is not a live %s", function, kind);
    return found;
}

bool has_part(const part *parent, bool (*fits)(const part *, uint32_t), uint32_t key)
{
    sim_lock();
    const part *child = parts;
    while (child && (child->parent != parent || (fits && !fits(child, key))))
        child = child->next;
    sim_unlock();
    return child != NULL;
}

ze_result_t destroy_part(part *self)
{
    if (self->uses > 0 && !sim_is_lost(self->device->card->section))
        return MISUSE("a %s was destroyed while work refers to it", self->kind);
    if (has_part(self, NULL, 0))
        return MISUSE("a %s was destroyed before what is in it", self->kind);
    sim_lock();
    part **link = &parts;
    while (*link != self)
        link = &(*link)->next;
    *link = self->next;
    sim_unlock();
    free(self);
    sim_count_live("handles", -1);
    return ZE_RESULT_SUCCESS;
}

part *context_of(part *self)
{
    return self->parent ? context_of(self->parent) : self;
}

bool context_includes(const part *context, const object *device)
{
    return device && share_a_driver(context->device->card, device->card);
}

ze_result_t zeContextCreate(ze_driver_handle_t hDriver, const ze_context_desc_t *desc,
                            ze_context_handle_t *phContext)
{
    ENTER(hDriver, OBJECT_DRIVER);
    CHECK_STRUCTURE(desc, ZE_STRUCTURE_TYPE_CONTEXT_DESC);
    *phContext = make_part("context", sizeof(part), NULL, self);
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeContextDestroy(ze_context_handle_t hContext)
{
    ENTER_PART(part, hContext, "context");
    return destroy_part(self);
}

/* Each allocation's tag is a part, so that it too must go before its context. */
static ze_result_t allocate(part *context, ze_device_handle_t handle, const char *kind, size_t size,
                            size_t alignment, void **out)
{
    const object *device = handle ? object_of(handle, OBJECT_DEVICE, kind) : NULL;
    int number = device ? device->card->section : -1;
    if (device && (!context_includes(context, device) || sim_is_lost(number)))
        return ZE_RESULT_ERROR_DEVICE_LOST; /* as Intel's driver says for both */
    if (size == 0 || size > MAX_ALLOCATION_BYTES)
        return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
    if (alignment & (alignment - 1))
        return ZE_RESULT_ERROR_UNSUPPORTED_ALIGNMENT;
    part *tag = make_part(kind, sizeof *tag, context, device);
    *out = sim_allocate(number, *kind == 'd' ? SIM_DEVICE : SIM_HOST, size, (uintptr_t)tag);
    if (!*out)
        destroy_part(tag);
    return *out ? ZE_RESULT_SUCCESS : ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
}

ze_result_t zeMemAllocDevice(ze_context_handle_t hContext,
                             const ze_device_mem_alloc_desc_t *device_desc, size_t size,
                             size_t alignment, ze_device_handle_t hDevice, void **pptr)
{
    ENTER_PART(part, hContext, "context");
    CHECK_STRUCTURE(device_desc, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC);
    return allocate(self, hDevice, "device allocation", size, alignment, pptr);
}

ze_result_t zeMemAllocHost(ze_context_handle_t hContext, const ze_host_mem_alloc_desc_t *host_desc,
                           size_t size, size_t alignment, void **pptr)
{
    ENTER_PART(part, hContext, "context");
    CHECK_STRUCTURE(host_desc, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
    return allocate(self, NULL, "host allocation", size, alignment, pptr);
}

ze_result_t zeMemAllocShared(ze_context_handle_t hContext,
                             const ze_device_mem_alloc_desc_t *device_desc,
                             const ze_host_mem_alloc_desc_t *host_desc, size_t size,
                             size_t alignment, ze_device_handle_t hDevice, void **pptr)
{
    ENTER_PART(part, hContext, "context");
    CHECK_STRUCTURE(device_desc, ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC);
    CHECK_STRUCTURE(host_desc, ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC);
    return allocate(self, hDevice, "shared allocation", size, alignment, pptr);
}

static part *tag_of(const sim_memory *memory)
{
    return (part *)memory->tag; /* NOLINT(performance-no-int-to-ptr) */
}

/* False for what is not of this context. */
static bool find_in(const part *context, const void *address, sim_memory *memory)
{
    return sim_find(address, memory) && tag_of(memory)->parent == context;
}

/* A full card shows only here, as with Intel's driver. */
ze_result_t zeContextMakeMemoryResident(ze_context_handle_t hContext, ze_device_handle_t hDevice,
                                        void *ptr, size_t size)
{
    ENTER_PART(part, hContext, "context");
    const object *device = object_of(hDevice, OBJECT_DEVICE, __func__);
    sim_memory memory;
    if (!device || !find_in(self, ptr, &memory) || size > memory.bytes)
        return MISUSE("%s was given memory that is not the context's", __func__);
    long long capacity = card_number(device->card, "memory", 0) * device->card->tile_count;
    return (long long)sim_bytes_used(memory.device) > capacity
               ? ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY
               : ZE_RESULT_SUCCESS;
}

ze_result_t zeMemFree(ze_context_handle_t hContext, void *ptr)
{
    ENTER_PART(part, hContext, "context");
    await_migrations();
    sim_memory memory;
    if (!find_in(self, ptr, &memory) || !sim_free(ptr, memory.kind))
        return MISUSE("zeMemFree was given what is not an allocation of the context");
    return destroy_part(tag_of(&memory));
}

ze_result_t zeMemGetAllocProperties(ze_context_handle_t hContext, const void *ptr,
                                    ze_memory_allocation_properties_t *pMemAllocProperties,
                                    ze_device_handle_t *phDevice)
{
    ENTER_PART(part, hContext, "context");
    CHECK_STRUCTURE(pMemAllocProperties, ZE_STRUCTURE_TYPE_MEMORY_ALLOCATION_PROPERTIES);
    sim_memory memory;
    pMemAllocProperties->type = ZE_MEMORY_TYPE_UNKNOWN;
    if (!find_in(self, ptr, &memory))
        return ZE_RESULT_SUCCESS;
    const object *device = tag_of(&memory)->device;
    pMemAllocProperties->type = memory.kind == SIM_DEVICE ? ZE_MEMORY_TYPE_DEVICE
                                : device                  ? ZE_MEMORY_TYPE_SHARED
                                                          : ZE_MEMORY_TYPE_HOST;
    if (phDevice)
        *phDevice = (ze_device_handle_t)device;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeMemGetAddressRange(ze_context_handle_t hContext, const void *ptr, void **pBase,
                                 size_t *pSize)
{
    ENTER_PART(part, hContext, "context");
    sim_memory memory;
    if (!find_in(self, ptr, &memory))
        return ZE_RESULT_ERROR_UNKNOWN;
    *pBase = memory.address;
    *pSize = memory.bytes;
    return ZE_RESULT_SUCCESS;
}

ze_result_t zeDeviceCanAccessPeer(ze_device_handle_t hDevice, ze_device_handle_t hPeerDevice,
                                  ze_bool_t *value)
{
    ENTER(hDevice, OBJECT_DEVICE);
    const object *peer = object_of(hPeerDevice, OBJECT_DEVICE, __func__);
    *value = peer && (peer == self || driver_number("peers", 1));
    return ZE_RESULT_SUCCESS;
}

ze_result_t
zeDeviceGetMemoryAccessProperties(ze_device_handle_t hDevice,
                                  ze_device_memory_access_properties_t *pMemAccessProperties)
{
    ENTER(hDevice, OBJECT_DEVICE);
    CHECK_STRUCTURE(pMemAccessProperties, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES);
    pMemAccessProperties->hostAllocCapabilities = ZE_MEMORY_ACCESS_CAP_FLAG_RW;
    pMemAccessProperties->deviceAllocCapabilities = ZE_MEMORY_ACCESS_CAP_FLAG_RW;
    pMemAccessProperties->sharedSingleDeviceAllocCapabilities = ZE_MEMORY_ACCESS_CAP_FLAG_RW;
    return ZE_RESULT_SUCCESS;
}
