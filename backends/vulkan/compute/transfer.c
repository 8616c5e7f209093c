/* Fills and copies. Vulkan copies only between buffers, so the caller's plain memory is copied by
 * the host: straight where the buffer is mapped, and otherwise through the queue's staging buffer.
 */
#include "compute.h"

enum {
    HALF_BYTES = 4 << 20, /* the host fills one half of the staging buffer, the device the other */
    ROWS_AT_ONCE = 256,
    MAX_UPDATE_BYTES = 65536, /* vkCmdUpdateBuffer's limit */
};

/* A place in a buffer. */
typedef struct place {
    const vulkan_memory *memory;
    size_t offset;
} place;

static VkBuffer buffer_at(place p)
{
    return VULKAN_HANDLE(VkBuffer, p.memory->native.buffer);
}

static VkDeviceSize offset_at(place p)
{
    return p.memory->native.offset + p.offset;
}

static size_t at_most(size_t value, size_t limit)
{
    return value < limit ? value : limit;
}

static void record_copy(const vulkan_device *device, VkCommandBuffer commands, place to, place from,
                        size_t bytes)
{
    VkBufferCopy region = {offset_at(from), offset_at(to), bytes};
    device->CmdCopyBuffer(commands, buffer_at(from), buffer_at(to), 1, &region);
}

static accel_status queue_copy(vulkan_queue *queue, place to, place from, size_t bytes)
{
    VkCommandBuffer commands;
    accel_status status = vulkan_begin(queue, true, &commands);
    if (status != ACCEL_OK)
        return status;
    record_copy(queue->device, commands, to, from, bytes);
    return vulkan_end(queue);
}

static accel_status copy_on_host(vulkan_queue *queue, void *to, const void *from, size_t bytes)
{
    accel_status status = vulkan_finish_queue(queue);
    if (status == ACCEL_OK)
        memmove(to, from, bytes);
    return status;
}

/* ---- Staging. These hold staging_lock. ---- */

static accel_status provide_staging(vulkan_queue *queue)
{
    return queue->staging ? ACCEL_OK
                          : vulkan_memory_create(queue->device, ACCEL_MEMORY_HOST,
                                                 (size_t)2 * HALF_BYTES, &queue->staging);
}

static accel_status stage_out(vulkan_queue *queue, place to, const char *from, size_t bytes)
{
    accel_status status = provide_staging(queue);
    for (size_t done = 0; status == ACCEL_OK && done < bytes; done += HALF_BYTES) {
        size_t half = queue->staged[1] < queue->staged[0];
        size_t part = at_most(bytes - done, HALF_BYTES);
        status = vulkan_await(queue, queue->staged[half], UINT64_MAX);
        if (status != ACCEL_OK)
            break;
        memcpy(queue->staging->mapped + half * HALF_BYTES, from + done, part);
        status = queue_copy(queue, (place){to.memory, to.offset + done},
                            (place){queue->staging, half * HALF_BYTES}, part);
        if (status == ACCEL_OK)
            status = vulkan_flush(queue, &queue->staged[half]);
    }
    return status;
}

/* Each round asks for one part, and takes the part before it. */
static accel_status stage_in(vulkan_queue *queue, char *to, place from, size_t bytes)
{
    accel_status status = provide_staging(queue);
    for (size_t asked = 0, half = 0; status == ACCEL_OK && asked < bytes + HALF_BYTES;
         asked += HALF_BYTES, half ^= 1) {
        if (asked < bytes)
            status = queue_copy(queue, (place){queue->staging, half * HALF_BYTES},
                                (place){from.memory, from.offset + asked},
                                at_most(bytes - asked, HALF_BYTES));
        if (status == ACCEL_OK && asked < bytes)
            status = vulkan_flush(queue, &queue->staged[half]);
        if (status != ACCEL_OK || !asked)
            continue;
        size_t taken = asked - HALF_BYTES;
        status = vulkan_await(queue, queue->staged[half ^ 1], UINT64_MAX);
        if (status == ACCEL_OK)
            memcpy(to + taken, queue->staging->mapped + (half ^ 1) * HALF_BYTES,
                   at_most(bytes - taken, HALF_BYTES));
    }
    return status;
}

/* ---- The table's functions ---- */

/* The place of the caller's bytes in a host buffer. Its memory is NULL if they are in none. */
static place place_of(vulkan_queue *queue, const void *start, size_t bytes, bool *out_overlaps)
{
    const vulkan_memory *memory = vulkan_host_buffer_at(queue->device, start, bytes, out_overlaps);
    return (place){memory, memory ? (size_t)((const char *)start - memory->mapped) : 0};
}

static accel_status queue_update(vulkan_queue *queue, place to, const void *from, size_t bytes)
{
    VkCommandBuffer commands;
    accel_status status = vulkan_begin(queue, true, &commands);
    if (status != ACCEL_OK)
        return status;
    queue->device->CmdUpdateBuffer(commands, buffer_at(to), offset_at(to), bytes, from);
    return vulkan_end(queue);
}

accel_status vulkan_write(void *handle, const accel_compute_memory *to, size_t to_offset,
                          const void *from, size_t bytes)
{
    vulkan_queue *queue = handle;
    place target = {to->handle, to_offset};
    bool overlaps;
    place source = place_of(queue, from, bytes, &overlaps);
    if (source.memory && buffer_at(target))
        return queue_copy(queue, target, source, bytes);
    /* The bytes are taken now, so work that could still change them must end first. */
    accel_status status = overlaps || queue->follows_caller ? vulkan_finish_queue(queue) : ACCEL_OK;
    if (status != ACCEL_OK)
        return status;
    if (buffer_at(target) && bytes <= MAX_UPDATE_BYTES && (offset_at(target) | bytes) % 4 == 0)
        return queue_update(queue, target, from, bytes);
    if (target.memory->mapped)
        return copy_on_host(queue, target.memory->mapped + to_offset, from, bytes);
    pthread_mutex_lock(&queue->staging_lock);
    status = stage_out(queue, target, from, bytes);
    pthread_mutex_unlock(&queue->staging_lock);
    return status;
}

accel_status vulkan_read(void *handle, void *to, const accel_compute_memory *from,
                         size_t from_offset, size_t bytes)
{
    vulkan_queue *queue = handle;
    place source = {from->handle, from_offset};
    place target = place_of(queue, to, bytes, &(bool){false});
    if (target.memory && buffer_at(source))
        return queue_copy(queue, target, source, bytes);
    if (source.memory->mapped)
        return copy_on_host(queue, to, source.memory->mapped + from_offset, bytes);
    pthread_mutex_lock(&queue->staging_lock);
    accel_status status = stage_in(queue, to, source, bytes);
    pthread_mutex_unlock(&queue->staging_lock);
    return status;
}

accel_status vulkan_copy(void *queue, const accel_compute_memory *to, size_t to_offset,
                         const accel_compute_memory *from, size_t from_offset, size_t bytes)
{
    place target = {to->handle, to_offset};
    place source = {from->handle, from_offset};
    if (!buffer_at(source))
        return vulkan_write(queue, to, to_offset, source.memory->mapped + from_offset, bytes);
    if (!buffer_at(target))
        return vulkan_read(queue, target.memory->mapped + to_offset, from, from_offset, bytes);
    return queue_copy(queue, target, source, bytes);
}

accel_status vulkan_copy_rows(void *handle, const accel_compute_memory *to,
                              const accel_compute_memory *from, const accel_compute_rows *rows)
{
    vulkan_queue *queue = handle;
    place target = {to->handle, rows->to_offset};
    place source = {from->handle, rows->from_offset};
    VkCommandBuffer commands;
    accel_status status = buffer_at(target) && buffer_at(source)
                              ? vulkan_begin(queue, true, &commands)
                              : ACCEL_ERROR_UNSUPPORTED;
    if (status != ACCEL_OK)
        return status;
    for (size_t row = 0; row < rows->count;) {
        VkBufferCopy regions[ROWS_AT_ONCE];
        uint32_t count = 0;
        for (; count < ROWS_AT_ONCE && row < rows->count; row++)
            regions[count++] =
                (VkBufferCopy){offset_at(source) + row * rows->from_stride,
                               offset_at(target) + row * rows->to_stride, rows->row_bytes};
        queue->device->CmdCopyBuffer(commands, buffer_at(source), buffer_at(target), count,
                                     regions);
    }
    return vulkan_end(queue);
}

/* Vulkan fills whole words. The bytes before and after them are copied from the table of bytes. */
static void record_fill(const vulkan_device *device, VkCommandBuffer commands, place to,
                        size_t bytes, const uint8_t *pattern, size_t pattern_bytes)
{
    VkDeviceSize start = offset_at(to);
    size_t head = at_most(-start % 4, bytes);
    size_t middle = (bytes - head) / 4 * 4;
    VkBufferCopy edges[6];
    uint32_t edge_count = 0;
    for (size_t i = 0; i < bytes - middle; i++) {
        size_t at = i < head ? i : i + middle;
        edges[edge_count++] = (VkBufferCopy){pattern[at % pattern_bytes], start + at, 1};
    }
    if (edge_count)
        device->CmdCopyBuffer(commands, buffer_at((place){device->byte_table, 0}), buffer_at(to),
                              edge_count, edges);
    uint32_t word;
    for (size_t i = 0; i < sizeof word; i++)
        ((uint8_t *)&word)[i] = pattern[(head + i) % pattern_bytes];
    if (middle)
        device->CmdFillBuffer(commands, buffer_at(to), start + head, middle, word);
}

accel_status vulkan_fill(void *handle, const accel_compute_memory *to, size_t to_offset,
                         size_t bytes, const void *pattern, size_t pattern_bytes)
{
    vulkan_queue *queue = handle;
    place target = {to->handle, to_offset};
    if (!buffer_at(target)) {
        accel_status status = vulkan_finish_queue(queue);
        for (size_t i = 0; status == ACCEL_OK && i < bytes; i += pattern_bytes)
            memcpy(target.memory->mapped + to_offset + i, pattern, pattern_bytes);
        return status;
    }
    VkCommandBuffer commands;
    accel_status status = vulkan_begin(queue, true, &commands);
    if (status != ACCEL_OK)
        return status;
    record_fill(queue->device, commands, target, bytes, pattern, pattern_bytes);
    return vulkan_end(queue);
}

void vulkan_record_transfer(const vulkan_device *device, VkCommandBuffer commands,
                            const accel_compute_step *step)
{
    place target = {step->to->handle, step->to_offset};
    if (step->kind == ACCEL_STEP_FILL)
        record_fill(device, commands, target, step->bytes, step->pattern, step->pattern_bytes);
    else
        record_copy(device, commands, target, (place){step->from->handle, step->from_offset},
                    step->bytes);
}
