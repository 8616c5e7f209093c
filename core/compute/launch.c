/* Launches. This is the hot path: it writes only one flag of its queue, and only finds out that
 * something is unusual, leaving what it is to the functions that come first here. */
#include "compute/kernel.h"

#include <string.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define COLD __attribute__((cold, noinline))
#define RARELY(condition) __builtin_expect((condition), 0)
#define fail_launch(kernel, format, ...)                                                           \
    ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "%s: launching %s: " format,                             \
            (kernel)->device->engine.label, (kernel)->name, __VA_ARGS__)

static inline uint64_t count_threads(const accel_launch *launch)
{
    return (uint64_t)launch->block[0] * launch->block[1] * launch->block[2];
}

static accel_status check_shape(const accel_kernel *kernel, const accel_launch *launch)
{
    const accel_capabilities *can = &kernel->device->engine.capabilities;
    for (int i = 0; i < 3; i++) {
        if (launch->grid[i] > can->max_grid[i])
            return fail_launch(kernel, "grid[%d] is %u, and the limit is %u", i, launch->grid[i],
                               can->max_grid[i]);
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

/* Where the image tells, a range is one number. volatile keeps the rare case from costing that one
 * a register. */
static inline bool is_outside(size_t n, const size_t *least, const size_t *span)
{
    return RARELY(n != *least) && n - *(const volatile size_t *)least > *span;
}

static inline bool take_argument(const accel_kernel *kernel, const accel_argument *arguments,
                                 size_t position, void **values)
{
    const accel_buffer *buffer = values[position] = (void *)arguments[position].value;
    size_t bytes = arguments[position].bytes;
    if (RARELY(!buffer))
        return false;
    if (bytes == ACCEL_IS_BUFFER) {
        if (RARELY(buffer->launch_device != kernel->buffer_device[position]))
            return false;
    } else if (is_outside(bytes, &kernel->least_bytes[position], &kernel->span_bytes[position])) {
        return false;
    }
    return true;
}

static COLD accel_status explain_argument(const accel_kernel *kernel,
                                          const accel_argument *arguments, size_t position)
{
    const accel_argument *argument = &arguments[position];
    size_t least_bytes = kernel->least_bytes[position];
    size_t span_bytes = kernel->span_bytes[position];
    const accel_buffer *buffer = argument->value;
    if (argument->bytes != ACCEL_IS_BUFFER) {
        if (!argument->value)
            return fail_launch(kernel, "argument %zu is NULL", position);
        if (least_bytes == ACCEL_IS_BUFFER)
            return fail_launch(kernel, "argument %zu must be a buffer, not a value", position);
        return fail_launch(kernel, "argument %zu has %zu bytes, and must have %s%zu", position,
                           argument->bytes, span_bytes ? "from 1 to " : "",
                           least_bytes + span_bytes);
    }
    if (buffer && buffer->device != kernel->device)
        return ax_fail_mixed("a buffer argument", buffer->device, "the kernel", kernel->device);
    if (kernel->buffer_device[position] != kernel->device)
        return fail_launch(kernel, "argument %zu must be a value, not a buffer", position);
    if (buffer && buffer->bytes)
        return fail_launch(kernel,
                           "argument %zu is host memory that its kernels cannot reach; copy "
                           "it to a device buffer",
                           position);
    return ax_fail(
        ACCEL_ERROR_UNSUPPORTED,
        "%s: launching %s: argument %zu is NULL or empty, which its backend does not take",
        kernel->device->engine.label, kernel->name, position);
}

/* A buffer that is NULL, is empty, or is from a pool. */
static bool take_rare_buffer(const accel_kernel *kernel, const accel_argument *arguments,
                             size_t position, void **values)
{
    static const uintptr_t null_native = 0;
    const accel_compute_table *table = ax_table_of(kernel->device);
    const accel_buffer *buffer = arguments[position].value;
    if (arguments[position].bytes != ACCEL_IS_BUFFER ||
        kernel->buffer_device[position] != kernel->device ||
        (buffer && buffer->device != kernel->device))
        return false;
    if (buffer && buffer->bytes)
        return buffer->native;
    values[position] = (void *)&null_native;
    return !table->view || (table->flags & ACCEL_COMPUTE_NULL_BUFFERS);
}

accel_status ax_check_launch(const accel_kernel *kernel, const accel_launch *launch,
                             const accel_argument *arguments, size_t count, accel_launch *out_shape,
                             void **out_values)
{
    if (is_outside(count, &kernel->least_count, &kernel->span_count))
        return fail_launch(kernel, "it takes %s%zu arguments, not %zu",
                           kernel->span_count ? "at most " : "",
                           kernel->least_count + kernel->span_count, count);
    accel_status status = ACCEL_OK;
    if (launch->struct_size == sizeof *launch)
        *out_shape = *launch;
    else
        status = ax_read_options(out_shape, sizeof *out_shape, launch, "accel_launch");
    if (status != ACCEL_OK)
        return status;
    out_shape->struct_size = sizeof *out_shape;
    for (int i = 1; i < 3; i++) {
        out_shape->grid[i] += !out_shape->grid[i];
        out_shape->block[i] += !out_shape->block[i];
    }
    if (out_shape->block[0] == ACCEL_ANY_BLOCK)
        ax_choose_block(kernel, out_shape);
    status = check_shape(kernel, out_shape);
    for (size_t i = 0; status == ACCEL_OK && i < count; i++)
        if (!take_argument(kernel, arguments, i, out_values) &&
            !take_rare_buffer(kernel, arguments, i, out_values))
            status = explain_argument(kernel, arguments, i);
    return status;
}

static __attribute__((noinline)) accel_status
launch_slowly(accel_queue *queue, accel_kernel *kernel, const accel_launch *launch,
              const accel_argument *arguments, size_t count)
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
    accel_launch shape = {0};
    void *values[ACCEL_MAX_ARGUMENTS];
    accel_status status = ax_check_launch(kernel, launch, arguments, count, &shape, values);
    if (status != ACCEL_OK || !shape.grid[0])
        return status;
    for (size_t i = 0; i < count; i++)
        if (arguments[i].bytes == ACCEL_IS_BUFFER && arguments[i].value &&
            (status = ax_use(queue, arguments[i].value)) != ACCEL_OK)
            return status;
    status = kernel->launch(queue->handle, kernel->handle, &shape, values, arguments, count);
    return ax_queued(queue, status, "launching");
}

static inline bool is_any(ax_signed_quad truths)
{
#ifdef __SSE2__
    return _mm_movemask_epi8((__m128i)truths);
#else
    return truths[0] | truths[1] | truths[2] | truths[3];
#endif
}

static inline ax_signed_quad find_outside(const accel_kernel *kernel, const accel_launch *launch,
                                          size_t half)
{
    ax_quad numbers;
    _Static_assert(2 * sizeof numbers == sizeof *launch,
                   "a longer struct must have its size read first");
    memcpy(&numbers, (const char *)launch + half * sizeof numbers, sizeof numbers);
    return (ax_signed_quad)(numbers - kernel->least[half]) > kernel->span[half];
}

/* Unrolled, the first few cost no counter. */
static inline bool take_arguments(const accel_kernel *kernel, const accel_argument *arguments,
                                  size_t count, void **values)
{
    if (RARELY(!arguments))
        return !count;
#pragma GCC unroll 8
    for (size_t i = 0; i < 8; i++) {
        if (i == count)
            return true;
        if (!take_argument(kernel, arguments, i, values))
            return false;
    }
    for (size_t i = 8; i < count; i++)
        if (!take_argument(kernel, arguments, i, values))
            return false;
    return true;
}

accel_status accel_queue_launch(accel_queue *queue, accel_kernel *kernel,
                                const accel_launch *launch, const accel_argument *arguments,
                                size_t argument_count)
{
    void *values[ACCEL_MAX_ARGUMENTS];
    if (RARELY(!queue) || RARELY(!kernel) || RARELY(kernel->device != queue->device) ||
        RARELY(!launch) || RARELY(!ax_is_usable(queue->device)) ||
        RARELY(is_outside(argument_count, &kernel->least_count, &kernel->span_count)) ||
        RARELY(is_any(find_outside(kernel, launch, 0) | find_outside(kernel, launch, 1))) ||
        RARELY(count_threads(launch) > kernel->max_block_threads) ||
        RARELY(!take_arguments(kernel, arguments, argument_count, values)))
        return launch_slowly(queue, kernel, launch, arguments, argument_count);
    accel_status status =
        kernel->launch(queue->handle, kernel->handle, launch, values, arguments, argument_count);
    return ax_queued(queue, status, "launching");
}
