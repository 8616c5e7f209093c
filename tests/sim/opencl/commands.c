/* Copies, markers and waits. A [device] section's "outcome" is the error that its commands end
 * with. It is a violation to look at an event that was never flushed. */
#include "icd.h"

static cl_int outcome(const object *of)
{
    return (cl_int)sim_number("opencl", "device", of->device, "outcome", CL_COMPLETE);
}

static cl_int finish(cl_command_queue queue)
{
    object *own = (object *)queue;
    own->flushed = own->queued;
    sim_stream_finish(own->stream);
    return own->queued ? outcome(own) : CL_SUCCESS;
}

static cl_int end_transfer(cl_command_queue queue, cl_mem buffer, cl_bool blocks,
                           cl_event *out_event)
{
    keep_buffer(queue, buffer);
    end_command(queue, out_event);
    if (blocks)
        finish(queue);
    return CL_SUCCESS;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern,
                           size_t pattern_bytes, size_t offset, size_t bytes, cl_uint wait_count,
                           const cl_event *waits, cl_event *out_event)
{
    SIM_ENTER(cl_int);
    begin_command(queue, wait_count, waits);
    sim_fill(stream_of(queue), address_of(buffer) + offset, bytes, pattern, pattern_bytes);
    return end_transfer(queue, buffer, CL_FALSE, out_event);
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                            size_t bytes, const void *from, cl_uint wait_count,
                            const cl_event *waits, cl_event *out_event)
{
    SIM_ENTER(cl_int);
    begin_command(queue, wait_count, waits);
    sim_copy(stream_of(queue), address_of(buffer) + offset, from, bytes);
    return end_transfer(queue, buffer, blocks, out_event);
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset,
                           size_t bytes, void *to, cl_uint wait_count, const cl_event *waits,
                           cl_event *out_event)
{
    SIM_ENTER(cl_int);
    begin_command(queue, wait_count, waits);
    sim_copy(stream_of(queue), to, address_of(buffer) + offset, bytes);
    return end_transfer(queue, buffer, blocks, out_event);
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_offset,
                           size_t to_offset, size_t bytes, cl_uint wait_count,
                           const cl_event *waits, cl_event *out_event)
{
    SIM_ENTER(cl_int);
    begin_command(queue, wait_count, waits);
    sim_copy(stream_of(queue), address_of(to) + to_offset, address_of(from) + from_offset, bytes);
    keep_buffer(queue, from);
    return end_transfer(queue, to, CL_FALSE, out_event);
}

typedef struct corner {
    const char *base;
    const size_t *origin;
    size_t row_pitch;
    size_t slice_pitch;
} corner;

static void copy_rectangle(cl_command_queue queue, corner to, corner from, const size_t *region)
{
    if (region[2] != 1 || to.origin[2] || from.origin[2] || to.slice_pitch || from.slice_pitch)
        sim_violation("rectangles of several slices are not simulated");
    sim_copy_rows(stream_of(queue), (char *)to.base + to.origin[1] * to.row_pitch + to.origin[0],
                  to.row_pitch, from.base + from.origin[1] * from.row_pitch + from.origin[0],
                  from.row_pitch, region[0], region[1]);
}

cl_int clEnqueueWriteBufferRect(cl_command_queue queue, cl_mem to, cl_bool blocks,
                                const size_t *to_origin, const size_t *from_origin,
                                const size_t *region, size_t to_row, size_t to_slice,
                                size_t from_row, size_t from_slice, const void *from,
                                cl_uint wait_count, const cl_event *waits, cl_event *out_event)
{
    SIM_ENTER(cl_int);
    begin_command(queue, wait_count, waits);
    copy_rectangle(queue, (corner){address_of(to), to_origin, to_row, to_slice},
                   (corner){from, from_origin, from_row, from_slice}, region);
    return end_transfer(queue, to, blocks, out_event);
}

cl_int clEnqueueReadBufferRect(cl_command_queue queue, cl_mem from, cl_bool blocks,
                               const size_t *from_origin, const size_t *to_origin,
                               const size_t *region, size_t from_row, size_t from_slice,
                               size_t to_row, size_t to_slice, void *to, cl_uint wait_count,
                               const cl_event *waits, cl_event *out_event)
{
    SIM_ENTER(cl_int);
    begin_command(queue, wait_count, waits);
    copy_rectangle(queue, (corner){to, to_origin, to_row, to_slice},
                   (corner){address_of(from), from_origin, from_row, from_slice}, region);
    return end_transfer(queue, from, blocks, out_event);
}

cl_int clEnqueueCopyBufferRect(cl_command_queue queue, cl_mem from, cl_mem to,
                               const size_t *from_origin, const size_t *to_origin,
                               const size_t *region, size_t from_row, size_t from_slice,
                               size_t to_row, size_t to_slice, cl_uint wait_count,
                               const cl_event *waits, cl_event *out_event)
{
    SIM_ENTER(cl_int);
    begin_command(queue, wait_count, waits);
    copy_rectangle(queue, (corner){address_of(to), to_origin, to_row, to_slice},
                   (corner){address_of(from), from_origin, from_row, from_slice}, region);
    keep_buffer(queue, from);
    return end_transfer(queue, to, CL_FALSE, out_event);
}

/* Only a buffer in host memory can be used through its mapping. */
void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags,
                         size_t offset, size_t bytes, cl_uint wait_count, const cl_event *waits,
                         cl_event *out_event, cl_int *out_error)
{
    (void)flags, (void)bytes;
    long long planted = CL_SUCCESS;
    if (sim_enter(__func__, &planted)) {
        *out_error = (cl_int)planted;
        return NULL;
    }
    begin_command(queue, wait_count, waits);
    *out_error = end_transfer(queue, buffer, blocks, out_event);
    return address_of(buffer) + offset;
}

cl_int clEnqueueUnmapMemObject(cl_command_queue queue, cl_mem buffer, void *mapped,
                               cl_uint wait_count, const cl_event *waits, cl_event *out_event)
{
    SIM_ENTER(cl_int);
    sim_memory memory;
    if (!sim_find(mapped, &memory) || memory.address != address_of(buffer))
        sim_violation("an address was unmapped from another buffer than its own");
    begin_command(queue, wait_count, waits);
    return end_transfer(queue, buffer, CL_FALSE, out_event);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint wait_count,
                                   const cl_event *waits, cl_event *out_event)
{
    SIM_ENTER(cl_int);
    begin_command(queue, wait_count, waits);
    return end_command(queue, out_event);
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint wait_count,
                                    const cl_event *waits, cl_event *out_event)
{
    SIM_ENTER(cl_int);
    begin_command(queue, wait_count, waits);
    return end_command(queue, out_event);
}

cl_int clFlush(cl_command_queue queue)
{
    SIM_ENTER(cl_int);
    ((object *)queue)->flushed = ((object *)queue)->queued;
    return CL_SUCCESS;
}

cl_int clFinish(cl_command_queue queue)
{
    SIM_ENTER(cl_int);
    const object *own = (object *)queue;
    bool is_missed = own->flushed == own->queued &&
                     sim_number("opencl", "device", own->device, "finish_misses_flushed", 0);
    return is_missed ? CL_SUCCESS : finish(queue);
}

cl_int clWaitForEvents(cl_uint count, const cl_event *events)
{
    SIM_ENTER(cl_int);
    cl_int result = CL_SUCCESS;
    for (cl_uint i = 0; i < count; i++) {
        const object *event = (object *)events[i];
        event->parent->flushed = event->parent->queued;
        sim_mark_finish(event->mark);
        if (outcome(event) != CL_COMPLETE)
            result = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    }
    return result;
}

cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t room, void *out, size_t *out_bytes)
{
    SIM_ENTER(cl_int);
    const object *own = (object *)event;
    if (name != CL_EVENT_COMMAND_EXECUTION_STATUS)
        return CL_INVALID_VALUE;
    if (own->queued > own->parent->flushed)
        sim_violation("an event that was never flushed may never be reached");
    cl_int state = sim_mark_query(own->mark) == SIM_PENDING ? CL_SUBMITTED : outcome(own);
    return answer(&state, sizeof state, room, out, out_bytes);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
