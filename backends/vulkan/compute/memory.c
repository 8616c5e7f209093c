/* Buffers. Each is a VkBuffer with an allocation of its own. */
#include "compute.h"

enum {
    LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    VISIBLE = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHED = VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
    NO_TYPE = VK_MAX_MEMORY_TYPES,
};

#define HOST_ALLOCATION VK_EXTERNAL_MEMORY_HANDLE_TYPE_HOST_ALLOCATION_BIT_EXT

static uint64_t at_most(uint64_t value, uint64_t limit)
{
    return limit && limit < value ? limit : value;
}

static uint64_t largest_in(const vulkan_device *device, uint32_t heap)
{
    uint64_t bytes = at_most(INT64_MAX, device->memory.memoryHeaps[heap].size);
    bytes = at_most(bytes, device->physical->allocation.maxMemoryAllocationSize);
    return at_most(bytes, device->physical->buffers.maxBufferSize);
}

int64_t vulkan_largest_buffer(const vulkan_device *device)
{
    return (int64_t)largest_in(device, vulkan_main_heap(&device->memory));
}

/* DEVICE memory never falls back to the host's. Types with other flags are for special uses. */
static uint32_t choose_type(const vulkan_device *device, accel_memory_kind kind, uint32_t allowed)
{
    uint32_t needed = kind == ACCEL_MEMORY_DEVICE ? LOCAL : VISIBLE;
    uint32_t main_heap = vulkan_main_heap(&device->memory);
    uint32_t best = NO_TYPE;
    int best_score = -1;
    for (uint32_t i = 0; i < device->memory.memoryTypeCount; i++) {
        const VkMemoryType *type = &device->memory.memoryTypes[i];
        uint32_t flags = type->propertyFlags;
        if (!(allowed >> i & 1) || (flags & needed) != needed ||
            (flags & ~(uint32_t)(LOCAL | VISIBLE | CACHED)))
            continue;
        int score = kind == ACCEL_MEMORY_DEVICE ? type->heapIndex == main_heap
                                                : 2 * !!(flags & CACHED) + !(flags & LOCAL);
        if (score > best_score) {
            best = i;
            best_score = score;
        }
    }
    return best;
}

static VkBuffer buffer_of(const vulkan_memory *memory)
{
    return VULKAN_HANDLE(VkBuffer, memory->native.buffer);
}

static void find_address(vulkan_device *device, vulkan_memory *memory)
{
    VkBufferDeviceAddressInfo info = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                      .buffer = buffer_of(memory)};
    memory->native.address =
        device->GetBufferDeviceAddress(device->handle, &info) + memory->native.offset;
}

static accel_status create_buffer(vulkan_device *device, size_t bytes, bool is_imported,
                                  vulkan_memory *memory, VkMemoryRequirements *out_needs)
{
    VkExternalMemoryBufferCreateInfo external = {
        .sType = VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO,
        .handleTypes = HOST_ALLOCATION};
    VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .pNext = is_imported ? &external : NULL,
        .size = bytes,
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT |
                 VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    VkBuffer buffer;
    accel_status status = VULKAN_CALL(device, CreateBuffer, &info, NULL, &buffer);
    if (status != ACCEL_OK)
        return status;
    memory->native.buffer = (uintptr_t)buffer;
    device->GetBufferMemoryRequirements(device->handle, buffer, out_needs);
    return ACCEL_OK;
}

/* pages is the host's memory to import, or NULL. */
static accel_status back_buffer(vulkan_device *device, vulkan_memory *memory, uint32_t type,
                                VkDeviceSize bytes, void *pages)
{
    VkImportMemoryHostPointerInfoEXT import = {
        .sType = VK_STRUCTURE_TYPE_IMPORT_MEMORY_HOST_POINTER_INFO_EXT,
        .handleType = HOST_ALLOCATION,
        .pHostPointer = pages};
    VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .pNext = pages ? &import : NULL,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo info = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, bytes, type};
    uint32_t limit = device->physical->properties.limits.maxMemoryAllocationCount;
    VkDeviceMemory allocation = NULL;
    accel_status status =
        atomic_fetch_add(&device->allocation_count, 1) < limit
            ? VULKAN_CALL(device, AllocateMemory, &info, NULL, &allocation)
            : device->host->fail(device->host, ACCEL_ERROR_OUT_OF_MEMORY,
                                 "it allows %u buffers at once; make views of larger ones", limit);
    if (status != ACCEL_OK) {
        atomic_fetch_sub(&device->allocation_count, 1);
        return status;
    }
    memory->allocation = allocation;
    status = VULKAN_CALL(device, BindBufferMemory, buffer_of(memory), allocation, 0);
    if (status == ACCEL_OK)
        find_address(device, memory);
    return status;
}

static vulkan_memory *new_memory(size_t bytes)
{
    vulkan_memory *memory = malloc(sizeof *memory);
    if (memory)
        *memory = (vulkan_memory){.native.struct_size = sizeof memory->native, .bytes = bytes};
    return memory;
}

static void drop_objects(vulkan_device *device, vulkan_memory *memory)
{
    device->DestroyBuffer(device->handle, buffer_of(memory), NULL);
    if (memory->allocation) {
        device->FreeMemory(device->handle, memory->allocation, NULL);
        atomic_fetch_sub(&device->allocation_count, 1);
    }
    memory->allocation = NULL;
    memory->native = (accel_vulkan_buffer){0};
}

static accel_status fill_in(vulkan_device *device, accel_memory_kind kind, vulkan_memory *memory)
{
    const accel_host *host = device->host;
    uint32_t type = choose_type(device, kind, UINT32_MAX);
    uint64_t limit =
        type == NO_TYPE ? 0 : largest_in(device, device->memory.memoryTypes[type].heapIndex);
    if (memory->bytes > limit)
        return host->fail(host, ACCEL_ERROR_OUT_OF_MEMORY,
                          "its largest buffer of that kind has %llu", (unsigned long long)limit);
    VkMemoryRequirements needs;
    accel_status status = create_buffer(device, memory->bytes, false, memory, &needs);
    if (status != ACCEL_OK)
        return status;
    type = choose_type(device, kind, needs.memoryTypeBits);
    if (type == NO_TYPE)
        return host->fail(host, ACCEL_ERROR_UNSUPPORTED, "it has no such memory for buffers");
    status = back_buffer(device, memory, type, needs.size, NULL);
    /* The device's own memory is mapped only where the host is as quick with it as with any. */
    uint32_t flags = device->memory.memoryTypes[type].propertyFlags;
    if (status != ACCEL_OK || (kind == ACCEL_MEMORY_DEVICE && (~flags & (VISIBLE | CACHED))))
        return status;
    void *mapped = NULL;
    status = VULKAN_CALL(device, MapMemory, memory->allocation, 0, VK_WHOLE_SIZE, 0, &mapped);
    memory->mapped = mapped;
    return status;
}

accel_status vulkan_memory_create(vulkan_device *device, accel_memory_kind kind, size_t bytes,
                                  vulkan_memory **out_memory)
{
    vulkan_memory *memory = new_memory(bytes);
    if (!memory)
        return accel_fail_memory(device->host);
    accel_status status = fill_in(device, kind, memory);
    if (status == ACCEL_OK) {
        *out_memory = memory;
    } else {
        drop_objects(device, memory);
        free(memory);
    }
    return status;
}

void vulkan_memory_destroy(vulkan_device *device, vulkan_memory *memory)
{
    if (memory && memory->allocation)
        drop_objects(device, memory);
    free(memory);
}

/* ---- Host buffers are listed, so that a copy from a pointer into one does not block ---- */

static void list_host_buffer(vulkan_device *device, vulkan_memory *memory)
{
    pthread_mutex_lock(&device->lock);
    memory->next = device->host_buffers;
    if (memory->next)
        memory->next->link = &memory->next;
    memory->link = &device->host_buffers;
    device->host_buffers = memory;
    pthread_mutex_unlock(&device->lock);
}

const vulkan_memory *vulkan_host_buffer_at(vulkan_device *device, const void *start, size_t bytes,
                                           bool *out_overlaps)
{
    uintptr_t first = (uintptr_t)start;
    *out_overlaps = false;
    pthread_mutex_lock(&device->lock);
    const vulkan_memory *memory = device->host_buffers;
    for (; memory; memory = memory->next) {
        uintptr_t own = (uintptr_t)memory->mapped;
        if (first >= own && first + bytes <= own + memory->bytes)
            break;
        *out_overlaps |= first < own + memory->bytes && own < first + bytes;
    }
    pthread_mutex_unlock(&device->lock);
    return memory;
}

/* ---- The table's functions ---- */

static accel_status publish(vulkan_device *device, vulkan_memory *own, accel_compute_memory *memory)
{
    memory->handle = own;
    memory->native = own->native.buffer ? (uintptr_t)&own->native : 0;
    if (own->allocation && memory->kind != ACCEL_MEMORY_DEVICE) {
        memory->host_pointer = own->mapped;
        list_host_buffer(device, own);
    }
    return ACCEL_OK;
}

accel_status vulkan_allocate(void *device, accel_compute_memory *memory)
{
    vulkan_memory *own = NULL;
    accel_status status = vulkan_memory_create(device, memory->kind, memory->bytes, &own);
    return own ? publish(device, own, memory) : status;
}

/* Drivers import whole pages, and refuse some, such as those of a file. */
static bool import_pages(vulkan_device *device, vulkan_memory *memory)
{
    size_t page = device->physical->host_memory.minImportedHostPointerAlignment;
    if (!device->GetMemoryHostPointerProperties || !page)
        return false;
    memory->native.offset = (uintptr_t)memory->mapped % page;
    char *pages = memory->mapped - memory->native.offset;
    size_t bytes = (memory->native.offset + memory->bytes + page - 1) / page * page;
    VkMemoryHostPointerPropertiesEXT types = {
        .sType = VK_STRUCTURE_TYPE_MEMORY_HOST_POINTER_PROPERTIES_EXT};
    VkMemoryRequirements needs;
    if (bytes > (size_t)vulkan_largest_buffer(device) ||
        device->GetMemoryHostPointerProperties(device->handle, HOST_ALLOCATION, pages, &types) ||
        create_buffer(device, bytes, true, memory, &needs) != ACCEL_OK)
        return false;
    uint32_t type =
        choose_type(device, ACCEL_MEMORY_HOST, needs.memoryTypeBits & types.memoryTypeBits);
    return type != NO_TYPE && needs.size <= bytes &&
           back_buffer(device, memory, type, bytes, pages) == ACCEL_OK;
}

/* What is not imported has no VkBuffer, and is copied as any of the caller's memory is. */
accel_status vulkan_pin(void *opened, accel_compute_memory *memory)
{
    vulkan_device *device = opened;
    vulkan_memory *own = new_memory(memory->bytes);
    if (!own)
        return accel_fail_memory(device->host);
    own->mapped = memory->host_pointer;
    if ((memory->flags & ACCEL_PIN_READ_ONLY) || !import_pages(device, own))
        drop_objects(device, own);
    return publish(device, own, memory);
}

accel_status vulkan_wrap_memory(void *opened, accel_compute_memory *memory)
{
    vulkan_device *device = opened;
    const accel_host *host = device->host;
    const accel_vulkan_buffer *given = VULKAN_HANDLE(const accel_vulkan_buffer *, memory->native);
    if (given->struct_size < sizeof *given || given->struct_size > 4096 || !given->buffer)
        return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                          "it must be an accel_vulkan_buffer with its size and buffer filled in");
    VkMemoryRequirements needs;
    device->GetBufferMemoryRequirements(device->handle, VULKAN_HANDLE(VkBuffer, given->buffer),
                                        &needs);
    if (given->offset > needs.size || memory->bytes > needs.size - given->offset)
        return host->fail(host, ACCEL_ERROR_INVALID_ARGUMENT,
                          "%zu bytes at offset %llu do not fit in a VkBuffer of %llu",
                          memory->bytes, (unsigned long long)given->offset,
                          (unsigned long long)needs.size);
    vulkan_memory *own = new_memory(memory->bytes);
    if (!own)
        return accel_fail_memory(host);
    own->native.buffer = given->buffer;
    own->native.offset = given->offset;
    find_address(device, own);
    return publish(device, own, memory);
}

accel_status vulkan_view(void *opened, const accel_compute_memory *whole, size_t offset,
                         accel_compute_memory *memory)
{
    vulkan_device *device = opened;
    vulkan_memory *own = new_memory(memory->bytes);
    if (!own)
        return accel_fail_memory(device->host);
    own->native = ((const vulkan_memory *)whole->handle)->native;
    own->native.offset += offset;
    own->native.address += offset;
    return publish(device, own, memory);
}

void vulkan_free(void *opened, accel_compute_memory *memory)
{
    vulkan_device *device = opened;
    vulkan_memory *own = memory->handle;
    pthread_mutex_lock(&device->lock);
    if (own->link) {
        *own->link = own->next;
        if (own->next)
            own->next->link = own->link;
    }
    pthread_mutex_unlock(&device->lock);
    vulkan_memory_destroy(device, own);
}
