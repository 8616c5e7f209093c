/* What the files of libcuda.so.1 share. It follows cuda.h. A device's number in the files stall-N
 * and lose-N is that of its section in the profile. */
#ifndef DRIVER_H
#define DRIVER_H

#include "model.h"

#include <cuda.h>
#include <device.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Records a misuse, and gives the error that it earns. */
#define MISUSE(result, ...) (sim_violation(__VA_ARGS__), (result))

#define TRY(call)                                                                                  \
    do {                                                                                           \
        CUresult tried = (call);                                                                   \
        if (tried != CUDA_SUCCESS)                                                                 \
            return tried;                                                                          \
    } while (0)

#define ENTER_WITH_DEVICE(output, dev)                                                             \
    SIM_ENTER(CUresult);                                                                           \
    TRY(check_device(__func__, output, dev))

/* Both need a current context. The second also gives the context's sticky error, if it has one. */
#define ENTER_TO_DESTROY()                                                                         \
    SIM_ENTER(CUresult);                                                                           \
    TRY(check_context(__func__))
#define ENTER()                                                                                    \
    ENTER_TO_DESTROY();                                                                            \
    TRY(health_of(current_context()))

/* ---- driver.c ---- */

CUresult check_started(const char *function);
CUresult check_device(const char *function, const void *output, CUdevice dev);
int section_of(CUdevice dev);
long long attribute_of(CUdevice dev, CUdevice_attribute attribute);

/* ---- context.c ---- */

struct CUctx_st {
    CUdevice dev;
    int section;
    int references;
    _Atomic bool is_lost;
    CUstream default_stream;
    CUcontext peers[8];
};

CUcontext current_context(void);
CUresult check_context(const char *function);
CUresult health_of(CUcontext context);

/* Handles are looked up before they are followed, so that a stale one is a violation. */
typedef enum handle_kind {
    CONTEXT,
    STREAM,
    EVENT,
    MODULE,
    FUNCTION,
    GRAPH,
    INSTANCE,
} handle_kind;

void *make_handle(handle_kind kind, size_t bytes);
void drop_handle(void *object);
CUresult check_handle(const char *function, handle_kind kind, const void *object);

/* ---- stream.c ---- */

struct CUstream_st {
    CUcontext context;
    unsigned flags;
    sim_stream *work;
    CUgraph capture;
};

/* Checks a stream, which must be the current context's, and resolves the default ones. */
CUresult find_stream(const char *function, CUstream *stream);
void destroy_stream(CUstream stream);

/* ---- capture.c ---- */

typedef struct operation {
    void *to;
    const void *from; /* NULL for a fill */
    size_t bytes;
    unsigned pattern;
    size_t pattern_bytes;
    CUfunction function; /* for a launch */
    uint32_t grid[3];
    uint32_t block[3];
    uint64_t arguments[4]; /* as many as a kernel that is played has */
} operation;

/* Queues work, or adds it to the graph that is being captured. */
CUresult submit(CUstream stream, const operation *work);
/* For the calls that cuThreadExchangeStreamCaptureMode says are "potentially unsafe". */
CUresult check_safe(const char *function);
/* Reports a call that cannot be made during a capture, and discards that. */
CUresult spoil(const char *function, CUgraph capture, CUresult result);
/* Has a stream take part in the capture in which an event was recorded, or NULL for none. */
CUresult join_capture(CUstream stream, CUgraph capture);

/* The nodes of a graph that was captured; NULL if it is not one. */
const operation *captured_nodes(const void *graph, size_t *out_count);

/* ---- memory.c, module.c: each checks work, as its own call and a graph's node both must ---- */

CUresult check_range(const char *function, CUcontext context, CUdeviceptr address, size_t bytes,
                     bool to_write);
CUresult check_launch(operation *launch, void **values);

/* ---- image.c ---- */

struct CUfunc_st {
    CUcontext context;
    CUfunction next; /* of its module */
    char name[256];
    size_t count;
    size_t sizes[256];
    int static_bytes;
    int dynamic_limit;
    int max_threads;
};

/* Lists the kernels of the code that a device of this capability would run. Like the real loader,
 * it believes every size in the image. */
CUresult read_image(const char *image, int capability, CUfunction *functions, char log[256]);

#endif
