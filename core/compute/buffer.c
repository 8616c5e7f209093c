#include "compute/compute.h"

#include <stdlib.h>

static void destroy_buffer(ax_deferred *deferred, bool call_plugin)
{
    accel_buffer *buffer = AX_CONTAINER(accel_buffer, deferred, deferred);
    if (call_plugin)
        ax_table_of(buffer->device)->free(buffer->device->opened, &buffer->memory);
    free(buffer);
}

void ax_retire_buffer(accel_buffer *buffer)
{
    ax_retire(buffer->device, &buffer->deferred, destroy_buffer);
}

/* The checks and the handle that every way of making a buffer starts with. */
static accel_status begin(accel_device *device, accel_memory_kind kind, size_t bytes,
                          accel_buffer **out_buffer)
{
    if (!ax_is_usable(device)) {
        accel_status refusal = ax_refuse(device);
        if (refusal == ACCEL_OK)
            __builtin_unreachable();
        return refusal;
    }
    accel_buffer *buffer = *out_buffer = calloc(1, sizeof *buffer);
    if (!buffer)
        return ax_fail_memory();
    buffer->memory =
        (accel_compute_memory){.struct_size = sizeof buffer->memory, .kind = kind, .bytes = bytes};
    buffer->references = 1;
    buffer->device = device;
    buffer->whole = buffer;
    buffer->bytes = bytes;
    buffer->has_plugin_part = bytes > 0;
    return ACCEL_OK;
}

/* Completes the handle, or takes it back if the plugin failed. */
static accel_status finish(accel_status status, const char *action, accel_buffer **out_buffer)
{
    accel_buffer *buffer = *out_buffer;
    accel_device *device = buffer->device;
    if (status != ACCEL_OK) {
        free(buffer);
        *out_buffer = NULL;
        return ax_note_failure(device, status, action);
    }
    buffer->native = buffer->memory.native;
    buffer->launch_device = buffer->memory.native && !buffer->whole->pool ? device : NULL;
    accel_device_retain(device);
    return ACCEL_OK;
}

static accel_status allocate(accel_device *device, accel_compute_memory *memory)
{
    const accel_capabilities *can = &device->engine.capabilities;
    if (memory->kind < ACCEL_MEMORY_DEVICE || memory->kind > ACCEL_MEMORY_SHARED)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "%d is not a kind of memory", memory->kind);
    if (memory->kind == ACCEL_MEMORY_SHARED && !(can->features & ACCEL_FEATURE_SHARED_BUFFERS))
        return ax_fail(ACCEL_ERROR_UNSUPPORTED, "it has no shared buffers");
    if (!memory->bytes)
        return ACCEL_OK;
    bool is_limited = memory->kind == ACCEL_MEMORY_DEVICE && can->max_allocation_bytes > 0;
    size_t limit = is_limited ? (size_t)can->max_allocation_bytes : PTRDIFF_MAX / 2;
    if (memory->bytes > limit)
        return ax_fail(ACCEL_ERROR_OUT_OF_MEMORY, "%zu bytes are more than its largest buffer, %zu",
                       memory->bytes, limit);

    const accel_compute_memory request = *memory;
    bool more_to_free = !ax_reap(device, 0);
    accel_status status = ax_table_of(device)->allocate(device->opened, memory);
    if (status == ACCEL_ERROR_OUT_OF_MEMORY && (ax_trim_pools(device) || more_to_free)) {
        ax_reap(device, AX_RETIRE_TIMEOUT_MS);
        *memory = request;
        status = ax_table_of(device)->allocate(device->opened, memory);
    }
    return status == ACCEL_OK ? status
                              : ax_fail(status, "%zu bytes: %s", request.bytes, accel_last_error());
}

accel_status accel_buffer_create(accel_device *device, accel_memory_kind kind, size_t bytes,
                                 accel_buffer **out_buffer)
{
    AX_BEGIN(device, out_buffer);
    accel_status status = begin(device, kind, bytes, out_buffer);
    return status != ACCEL_OK
               ? status
               : finish(allocate(device, &(*out_buffer)->memory), "allocating", out_buffer);
}

static accel_status check_address(uintptr_t address, size_t bytes)
{
    if (bytes > PTRDIFF_MAX || address + bytes < address)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "%zu bytes run past the end of memory", bytes);
    return ACCEL_OK;
}

accel_status accel_buffer_pin(accel_device *device, const void *memory, size_t bytes,
                              uint32_t flags, accel_buffer **out_buffer)
{
    AX_BEGIN(device, out_buffer);
    if (!memory && bytes)
        return ax_fail_null("memory");
    accel_status status = ax_check_flags(flags, ACCEL_PIN_READ_ONLY, __func__);
    if (status == ACCEL_OK)
        status = check_address((uintptr_t)memory, bytes);
    if (status == ACCEL_OK)
        status = begin(device, ACCEL_MEMORY_HOST, bytes, out_buffer);
    if (status != ACCEL_OK)
        return status;
    accel_buffer *buffer = *out_buffer;
    if (!bytes)
        return finish(ACCEL_OK, "pinning", out_buffer);
    buffer->is_pinned = true;
    buffer->memory.flags = flags;
    buffer->memory.host_pointer = (void *)memory;
    return finish(ax_table_of(device)->pin(device->opened, &buffer->memory), "pinning", out_buffer);
}

accel_status accel_buffer_wrap(accel_device *device, uintptr_t native, size_t bytes,
                               accel_buffer **out_buffer)
{
    AX_BEGIN(device, out_buffer);
    if (!bytes)
        return accel_buffer_create(device, ACCEL_MEMORY_DEVICE, 0, out_buffer);
    if (!native)
        return ax_fail_null("native");
    accel_status status = check_address(native, bytes);
    if (status == ACCEL_OK)
        status = begin(device, ACCEL_MEMORY_DEVICE, bytes, out_buffer);
    if (status != ACCEL_OK)
        return status;
    const accel_compute_table *table = ax_table_of(device);
    (*out_buffer)->memory.native = native;
    status = table->wrap_memory ? table->wrap_memory(device->opened, &(*out_buffer)->memory)
                                : ax_fail_unoffered();
    return finish(status, "wrapping memory", out_buffer);
}

static accel_status make_view(accel_buffer *view, accel_buffer *whole, size_t offset)
{
    const accel_compute_table *table = ax_table_of(view->device);
    uint32_t alignment = view->device->engine.capabilities.view_alignment_bytes;
    if (offset % alignment)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT,
                       "it starts at byte %zu, and must start at a multiple of %u", offset,
                       alignment);
    view->whole = whole;
    view->offset = offset;
    view->memory.flags = whole->memory.flags;
    if (whole->memory.host_pointer)
        view->memory.host_pointer = (char *)whole->memory.host_pointer + offset;
    view->has_plugin_part = table->view && whole->memory.native;
    if (view->has_plugin_part)
        return table->view(view->device->opened, &whole->memory, offset, &view->memory);
    view->memory.native = whole->memory.native ? whole->memory.native + offset : 0;
    return ACCEL_OK;
}

accel_status accel_buffer_view(accel_buffer *parent, size_t offset, size_t bytes,
                               accel_buffer **out_buffer)
{
    AX_BEGIN(parent, out_buffer);
    accel_status status = ax_check_range(parent, offset, bytes, false);
    if (status == ACCEL_OK && !bytes)
        return accel_buffer_create(parent->device, parent->memory.kind, 0, out_buffer);
    if (status == ACCEL_OK)
        status = begin(parent->device, parent->memory.kind, bytes, out_buffer);
    if (status != ACCEL_OK)
        return status;
    status = make_view(*out_buffer, parent->whole, parent->offset + offset);
    if (status == ACCEL_OK)
        accel_buffer_retain(parent->whole);
    return finish(status, "making a view", out_buffer);
}

accel_status ax_check_range(const accel_buffer *buffer, size_t offset, size_t bytes, bool to_write)
{
    if (offset > buffer->bytes || bytes > buffer->bytes - offset)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT,
                       "%zu bytes at offset %zu do not fit in a buffer of %zu bytes", bytes, offset,
                       buffer->bytes);
    if (to_write && (buffer->memory.flags & ACCEL_PIN_READ_ONLY))
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "the buffer was pinned read-only");
    return ACCEL_OK;
}

accel_buffer *accel_buffer_retain(accel_buffer *buffer)
{
    if (buffer)
        ax_count_up(&buffer->references);
    return buffer;
}

void accel_buffer_release(accel_buffer *buffer)
{
    if (!buffer || !ax_count_down(&buffer->references))
        return;
    if (buffer->pool) {
        ax_recycle(buffer);
        return;
    }
    accel_device *device = buffer->device;
    accel_buffer *whole = buffer->whole == buffer ? NULL : buffer->whole;
    bool is_callers = buffer->is_pinned;
    if (buffer->has_plugin_part)
        ax_retire_buffer(buffer);
    else
        free(buffer);
    if (is_callers && !ax_is_inherited(device) && !ax_reap(device, AX_RETIRE_TIMEOUT_MS))
        ax_log(device->scan.context, ACCEL_LOG_WARNING,
               "%s is still working, and may be using pinned memory that has been released",
               device->engine.label);
    accel_buffer_release(whole);
    accel_device_release(device);
}

accel_device *accel_buffer_device(const accel_buffer *buffer)
{
    return buffer ? buffer->device : NULL;
}

accel_memory_kind accel_buffer_kind(const accel_buffer *buffer)
{
    return buffer ? buffer->memory.kind : 0;
}

size_t accel_buffer_bytes(const accel_buffer *buffer)
{
    return buffer ? buffer->bytes : 0;
}

void *accel_buffer_host_pointer(const accel_buffer *buffer)
{
    /* The host is not in the queue's order, so it could meet the memory's earlier use. */
    return buffer && !buffer->whole->pool ? buffer->memory.host_pointer : NULL;
}

uintptr_t accel_buffer_native(const accel_buffer *buffer)
{
    return buffer ? buffer->memory.native : 0;
}
