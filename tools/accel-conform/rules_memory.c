/* The rules for buffers, fills and copies. */
#include "conform.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    BYTES = 70001, /* several pages, and a multiple of nothing */
};

static const char *const kind_names[] = {"a device buffer", "a host buffer", "a shared buffer"};

static accel_memory_kind last_kind(const subject *s)
{
    return s->can->features & ACCEL_FEATURE_SHARED_BUFFERS ? ACCEL_MEMORY_SHARED
                                                           : ACCEL_MEMORY_HOST;
}

static void buffers_hold_data(const subject *s)
{
    if (!computes(s))
        return;
    accel_queue *queue = new_queue(s->device, 0);
    for (accel_memory_kind kind = 0; kind <= last_kind(s); kind++) {
        unsigned char *data = new_pattern(BYTES, (unsigned)kind);
        accel_buffer *buffer = new_filled_buffer(queue, kind, data, BYTES);
        unsigned char *host = accel_buffer_host_pointer(buffer);
        expect_contents(queue, buffer, data, kind_names[kind]);
        expect(host || kind == ACCEL_MEMORY_DEVICE, "%s has no host pointer", kind_names[kind]);
        expect((uintptr_t)host % s->can->alignment_bytes == 0, "%s is not aligned",
               kind_names[kind]);
        if (!host)
            continue;
        expect(memcmp(host, data, BYTES) == 0, "the host sees other data in %s", kind_names[kind]);
        host[BYTES - 1] = ++data[BYTES - 1];
        expect_contents(queue, buffer, data, "after the host wrote to it");
    }
}

static void copies_keep_to_their_ranges(const subject *s)
{
    if (!computes(s))
        return;
    accel_queue *queue = new_queue(s->device, 0);
    const unsigned char *source = new_pattern(BYTES, 1);
    for (accel_memory_kind to_kind = 0; to_kind <= last_kind(s); to_kind++) {
        unsigned char *expected = new_pattern(BYTES, 2);
        accel_buffer *to = new_filled_buffer(queue, to_kind, expected, BYTES);
        must(accel_queue_write(queue, to, 3, source, 1001));
        memcpy(expected + 3, source, 1001);
        for (accel_memory_kind kind = 0; kind <= last_kind(s); kind++) {
            size_t offset = 5001 + 10000 * (size_t)kind;
            must(accel_queue_copy(queue, to, offset, new_filled_buffer(queue, kind, source, BYTES),
                                  77, 9001));
            memcpy(expected + offset, source + 77, 9001);
        }
        must(accel_queue_copy(queue, to, BYTES - 1, to, 9, 1));
        expected[BYTES - 1] = expected[9];
        expect_contents(queue, to, expected, kind_names[to_kind]);

        unsigned char part[13] = {0};
        must(accel_queue_read(queue, part + 1, to, 4099, 11));
        must(accel_queue_wait(queue, ACCEL_FOREVER));
        expect(memcmp(part + 1, expected + 4099, 11) == 0 && !part[0] && !part[12],
               "a read at an offset of %s is wrong", kind_names[to_kind]);
    }
}

static void fills_repeat_their_pattern(const subject *s)
{
    if (!computes(s))
        return;
    accel_queue *queue = new_queue(s->device, 0);
    for (accel_memory_kind kind = 0; kind <= last_kind(s); kind++) {
        unsigned char *expected = new_pattern(BYTES, 3);
        accel_buffer *buffer = new_filled_buffer(queue, kind, expected, BYTES);
        for (size_t size = 1; size <= 4; size *= 2) {
            unsigned char pattern[4] = {0x10 + (unsigned char)size, 0x22, 0x33, 0xf4};
            must(accel_queue_fill(queue, buffer, 10001 * size, 1001 * size, pattern, size));
            for (size_t i = 0; i < 1001 * size; i++)
                expected[10001 * size + i] = pattern[i % size];
            explicit_bzero(pattern, sizeof pattern); /* it must have been copied */
        }
        expect_contents(queue, buffer, expected, kind_names[kind]);
    }
}

static void callers_memory_is_pinned(const subject *s)
{
    if (!computes(s))
        return;
    accel_queue *queue = new_queue(s->device, 0);
    const unsigned char *data = new_pattern(BYTES, 4);
    accel_buffer *on_device = new_buffer(s->device, ACCEL_MEMORY_DEVICE, BYTES);
    int file = memfd_create("weights", MFD_CLOEXEC);
    expect(file >= 0 && write(file, data, BYTES) == BYTES, "accel-conform cannot make a file");
    void *weights = mmap(NULL, BYTES, PROT_READ, MAP_PRIVATE, file, 0);
    expect(weights != MAP_FAILED, "accel-conform cannot map a file");
    close(file);

    accel_buffer *pinned = NULL;
    must(accel_buffer_pin(s->device, weights, BYTES, ACCEL_PIN_READ_ONLY, &pinned));
    must(accel_queue_copy(queue, on_device, 0, pinned, 0, BYTES));
    accel_buffer_release(pinned);
    expect(memcmp(weights, data, BYTES) == 0, "the pinned file changed");
    munmap(weights, BYTES);
    expect_contents(queue, on_device, data, "a copy from a mapped file");

    unsigned char *unaligned = (unsigned char *)keep_memory(BYTES + 3) + 3;
    must(accel_buffer_pin(s->device, unaligned, BYTES, 0, &pinned));
    must(accel_queue_copy(queue, keep_buffer(pinned), 0, on_device, 0, BYTES));
    must(accel_queue_wait(queue, WAIT_MS));
    expect(memcmp(unaligned, data, BYTES) == 0, "a copy did not reach the caller's own memory");
}

static void too_much_is_refused(const subject *s)
{
    if (!computes(s))
        return;
    for (accel_memory_kind kind = 0; kind <= last_kind(s); kind++) {
        accel_buffer *buffer = NULL;
        expect_error(accel_buffer_create(s->device, kind, (size_t)1 << 60, &buffer),
                     ACCEL_ERROR_OUT_OF_MEMORY, "asking for an exbibyte");
    }
    accel_queue *queue = new_queue(s->device, 0);
    expect_contents(queue, new_filled_buffer(queue, ACCEL_MEMORY_DEVICE, "after", 5), "after",
                    "afterwards");
}

static void exchange(const subject *s, accel_device *other)
{
    accel_queue *queues[] = {new_queue(s->device, 0), new_queue(other, 0)};
    for (int way = 0; way < 4; way++) {
        accel_queue *sender = queues[way & 1];
        accel_queue *receiver = queues[!(way & 1)];
        accel_queue *copier = queues[way >> 1];
        const unsigned char *source = new_pattern(BYTES, (unsigned)way);
        unsigned char *expected = new_pattern(BYTES, 9);
        accel_buffer *from = new_filled_buffer(sender, ACCEL_MEMORY_DEVICE, source, BYTES);
        accel_buffer *to = new_filled_buffer(receiver, ACCEL_MEMORY_DEVICE, expected, BYTES);
        must(accel_queue_after(copier, new_event(queues[!(way >> 1)])));
        must(accel_queue_copy(copier, to, 11, from, 5, BYTES - 20));
        must(accel_queue_after(receiver, new_event(copier)));
        memcpy(expected + 11, source + 5, BYTES - 20);
        expect_contents(receiver, to, expected,
                        tool_format("a copy with %s", accel_device_get_info(other)->id));
    }
}

/* With the CPU, with the next device of its own backend, and with the next of any other. */
static void devices_exchange_data(const subject *s)
{
    static const target cpu = {.backend = "cpu", .id = "cpu:0"};
    if (!computes(s))
        return;
    exchange(s, keep_device(acquire_target(s, &cpu)));
    size_t count = s->survey->target_count;
    size_t own = (size_t)(s->target - s->survey->targets);
    bool is_done[2] = {false, false};
    for (size_t step = 1; step < count; step++) {
        const target *other = &s->survey->targets[(own + step) % count];
        bool is_peer = strcmp(other->backend, s->target->backend) == 0;
        accel_device *device = NULL;
        /* One that does not open fails its own rules. */
        if (is_done[is_peer] || strcmp(other->id, cpu.id) == 0 ||
            accel_acquire(s->context, selector_of(other), NULL, &device) != ACCEL_OK ||
            !accel_device_capabilities(keep_device(device)))
            continue;
        exchange(s, device);
        is_done[is_peer] = true;
    }
}

const rule memory_rules[] = {
    {"B1", "each kind of buffer holds its data", buffers_hold_data},
    {"B2", "copies keep to their ranges", copies_keep_to_their_ranges},
    {"B3", "fills repeat their pattern", fills_repeat_their_pattern},
    {"B4", "the caller's memory can be pinned, and stays the caller's", callers_memory_is_pinned},
    {"B5", "too much memory is an error that does no harm", too_much_is_refused},
    {"B6", "copies and events cross between devices", devices_exchange_data},
    {0},
};
