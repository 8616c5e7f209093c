/* What the files that drive an open device share. */
#ifndef CUDA_COMPUTE_H
#define CUDA_COMPUTE_H

#include "../library.h"

#include <accel/plugin/compute.h>
#include <accel/plugin/modules.h>

enum {
    MAX_COMPILERS = 3
};

/* The copies of NVRTC that suit the driver, the newest first. */
typedef struct cuda_compilers {
    const char *paths[MAX_COMPILERS];
    size_t count;
    int newest_major;  /* that the driver takes */
    uint64_t identity; /* for the cache */
} cuda_compilers;

typedef struct cuda_device {
    const accel_host *host;
    driver_api api;
    CUdevice handle;
    CUcontext context;
    bool is_retained;       /* the context is the primary one, and not the caller's */
    bool shares_by_mapping; /* SHARED buffers are host memory, and not managed */
    int capability;         /* ten times the major number plus the minor */
    cuda_compilers compilers;
} cuda_device;

typedef struct cuda_queue {
    CUstream stream;
    /* Copies of the device's, which save a launch some loads. */
    CUcontext context;
    __typeof__(cuCtxGetCurrent) *get_context;
    __typeof__(cuCtxPushCurrent_v2) *push_context;
    __typeof__(cuCtxPopCurrent_v2) *pop_context;
    __typeof__(cuLaunchKernel) *launch;
    const cuda_device *device;
    unsigned event_flags;
    bool is_wrapped;
} cuda_queue;

/* ---- scope.c ---- */

/* A run of calls in a device's context, which stops at the first failure. */
typedef struct cuda_scope {
    const cuda_device *device;
    CUresult result;
    CUstreamCaptureMode mode;
    bool is_pushed;
    bool is_relaxed;
} cuda_scope;

#define CALL(scope, field, ...)                                                                    \
    ((scope)->result = (scope)->result != CUDA_SUCCESS                                             \
                           ? (scope)->result                                                       \
                           : DRIVER_CALL(&(scope)->device->api, field, __VA_ARGS__))

cuda_scope cuda_enter(const cuda_device *device);
/* Each puts the thread back as it was. The first sets no message, as suits what only destroys. */
CUresult cuda_leave_quietly(cuda_scope *scope);
accel_status cuda_leave(cuda_scope *scope);

/* ---- errors.c ---- */

/* The status for a result, with a message if it is a failure. */
accel_status cuda_check(const cuda_device *device, CUresult result);

#define cuda_fail(device, ...) (device)->host->fail((device)->host, __VA_ARGS__)

/* ---- device.c ---- */

/* 0 if the driver does not know it. */
uint32_t cuda_attribute(const cuda_device *device, CUdevice_attribute which);

/* ---- find.c ---- */

/* Sets device->handle to CUDA's number for info, which the scan took to be device_index. */
accel_status cuda_find(cuda_device *device, const accel_device_info *info, int32_t device_index);

/* ---- memory.c ---- */

/* The allocation or registration that an address lies in. Its type is 0 if there is none. */
typedef struct cuda_range {
    unsigned type; /* a CUmemorytype */
    unsigned is_managed;
    int ordinal;
    CUdeviceptr start;
    size_t size;
} cuda_range;

CUresult cuda_find_range(const cuda_device *device, CUdeviceptr address, cuda_range *out_range);
/* Whether CUDA takes it for host memory, which managed memory is not. */
bool cuda_is_on_host(const accel_compute_memory *memory);
accel_status cuda_allocate(void *opened, accel_compute_memory *memory);
accel_status cuda_pin(void *opened, accel_compute_memory *memory);
accel_status cuda_wrap_memory(void *opened, accel_compute_memory *memory);
void cuda_free(void *opened, accel_compute_memory *memory);

/* ---- queue.c ---- */

accel_status cuda_create_queue(void *opened, uint32_t flags, void **out_queue);
accel_status cuda_wrap_queue(void *opened, void *native, uint32_t flags, void **out_queue);
void *cuda_native_queue(void *handle);
void cuda_destroy_queue(void *handle);
accel_status cuda_finish_queue(void *handle);
accel_status cuda_query_queue(void *handle);
bool cuda_is_capturing(cuda_scope *scope, CUstream stream);

/* ---- transfer.c ---- */

accel_status cuda_fill(void *handle, const accel_compute_memory *to, size_t to_offset, size_t bytes,
                       const void *pattern, size_t pattern_bytes);
accel_status cuda_write(void *handle, const accel_compute_memory *to, size_t to_offset,
                        const void *from, size_t bytes);
accel_status cuda_read(void *handle, void *to, const accel_compute_memory *from, size_t from_offset,
                       size_t bytes);
accel_status cuda_copy(void *handle, const accel_compute_memory *to, size_t to_offset,
                       const accel_compute_memory *from, size_t from_offset, size_t bytes);
accel_status cuda_copy_peer(void *handle, void *to_device, const accel_compute_memory *to,
                            size_t to_offset, void *from_device, const accel_compute_memory *from,
                            size_t from_offset, size_t bytes);
accel_status cuda_copy_rows(void *handle, const accel_compute_memory *to,
                            const accel_compute_memory *from, const accel_compute_rows *rows);

/* ---- list.c ---- */

accel_status cuda_create_list(void *opened, const accel_compute_step *const *steps, size_t count,
                              void **out_list);
accel_status cuda_submit_list(void *queue_handle, void *handle);
void cuda_destroy_list(void *handle);

/* ---- event.c ---- */

accel_status cuda_record(void *handle, void **out_event);
accel_status cuda_wrap_event(void *opened, void *native, void **out_event);
void *cuda_native_event(void *handle);
void cuda_destroy_event(void *handle);
accel_status cuda_after(void *queue_handle, void *event_handle);
accel_status cuda_after_peer(void *queue_handle, void *event_handle);
accel_status cuda_finish_event(void *handle);
accel_status cuda_query_event(void *handle);
accel_status cuda_elapsed(void *start_handle, void *end_handle, int64_t *out_ns);

/* ---- compiler.c ---- */

void cuda_find_compilers(cuda_device *device, const accel_device_info *info);
/* Gives a cubin or PTX from malloc, with a NUL after it. */
accel_status cuda_compile(const cuda_device *device, const accel_module_loader *loader,
                          char **out_code, size_t *out_bytes);

/* ---- module.c, test_kernels.c ---- */

void cuda_destroy_module(void *handle);
accel_status cuda_create_kernel(void *handle, const char *name, accel_compute_kernel *kernel);
accel_status cuda_launch(void *handle, void *function, const accel_launch *launch, void **values,
                         const accel_argument *arguments, size_t argument_count);
accel_status cuda_test_image(void *opened, const void **out_image, size_t *out_bytes);

/* ---- image.c, parameters.c ---- */

/* What keeps an image from being safe to give to the driver, which takes no size; or NULL. */
const char *cuda_image_defect(accel_bytes image);
/* Whether a sound image is a cubin or PTX for other devices than those of this capability. */
bool cuda_is_for_others(accel_bytes image, int capability);
/* Sets a kernel's argument count and sizes from a sound image, if that tells. */
void cuda_read_parameters(accel_bytes image, const char *name, accel_compute_kernel *kernel);

/* Each is false if the kernel is not there or not understood. info is its .nv.info section. */
bool cuda_read_ptx_parameters(accel_bytes ptx, const char *name, accel_compute_kernel *kernel);
bool cuda_read_cubin_parameters(accel_bytes info, accel_compute_kernel *kernel);

#endif
