/* Two devices of the flawed plugin, each with a queue that a test can hold back. */
#ifndef RIG_H
#define RIG_H

#include "acme.h"

#include <stdatomic.h>

#define GATE_KERNELS BUILD_DIR "/tests/plugins/gate/accel-kernels.so"
#define LASTING_KERNELS BUILD_DIR "/tests/plugins/gate/accel-lasting.so"
#define assert_invalid(call, part) assert_fails(call, ACCEL_ERROR_INVALID_ARGUMENT, part)

enum {
    BYTES = 4096
};

typedef struct rig {
    accel_device *device;
    accel_queue *queue;
    accel_buffer *buffer;
    accel_kernel *saxpy;
    accel_kernel *gate;
    atomic_int is_open;
} rig;

extern accel_context *context;
extern rig rigs[2];
extern rig *const first;
extern rig *const second;
extern const accel_launch single;

/* From the test image if path is NULL. */
accel_kernel *kernel_from(accel_device *device, const char *path, const char *name);
int set_up(void **state);
int tear_down(void **state);
/* Holds the queue until is_open is set. */
void hold(rig *r);
void assert_usable(rig *r);

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

#endif
