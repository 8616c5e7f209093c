/* A program that uses AMD GPUs through both accel and HIP, as an inference runtime would. */
#ifndef USER_H
#define USER_H

#include <accel/accel.h>
#include <hip/hip_runtime_api.h>
#include <stdbool.h>

void check(bool holds, const char *what, const char *file, int line);
void *hip_function(const char *name);

#define CHECK(condition) check(condition, #condition, __FILE__, __LINE__)
#define OK(call) CHECK((call) == ACCEL_OK)
#define FAILS(call, status, words)                                                                 \
    CHECK((call) == ACCEL_ERROR_##status && strstr(accel_last_error(), words))
#define HIP_RESULT(name, ...) (__extension__(__typeof__(name) *) hip_function(#name))(__VA_ARGS__)
#define HIP(name, ...) CHECK(HIP_RESULT(name, __VA_ARGS__) == hipSuccess)

typedef struct gpu {
    accel_device *device;
    accel_queue *queue;
} gpu;

/* main.c */
extern accel_context *context;
gpu open_gpu(const char *selector);
void close_gpu(gpu g);
accel_buffer *new_buffer(gpu g, size_t bytes);
accel_kernel *test_kernel(gpu g, const char *name);

/* sharing.c */
void keep_manners(void);
void share_objects(void);
void capture_graph(void);
void tell_memory_apart(void);
void pin_twice(void);
void pin_read_only(void);
void copy_partly_pinned(void);

/* stalls.c */
/* Makes or removes a file in SIM_DIR. */
void set_flag(const char *name, bool is_set);
void hang_then_lose(void);
void queue_while_stalled(void);
void release_beside_a_stalled_stream(void);

/* faults.c */
void pass_limits(void);
void damage_image(const char *path);

#endif
