/* What the cases of level_zero_cases share. A case that fails ends the program with status 1. */
#ifndef LEVEL_ZERO_CASES_H
#define LEVEL_ZERO_CASES_H

#include <accel/accel.h>
#include <level_zero/ze_api.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == ACCEL_OK)
#define ZE(call) CHECK((call) == ZE_RESULT_SUCCESS)
#define FAILS(status, words, call)                                                                 \
    CHECK((call) == ACCEL_ERROR_##status && strstr(accel_last_error(), words))
void check(bool holds, const char *what, const char *file, int line);

/* A device, with a timing queue and a buffer of WORDS words. */
typedef struct rig {
    accel_device *device;
    accel_queue *queue;
    accel_buffer *buffer;
} rig;

enum {
    WORDS = 64,
    BYTES = WORDS * 4,
    PATIENCE_MS = 50000,
};

rig make_rig(accel_device *device); /* takes over the reference */
void drop_rig(rig *r);
void fill(const rig *r, uint32_t word);
uint32_t last_word(const rig *r);
accel_kernel *test_kernel(const rig *r, const char *name);
/* Makes or removes a file such as "stall-0"; see sim/device.h. */
void set_flag(const char *name, bool on);

/* rigs has one for each selector. The case's own words end in NULL. */
typedef void test_case(rig *rigs, char **words);
test_case host_uses_ours, we_use_the_hosts, foreign_objects;
test_case copies, events, hang, loss, memory, pins, threads, timing;
test_case stalled_transfers, stalled_launch, stalled_list, through_own_memory;
test_case late_failure, give_up;
test_case load, cuts, carried, bad_launches, odd_kernels;

#endif
