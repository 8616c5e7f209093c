/* What the simulated driver's files share. */
#ifndef SIM_OPENCL_ICD_H
#define SIM_OPENCL_ICD_H

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include "device.h"
#include "sim.h"

#include <CL/cl_icd.h>

extern const cl_icd_dispatch dispatch;

/* Its section in the profile, or -1 after a violation. */
int device_number(cl_device_id device);

/* Ends a clGet*Info. */
cl_int answer(const void *value, size_t bytes, size_t room, void *out, size_t *out_bytes);

enum {
    MAX_PARAMETERS = 8
};

typedef struct parameter {
    cl_kernel_arg_address_qualifier space;
    char type[32];
    bool is_set;
    uint64_t value; /* a number, a cl_mem, or the size of local memory */
} parameter;

/* A context, queue, buffer, event, program or kernel. */
typedef struct object {
    const cl_icd_dispatch *dispatch;
    struct object *parent; /* kept alive: an event's queue, a kernel's program, or a context */
    int references;
    int device;
    unsigned queued; /* a queue's commands, or an event's place among them */
    unsigned flushed;
    sim_stream *stream;
    sim_mark *mark;
    sim_memory memory;
    char *text; /* a program's source, or a kernel's name */
    bool is_built;
    cl_uint parameter_count;
    parameter parameters[MAX_PARAMETERS];
} object;

/* NULL, with the error, if a fault is planted on function. */
void *create_object(const char *function, void *parent, cl_int *out_error);

static inline char *address_of(cl_mem buffer)
{
    return ((object *)buffer)->memory.address;
}

static inline sim_stream *stream_of(cl_command_queue queue)
{
    return ((object *)queue)->stream;
}

/* Makes what is queued next wait for the events. */
void begin_command(cl_command_queue queue, cl_uint wait_count, const cl_event *waits);

/* Keeps a buffer until the work that is queued so far is done. */
void keep_buffer(cl_command_queue queue, cl_mem buffer);

/* Ends a clEnqueue*, with an event if one is wanted. */
cl_int end_command(cl_command_queue queue, cl_event *out_event);

#endif
