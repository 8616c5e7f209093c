/* Fills and copies. */
#include "compute.h"

#include <string.h>

enum {
    SCRATCH_BYTES = 4 << 20,
    SOUND_PATTERNS_SINCE = ZE_MAKE_VERSION(1, 13),
};

static char *address_in(const accel_compute_memory *memory, size_t offset)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): a native is an address or a handle */
    return (memory->native ? (char *)memory->native : (char *)memory->host_pointer) + offset;
}

static accel_status append_copy(lz_queue *queue, void *to, const void *from, size_t bytes)
{
    accel_status status = lz_begin_command(queue);
    if (status == ACCEL_OK)
        status = LZ_TRY(queue->gpu, zeCommandListAppendMemoryCopy, queue->list, to, from, bytes,
                        NULL, 0, NULL);
    return lz_end_command(queue, status);
}

static accel_status append_fill(lz_queue *queue, void *to, size_t bytes, const void *pattern,
                                size_t pattern_bytes)
{
    accel_status status = lz_begin_command(queue);
    if (status == ACCEL_OK)
        status = LZ_TRY(queue->gpu, zeCommandListAppendMemoryFill, queue->list, to, pattern,
                        pattern_bytes, bytes, NULL, 0, NULL);
    return lz_end_command(queue, status);
}

/* For a pattern of several bytes, Intel's drivers before 25.27 allocate a page that they keep until
 * the list is destroyed, and 22.43 writes wrong bytes unless the start is a multiple of 4. There
 * the pattern is written once, byte by byte, and then doubled. */
static accel_status fill_allocated(lz_queue *queue, char *to, size_t bytes, const char *pattern,
                                   size_t pattern_bytes)
{
    if (memcmp(pattern, pattern + 1, pattern_bytes - 1) == 0)
        return append_fill(queue, to, bytes, pattern, 1);
    if ((int)queue->gpu->version >= SOUND_PATTERNS_SINCE)
        return append_fill(queue, to, bytes, pattern, pattern_bytes);
    accel_status status = ACCEL_OK;
    for (size_t i = 0; status == ACCEL_OK && i < pattern_bytes; i++)
        status = append_fill(queue, to + i, 1, pattern + i, 1);
    for (size_t done = pattern_bytes; status == ACCEL_OK && done < bytes; done *= 2)
        status = append_copy(queue, to + done, to, bytes - done < done ? bytes - done : done);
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
        status = append_copy(queue, to + done, scratch.handle,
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
    return append_copy(handle, address_in(to, to_offset), from, bytes);
}

accel_status lz_read(void *handle, void *to, const accel_compute_memory *from, size_t from_offset,
                     size_t bytes)
{
    return append_copy(handle, to, address_in(from, from_offset), bytes);
}

accel_status lz_copy(void *handle, const accel_compute_memory *to, size_t to_offset,
                     const accel_compute_memory *from, size_t from_offset, size_t bytes)
{
    return append_copy(handle, address_in(to, to_offset), address_in(from, from_offset), bytes);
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
    const lz_gpu *gpu = queue->gpu;
    const lz_gpu *other = gpu == to_device ? from_device : to_device;
    bool share_context = gpu->context == other->context;
    if ((!share_context && gpu != to_device) || !can_reach(gpu, other))
        return ACCEL_ERROR_UNSUPPORTED;
    if (share_context)
        return lz_copy(queue, to, to_offset, from, from_offset, bytes);

    accel_status status = lz_begin_command(queue);
    if (status == ACCEL_OK) {
        ze_result_t result = LZ_CALL(&gpu->api, zeCommandListAppendMemoryCopyFromContext,
                                     queue->list, address_in(to, to_offset), other->context,
                                     address_in(from, from_offset), bytes, NULL, 0, NULL);
        status = result == ZE_RESULT_SUCCESS || lz_means_lost(result)
                     ? lz_check(gpu, "zeCommandListAppendMemoryCopyFromContext", result)
                     : ACCEL_ERROR_UNSUPPORTED;
    }
    return lz_end_command(queue, status);
}
