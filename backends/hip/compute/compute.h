/* What the files that drive an open GPU share. */
#ifndef AMD_COMPUTE_H
#define AMD_COMPUTE_H

#include "../backend.h"
#include "../library.h"

#include <accel/plugin/compute.h>
#include <pthread.h>

typedef struct amd_device {
    const accel_host *host;
    amd_library hip;
    int release; /* an AMD_RELEASE */
    int index;   /* HIP's, in this process */
    hipCtx_t context;
    amd_properties properties;
    __typeof__(((accel_compute_device *)0)->read_image) read_image;
    const char *compiler_name; /* the soname of hiprtc, if HIP's own library does not have it */
    const char *compiler_path; /* NULL unless that was found */
    pthread_mutex_t test_image_lock;
    char *test_image;
    size_t test_image_bytes;
} amd_device;

typedef struct amd_queue {
    amd_device *device;
    hipStream_t stream;
    unsigned event_flags;
    bool is_wrapped;
} amd_queue;

extern const accel_device_table amd_device_table;
extern const accel_compute_table amd_compute_table;

/* ---- errors.c ---- */

/* Takes an error of ours out of the thread's last error, where the caller's own checks, as after
 * a launch, would find it. */
void amd_forget_error(const amd_device *device, hipError_t error);
/* Forgets the error too. */
accel_status amd_fail(const amd_device *device, const char *function, hipError_t error);

/* One call's stay on a device. HIP's current device is a thread-local pointer, and setting it
 * starts nothing on the GPU. */
typedef struct amd_visit {
    int previous;
    hipError_t error;
} amd_visit;

static inline bool amd_enter(const amd_device *device, amd_visit *visit)
{
    visit->previous = device->index;
    visit->error = device->hip.hipGetDevice(&visit->previous);
    if (visit->error == hipSuccess && visit->previous != device->index)
        visit->error = device->hip.hipSetDevice(device->index);
    return visit->error == hipSuccess;
}

static inline hipError_t amd_leave(const amd_device *device, const amd_visit *visit)
{
    if (visit->previous != device->index)
        (void)device->hip.hipSetDevice(visit->previous);
    return visit->error;
}

/* Calls one of HIP's functions with the device current, and gives its hipError_t. */
#define AMD_TRY(device, function, ...)                                                             \
    __extension__({                                                                                \
        amd_visit visit;                                                                           \
        if (amd_enter(device, &visit))                                                             \
            visit.error = (device)->hip.function(__VA_ARGS__);                                     \
        amd_leave(device, &visit);                                                                 \
    })

static inline accel_status amd_check(const amd_device *device, const char *function,
                                     hipError_t error)
{
    return error == hipSuccess ? ACCEL_OK : amd_fail(device, function, error);
}

/* The same, giving an accel_status. */
#define AMD_CALL(device, function, ...)                                                            \
    amd_check(device, #function, AMD_TRY(device, function, __VA_ARGS__))

/* The same for a call that undoes something, whose failure can only be logged. */
#define AMD_UNDO(device, function, ...)                                                            \
    amd_log_failure(device, #function, AMD_TRY(device, function, __VA_ARGS__))
void amd_log_failure(const amd_device *device, const char *function, hipError_t error);

/* The result of a query as the table wants it. */
accel_status amd_check_query(const amd_device *device, const char *function, hipError_t error);

#define amd_refuse(device, ...) (device)->host->fail((device)->host, __VA_ARGS__)

/* ---- find.c ---- */

/* Sets device->index to HIP's number for info, which the scan took to be hint. */
accel_status amd_find(amd_device *device, int count, const accel_device_info *info, int32_t hint);

/* ---- compiler.c ---- */

/* For open: finds hiprtc without loading it. */
void amd_find_compiler(amd_device *device);
/* Compiles HIP C++ into a code object for the device, which the caller frees. */
accel_status amd_compile(const amd_device *device, const char *source, const char *options,
                         char *log, size_t log_bytes, char **out_code, size_t *out_bytes);

/* ---- The slots of the tables, which <accel/plugin/compute.h> describes ---- */

/* memory.c, pin.c */
accel_status amd_allocate(void *opened, accel_compute_memory *memory);
accel_status amd_wrap_memory(void *opened, accel_compute_memory *memory);
void amd_free(void *opened, accel_compute_memory *memory);
accel_status amd_pin(void *opened, accel_compute_memory *memory);
void amd_unpin(const amd_device *device, const accel_compute_memory *memory);
/* Whether HIP knows the address; if so, out_attributes has all but a usable type. */
bool amd_look_up(const amd_device *device, const void *address,
                 hipPointerAttribute_t *out_attributes);
/* Whether HIP takes it for the host's memory in a copy. */
bool amd_is_on_host(const accel_compute_memory *memory);
/* Sets native from host_pointer. */
accel_status amd_map(const amd_device *device, accel_compute_memory *memory);

static inline char *amd_address(const accel_compute_memory *memory, size_t offset)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): HIP's device addresses are pointers */
    return (memory->host_pointer ? (char *)memory->host_pointer : (char *)memory->native) + offset;
}

/* queue.c */
accel_status amd_create_queue(void *opened, uint32_t flags, void **out_queue);
accel_status amd_wrap_queue(void *opened, void *native, uint32_t flags, void **out_queue);
void *amd_native_queue(void *handle);
void amd_destroy_queue(void *handle);
accel_status amd_finish_queue(void *handle);
accel_status amd_query_queue(void *handle);
/* Whether the caller is capturing the stream into a graph. */
bool amd_is_capturing(const amd_queue *queue);

/* transfer.c */
accel_status amd_fill(void *handle, const accel_compute_memory *to, size_t to_offset, size_t bytes,
                      const void *pattern, size_t pattern_bytes);
accel_status amd_write(void *handle, const accel_compute_memory *to, size_t to_offset,
                       const void *from, size_t bytes);
accel_status amd_read(void *handle, void *to, const accel_compute_memory *from, size_t from_offset,
                      size_t bytes);
accel_status amd_copy(void *handle, const accel_compute_memory *to, size_t to_offset,
                      const accel_compute_memory *from, size_t from_offset, size_t bytes);
accel_status amd_copy_peer(void *handle, void *to_device, const accel_compute_memory *to,
                           size_t to_offset, void *from_device, const accel_compute_memory *from,
                           size_t from_offset, size_t bytes);

/* event.c */
accel_status amd_record(void *queue_handle, void **out_event);
accel_status amd_wrap_event(void *opened, void *native, void **out_event);
void *amd_native_event(void *handle);
void amd_destroy_event(void *handle);
accel_status amd_after(void *queue_handle, void *handle);
accel_status amd_finish_event(void *handle);
accel_status amd_query_event(void *handle);
accel_status amd_elapsed(void *start_handle, void *end_handle, int64_t *out_ns);

/* module.c, test_kernels.c */
accel_status amd_load_module(void *opened, const void *image, size_t bytes,
                             const char *build_options, char *log, size_t log_bytes,
                             void **out_module);
void amd_destroy_module(void *loaded);
accel_status amd_create_kernel(void *loaded, const char *name, accel_compute_kernel *kernel);
void amd_destroy_kernel(void *kernel);
accel_status amd_launch(void *queue_handle, void *kernel, const accel_launch *launch, void **values,
                        const accel_argument *arguments, size_t argument_count);
accel_status amd_test_image(void *opened, const void **out_image, size_t *out_bytes);

#endif
