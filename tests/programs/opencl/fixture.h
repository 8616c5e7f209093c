/* Cases for two real OpenCL devices of one platform. They run on the first. */
#ifndef OPENCL_FIXTURE_H
#define OPENCL_FIXTURE_H

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <accel/accel.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum {
    PATIENCE_MS = 50000
};

extern accel_device *devices[2];
extern accel_queue *queue;

/* The message of a failure must have words in it. */
#define GIVES(wanted, words, call) check_status(call, wanted, words, __FILE__, __LINE__)
#define OK(call) GIVES(ACCEL_OK, "", call)
#define REFUSED(words, call) GIVES(ACCEL_ERROR_INVALID_ARGUMENT, words, call)
#define CL(call) assert_int_equal(call, CL_SUCCESS)
void check_status(accel_status status, accel_status wanted, const char *words, const char *file,
                  int line);

accel_buffer *new_buffer(accel_device *device, accel_memory_kind kind, size_t bytes);
uint32_t word_at(accel_queue *on, accel_buffer *buffer, size_t offset);

int run_interop_cases(void);
int run_work_cases(void);

#endif
