/* All the launches for a token are recorded once, as one list. Only the first takes the token and
 * its position, so only that one changes between runs. */
#include "transformer.h"
#include "shapes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define BUFFER ACCEL_ARGUMENT_BUFFER
#define VALUE ACCEL_ARGUMENT_VALUE

/* Adds a launch of a grid of x by y blocks. */
#define RECORD(r, kernel, x, y, ...)                                                               \
    check(accel_list_launch((r)->list, (r)->kernel,                                                \
                            &(accel_launch){sizeof(accel_launch), {x, y, 1}, {THREADS, 1, 1}, 0},  \
                            (accel_argument[]){__VA_ARGS__},                                       \
                            sizeof((accel_argument[]){__VA_ARGS__}) / sizeof(accel_argument)))

enum {
    EMBED_STEP = 0,
    TOKEN_ARGUMENT = 4,
    POSITION_ARGUMENT = 5,
};

struct transformer {
    accel_queue *queue;
    accel_list *list;
    accel_buffer *prediction; /* in the host's memory */
    uint32_t position;
};

/* What recording needs. The list keeps alive all that it uses, so none of this is kept. */
typedef struct recorder {
    header h;
    const uint16_t *unread;
    accel_device *device;
    accel_queue *queue;
    accel_list *list;
    accel_kernel *embed, *norm_rms, *multiply, *remember, *attend, *gate, *choose;
    accel_buffer *x;      /* the residual stream */
    accel_buffer *normed; /* x, as the input of a matrix */
    accel_buffer *qkv;    /* the heads of the queries, the keys and the values */
    accel_buffer *mixed;  /* what the attention gives */
    accel_buffer *both;   /* the feed-forward network's gate, and then what it gates */
    accel_buffer *now;    /* the position */
    accel_buffer *turns;  /* for each position: cosines, and then sines */
} recorder;

void check(accel_status status)
{
    if (status != ACCEL_OK) {
        fprintf(stderr, "runtime: %s\n", accel_last_error());
        exit(status == ACCEL_ERROR_BAD_SELECTOR ? 2 : EXIT_FAILURE);
    }
}

static void *allocate(size_t count, size_t bytes)
{
    void *memory = calloc(count, bytes);
    if (!memory) {
        fputs("runtime: out of memory\n", stderr);
        exit(EXIT_FAILURE);
    }
    return memory;
}

static uint32_t divide_up(uint32_t count, uint32_t part)
{
    return (count + part - 1) / part;
}

/* For floats, or numbers of their size. */
static accel_buffer *make_vector(const recorder *r, size_t count)
{
    accel_buffer *buffer = NULL;
    check(accel_buffer_create(r->device, ACCEL_MEMORY_DEVICE, count * sizeof(float), &buffer));
    return buffer;
}

/* The file has the tensors in the order in which they are used. */
static accel_buffer *read_tensor(recorder *r, size_t rows, size_t columns)
{
    accel_buffer *buffer = NULL;
    size_t bytes = rows * columns * sizeof *r->unread;
    check(accel_buffer_create(r->device, ACCEL_MEMORY_DEVICE, bytes, &buffer));
    check(accel_queue_write(r->queue, buffer, 0, r->unread, bytes));
    r->unread += rows * columns;
    return buffer;
}

/* The host works these out, since a GPU's sine of a large angle can be far off. */
static accel_buffer *make_turns(const recorder *r, uint32_t positions)
{
    size_t size = r->h.head_size, count = positions * size;
    float *turns = allocate(count, sizeof *turns);
    for (size_t pair = 0; pair < size / 2; pair++) {
        double speed = pow(r->h.theta, -2.0 * (double)pair / (double)size);
        for (uint32_t position = 0; position < positions; position++) {
            turns[position * size + pair] = (float)cos(position * speed);
            turns[position * size + size / 2 + pair] = (float)sin(position * speed);
        }
    }
    accel_buffer *buffer = make_vector(r, count);
    check(accel_queue_write(r->queue, buffer, 0, turns, count * sizeof *turns));
    check(accel_queue_wait(r->queue, ACCEL_FOREVER));
    free(turns);
    return buffer;
}

static void record_norm(recorder *r)
{
    accel_buffer *scales = read_tensor(r, 1, r->h.width);
    RECORD(r, norm_rms, 1, 1, BUFFER(scales), BUFFER(r->x), BUFFER(r->normed), VALUE(r->h.width),
           VALUE(r->h.epsilon));
    accel_buffer_release(scales);
}

static uint32_t length_of(const accel_buffer *vector)
{
    return (uint32_t)(accel_buffer_bytes(vector) / sizeof(float));
}

/* The product is added to the residual stream, and replaces any other vector. With no matrix, the
 * file's next is taken. */
static void record_product(recorder *r, accel_buffer *matrix, accel_buffer *in, accel_buffer *out)
{
    uint32_t rows = length_of(out), columns = length_of(in), adds = out == r->x;
    matrix = matrix ? accel_buffer_retain(matrix) : read_tensor(r, rows, columns);
    RECORD(r, multiply, divide_up(rows, ROWS_PER_BLOCK), 1, BUFFER(matrix), BUFFER(in), BUFFER(out),
           VALUE(rows), VALUE(columns), VALUE(adds));
    accel_buffer_release(matrix);
}

static void record_layer(recorder *r, uint32_t positions)
{
    const header *h = &r->h;
    accel_buffer *cache = make_vector(r, (size_t)positions * 2 * h->shared_heads * h->head_size);
    record_norm(r);
    record_product(r, NULL, r->normed, r->qkv);
    RECORD(r, remember, 1, 1, BUFFER(r->qkv), BUFFER(cache), BUFFER(r->turns), BUFFER(r->now),
           VALUE(h->heads), VALUE(h->shared_heads), VALUE(h->head_size));
    RECORD(r, attend, h->heads, divide_up(h->head_size, THREADS), BUFFER(r->qkv), BUFFER(cache),
           BUFFER(r->mixed), BUFFER(r->now), VALUE(h->heads), VALUE(h->shared_heads),
           VALUE(h->head_size));
    record_product(r, NULL, r->mixed, r->x);
    accel_buffer_release(cache);

    accel_buffer *gated = NULL;
    check(accel_buffer_view(r->both, 0, h->hidden * sizeof(float), &gated));
    record_norm(r);
    record_product(r, NULL, r->normed, r->both);
    RECORD(r, gate, divide_up(h->hidden, THREADS), 1, BUFFER(r->both), VALUE(h->hidden));
    record_product(r, NULL, gated, r->x);
    accel_buffer_release(gated);
}

static void record_token(recorder *r, uint32_t positions, accel_buffer *prediction)
{
    const header *h = &r->h;
    const uint32_t unset = 0;
    accel_buffer *embeddings = read_tensor(r, h->vocabulary, h->width);
    accel_buffer *logits = make_vector(r, h->vocabulary), *best = make_vector(r, 1);
    RECORD(r, embed, 1, 1, BUFFER(embeddings), BUFFER(r->x), BUFFER(r->now), VALUE(h->width),
           VALUE(unset), VALUE(unset));
    for (uint32_t layer = 0; layer < h->layers; layer++)
        record_layer(r, positions);
    record_norm(r);
    record_product(r, h->is_tied ? embeddings : NULL, r->normed, logits);
    RECORD(r, choose, 1, 1, BUFFER(logits), BUFFER(best), VALUE(h->vocabulary));
    check(accel_list_copy(r->list, prediction, 0, best, 0, sizeof(uint32_t)));
    accel_buffer_release(best);
    accel_buffer_release(logits);
    accel_buffer_release(embeddings);
}

transformer *transformer_create(accel_device *device, accel_module *kernels, const weights *file,
                                uint32_t positions)
{
    transformer *t = allocate(1, sizeof *t);
    check(accel_queue_create(device, NULL, &t->queue));
    check(accel_list_create(device, &t->list));
    check(accel_buffer_create(device, ACCEL_MEMORY_HOST, sizeof(uint32_t), &t->prediction));

    recorder r = {*file->header, file->tensors, device, t->queue, .list = t->list};
    const struct {
        const char *name;
        accel_kernel **kernel;
    } named[] = {{"embed", &r.embed},       {"norm_rms", &r.norm_rms}, {"multiply", &r.multiply},
                 {"remember", &r.remember}, {"attend", &r.attend},     {"gate", &r.gate},
                 {"choose", &r.choose}};
    for (size_t i = 0; i < sizeof named / sizeof *named; i++)
        check(accel_kernel_create(kernels, named[i].name, named[i].kernel));
    accel_buffer *vectors[] = {
        r.x = make_vector(&r, r.h.width),
        r.normed = make_vector(&r, r.h.width),
        r.qkv = make_vector(&r, (size_t)(r.h.heads + 2 * r.h.shared_heads) * r.h.head_size),
        r.mixed = make_vector(&r, (size_t)r.h.heads * r.h.head_size),
        r.both = make_vector(&r, (size_t)2 * r.h.hidden),
        r.now = make_vector(&r, 1),
        r.turns = make_turns(&r, positions),
    };

    record_token(&r, positions, t->prediction);

    check(accel_queue_wait(t->queue, ACCEL_FOREVER)); /* until the file has been read */
    for (size_t i = 0; i < sizeof vectors / sizeof(accel_buffer *); i++)
        accel_buffer_release(vectors[i]);
    for (size_t i = 0; i < sizeof named / sizeof *named; i++)
        accel_kernel_release(*named[i].kernel);
    return t;
}

void transformer_release(transformer *t)
{
    accel_buffer_release(t->prediction);
    accel_list_release(t->list);
    accel_queue_release(t->queue);
    free(t);
}

void transformer_feed(transformer *t, uint32_t token)
{
    accel_argument new_token = VALUE(token), new_position = VALUE(t->position);
    check(accel_list_set_argument(t->list, EMBED_STEP, TOKEN_ARGUMENT, &new_token));
    check(accel_list_set_argument(t->list, EMBED_STEP, POSITION_ARGUMENT, &new_position));
    check(accel_queue_submit(t->queue, t->list));
    t->position++;
}

uint32_t transformer_predict(transformer *t)
{
    check(accel_queue_wait(t->queue, ACCEL_FOREVER));
    return *(const uint32_t *)accel_buffer_host_pointer(t->prediction);
}
