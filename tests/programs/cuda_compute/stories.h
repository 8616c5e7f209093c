/* What only the cuda backend does, told by a program that also calls the driver API itself. */
#ifndef STORIES_H
#define STORIES_H

#include <cuda.h>
#include <unit.h>

/* Calls the driver under the name that cuda.h maps function to. */
#define CU(function, ...) CU_NAMED(function, __VA_ARGS__)
#define CU_NAMED(symbol, ...)                                                                      \
    (__extension__(__typeof__(symbol) *) find_symbol(#symbol))(__VA_ARGS__)
#define assert_cu(...) assert_int_equal(CU(__VA_ARGS__), CUDA_SUCCESS)
void *find_symbol(const char *name);

enum {
    WORDS = 64,
    BYTES = WORDS * sizeof(uint32_t),
    PATIENCE_MS = 30000,
};

typedef struct card {
    accel_device *device;
    accel_queue *queue;
    accel_buffer *buffer;
    accel_kernel *index;
} card;

/* cuda:0 and cuda:1, which are open during each story of the lists below. */
extern card cards[2];
extern accel_context *library;

accel_kernel *test_kernel(accel_device *device, const char *name);
/* Queues a kernel that writes each word's position into it. */
accel_status number(const card *on, accel_queue *queue, accel_buffer *buffer);
/* Word i of the buffer is first + i * step. */
void assert_words(accel_queue *queue, accel_buffer *buffer, uint32_t first, uint32_t step);
CUcontext current_context(void);

typedef struct story {
    const char *name;
    void (*tell)(void);
} story;

#define STORY(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
extern const story interop_stories[];
extern const story fault_stories[];

#endif
