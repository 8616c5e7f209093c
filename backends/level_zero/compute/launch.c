/* Launches. */
#include "compute.h"

#include <stdlib.h>
#include <string.h>

/* It has its own copy of the arguments, since it may be appended after the caller has gone on. */
typedef struct launch_command {
    lz_command command;
    lz_kernel *kernel;
    ze_group_count_t grid;
    uint32_t block[3];
    size_t shared_bytes;
    uint32_t argument_count;
    /* For each argument, its size and then its bytes. They are padded with zeros to whole words,
     * because for a pointer the driver reads a pointer's size, whatever it is told. */
    uint64_t words[];
} launch_command;

enum {
    USUAL_WORDS = 128
};

static size_t words_for(size_t bytes)
{
    return (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

static size_t size_of(const accel_argument *argument)
{
    return argument->bytes == ACCEL_IS_BUFFER ? sizeof(void *) : argument->bytes;
}

static accel_status check_launch(const lz_kernel *kernel, const accel_launch *launch, size_t count)
{
    /* Intel's driver refuses a wrong size only the first time that it is asked. */
    const uint32_t *block = kernel->required_block;
    if (block[0] && memcmp(block, launch->block, sizeof launch->block) != 0)
        return LZ_FAIL(kernel->gpu, ACCEL_ERROR_INVALID_ARGUMENT,
                       "the kernel was compiled for blocks of %u x %u x %u threads", block[0],
                       block[1], block[2]);
    if (kernel->has_signature || count == kernel->parameter_count ||
        (count + 1 == kernel->parameter_count && launch->shared_bytes > 0))
        return ACCEL_OK;
    return LZ_FAIL(kernel->gpu, ACCEL_ERROR_INVALID_ARGUMENT,
                   "the kernel takes %u arguments, not %zu", kernel->parameter_count, count);
}

static lz_failure set_arguments(const launch_command *launch)
{
    const lz_kernel *kernel = launch->kernel;
    const lz_api *api = &kernel->gpu->api;
    ze_result_t result = LZ_CALL(api, zeKernelSetGroupSize, kernel->handle, launch->block[0],
                                 launch->block[1], launch->block[2]);
    if (result != ZE_RESULT_SUCCESS)
        return (lz_failure){"zeKernelSetGroupSize", result};
    const uint64_t *word = launch->words;
    for (uint32_t i = 0; result == ZE_RESULT_SUCCESS && i < launch->argument_count; i++) {
        result = LZ_CALL(api, zeKernelSetArgumentValue, kernel->handle, i, *word, word + 1);
        word += 1 + words_for(*word);
    }
    /* Local memory is asked for with a size, which cannot be zero, and no value. */
    if (result == ZE_RESULT_SUCCESS && launch->argument_count < kernel->parameter_count)
        result = LZ_CALL(api, zeKernelSetArgumentValue, kernel->handle, launch->argument_count,
                         launch->shared_bytes ? launch->shared_bytes : 1, NULL);
    return (lz_failure){"zeKernelSetArgumentValue", result};
}

static accel_status append_launch(const lz_command *command)
{
    const launch_command *launch = (const launch_command *)command;
    lz_queue *queue = command->queue;
    pthread_mutex_lock(&launch->kernel->lock);
    accel_status status = lz_note_call(queue, set_arguments(launch));
    if (status == ACCEL_OK)
        status = LZ_APPEND(queue, zeCommandListAppendLaunchKernel, queue->list,
                           launch->kernel->handle, &launch->grid, NULL, 0, NULL);
    pthread_mutex_unlock(&launch->kernel->lock);
    return status;
}

/* So that the caller of a late launch still hears of a wrong argument, if that needs no wait. */
static accel_status try_arguments(const launch_command *launch)
{
    if (pthread_mutex_trylock(&launch->kernel->lock) != 0)
        return ACCEL_OK;
    lz_failure call = set_arguments(launch);
    pthread_mutex_unlock(&launch->kernel->lock);
    return lz_check(launch->kernel->gpu, call.function, call.result);
}

/* A pointer can be given as a value, so any argument of its size may name shared memory. */
static lz_delay copy_arguments(launch_command *launch, void **values,
                               const accel_argument *arguments)
{
    bool migrates = false;
    uint64_t *word = launch->words;
    for (uint32_t i = 0; i < launch->argument_count; i++) {
        size_t bytes = size_of(&arguments[i]);
        word[words_for(bytes)] = 0;
        word[0] = bytes;
        memcpy(word + 1, values[i], bytes);
        if (bytes == sizeof(void *) && !migrates)
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): a native is an address or a handle */
            migrates = lz_may_migrate(launch->kernel->gpu, (const void *)word[1]);
        word += 1 + words_for(bytes);
    }
    return migrates ? LZ_UNTIL_MIGRATED : LZ_NO_DELAY;
}

accel_status lz_launch(void *queue_handle, void *kernel_handle, const accel_launch *launch,
                       void **values, const accel_argument *arguments, size_t argument_count)
{
    lz_kernel *kernel = kernel_handle;
    accel_status status = check_launch(kernel, launch, argument_count);
    if (status != ACCEL_OK)
        return status;
    size_t bytes = sizeof(launch_command);
    for (size_t i = 0; i < argument_count; i++)
        bytes += (1 + words_for(size_of(&arguments[i]))) * sizeof(uint64_t);
    union {
        launch_command command;
        uint64_t room[USUAL_WORDS];
    } usual;
    launch_command *command = bytes <= sizeof usual ? &usual.command : malloc(bytes);
    if (!command)
        return accel_fail_memory(kernel->gpu->host);
    *command = (launch_command){
        .command = {queue_handle, append_launch},
        .kernel = kernel,
        .grid = {launch->grid[0], launch->grid[1], launch->grid[2]},
        .block = {launch->block[0], launch->block[1], launch->block[2]},
        .shared_bytes = launch->shared_bytes,
        .argument_count = (uint32_t)argument_count,
    };
    lz_delay delay = copy_arguments(command, values, arguments);
    if (lz_would_defer(queue_handle, delay))
        status = try_arguments(command);
    if (status == ACCEL_OK)
        status = lz_submit(&command->command, bytes, delay);
    if (command != &usual.command)
        free(command);
    return status;
}
