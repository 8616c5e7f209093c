/* A program that uses the vulkan backend as its users would. */
#ifndef USER_H
#define USER_H

#include <accel/accel.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
/* Both APIs give 0 for success. */
#define MUST(call) CHECK((call) == 0)

extern accel_device *device;
extern accel_queue *queue;

void check(bool holds, const char *text, int line);
accel_kernel *test_kernel(accel_device *on, const char *name);
accel_buffer *new_buffer(accel_device *on, accel_memory_kind kind, size_t bytes);
/* y += a * x, on count floats. */
accel_status saxpy(accel_queue *on, accel_kernel *kernel, uint32_t count, float a, accel_buffer *x,
                   accel_buffer *y);

void large_copies(void);
void small_fills(void);
void backlog(void);
void pinned_order(void);
void until_failure(void);

void own_context(void);
void shared_queue(void);
void missing_barrier(void);

#endif
