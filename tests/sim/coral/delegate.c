/* Takes over each edgetpu-custom-op node through TensorFlow Lite's structs, with the calls that
 * libedgetpu makes. It runs under the real TensorFlow Lite too, which shows that they are right. */
#include "delegate.h"
#include "sim.h"

#include <stdlib.h>
#include <string.h>

enum {
    ERROR = 1,
    EDGE_TPU_CONTEXT = 2,
};

typedef struct ints {
    int size;
    int data[];
} ints;

typedef struct tensor {
    int type;
    uint8_t *data;
    ints *dims;
    float scale;
    int32_t zero_point;
    int allocation_type;
    size_t bytes;
    void *unused[3];
    int buffer_handle;
    bool data_is_stale;
    bool is_variable;
    void *rest[4];
} tensor;

typedef struct node {
    ints *inputs;
    ints *outputs;
    ints *unused[2];
    struct program *user_data;
    void *builtin_data;
    const char *options;
    int option_bytes;
} node;

typedef struct context context;

typedef struct registration {
    void *(*init)(context *, const void *, size_t);
    void (*free)(context *, struct program *);
    int (*prepare)(context *, node *);
    int (*invoke)(context *, node *);
    void *profiling_string;
    int32_t builtin_code;
    const char *custom_name;
    int version;
    void *rest[3];
} registration;

struct context {
    size_t tensor_count;
    int (*get_plan)(context *, ints **);
    tensor *tensors;
    void *impl;
    int (*resize)(context *, tensor *, ints *);
    void (*report)(context *, const char *, ...);
    void *add_tensors;
    int (*get_node)(context *, int, node **, registration **);
    int (*replace)(context *, registration, const ints *, delegate *);
    int thread_count;
    void *(*get_external)(context *, int);
    void (*set_external)(context *, int, void *);
};

typedef struct program {
    delegate *owner;
    int id;
} program;

static void *init(context *c, const void *buffer, size_t length)
{
    (void)length;
    const struct {
        delegate *owner;
        ints *nodes;
    } *params = buffer;
    node *original;
    registration *unused;
    if (params->nodes->size != 1 || c->get_node(c, params->nodes->data[0], &original, &unused))
        abort();
    const char *mark = memmem(original->options, (size_t)original->option_bytes, "sim model ", 10);
    program *made = malloc(sizeof *made);
    *made = (program){params->owner, mark ? (int)strtol(mark + 10, NULL, 10) : 0};
    made->owner->users++;
    return made;
}

static void release(context *c, program *made)
{
    (void)c;
    made->owner->users--;
    free(made);
}

static int prepare(context *c, node *n)
{
    long long code;
    if (c->get_external(c, EDGE_TPU_CONTEXT) != n->user_data->owner->data)
        sim_violation("the interpreter did not keep the Edge TPU's context");
    if (sim_enter("edgetpu_prepare", &code)) {
        c->report(c, "Failed to prepare for TPU. %s", "Package verification failed.");
        return ERROR;
    }
    for (int i = 0; i < n->inputs->size; i++)
        if (c->tensors[n->inputs->data[i]].buffer_handle != -1)
            sim_violation("an input would be taken for a dma-buf");
    return 0;
}

static int invoke(context *c, node *n)
{
    if (!execute(n->user_data->owner->device)) {
        c->report(c, "Failed to execute request. %s", "The device is gone.");
        return ERROR;
    }
    const tensor *input = NULL;
    int added = n->user_data->id;
    for (int i = n->inputs->size; i-- > 0;) {
        tensor *given = &c->tensors[n->inputs->data[i]];
        if (given->is_variable)
            added += given->data[0]++;
        else
            input = given;
    }
    for (size_t k = 0, at = 0; input && k < (size_t)n->outputs->size; k++) {
        const tensor *output = &c->tensors[n->outputs->data[k]];
        for (size_t i = 0; i < output->bytes; i++)
            output->data[i] = (uint8_t)(input->data[at++ % input->bytes] + added);
    }
    return 0;
}

int take_nodes(context *c, delegate *self)
{
    const registration own = {
        init, release, prepare, invoke, .custom_name = "EdgeTpuDelegateForCustomOp", .version = 1};
    ints *plan;
    c->set_external(c, EDGE_TPU_CONTEXT, self->data);
    if (c->get_plan(c, &plan))
        return ERROR;
    /* Each replacement may change the plan. */
    int count = plan->size;
    int *positions =
        memcpy(malloc((size_t)count * sizeof(int)), plan->data, (size_t)count * sizeof(int));
    ints *one = malloc(sizeof *one + sizeof *one->data);
    for (int i = 0; i < count; i++) {
        node *n;
        registration *kind;
        c->get_node(c, positions[i], &n, &kind);
        one->size = 1;
        one->data[0] = positions[i];
        if (kind->custom_name && strcmp(kind->custom_name, "edgetpu-custom-op") == 0)
            c->replace(c, own, one, self);
    }
    free(one);
    free(positions);
    return 0;
}
