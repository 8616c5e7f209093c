/* Queues and events. Include <accel/accel.h>, which states the common rules; see also memory.h. */
#ifndef ACCEL_QUEUE_H
#define ACCEL_QUEUE_H

#include <accel/memory.h>

/* Work that a device does in order, while the host goes on. Two queues are ordered only by events.
 * Work that is queued when the queue is released is still done. */
typedef struct accel_queue accel_queue;

/* One point in one queue's work. It is reached once and stays so. */
typedef struct accel_event accel_event;

enum {
    /* Its events note the time, for accel_event_elapsed. That costs a little on every event. */
    ACCEL_QUEUE_TIMING = 1 << 0,
};

typedef struct accel_queue_options {
    uint32_t struct_size;
    uint32_t flags; /* ACCEL_QUEUE_* */
    /* The limit for each wait that the host makes on this queue's behalf, where two devices cannot
     * reach each other. By default a minute; ACCEL_FOREVER for none. */
    int64_t bridge_timeout_ms;
} accel_queue_options;

/* clang-format off */
#define ACCEL_QUEUE_OPTIONS_INIT {sizeof(accel_queue_options), 0, 0}
/* clang-format on */

/* options may be NULL. Errors: UNSUPPORTED (a device without capabilities). */
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_create(accel_device *device,
                                                         const accel_queue_options *options,
                                                         accel_queue **out_queue);

/* Takes another reference and returns queue. The last release blocks only for copies that reach
 * into another device. */
ACCEL_API accel_queue *accel_queue_retain(accel_queue *queue);
ACCEL_API void accel_queue_release(accel_queue *queue);

ACCEL_API accel_device *accel_queue_device(const accel_queue *queue);

/* A DEVICE buffer from the queue's pool, which the host cannot reach. Once it is released, the
 * queue's next allocation can have its memory at once, with no call to the vendor: the queue's
 * order keeps the two uses apart. Another queue that uses it is first held back until the earlier
 * use has ended, and the memory then leaves the pool. The buffer keeps its queue alive. Blocks as
 * accel_buffer_create does, if the pool has nothing between that size and about twice it. */
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_allocate(accel_queue *queue, size_t bytes,
                                                           accel_buffer **out_buffer);

/* Gives the device the memory that lies unused in the queue's pool. That also happens when an
 * allocation finds the device full, and at the queue's last release. */
ACCEL_API void accel_queue_trim(accel_queue *queue);

/* Repeats a pattern of 1, 2 or 4 bytes. The range's start and length must be multiples of that. */
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_fill(accel_queue *queue, accel_buffer *to,
                                                       size_t to_offset, size_t bytes,
                                                       const void *pattern, size_t pattern_bytes);

/* Copy from and to the host. The host's memory is not copied first: leave it alone until the work
 * is done. Unless that memory is pinned, a vendor's runtime may block here until earlier work is
 * done, with no limit, so wait with a timeout first if the device may hang. */
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_write(accel_queue *queue, accel_buffer *to,
                                                        size_t to_offset, const void *from,
                                                        size_t bytes);
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_read(accel_queue *queue, void *to,
                                                       accel_buffer *from, size_t from_offset,
                                                       size_t bytes);

/* Copies between ranges that do not overlap. One of the buffers may be another device's, of any
 * vendor. If the two devices have no direct path, the copy is staged through the host, and this
 * blocks until it is done. So it does if the other device's buffer is from accel_buffer_pin.
 * Errors: TIMEOUT, only then, which leaves the range undefined, and that memory still in use. */
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_copy(accel_queue *queue, accel_buffer *to,
                                                       size_t to_offset, accel_buffer *from,
                                                       size_t from_offset, size_t bytes);

/* Planes of rows of bytes, in two buffers. All sizes are in bytes. A stride runs from the start of
 * one row or plane to the start of the next. Zero stands for row_bytes as a row's stride, and for
 * rows times that stride as a plane's. */
typedef struct accel_strides {
    uint32_t struct_size;
    uint32_t reserved;
    size_t row_bytes;
    size_t rows; /* in each plane */
    size_t planes;
    size_t to_offset;
    size_t to_row_stride;
    size_t to_plane_stride;
    size_t from_offset;
    size_t from_row_stride;
    size_t from_plane_stride;
} accel_strides;

/* clang-format off */
#define ACCEL_STRIDES_INIT(row_bytes, rows) {sizeof(accel_strides), 0, (row_bytes), (rows), 1, 0, 0, 0, 0, 0, 0}
/* clang-format on */

/* As accel_queue_copy, for each row. Rows may interleave in one buffer, but not overlap. With no
 * bytes, rows or planes, nothing is copied. */
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_copy_strided(accel_queue *queue, accel_buffer *to,
                                                               accel_buffer *from,
                                                               const accel_strides *strides);

/* Blocks until the work that has been queued so far is done. Errors: TIMEOUT. */
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_wait(accel_queue *queue, int64_t timeout_ms);

/* A new event, which is reached when the work that has been queued so far is done. */
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_record(accel_queue *queue,
                                                         accel_event **out_event);

/* Holds the queue's later work back until the event is reached. If the event is another device's
 * and the two cannot signal each other, the host blocks instead. Errors: TIMEOUT, only then. */
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_after(accel_queue *queue, accel_event *event);

/* Takes another reference and returns event. */
ACCEL_API accel_event *accel_event_retain(accel_event *event);
ACCEL_API void accel_event_release(accel_event *event);

/* Blocks until the event is reached. Errors: TIMEOUT. */
ACCEL_API ACCEL_MUST_USE accel_status accel_event_wait(accel_event *event, int64_t timeout_ms);

/* Sets *out_reached to 1 or 0. Never blocks. */
ACCEL_API ACCEL_MUST_USE accel_status accel_event_query(accel_event *event, int32_t *out_reached);

/* A descriptor for poll, select or epoll. It becomes readable, and stays so, when the event is
 * reached or its work has failed; accel_event_query tells which. It belongs to the event, so do not
 * close it. After a failure it is -1. Errors: IO (the process has no descriptor left). */
ACCEL_API ACCEL_MUST_USE accel_status accel_event_descriptor(accel_event *event, int *out_fd);

/* The device's time between two events of its ACCEL_QUEUE_TIMING queues. Never blocks.
 * Errors: BUSY if one has not been reached. */
ACCEL_API ACCEL_MUST_USE accel_status accel_event_elapsed(accel_event *start, accel_event *end,
                                                          int64_t *out_ns);

#endif
