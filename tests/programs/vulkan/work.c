/* What accel-conform's sizes do not reach. */
#include "user.h"

#include <unistd.h>

/* More than the staging buffer, and a multiple of nothing. */
void large_copies(void)
{
    const size_t bytes = (13 << 20) + 5;
    unsigned char *data = malloc(bytes);
    unsigned char *back = calloc(bytes, 1);
    CHECK(data && back);
    for (size_t i = 0; i < bytes; i++)
        data[i] = (unsigned char)(i % 251 + (i >> 20));
    accel_buffer *buffer = new_buffer(device, ACCEL_MEMORY_DEVICE, bytes + 3);
    MUST(accel_queue_write(queue, buffer, 3, data, bytes));
    MUST(accel_queue_read(queue, back, buffer, 3, bytes));
    MUST(accel_queue_wait(queue, ACCEL_FOREVER));
    MUST(memcmp(data, back, bytes));
    accel_buffer_release(buffer);
    free(data);
    free(back);
}

/* Every way in which a fill can miss a word's bounds, in a buffer and in pinned memory. */
void small_fills(void)
{
    enum {
        BYTES = 16
    };
    static _Alignas(4) unsigned char own[BYTES + 4];
    accel_buffer *buffers[2] = {new_buffer(device, ACCEL_MEMORY_DEVICE, BYTES)};
    MUST(accel_buffer_pin(device, own + 2, BYTES, 0, &buffers[1]));
    for (size_t i = 0; i < (size_t)2 * 2 * 4 * 8; i++) {
        size_t size = 1 + i / 2 % 2;
        size_t start = i / 4 % 4 * size;
        size_t bytes = (1 + i / 16) / size * size;
        unsigned char expected[BYTES] = {0};
        unsigned char found[BYTES];
        for (size_t at = 0; at < bytes; at++)
            expected[start + at] = (unsigned char)"\xf1\x02"[at % size];
        MUST(accel_queue_fill(queue, buffers[i % 2], 0, BYTES, "", 1));
        MUST(accel_queue_fill(queue, buffers[i % 2], start, bytes, "\xf1\x02", size));
        MUST(accel_queue_read(queue, found, buffers[i % 2], 0, BYTES));
        MUST(accel_queue_wait(queue, ACCEL_FOREVER));
        MUST(memcmp(found, expected, BYTES));
    }
    accel_buffer_release(buffers[0]);
    accel_buffer_release(buffers[1]);
}

/* Launches that pile up are all run, in order, with no further call. */
void backlog(void)
{
    enum {
        LAUNCHES = 700,
        COUNT = 16384
    };
    const float one = 1;
    accel_kernel *kernel = test_kernel(device, "accel_test_saxpy");
    accel_buffer *x = new_buffer(device, ACCEL_MEMORY_DEVICE, COUNT * sizeof one);
    accel_buffer *y = new_buffer(device, ACCEL_MEMORY_HOST, COUNT * sizeof one);
    volatile float *sums = memset(accel_buffer_host_pointer(y), 0, COUNT * sizeof one);
    MUST(accel_queue_fill(queue, x, 0, COUNT * sizeof one, &one, sizeof one));
    for (int i = 0; i < LAUNCHES; i++)
        MUST(saxpy(queue, kernel, COUNT, 1, x, y));
    for (int waited_ms = 0; sums[COUNT - 1] != LAUNCHES; waited_ms++) {
        CHECK(waited_ms < 60000);
        usleep(1000);
    }
    accel_buffer_release(x);
    accel_buffer_release(y);
    accel_kernel_release(kernel);
}

/* A write takes what earlier work puts into its source, also where only a part of that is pinned.
 */
void pinned_order(void)
{
    static uint32_t words[8];
    const size_t bytes = 32 << 20;
    accel_buffer *buffer = new_buffer(device, ACCEL_MEMORY_DEVICE, bytes);
    accel_buffer *half;
    MUST(accel_buffer_pin(device, words, sizeof words / 2, 0, &half));
    MUST(accel_queue_fill(queue, buffer, 0, bytes, "\7", 1));
    MUST(accel_queue_read(queue, words, buffer, 0, sizeof words / 2));
    MUST(accel_queue_write(queue, buffer, 0, words, sizeof words));
    uint32_t found[8];
    MUST(accel_queue_read(queue, found, buffer, 0, sizeof found));
    MUST(accel_queue_wait(queue, ACCEL_FOREVER));
    CHECK(found[3] == 0x07070707 && found[4] == 0);
    accel_buffer_release(half);
    accel_buffer_release(buffer);
}

/* Prints the first failure of some work, and the status of the call after it. */
void until_failure(void)
{
    accel_kernel *kernel = test_kernel(device, "accel_test_empty");
    accel_status status =
        accel_queue_launch(queue, kernel, &(accel_launch)ACCEL_LAUNCH_1D(1, 1), NULL, 0);
    if (status == ACCEL_OK)
        status = accel_queue_wait(queue, ACCEL_FOREVER);
    printf("%s\t%s\n", accel_status_name(status), accel_last_error());
    printf("%s\t\n", accel_status_name(accel_queue_wait(queue, ACCEL_FOREVER)));
    accel_kernel_release(kernel);
}
