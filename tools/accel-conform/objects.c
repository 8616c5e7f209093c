/* What the rules are written with. */
#include "conform.h"

#include <dirent.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_KEPT = 1024,
    MAX_THREADS = 8,
};

typedef enum kept_type {
    MEMORY,
    DEVICE,
    BUFFER,
    QUEUE,
    EVENT,
    LIST,
    MODULE,
    KERNEL
} kept_type;

static struct {
    kept_type type;
    void *handle;
} kept[MAX_KEPT];
static size_t kept_count;

static void *keep(kept_type type, void *handle)
{
    expect(handle && kept_count < MAX_KEPT, "accel-conform is out of memory");
    kept[kept_count].type = type;
    return kept[kept_count++].handle = handle;
}

void release_kept(void)
{
    /* Queued work may still be using the memory. */
    for (size_t i = 0; i < kept_count; i++)
        if (kept[i].type == QUEUE)
            must(accel_queue_wait(kept[i].handle, WAIT_MS));
    while (kept_count) {
        void *handle = kept[--kept_count].handle;
        switch (kept[kept_count].type) {
        case MEMORY:
            free(handle);
            break;
        case DEVICE:
            accel_device_release(handle);
            break;
        case BUFFER:
            accel_buffer_release(handle);
            break;
        case QUEUE:
            accel_queue_release(handle);
            break;
        case EVENT:
            accel_event_release(handle);
            break;
        case LIST:
            accel_list_release(handle);
            break;
        case MODULE:
            accel_module_release(handle);
            break;
        case KERNEL:
            accel_kernel_release(handle);
            break;
        }
    }
}

const void *read_file(const char *path, size_t *out_bytes)
{
    FILE *file = fopen(path, "rb");
    long bytes = file && fseek(file, 0, SEEK_END) == 0 ? ftell(file) : 0;
    expect(bytes > 0 && fseek(file, 0, SEEK_SET) == 0, "cannot read %s", path);
    void *data = keep_memory((size_t)bytes);
    *out_bytes = fread(data, 1, (size_t)bytes, file);
    fclose(file);
    return data;
}

void *keep_memory(size_t bytes)
{
    return keep(MEMORY, calloc(1, bytes));
}

accel_device *keep_device(accel_device *device)
{
    return keep(DEVICE, device);
}

accel_buffer *keep_buffer(accel_buffer *buffer)
{
    return keep(BUFFER, buffer);
}

static accel_queue *keep_queue(accel_queue *queue)
{
    return keep(QUEUE, queue);
}

static accel_event *keep_event(accel_event *event)
{
    return keep(EVENT, event);
}

const char *selector_of(const target *which)
{
    return tool_format("%s %s", which->backend, which->id);
}

accel_device *acquire_target(const subject *s, const target *which)
{
    accel_device *device = NULL;
    must(accel_acquire(s->context, selector_of(which), NULL, &device));
    return device;
}

bool computes(const subject *s)
{
    if (!s->can)
        not_checked("it runs no kernels");
    return s->can != NULL;
}

accel_buffer *new_buffer(accel_device *device, accel_memory_kind kind, size_t bytes)
{
    accel_buffer *buffer = NULL;
    must(accel_buffer_create(device, kind, bytes, &buffer));
    return keep_buffer(buffer);
}

accel_queue *new_queue(accel_device *device, uint32_t flags)
{
    accel_queue_options options = ACCEL_QUEUE_OPTIONS_INIT;
    accel_queue *queue = NULL;
    options.flags = flags;
    must(accel_queue_create(device, &options, &queue));
    return keep_queue(queue);
}

accel_event *new_event(accel_queue *queue)
{
    accel_event *event = NULL;
    must(accel_queue_record(queue, &event));
    return keep_event(event);
}

accel_list *new_list(accel_device *device)
{
    accel_list *list = NULL;
    must(accel_list_create(device, &list));
    return keep(LIST, list);
}

accel_module *new_test_module(accel_device *device)
{
    const void *image = NULL;
    size_t bytes = 0;
    accel_module *loaded = NULL;
    must(accel_device_test_image(device, &image, &bytes));
    must(accel_module_load_memory(device, image, bytes, NULL, &loaded));
    return keep(MODULE, loaded);
}

accel_kernel *new_test_kernel(accel_device *device, const char *name)
{
    accel_kernel *kernel = NULL;
    must(accel_kernel_create(new_test_module(device), name, &kernel));
    return keep(KERNEL, kernel);
}

unsigned char *new_pattern(size_t bytes, unsigned seed)
{
    unsigned char *data = keep_memory(bytes);
    uint32_t state = seed * 2654435761U + 1;
    for (size_t i = 0; i < bytes; i++) {
        state = state * 1664525 + 1013904223;
        data[i] = (unsigned char)(state >> 24);
    }
    return data;
}

accel_buffer *new_filled_buffer(accel_queue *queue, accel_memory_kind kind, const void *data,
                                size_t bytes)
{
    accel_buffer *buffer = new_buffer(accel_queue_device(queue), kind, bytes);
    void *copy = memcpy(keep_memory(bytes), data, bytes); /* the rule may go on to change data */
    must(accel_queue_write(queue, buffer, 0, copy, bytes));
    return buffer;
}

float *new_floats(size_t count, float factor)
{
    float *values = keep_memory(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(i % 97) * factor;
    return values;
}

accel_buffer *new_vector(accel_queue *queue, accel_memory_kind kind, float factor)
{
    return new_filled_buffer(queue, kind, new_floats(VECTOR_FLOATS, factor),
                             VECTOR_FLOATS * sizeof(float));
}

void expect_contents(accel_queue *queue, accel_buffer *buffer, const void *expected,
                     const char *what)
{
    size_t bytes = accel_buffer_bytes(buffer);
    const unsigned char *wanted = expected;
    unsigned char *found = calloc(1, bytes);
    expect(found, "accel-conform is out of memory");
    must(accel_queue_read(queue, found, buffer, 0, bytes));
    must(accel_queue_wait(queue, ACCEL_FOREVER));
    for (size_t i = 0; i < bytes; i++)
        expect(found[i] == wanted[i], "%s: byte %zu of %zu is 0x%02x, not 0x%02x", what, i, bytes,
               found[i], wanted[i]);
    free(found);
}

typedef struct worker {
    pthread_t thread;
    pthread_barrier_t *start;
    void (*function)(void *, unsigned);
    void *shared;
    unsigned number;
} worker;

static void *start_worker(void *argument)
{
    const worker *w = argument;
    pthread_barrier_wait(w->start);
    w->function(w->shared, w->number);
    return NULL;
}

void on_threads(unsigned count, void (*function)(void *shared, unsigned number), void *shared)
{
    worker workers[MAX_THREADS];
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, count);
    for (unsigned i = 0; i < count; i++) {
        workers[i] = (worker){.start = &start, .function = function, .shared = shared, .number = i};
        expect(pthread_create(&workers[i].thread, NULL, start_worker, &workers[i]) == 0,
               "accel-conform cannot start a thread");
    }
    for (unsigned i = 0; i < count; i++)
        pthread_join(workers[i].thread, NULL);
    pthread_barrier_destroy(&start);
}

int count_entries(const char *directory)
{
    DIR *entries = opendir(directory);
    expect(entries, "accel-conform cannot read %s", directory);
    int count = 0;
    while (readdir(entries))
        count++;
    closedir(entries);
    return count;
}
