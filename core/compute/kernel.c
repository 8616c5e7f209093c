#include "compute/kernel.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_NAME_BYTES = 64 * 1024,
    MAX_VALUE_BYTES = 32 * 1024,
    USUAL_BLOCK_THREADS = 256, /* whole warps and wavefronts, on every GPU */
};

static void set_parameter(accel_kernel *kernel, size_t position, uint8_t kind, uint32_t bytes)
{
    bool fits_buffer = kind == ACCEL_PARAMETER_BUFFER ||
                       (kind == ACCEL_PARAMETER_ANY && (!bytes || bytes == sizeof(uintptr_t)));
    kernel->buffer_device[position] = fits_buffer ? kernel->device : (const accel_device *)kernel;
    kernel->least_bytes[position] = bytes;
    if (kind == ACCEL_PARAMETER_BUFFER) {
        kernel->least_bytes[position] = ACCEL_IS_BUFFER;
    } else if (!bytes) {
        kernel->least_bytes[position] = 1;
        kernel->span_bytes[position] = MAX_VALUE_BYTES - 1;
    }
}

static void set_range(accel_kernel *kernel, int half, ax_quad least, ax_quad most)
{
    kernel->least[half] = least + (uint32_t)INT32_MIN;
    kernel->span[half] = (ax_signed_quad)(most - kernel->least[half]);
}

static void set_limits(accel_kernel *kernel, const accel_compute_kernel *made)
{
    const accel_capabilities *can = &kernel->device->engine.capabilities;
    const uint32_t *grid = can->max_grid;
    const uint32_t *block = can->max_block;
    set_range(kernel, 0, (ax_quad){sizeof(accel_launch), 1, 1, 1},
              (ax_quad){sizeof(accel_launch), grid[0], grid[1], grid[2]});
    set_range(kernel, 1, (ax_quad){1, 1, 1, 0},
              (ax_quad){block[0], block[1], block[2], made->max_shared_bytes});
    kernel->max_block_threads = made->max_block_threads;
    kernel->best_block_threads = made->best_block_threads;
    memcpy(kernel->fixed_block, made->fixed_block, sizeof kernel->fixed_block);
    kernel->least_count = made->argument_count < 0 ? 0 : (size_t)made->argument_count;
    kernel->span_count = made->argument_count < 0 ? ACCEL_MAX_ARGUMENTS : 0;
    for (size_t i = 0; i < ACCEL_MAX_ARGUMENTS; i++)
        set_parameter(kernel, i, made->argument_kinds[i], made->argument_bytes[i]);
    kernel->info = (accel_kernel_info){
        .struct_size = sizeof kernel->info,
        .argument_count = made->argument_count < 0 ? ACCEL_UNKNOWN : made->argument_count,
        .max_block_threads = made->max_block_threads,
        .max_shared_bytes = made->max_shared_bytes,
        .name = kernel->name,
    };
}

accel_status accel_kernel_create(accel_module *loaded, const char *name, accel_kernel **out_kernel)
{
    AX_BEGIN(loaded, out_kernel);
    if (!name)
        return ax_fail_null("name");
    accel_device *device = loaded->device;
    size_t name_bytes = strnlen(name, MAX_NAME_BYTES) + 1;
    if (name_bytes > MAX_NAME_BYTES)
        return ax_fail(ACCEL_ERROR_INVALID_ARGUMENT, "the kernel's name is longer than 64 KiB");
    if (!ax_is_usable(device))
        return ax_refuse(device);
    accel_kernel *kernel = calloc(1, sizeof *kernel + name_bytes);
    if (!kernel)
        return ax_fail_memory();

    const accel_compute_table *table = ax_table_of(device);
    accel_compute_kernel made = {
        .struct_size = sizeof made,
        .argument_count = ACCEL_UNKNOWN,
        .max_block_threads = device->engine.capabilities.max_block_threads,
        .max_shared_bytes = device->engine.capabilities.max_shared_bytes,
        .argument_bytes = (uint32_t[ACCEL_MAX_ARGUMENTS]){0},
        .argument_kinds = (uint8_t[ACCEL_MAX_ARGUMENTS]){0},
        .best_block_threads = USUAL_BLOCK_THREADS,
    };
    accel_status status = table->create_kernel(loaded->handle, name, &made);
    if (status == ACCEL_OK && made.argument_count > ACCEL_MAX_ARGUMENTS) {
        table->destroy_kernel(made.handle);
        status = ax_fail(ACCEL_ERROR_UNSUPPORTED, "it has %d arguments, and the limit is %d",
                         made.argument_count, ACCEL_MAX_ARGUMENTS);
    }
    if (status != ACCEL_OK) {
        free(kernel);
        ax_set_error("\"%.256s\": %s", name, accel_last_error());
        return ax_note_failure(device, status, "getting a kernel");
    }
    accel_escape_text(name, kernel->name, name_bytes);
    kernel->references = 1;
    kernel->device = device;
    kernel->module = accel_module_retain(loaded);
    kernel->handle = made.handle;
    kernel->launch = table->launch;
    set_limits(kernel, &made);
    *out_kernel = kernel;
    return ACCEL_OK;
}

accel_kernel *accel_kernel_retain(accel_kernel *kernel)
{
    if (kernel)
        ax_count_up(&kernel->references);
    return kernel;
}

static void destroy_kernel(ax_deferred *deferred, bool call_plugin)
{
    accel_kernel *kernel = AX_CONTAINER(accel_kernel, deferred, deferred);
    if (call_plugin)
        ax_table_of(kernel->device)->destroy_kernel(kernel->handle);
    free(kernel);
}

void accel_kernel_release(accel_kernel *kernel)
{
    if (!kernel || !ax_count_down(&kernel->references))
        return;
    accel_module *loaded = kernel->module;
    ax_retire(kernel->device, &kernel->deferred, destroy_kernel);
    accel_module_release(loaded);
}

const accel_kernel_info *accel_kernel_get_info(const accel_kernel *kernel)
{
    return kernel ? &kernel->info : NULL;
}
