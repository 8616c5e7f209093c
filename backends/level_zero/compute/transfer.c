/* Fills and copies. */
#include "compute.h"

#include <string.h>

enum {
    SCRATCH_BYTES = 4 << 20,
    HOST_COPY_BYTES = 4 << 20, /* no copy that the driver does on the host is larger */
    SOUND_PATTERNS_SINCE = ZE_MAKE_VERSION(1, 13),
};

static char *address_in(const accel_compute_memory *memory, size_t offset)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a native is an address or a handle */
    return (memory->native ? (char *)memory->native : (char *)memory->host_pointer) + offset;
}

typedef struct copy_command {
    lz_command command;
    void *to;
    const void *from;
    size_t bytes;
    ze_context_handle_t other_context; /* of the source, or NULL */
} copy_command;

typedef struct fill_command {
    lz_command command;
    void *to;
    size_t bytes;
    uint32_t pattern;
    size_t pattern_bytes;
} fill_command;

static accel_status append_copy(const lz_command *command)
{
    const copy_command *copy = (const copy_command *)command;
    lz_queue *queue = command->queue;
    if (copy->other_context)
        return LZ_APPEND(queue, zeCommandListAppendMemoryCopyFromContext, queue->list, copy->to,
                         copy->other_context, copy->from, copy->bytes, NULL, 0, NULL);
    return LZ_APPEND(queue, zeCommandListAppendMemoryCopy, queue->list, copy->to, copy->from,
                     copy->bytes, NULL, 0, NULL);
}

static accel_status append_fill(const lz_command *command)
{
    const fill_command *fill = (const fill_command *)command;
    return LZ_APPEND(command->queue, zeCommandListAppendMemoryFill, command->queue->list, fill->to,
                     &fill->pattern, fill->pattern_bytes, fill->bytes, NULL, 0, NULL);
}

/* Intel's driver copies on the calling thread, through staging buffers, to or from memory that it
 * did not allocate; and small amounts between a discrete card and any host memory. Only for memory
 * that is not pinned may that hold up the caller, and it is let to only on an idle queue. */
static lz_delay delay_of_copy(lz_queue *queue, ze_memory_type_t to, ze_memory_type_t from,
                              size_t bytes)
{
    const lz_gpu *gpu = queue->gpu;
    if (gpu->is_discrete && (to == ZE_MEMORY_TYPE_SHARED || from == ZE_MEMORY_TYPE_SHARED))
        return LZ_UNTIL_MIGRATED;
    if (to == ZE_MEMORY_TYPE_UNKNOWN || from == ZE_MEMORY_TYPE_UNKNOWN)
        return gpu->has_pinned_memory || !lz_is_idle(queue) ? LZ_UNTIL_DONE : LZ_NO_DELAY;
    bool is_on_host = gpu->is_discrete && to != from && bytes <= HOST_COPY_BYTES;
    return is_on_host && !lz_is_idle(queue) ? LZ_UNTIL_DONE : LZ_NO_DELAY;
}

static accel_status submit_copy(lz_queue *queue, void *to, const void *from, size_t bytes)
{
    ze_memory_type_t source = lz_memory_type(queue->gpu, from);
    lz_delay delay = delay_of_copy(queue, lz_memory_type(queue->gpu, to), source, bytes);
    /* The driver stages such a source at once, though earlier work may have yet to write it. */
    if (source == ZE_MEMORY_TYPE_UNKNOWN && lz_would_defer(queue, LZ_UNTIL_DONE) &&
        !lz_is_idle(queue)) {
        accel_status status = lz_hold_back(queue);
        if (status != ACCEL_OK)
            return status;
    }
    copy_command copy = {{queue, append_copy}, to, from, bytes, NULL};
    return lz_submit(&copy.command, sizeof copy, delay);
}

static accel_status submit_fill(lz_queue *queue, void *to, size_t bytes, const void *pattern,
                                size_t pattern_bytes)
{
    fill_command fill = {{queue, append_fill}, to, bytes, 0, pattern_bytes};
    memcpy(&fill.pattern, pattern, pattern_bytes);
    return lz_submit(&fill.command, sizeof fill,
                     lz_may_migrate(queue->gpu, to) ? LZ_UNTIL_MIGRATED : LZ_NO_DELAY);
}

/* For a pattern of several bytes, Intel's drivers before 25.27 allocate a page that they keep until
 * the list is destroyed, and 22.43 writes wrong bytes unless the start is a multiple of 4. There
 * the pattern is written once, byte by byte, and then doubled. */
static accel_status fill_allocated(lz_queue *queue, char *to, size_t bytes, const char *pattern,
                                   size_t pattern_bytes)
{
    if (memcmp(pattern, pattern + 1, pattern_bytes - 1) == 0)
        return submit_fill(queue, to, bytes, pattern, 1);
    if ((int)queue->gpu->version >= SOUND_PATTERNS_SINCE)
        return submit_fill(queue, to, bytes, pattern, pattern_bytes);
    accel_status status = ACCEL_OK;
    for (size_t i = 0; status == ACCEL_OK && i < pattern_bytes; i++)
        status = submit_fill(queue, to + i, 1, pattern + i, 1);
    for (size_t done = pattern_bytes; status == ACCEL_OK && done < bytes; done *= 2)
        status = submit_copy(queue, to + done, to, bytes - done < done ? bytes - done : done);
    return status;
}

/* The driver fills only memory that it allocated, so the caller's gets copies of some that is. */
static accel_status fill_by_copying(lz_queue *queue, char *to, size_t bytes, const void *pattern,
                                    size_t pattern_bytes)
{
    accel_compute_memory scratch = {.bytes = bytes < SCRATCH_BYTES ? bytes : SCRATCH_BYTES};
    accel_status status = lz_allocate(queue->gpu, &scratch);
    if (status != ACCEL_OK)
        return status;
    status = fill_allocated(queue, scratch.handle, scratch.bytes, pattern, pattern_bytes);
    for (size_t done = 0; status == ACCEL_OK && done < bytes; done += scratch.bytes)
        status = submit_copy(queue, to + done, scratch.handle,
                             bytes - done < scratch.bytes ? bytes - done : scratch.bytes);
    accel_status freeing = lz_free_later(queue, scratch.handle);
    return freeing == ACCEL_OK ? status : freeing;
}

accel_status lz_fill(void *handle, const accel_compute_memory *to, size_t to_offset, size_t bytes,
                     const void *pattern, size_t pattern_bytes)
{
    char *address = address_in(to, to_offset);
    return to->native ? fill_allocated(handle, address, bytes, pattern, pattern_bytes)
                      : fill_by_copying(handle, address, bytes, pattern, pattern_bytes);
}

accel_status lz_write(void *handle, const accel_compute_memory *to, size_t to_offset,
                      const void *from, size_t bytes)
{
    return submit_copy(handle, address_in(to, to_offset), from, bytes);
}

accel_status lz_read(void *handle, void *to, const accel_compute_memory *from, size_t from_offset,
                     size_t bytes)
{
    return submit_copy(handle, to, address_in(from, from_offset), bytes);
}

accel_status lz_copy(void *handle, const accel_compute_memory *to, size_t to_offset,
                     const accel_compute_memory *from, size_t from_offset, size_t bytes)
{
    return submit_copy(handle, address_in(to, to_offset), address_in(from, from_offset), bytes);
}

typedef struct rows_command {
    lz_command command;
    void *to;
    const void *from;
    ze_copy_region_t region;
    uint32_t to_stride;
    uint32_t from_stride;
} rows_command;

static accel_status append_rows(const lz_command *command)
{
    const rows_command *rows = (const rows_command *)command;
    return LZ_APPEND(command->queue, zeCommandListAppendMemoryCopyRegion, command->queue->list,
                     rows->to, &rows->region, rows->to_stride, 0, rows->from, &rows->region,
                     rows->from_stride, 0, NULL, 0, NULL);
}

/* A region's numbers have 32 bits, and so may the offsets in the driver's own kernel. */
static bool has_region(const lz_gpu *gpu, const accel_compute_memory *memory, size_t offset,
                       size_t stride, size_t count)
{
    return offset + stride * count <= UINT32_MAX &&
           lz_memory_type(gpu, address_in(memory, offset)) == ZE_MEMORY_TYPE_DEVICE;
}

accel_status lz_copy_rows(void *handle, const accel_compute_memory *to,
                          const accel_compute_memory *from, const accel_compute_rows *rows)
{
    lz_queue *queue = handle;
    if (!has_region(queue->gpu, to, rows->to_offset, rows->to_stride, rows->count) ||
        !has_region(queue->gpu, from, rows->from_offset, rows->from_stride, rows->count))
        return ACCEL_ERROR_UNSUPPORTED;
    rows_command copy = {{queue, append_rows},
                         address_in(to, rows->to_offset),
                         address_in(from, rows->from_offset),
                         {.width = (uint32_t)rows->row_bytes, .height = (uint32_t)rows->count},
                         (uint32_t)rows->to_stride,
                         (uint32_t)rows->from_stride};
    return lz_submit(&copy.command, sizeof copy, LZ_NO_DELAY);
}

static bool can_reach(const lz_gpu *gpu, const lz_gpu *other)
{
    ze_bool_t can = 0;
    return gpu->driver == other->driver &&
           LZ_OK(&gpu->api, zeDeviceCanAccessPeer, gpu->handle, other->handle, &can) && can;
}

/* A list can read from another context, but not write to one. */
accel_status lz_copy_peer(void *handle, void *to_device, const accel_compute_memory *to,
                          size_t to_offset, void *from_device, const accel_compute_memory *from,
                          size_t from_offset, size_t bytes)
{
    lz_queue *queue = handle;
    lz_gpu *gpu = queue->gpu;
    const lz_gpu *other = gpu == to_device ? from_device : to_device;
    bool share_context = gpu->context == other->context;
    if ((!share_context && gpu != to_device) || !can_reach(gpu, other))
        return ACCEL_ERROR_UNSUPPORTED;
    if (share_context)
        return lz_copy(queue, to, to_offset, from, from_offset, bytes);

    /* A refusal must be known at once, for the host to stage the copy. */
    if (!gpu->reads_other_contexts && lz_would_defer(queue, LZ_NO_DELAY))
        return ACCEL_ERROR_UNSUPPORTED;
    copy_command copy = {{queue, append_copy},
                         address_in(to, to_offset),
                         address_in(from, from_offset),
                         bytes,
                         other->context};
    accel_status status = lz_submit(&copy.command, sizeof copy, LZ_NO_DELAY);
    if (status == ACCEL_OK)
        gpu->reads_other_contexts = true;
    return status == ACCEL_OK || status == ACCEL_ERROR_DEVICE_LOST ? status
                                                                   : ACCEL_ERROR_UNSUPPORTED;
}
