/* Cards that fail, hang or fill up. */
#include "stories.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void set_flag(const char *name, bool is_set)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", getenv("SIM_DIR"), name);
    assert_int_equal(is_set ? fclose(fopen(path, "w")) : unlink(path), 0);
}

static void assert_works(const card *c)
{
    assert_ok(number(c, c->queue, c->buffer));
    assert_words(c->queue, c->buffer, 0, 1);
}

static void a_sticky_error_loses_one_card(void)
{
    const card *c = &cards[0];
    assert_ok(number(c, c->queue, c->buffer));
    set_flag("lose-0", true);
    assert_fails(accel_queue_wait(c->queue, PATIENCE_MS), ACCEL_ERROR_DEVICE_LOST,
                 "cuda:0: waiting: an illegal memory access was encountered (error 700, CUDA_");
    assert_fails(number(c, c->queue, c->buffer), ACCEL_ERROR_DEVICE_LOST, "was lost earlier");
    assert_works(&cards[1]);
}

static void a_launch_can_be_the_first_to_see_a_loss(void)
{
    set_flag("lose-1", true);
    assert_fails(number(&cards[1], cards[1].queue, cards[1].buffer), ACCEL_ERROR_DEVICE_LOST,
                 "cuda:1: launching");
    assert_works(&cards[0]);
}

static void a_copy_from_a_lost_card_spares_the_other(void)
{
    set_flag("lose-0", true);
    assert_fails(accel_queue_copy(cards[1].queue, cards[1].buffer, 0, cards[0].buffer, 0, BYTES),
                 ACCEL_ERROR_DEVICE_LOST, "cuda:0");
    assert_works(&cards[1]);
}

static void a_wait_for_a_lost_card_spares_the_other(void)
{
    accel_event *event;
    assert_ok(accel_queue_record(cards[0].queue, &event));
    set_flag("lose-0", true);
    assert_fails(accel_queue_after(cards[1].queue, event), ACCEL_ERROR_DEVICE_LOST, "cuda:0");
    accel_event_release(event);
    assert_works(&cards[1]);
}

static void a_hung_card_times_out(void)
{
    const card *c = &cards[0];
    accel_buffer *buffer;
    assert_ok(accel_buffer_create(c->device, ACCEL_MEMORY_DEVICE, BYTES, &buffer));
    set_flag("stall-0", true);
    assert_ok(number(c, c->queue, buffer));
    accel_buffer_release(buffer);
    assert_fails(accel_queue_wait(c->queue, 20), ACCEL_ERROR_TIMEOUT, "20 ms");
    assert_works(&cards[1]);
    set_flag("stall-0", false);
    assert_works(c);
}

/* cuMemFree would wait for the later work too. */
static void later_work_that_hangs_holds_up_no_release(void)
{
    const card *c = &cards[0];
    accel_buffer *buffer;
    accel_queue *other;
    accel_event *done;
    assert_ok(accel_buffer_create(c->device, ACCEL_MEMORY_DEVICE, BYTES, &buffer));
    assert_ok(number(c, c->queue, buffer));
    accel_buffer_release(buffer);
    assert_ok(accel_queue_create(c->device, NULL, &other));
    assert_ok(accel_queue_record(c->queue, &done));
    assert_cu(cuCtxPushCurrent, accel_device_native_context(c->device));
    assert_cu(cuEventSynchronize, accel_event_native(done));
    assert_cu(cuCtxPopCurrent, NULL);

    set_flag("stall-0", true);
    assert_ok(number(c, other, c->buffer));
    assert_ok(accel_queue_wait(c->queue, PATIENCE_MS));
    assert_fails(accel_queue_wait(other, 20), ACCEL_ERROR_TIMEOUT, "20 ms");
    set_flag("stall-0", false);
    accel_event_release(done);
    accel_queue_release(other);
}

/* The simulator, like CUDA, would wait for the card inside a copy within host memory. */
static void nothing_that_is_queued_waits_for_a_hung_card(void)
{
    static uint32_t words[WORDS];
    static const uint32_t seven = 7;
    const card *c = &cards[0];
    accel_buffer *chain[6] = {[4] = c->buffer};
    assert_cu(cuCtxPushCurrent, accel_device_native_context(c->device));
    assert_cu(cuMemHostRegister, words, BYTES, 0); /* so that accel's pin is not mapped */
    assert_ok(accel_buffer_pin(c->device, words, BYTES, 0, &chain[0]));
    assert_ok(accel_buffer_create(c->device, ACCEL_MEMORY_HOST, BYTES, &chain[1]));
    assert_ok(accel_buffer_create(c->device, ACCEL_MEMORY_SHARED, BYTES, &chain[2]));
    assert_ok(accel_buffer_create(c->device, ACCEL_MEMORY_HOST, BYTES, &chain[3]));
    assert_ok(accel_buffer_create(c->device, ACCEL_MEMORY_HOST, BYTES, &chain[5]));

    set_flag("stall-0", true);
    assert_ok(accel_queue_fill(c->queue, chain[0], 0, BYTES, &seven, sizeof seven));
    for (size_t i = 1; i < 6; i++)
        assert_ok(accel_queue_copy(c->queue, chain[i], 0, chain[i - 1], 0, BYTES));
    assert_ok(accel_queue_read(c->queue, words, chain[5], 0, BYTES));
    assert_ok(accel_queue_write(c->queue, chain[1], 0, words, BYTES));
    assert_fails(accel_queue_wait(c->queue, 20), ACCEL_ERROR_TIMEOUT, "20 ms");
    assert_int_equal(words[0], 0);
    set_flag("stall-0", false);

    for (size_t i = 0; i < 6; i++) {
        assert_words(c->queue, chain[i], seven, 0);
        if (chain[i] != c->buffer)
            accel_buffer_release(chain[i]);
    }
    assert_cu(cuMemHostUnregister, words);
    assert_cu(cuCtxPopCurrent, NULL);
}

/* Shared memory goes in stages, and the last of them runs on a queue that the caller cannot see. */
static void a_staged_copy_is_not_done_until_the_other_card_is(void)
{
    accel_queue_options options = ACCEL_QUEUE_OPTIONS_INIT;
    options.bridge_timeout_ms = 200;
    accel_queue *queue;
    accel_buffer *far;
    assert_ok(accel_queue_create(cards[0].device, &options, &queue));
    assert_ok(accel_buffer_create(cards[1].device, ACCEL_MEMORY_SHARED, BYTES, &far));
    set_flag("stall-1", true);
    assert_fails(accel_queue_copy(queue, far, 0, cards[0].buffer, 0, BYTES), ACCEL_ERROR_TIMEOUT,
                 "200 ms");
    set_flag("stall-1", false);
    accel_buffer_release(far);
    accel_queue_release(queue);
}

static void a_full_card_stays_usable(void)
{
    const card *c = &cards[0];
    accel_buffer *buffer;
    size_t most = (size_t)accel_device_capabilities(c->device)->max_allocation_bytes;
    assert_ok(accel_buffer_create(c->device, ACCEL_MEMORY_DEVICE, 1 << 30, &buffer));
    assert_fails(accel_buffer_create(c->device, ACCEL_MEMORY_DEVICE, most, &(accel_buffer *){0}),
                 ACCEL_ERROR_OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY");
    accel_buffer_release(buffer);
    assert_works(c);
}

static void too_much_host_memory_is_called_that(void)
{
    accel_device *device = cards[0].device;
    accel_buffer *none;
    assert_fails(accel_buffer_create(device, ACCEL_MEMORY_HOST, 1 << 30, &none),
                 ACCEL_ERROR_OUT_OF_MEMORY, "cannot lock that much");
    for (accel_memory_kind kind = ACCEL_MEMORY_HOST; kind <= ACCEL_MEMORY_SHARED; kind++)
        assert_fails(accel_buffer_create(device, kind, (size_t)1 << 46, &none),
                     ACCEL_ERROR_OUT_OF_MEMORY, "more than the machine has");
    assert_works(&cards[0]);
}

/* CUDA has read the variable already, so the scan's numbers are not its own. */
static void a_mask_that_is_set_too_late_opens_the_right_card(void)
{
    accel_context *context;
    accel_device *device;
    assert_int_equal(setenv("CUDA_VISIBLE_DEVICES", "1", 1), 0);
    assert_ok(accel_context_create(NULL, &context));
    assert_ok(accel_acquire(context, "cuda:0", NULL, &device));
    assert_string_equal(accel_device_get_info(device)->id,
                        accel_device_get_info(cards[1].device)->id);
    assert_int_equal(accel_device_native_device(device), 1);
    accel_device_release(device);
    accel_context_release(context);
}

const story fault_stories[] = {
    STORY(a_sticky_error_loses_one_card),
    STORY(a_launch_can_be_the_first_to_see_a_loss),
    STORY(a_copy_from_a_lost_card_spares_the_other),
    STORY(a_wait_for_a_lost_card_spares_the_other),
    STORY(a_hung_card_times_out),
    STORY(later_work_that_hangs_holds_up_no_release),
    STORY(nothing_that_is_queued_waits_for_a_hung_card),
    STORY(a_staged_copy_is_not_done_until_the_other_card_is),
    STORY(a_full_card_stays_usable),
    STORY(too_much_host_memory_is_called_that),
    STORY(a_mask_that_is_set_too_late_opens_the_right_card),
    {0},
};
