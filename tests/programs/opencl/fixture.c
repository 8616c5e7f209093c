/* opencl_cases FIRST SECOND, which are selectors. */
#include "fixture.h"

#include <stdio.h>

accel_device *devices[2];
accel_queue *queue;

void check_status(accel_status status, accel_status wanted, const char *words, const char *file,
                  int line)
{
    if (status != wanted || !strstr(accel_last_error(), words))
        fail_msg("%s:%d: %s: %s", file, line, accel_status_name(status), accel_last_error());
}

accel_buffer *new_buffer(accel_device *device, accel_memory_kind kind, size_t bytes)
{
    accel_buffer *buffer = NULL;
    OK(accel_buffer_create(device, kind, bytes, &buffer));
    return buffer;
}

uint32_t word_at(accel_queue *on, accel_buffer *buffer, size_t offset)
{
    uint32_t word = 0;
    OK(accel_queue_read(on, &word, buffer, offset, sizeof word));
    OK(accel_queue_wait(on, ACCEL_FOREVER));
    return word;
}

int main(int argc, char **argv)
{
    accel_context *context = NULL;
    if (argc != 3 || accel_context_create(NULL, &context) != ACCEL_OK ||
        accel_acquire(context, argv[1], NULL, &devices[0]) != ACCEL_OK ||
        accel_acquire(context, argv[2], NULL, &devices[1]) != ACCEL_OK ||
        accel_queue_create(devices[0], NULL, &queue) != ACCEL_OK) {
        fprintf(stderr, "%s\n", accel_last_error());
        return 2;
    }
    int failures = run_work_cases() + run_interop_cases();
    accel_queue_release(queue);
    accel_device_release(devices[0]);
    accel_device_release(devices[1]);
    accel_context_release(context);
    return failures != 0;
}
