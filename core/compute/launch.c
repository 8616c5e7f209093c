/* Launches. This is the hot path: it writes to nothing that threads share, and only finds out that
 * something is amiss, leaving what it is to the functions that come first here. */
#include "compute/kernel.h"

#include <string.h>

#define COLD __attribute__((cold, noinline))
#define fail_launch(kernel, format, ...)                                                           \
    ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "%s: launching %s: " format,                             \
            (kernel)->device->engine.label, (kernel)->name, __VA_ARGS__)

static inline uint64_t count_threads(const accel_launch *launch)
{
    return (uint64_t)launch->block[0] * launch->block[1] * launch->block[2];
}

static COLD accel_status explain_shape(const accel_kernel *kernel, const accel_launch *launch)
{
    const accel_capabilities *can = &kernel->device->engine.capabilities;
    for (int i = 0; i < 3; i++) {
        if (launch->grid[i] - 1 >= can->max_grid[i])
            return fail_launch(kernel, "grid[%d] is %u, and must be from 1 to %u", i,
                               launch->grid[i], can->max_grid[i]);
        if (launch->block[i] - 1 >= can->max_block[i])
            return fail_launch(kernel, "block[%d] is %u, and must be from 1 to %u", i,
                               launch->block[i], can->max_block[i]);
    }
    if (launch->shared_bytes > kernel->info.max_shared_bytes)
        return fail_launch(kernel, "it asks for %u bytes of shared memory, and the limit is %u",
                           launch->shared_bytes, kernel->info.max_shared_bytes);
    if (count_threads(launch) > kernel->info.max_block_threads)
        return fail_launch(kernel, "a block has %llu threads, and the limit is %u",
                           (unsigned long long)count_threads(launch),
                           kernel->info.max_block_threads);
    return ACCEL_OK;
}

/* Explains all but the arguments. A launch that only needs its defaults is made again with them. */
static COLD accel_status launch_slowly(accel_queue *queue, accel_kernel *kernel,
                                       const accel_launch *launch, const accel_argument *arguments,
                                       size_t count)
{
    if (!queue || !kernel || !launch || (!arguments && count))
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "accel_queue_launch: %s is NULL",
                       !queue    ? "queue"
                       : !kernel ? "kernel"
                       : !launch ? "launch"
                                 : "arguments");
    if (kernel->device != queue->device)
        return ax_fail_mixed("the kernel", kernel->device, "the queue", queue->device);
    if (!ax_is_usable(queue->device))
        return ax_refuse(queue->device);
    if (count - kernel->least_count > kernel->span_count)
        return fail_launch(kernel, "it takes %s%zu arguments, not %zu",
                           kernel->span_count ? "at most " : "",
                           kernel->least_count + kernel->span_count, count);
    accel_launch ours;
    accel_status status = ax_read_options(&ours, sizeof ours, launch, "accel_launch");
    if (status != ACCEL_OK)
        return status;
    ours.struct_size = sizeof ours;
    for (int i = 1; i < 3; i++) {
        ours.grid[i] += !ours.grid[i];
        ours.block[i] += !ours.block[i];
    }
    status = explain_shape(kernel, &ours);
    return status == ACCEL_OK ? accel_queue_launch(queue, kernel, &ours, arguments, count) : status;
}

static COLD accel_status explain_argument(const accel_kernel *kernel,
                                          const accel_argument *arguments, size_t position)
{
    const accel_argument *argument = &arguments[position];
    const ax_parameter *parameter = &kernel->parameters[position];
    const accel_buffer *buffer = argument->value;
    if (!argument->value)
        return fail_launch(kernel, "argument %zu is NULL", position);
    if (argument->bytes != ACCEL_BUFFER_BYTES) {
        if (parameter->least_bytes == ACCEL_BUFFER_BYTES)
            return fail_launch(kernel, "argument %zu must be a buffer, not a value", position);
        return fail_launch(kernel, "argument %zu has %zu bytes, and must have %s%zu", position,
                           argument->bytes, parameter->span_bytes ? "from 1 to " : "",
                           parameter->least_bytes + parameter->span_bytes);
    }
    if (buffer->device != kernel->device)
        return ax_fail_mixed("a buffer argument", buffer->device, "the kernel", kernel->device);
    if (!buffer->launch_device)
        return fail_launch(kernel,
                           "argument %zu is host memory that its kernels cannot reach; copy "
                           "it to a device buffer",
                           position);
    return fail_launch(kernel, "argument %zu must be a value, not a buffer", position);
}

static inline bool is_in_limits(const accel_kernel *kernel, const accel_launch *launch)
{
    ax_quad numbers[2];
    uint64_t excess[2];
    _Static_assert(sizeof numbers == sizeof *launch,
                   "a longer struct must have its size read first");
    memcpy(numbers, launch, sizeof numbers);
    ax_quad outside = (ax_quad)((numbers[0] - kernel->least[0] > kernel->span[0]) |
                                (numbers[1] - kernel->least[1] > kernel->span[1]));
    memcpy(excess, &outside, sizeof excess);
    return !(excess[0] | excess[1]) && count_threads(launch) <= kernel->info.max_block_threads;
}

accel_status accel_queue_launch(accel_queue *queue, accel_kernel *kernel,
                                const accel_launch *launch, const accel_argument *arguments,
                                size_t argument_count)
{
    if (!queue || !kernel || !launch || kernel->device != queue->device ||
        !ax_is_usable(queue->device) || argument_count - kernel->least_count > kernel->span_count ||
        !is_in_limits(kernel, launch) || (!arguments && argument_count))
        return launch_slowly(queue, kernel, launch, arguments, argument_count);

    void *values[ACCEL_MAX_ARGUMENTS];
    for (size_t i = 0; i < argument_count; i++) {
        const ax_parameter *parameter = &kernel->parameters[i];
        void *value = (void *)arguments[i].value;
        if (!value)
            return explain_argument(kernel, arguments, i);
        if (arguments[i].bytes == ACCEL_BUFFER_BYTES) {
            accel_buffer *buffer = value;
            if (buffer->launch_device != parameter->buffer_device)
                return explain_argument(kernel, arguments, i);
            values[i] = &buffer->memory.native;
        } else {
            if (arguments[i].bytes - parameter->least_bytes > parameter->span_bytes)
                return explain_argument(kernel, arguments, i);
            values[i] = value;
        }
    }
    accel_status status =
        kernel->launch(queue->handle, kernel->handle, launch, values, arguments, argument_count);
    return ax_result(kernel->device, status, "launching");
}
