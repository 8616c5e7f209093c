/* What the files that drive an open GPU share. */
#ifndef HIP_COMPUTE_H
#define HIP_COMPUTE_H

#include "../backend.h"
#include "../library.h"

#include <accel/plugin/compute.h>
#include <accel/sdk/source.h>
#include <pthread.h>

typedef struct hip_device {
    const accel_host *host;
    hip_library hip;
    int release; /* an HIP_RELEASE */
    int index;   /* HIP's, in this process */
    hipCtx_t context;
    hip_properties properties;
    __typeof__(((accel_compute_device *)0)->read_image) read_image;
    const char *compiler_name; /* the soname of hiprtc, if HIP's own library does not have it */
    const char *compiler_path; /* NULL unless that was found */
    pthread_mutex_t test_image_lock;
    char *test_image;
    size_t test_image_bytes;
} hip_device;

typedef struct hip_queue {
    hip_device *device;
    hipStream_t stream;
    unsigned event_flags;
    bool is_wrapped;
} hip_queue;

extern const accel_device_table hip_device_table;
extern const accel_compute_table hip_compute_table;
extern const struct accel_module_table hip_module_table;

/* ---- errors.c ---- */

/* Takes an error of ours out of the thread's last error, where the caller's own checks, as after
 * a launch, would find it. */
void hip_clear_error(const hip_device *device, hipError_t error);
/* Forgets the error too. */
accel_status hip_fail_call(const hip_device *device, const char *function, hipError_t error);

/* The device that was current before a call, and the call's result. HIP's current device is a
 * thread-local pointer, and setting it starts nothing on the GPU. */
typedef struct hip_scope {
    int previous;
    hipError_t error;
} hip_scope;

static inline bool hip_enter(const hip_device *device, hip_scope *scope)
{
    scope->previous = device->index;
    scope->error = device->hip.hipGetDevice(&scope->previous);
    if (scope->error == hipSuccess && scope->previous != device->index)
        scope->error = device->hip.hipSetDevice(device->index);
    return scope->error == hipSuccess;
}

static inline hipError_t hip_leave(const hip_device *device, const hip_scope *scope)
{
    if (scope->previous != device->index)
        (void)device->hip.hipSetDevice(scope->previous);
    return scope->error;
}

/* Calls one of HIP's functions with the device current, and gives its hipError_t. */
#define HIP_TRY(device, function, ...)                                                             \
    __extension__({                                                                                \
        hip_scope scope;                                                                           \
        if (hip_enter(device, &scope))                                                             \
            scope.error = (device)->hip.function(__VA_ARGS__);                                     \
        hip_leave(device, &scope);                                                                 \
    })

static inline accel_status hip_check(const hip_device *device, const char *function,
                                     hipError_t error)
{
    return error == hipSuccess ? ACCEL_OK : hip_fail_call(device, function, error);
}

/* The same, giving an accel_status. */
#define HIP_CALL(device, function, ...)                                                            \
    hip_check(device, #function, HIP_TRY(device, function, __VA_ARGS__))

/* The same for a call that undoes something, whose failure can only be logged. */
#define HIP_UNDO(device, function, ...)                                                            \
    hip_log_failure(device, #function, HIP_TRY(device, function, __VA_ARGS__))
void hip_log_failure(const hip_device *device, const char *function, hipError_t error);

/* The result of a query as the table wants it. */
accel_status hip_check_query(const hip_device *device, const char *function, hipError_t error);

#define hip_fail(device, ...) (device)->host->fail((device)->host, __VA_ARGS__)

/* ---- find.c ---- */

/* Sets device->index to HIP's number for info, which the scan took to be hint. */
accel_status hip_find(hip_device *device, int count, const accel_device_info *info, int32_t hint);

/* ---- compiler.c ---- */

/* For open: finds hiprtc without loading it. */
void hip_find_compiler(hip_device *device);
/* Compiles HIP C++ into a code object for the device, which the caller frees. */
accel_status hip_compile(const hip_device *device, const accel_module_loader *loader,
                         char **out_code, size_t *out_bytes);
/* For the cache: a hash of the target, the runtime and the compiler. */
uint64_t hip_compiler_identity(const hip_device *device);

/* ---- The slots of the tables, which <accel/plugin/compute.h> describes ---- */

/* memory.c, pin.c */
accel_status hip_allocate(void *opened, accel_compute_memory *memory);
accel_status hip_wrap_memory(void *opened, accel_compute_memory *memory);
void hip_free(void *opened, accel_compute_memory *memory);
accel_status hip_pin(void *opened, accel_compute_memory *memory);
void hip_unpin(const hip_device *device, const accel_compute_memory *memory);
/* Whether HIP knows the address; if so, out_attributes has all but a usable type. */
bool hip_look_up(const hip_device *device, const void *address,
                 hipPointerAttribute_t *out_attributes);
/* Whether HIP takes it for the host's memory in a copy. */
bool hip_is_on_host(const accel_compute_memory *memory);
/* Sets native from host_pointer. */
accel_status hip_map(const hip_device *device, accel_compute_memory *memory);

static inline char *hip_address(const accel_compute_memory *memory, size_t offset)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): HIP's device addresses are pointers */
    return (memory->host_pointer ? (char *)memory->host_pointer : (char *)memory->native) + offset;
}

/* queue.c */
accel_status hip_create_queue(void *opened, uint32_t flags, void **out_queue);
accel_status hip_wrap_queue(void *opened, void *native, uint32_t flags, void **out_queue);
void *hip_native_queue(void *handle);
void hip_destroy_queue(void *handle);
accel_status hip_finish_queue(void *handle);
accel_status hip_query_queue(void *handle);
/* Whether the caller is capturing the stream into a graph. */
bool hip_is_capturing(const hip_queue *queue);

/* transfer.c */
accel_status hip_fill(void *handle, const accel_compute_memory *to, size_t to_offset, size_t bytes,
                      const void *pattern, size_t pattern_bytes);
accel_status hip_write(void *handle, const accel_compute_memory *to, size_t to_offset,
                       const void *from, size_t bytes);
accel_status hip_read(void *handle, void *to, const accel_compute_memory *from, size_t from_offset,
                      size_t bytes);
accel_status hip_copy(void *handle, const accel_compute_memory *to, size_t to_offset,
                      const accel_compute_memory *from, size_t from_offset, size_t bytes);
accel_status hip_copy_peer(void *handle, void *to_device, const accel_compute_memory *to,
                           size_t to_offset, void *from_device, const accel_compute_memory *from,
                           size_t from_offset, size_t bytes);
accel_status hip_copy_rows(void *handle, const accel_compute_memory *to,
                           const accel_compute_memory *from, const accel_compute_rows *rows);

/* list.c */
bool hip_has_graphs(const hip_device *device);
accel_status hip_create_list(void *opened, const accel_compute_step *const *steps, size_t count,
                             void **out_list);
accel_status hip_submit_list(void *queue_handle, void *handle);
void hip_destroy_list(void *handle);

/* event.c */
accel_status hip_record(void *queue_handle, void **out_event);
accel_status hip_wrap_event(void *opened, void *native, void **out_event);
void *hip_native_event(void *handle);
void hip_destroy_event(void *handle);
accel_status hip_after(void *queue_handle, void *handle);
accel_status hip_finish_event(void *handle);
accel_status hip_query_event(void *handle);
accel_status hip_elapsed(void *start_handle, void *end_handle, int64_t *out_ns);

/* module.c, test_kernels.c */
void hip_destroy_module(void *loaded);
accel_status hip_create_kernel(void *loaded, const char *name, accel_compute_kernel *kernel);
accel_status hip_check_grid(const hip_device *device, const accel_launch *launch);
accel_status hip_launch(void *queue_handle, void *kernel, const accel_launch *launch, void **values,
                        const accel_argument *arguments, size_t argument_count);
accel_status hip_test_image(void *opened, const void **out_image, size_t *out_bytes);

#endif
