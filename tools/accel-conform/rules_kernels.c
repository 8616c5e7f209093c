/* The rules for modules and launches, on the plugin's own test kernels. */
#include "conform.h"

#include <string.h>

enum {
    N = VECTOR_FLOATS,
    THREADS = 4,
    ROUNDS = 50,
};

static const struct {
    const char *name;
    int32_t argument_count;
} test_kernels[] = {{"accel_test_empty", 0},
                    {"accel_test_saxpy", 4},
                    {"accel_test_index", 1},
                    {"accel_test_reverse", 2}};

static uint32_t at_most(uint32_t wanted, uint32_t limit)
{
    return wanted < limit ? wanted : limit;
}

static uint32_t block_for(const subject *s, const accel_kernel *kernel)
{
    return at_most(at_most(64, s->can->max_block[0]),
                   accel_kernel_get_info(kernel)->max_block_threads);
}

static void saxpy(const subject *s, accel_queue *queue, accel_kernel *kernel, uint32_t n, float a,
                  accel_buffer *x, accel_buffer *y)
{
    uint32_t block = block_for(s, kernel);
    accel_launch launch = ACCEL_LAUNCH_1D((n + block - 1) / block, block);
    accel_argument arguments[] = {ACCEL_ARGUMENT_VALUE(n), ACCEL_ARGUMENT_VALUE(a),
                                  ACCEL_ARGUMENT_BUFFER(x), ACCEL_ARGUMENT_BUFFER(y)};
    must(accel_queue_launch(queue, kernel, &launch, arguments, COUNT_OF(arguments)));
    explicit_bzero(&n, sizeof n); /* the values must have been copied */
    explicit_bzero(&a, sizeof a);
}

static void kernels_are_found(const subject *s)
{
    if (!computes(s))
        return;
    accel_module *loaded = new_test_module(s->device);
    accel_kernel *kernel = NULL;
    for (size_t i = 0; i < COUNT_OF(test_kernels); i++) {
        must(accel_kernel_create(loaded, test_kernels[i].name, &kernel));
        const accel_kernel_info *info = accel_kernel_get_info(kernel);
        expect(info->argument_count == ACCEL_UNKNOWN ||
                   info->argument_count == test_kernels[i].argument_count,
               "%s is said to take %d arguments", info->name, info->argument_count);
        expect(info->max_block_threads, "%s allows no threads", info->name);
        accel_kernel_release(kernel);
    }
    expect_error(accel_kernel_create(loaded, "accel_test", &kernel), ACCEL_ERROR_NOT_FOUND,
                 "asking for a kernel that is not there");
}

static void arguments_arrive(const subject *s)
{
    if (!computes(s))
        return;
    static const uint32_t needs[] = {0, ACCEL_FEATURE_HOST_ARGUMENTS, ACCEL_FEATURE_SHARED_BUFFERS};
    accel_queue *queue = new_queue(s->device, 0);
    accel_kernel *kernel = new_test_kernel(s->device, "accel_test_saxpy");
    must(accel_queue_launch(queue, new_test_kernel(s->device, "accel_test_empty"),
                            &(accel_launch)ACCEL_LAUNCH_1D(1, 1), NULL, 0));
    for (accel_memory_kind kind = 0; kind <= ACCEL_MEMORY_SHARED; kind++) {
        if (needs[kind] & ~s->can->features)
            continue;
        accel_buffer *x = new_vector(queue, kind, 1);
        accel_buffer *y = new_vector(queue, kind, 2);
        saxpy(s, queue, kernel, N, 3, x, y);
        saxpy(s, queue, kernel, N / 2, 5, x, y);
        float *expected = memcpy(new_floats(N, 5), new_floats(N, 10), N / 2 * sizeof(float));
        expect_contents(queue, y, expected, "the result of two launches");
    }
}

static void views_are_parts(const subject *s)
{
    if (!computes(s))
        return;
    size_t step = s->can->view_alignment_bytes < 4 ? 4 : s->can->view_alignment_bytes;
    size_t first = 2 * step / sizeof(float);
    size_t count = first + N + 1;
    accel_queue *queue = new_queue(s->device, 0);
    float *expected = keep_memory(count * sizeof(float));
    accel_buffer *whole =
        new_filled_buffer(queue, ACCEL_MEMORY_DEVICE, expected, count * sizeof(float));
    accel_buffer *outer = NULL;
    accel_buffer *inner = NULL;
    must(accel_buffer_view(whole, step, step + N * sizeof(float), &outer));
    must(accel_buffer_view(outer, step, N * sizeof(float), &inner));
    accel_buffer_release(outer);
    saxpy(s, queue, new_test_kernel(s->device, "accel_test_saxpy"), N, 2,
          new_vector(queue, ACCEL_MEMORY_DEVICE, 1), inner);
    accel_buffer_release(inner);
    memcpy(expected + first, new_floats(N, 2), N * sizeof(float));
    expect_contents(queue, whole, expected, "a buffer whose view a kernel wrote to");
}

static void grids_have_three_dimensions(const subject *s)
{
    if (!computes(s))
        return;
    accel_kernel *kernel = new_test_kernel(s->device, "accel_test_index");
    accel_launch launch = {sizeof launch, {3, 5, 2}, {4, 2, 3}, 0};
    uint32_t extent[3];
    for (int i = 0; i < 3; i++) {
        bool is_small = accel_kernel_get_info(kernel)->max_block_threads < 24;
        launch.block[i] = is_small ? 1 : at_most(launch.block[i], s->can->max_block[i]);
        launch.grid[i] = at_most(launch.grid[i], s->can->max_grid[i]);
        extent[i] = launch.grid[i] * launch.block[i];
    }
    uint32_t count = extent[0] * extent[1] * extent[2];
    uint32_t *expected = keep_memory((count + 1) * sizeof *expected);
    accel_queue *queue = new_queue(s->device, 0);
    accel_buffer *out =
        new_filled_buffer(queue, ACCEL_MEMORY_DEVICE, expected, (count + 1) * sizeof *expected);
    for (uint32_t i = 0; i < count; i++)
        expected[i] =
            i % extent[0] | i / extent[0] % extent[1] << 10 | i / extent[0] / extent[1] << 20;
    must(
        accel_queue_launch(queue, kernel, &launch, &(accel_argument)ACCEL_ARGUMENT_BUFFER(out), 1));
    expect_contents(queue, out, expected, "the threads' positions");
}

static void shared_memory_reaches_its_limit(const subject *s)
{
    enum {
        BLOCKS = 3
    };
    if (!computes(s))
        return;
    accel_queue *queue = new_queue(s->device, 0);
    accel_kernel *kernel = new_test_kernel(s->device, "accel_test_reverse");
    uint32_t most = at_most(accel_kernel_get_info(kernel)->max_shared_bytes / 4, 1 << 18);
    if (!most)
        not_checked("it has no shared memory");
    for (int round = 0; most && round < 2; round++) {
        uint32_t words = round ? most : at_most(100, most);
        size_t bytes = (size_t)BLOCKS * words * 4;
        const unsigned char *data = new_pattern(bytes, words);
        unsigned char *expected = keep_memory(bytes);
        for (size_t i = 0; i < bytes / 4; i++)
            memcpy(expected + 4 * i, data + 4 * (i - i % words + words - 1 - i % words), 4);
        accel_buffer *buffer = new_filled_buffer(queue, ACCEL_MEMORY_DEVICE, data, bytes);
        accel_launch launch = ACCEL_LAUNCH_1D(BLOCKS, block_for(s, kernel));
        accel_argument arguments[] = {ACCEL_ARGUMENT_BUFFER(buffer), ACCEL_ARGUMENT_VALUE(words)};
        launch.shared_bytes = words * 4;
        must(accel_queue_launch(queue, kernel, &launch, arguments, COUNT_OF(arguments)));
        expect_contents(queue, buffer, expected,
                        tool_format("with %u bytes of shared memory", words * 4));
    }
}

/* Source text that is cut between two kernels still compiles, but cannot have them all. */
static void expect_incomplete(const subject *s, const void *image, size_t bytes)
{
    accel_module *loaded = NULL;
    mark_last_error();
    accel_status status = accel_module_load_memory(s->device, image, bytes, NULL, &loaded);
    if (status != ACCEL_OK) {
        check_error(status, ACCEL_ERROR_BAD_FORMAT,
                    tool_format("an image cut to %zu bytes", bytes));
        return;
    }
    for (size_t i = 0; status == ACCEL_OK && i < COUNT_OF(test_kernels); i++) {
        accel_kernel *kernel = NULL;
        status = accel_kernel_create(loaded, test_kernels[i].name, &kernel);
        accel_kernel_release(kernel);
    }
    expect(status != ACCEL_OK, "an image cut to %zu bytes was taken as whole", bytes);
    accel_module_release(loaded);
}

static void bad_images_are_refused(const subject *s)
{
    if (!computes(s))
        return;
    const void *image = NULL;
    size_t bytes = 0;
    accel_module *loaded = NULL;
    must(accel_device_test_image(s->device, &image, &bytes));
    expect_error(accel_module_load_memory(s->device, new_pattern(4096, 5), 4096, NULL, &loaded),
                 ACCEL_ERROR_BAD_FORMAT, "an image of random bytes");
    const size_t lengths[] = {4, 68, bytes / 2};
    for (size_t i = 0; i < COUNT_OF(lengths); i++)
        if (lengths[i] && lengths[i] <= bytes / 2)
            expect_incomplete(s, image, lengths[i]);
    new_test_kernel(s->device, "accel_test_empty");
}

static void handles_go_in_any_order(const subject *s)
{
    if (!computes(s))
        return;
    accel_device *device = acquire_target(s, s->target);
    accel_queue *queue = accel_queue_retain(new_queue(device, 0));
    accel_kernel *kernel = accel_kernel_retain(new_test_kernel(device, "accel_test_saxpy"));
    accel_buffer *x = accel_buffer_retain(new_vector(queue, ACCEL_MEMORY_DEVICE, 1));
    accel_buffer *y = accel_buffer_retain(new_vector(queue, ACCEL_MEMORY_DEVICE, 0));
    release_kept();
    accel_device_release(device);
    for (int i = 0; i < ROUNDS; i++)
        saxpy(s, queue, kernel, N, 1, x, y);
    accel_kernel_release(kernel);
    accel_buffer_release(x);
    accel_event *done = new_event(queue);
    accel_queue_release(queue);
    accel_queue *later = new_queue(accel_buffer_device(keep_buffer(y)), 0);
    must(accel_queue_after(later, done));
    expect_contents(later, y, new_floats(N, ROUNDS),
                    "the result of work whose handles were released");
}

typedef struct crew {
    const subject *s;
    accel_kernel *kernel;
    accel_queue *common_queue;
    accel_buffer *x;
    const float *expected[THREADS];
} crew;

/* Half of the threads share a queue, and all share the kernel. */
static void work_on_thread(void *shared, unsigned number)
{
    const crew *c = shared;
    accel_queue *queue = number % 2 ? accel_queue_retain(c->common_queue) : NULL;
    accel_buffer *y = NULL;
    if (!queue)
        must(accel_queue_create(c->s->device, NULL, &queue));
    must(accel_buffer_create(c->s->device, ACCEL_MEMORY_DEVICE, N * sizeof(float), &y));
    must(accel_queue_fill(queue, y, 0, N * sizeof(float), "", 1));
    for (int i = 0; i < ROUNDS; i++) {
        saxpy(c->s, queue, c->kernel, N, (float)number + 1, c->x, y);
        if (i % 16 == 0)
            must(accel_queue_wait(queue, WAIT_MS));
    }
    expect_contents(queue, y, c->expected[number], "one thread's result");
    accel_buffer_release(y);
    accel_queue_release(queue);
}

static void threads_share_handles(const subject *s)
{
    if (!computes(s))
        return;
    crew c = {
        s, new_test_kernel(s->device, "accel_test_saxpy"), new_queue(s->device, 0), NULL, {0}};
    c.x = new_vector(c.common_queue, ACCEL_MEMORY_DEVICE, 1);
    must(accel_queue_wait(c.common_queue, WAIT_MS));
    for (int i = 0; i < THREADS; i++)
        c.expected[i] = new_floats(N, (float)(ROUNDS * (i + 1)));
    on_threads(THREADS, work_on_thread, &c);
}

const rule kernel_rules[] = {
    {"K1", "the test kernels load, and no others are found", kernels_are_found},
    {"K2", "a launch copies its arguments and gets them to the kernel", arguments_arrive},
    {"K3", "a view is a part of its buffer", views_are_parts},
    {"K4", "grids and blocks have three dimensions", grids_have_three_dimensions},
    {"K5", "shared memory works up to its stated limit", shared_memory_reaches_its_limit},
    {"K6", "a damaged image is an error that does no harm", bad_images_are_refused},
    {"K7", "handles can be released in any order, with work under way", handles_go_in_any_order},
    {"K8", "threads can share devices, queues and kernels", threads_share_handles},
    {0},
};
