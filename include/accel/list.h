/* Work that is recorded once and submitted often. Include <accel/accel.h>, which states the common
 * rules; see also memory.h. */
#ifndef ACCEL_LIST_H
#define ACCEL_LIST_H

#include <accel/kernel.h>

/* Launches, fills and copies for one device, in order. Each is a step, and steps are numbered from
 * 0. A list keeps its kernels and buffers alive, and can be changed, submitted again or released
 * while earlier runs are under way. */
typedef struct accel_list accel_list;

#define ACCEL_MAX_STEPS (1 << 20)

/* Errors: UNSUPPORTED (a device without capabilities). */
ACCEL_API ACCEL_MUST_USE accel_status accel_list_create(accel_device *device,
                                                        accel_list **out_list);

/* Takes another reference and returns list. */
ACCEL_API accel_list *accel_list_retain(accel_list *list);
ACCEL_API void accel_list_release(accel_list *list);

ACCEL_API accel_device *accel_list_device(const accel_list *list);

/* How many steps it has, which is also the number that the next will get. */
ACCEL_API size_t accel_list_length(const accel_list *list);

/* Each adds one step, or on failure none. The arguments and checks are those of the accel_queue_
 * call of that name, but all buffers must be of the list's device. To copy from or to the host, use
 * a HOST buffer: its contents are read when the step runs. */
ACCEL_API ACCEL_MUST_USE accel_status accel_list_launch(accel_list *list, accel_kernel *kernel,
                                                        const accel_launch *launch,
                                                        const accel_argument *arguments,
                                                        size_t argument_count);
ACCEL_API ACCEL_MUST_USE accel_status accel_list_fill(accel_list *list, accel_buffer *to,
                                                      size_t to_offset, size_t bytes,
                                                      const void *pattern, size_t pattern_bytes);
ACCEL_API ACCEL_MUST_USE accel_status accel_list_copy(accel_list *list, accel_buffer *to,
                                                      size_t to_offset, accel_buffer *from,
                                                      size_t from_offset, size_t bytes);
ACCEL_API ACCEL_MUST_USE accel_status accel_list_copy_strided(accel_list *list, accel_buffer *to,
                                                              accel_buffer *from,
                                                              const accel_strides *strides);

/* Change one argument, or the shape, of a step that is a launch. Runs that have been submitted keep
 * the old one, and so does the step after a failure. From then on that step costs as much as a
 * single launch, so keep a value that many steps need in a buffer. */
ACCEL_API ACCEL_MUST_USE accel_status accel_list_set_argument(accel_list *list, size_t step,
                                                              size_t position,
                                                              const accel_argument *argument);
ACCEL_API ACCEL_MUST_USE accel_status accel_list_set_launch(accel_list *list, size_t step,
                                                            const accel_launch *launch);

/* Queues the list's steps. The first time on a queue, this blocks while the vendor's runtime makes
 * its own form of them. If a driver refuses a step, those before it have been queued. */
ACCEL_API ACCEL_MUST_USE accel_status accel_queue_submit(accel_queue *queue, accel_list *list);

#endif
