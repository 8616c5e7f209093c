/* opencl-overhead [SELECTOR [TURNS]]: the same work through accel and straight to OpenCL, taking
 * turns on one device. Prints "NAME OURS NATIVE" for each kind of work, as medians in seconds. */
#define CL_TARGET_OPENCL_VERSION 120
#include "../turns.h"

#include <CL/cl.h>
#include <string.h>

enum {
    COPY_BYTES = 64 << 20,
    TIMEOUT_MS = 60000,
};

static accel_queue *queue;
static accel_kernel *kernel;
static accel_buffer *buffer;
static cl_command_queue native_queue;
static cl_kernel native_kernel;
static cl_mem native_buffer; /* the same memory, so that where its pages lie favours neither */
static void *host;

static const accel_launch single = ACCEL_LAUNCH_1D(1, 1);
static const size_t one[1] = {1};

static void launch(void)
{
    MUST(accel_queue_launch(queue, kernel, &single, NULL, 0));
    MUST(accel_queue_wait(queue, ACCEL_FOREVER));
}

static void launch_natively(void)
{
    MUST(clEnqueueNDRangeKernel(native_queue, native_kernel, 1, NULL, one, one, 0, NULL, NULL));
    MUST(clFinish(native_queue));
}

static void launch_with_timeout(void)
{
    MUST(accel_queue_launch(queue, kernel, &single, NULL, 0));
    MUST(accel_queue_wait(queue, TIMEOUT_MS));
}

/* OpenCL has no wait with a timeout; a program that wants one polls the launch's event. */
static void launch_and_poll_natively(void)
{
    cl_event event;
    MUST(clEnqueueNDRangeKernel(native_queue, native_kernel, 1, NULL, one, one, 0, NULL, &event));
    MUST(clFlush(native_queue));
    for (cl_int state = CL_QUEUED; state > CL_COMPLETE;)
        MUST(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL));
    MUST(clReleaseEvent(event));
}

static void upload(void)
{
    MUST(accel_queue_write(queue, buffer, 0, host, COPY_BYTES));
    MUST(accel_queue_wait(queue, ACCEL_FOREVER));
}

static void upload_natively(void)
{
    MUST(clEnqueueWriteBuffer(native_queue, native_buffer, CL_TRUE, 0, COPY_BYTES, host, 0, NULL,
                              NULL));
}

static void download(void)
{
    MUST(accel_queue_read(queue, host, buffer, 0, COPY_BYTES));
    MUST(accel_queue_wait(queue, ACCEL_FOREVER));
}

static void download_natively(void)
{
    MUST(clEnqueueReadBuffer(native_queue, native_buffer, CL_TRUE, 0, COPY_BYTES, host, 0, NULL,
                             NULL));
}

/* NOLINTBEGIN(performance-no-int-to-ptr) */
static void prepare_natively(accel_device *device, const char *source)
{
    cl_context context = accel_device_native_context(device);
    cl_device_id id = (cl_device_id)accel_device_native_device(device);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    MUST(clBuildProgram(program, 1, &id, "", NULL, NULL));
    native_kernel = clCreateKernel(program, "accel_test_empty", NULL);
    native_queue = clCreateCommandQueue(context, id, 0, NULL);
    native_buffer = (cl_mem)accel_buffer_native(buffer);
    MUST(clReleaseProgram(program));
}
/* NOLINTEND(performance-no-int-to-ptr) */

int main(int argc, char **argv)
{
    static const char source[] = "kernel void accel_test_empty(void) {}";
    int turns = read_turns(argc, argv, MAX_TURNS);
    accel_context *context;
    accel_device *device;
    accel_module *loaded;
    accel_buffer *pinned;
    MUST(accel_context_create(NULL, &context));
    MUST(accel_acquire(context, argc > 1 ? argv[1] : "opencl", NULL, &device));
    MUST(strcmp(accel_device_route(device)->backend, "opencl"));
    MUST(accel_queue_create(device, NULL, &queue));
    MUST(accel_module_load_memory(device, source, sizeof source, NULL, &loaded));
    MUST(accel_kernel_create(loaded, "accel_test_empty", &kernel));
    MUST(accel_buffer_create(device, ACCEL_MEMORY_DEVICE, COPY_BYTES, &buffer));
    MUST(accel_buffer_create(device, ACCEL_MEMORY_HOST, COPY_BYTES, &pinned));
    host = memset(accel_buffer_host_pointer(pinned), 1, COPY_BYTES);
    prepare_natively(device, source);

    compare("launch", launch, launch_natively, turns, 50);
    compare("timeout", launch_with_timeout, launch_and_poll_natively, turns, 50);
    compare("upload", upload, upload_natively, (turns + 4) / 5, 1);
    compare("download", download, download_natively, (turns + 4) / 5, 1);

    MUST(clReleaseKernel(native_kernel));
    MUST(clReleaseCommandQueue(native_queue));
    accel_buffer_release(pinned);
    accel_buffer_release(buffer);
    accel_kernel_release(kernel);
    accel_module_release(loaded);
    accel_queue_release(queue);
    accel_device_release(device);
    accel_context_release(context);
    return 0;
}
