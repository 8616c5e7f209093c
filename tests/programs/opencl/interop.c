/* Objects that pass between accel and code that calls OpenCL itself. */
#include "fixture.h"

static const uint32_t seven = 7;

/* NOLINTBEGIN(performance-no-int-to-ptr) */
static cl_device_id id_of(accel_device *device)
{
    return (cl_device_id)accel_device_native_device(device);
}

static cl_mem mem_of(accel_buffer *buffer)
{
    return (cl_mem)accel_buffer_native(buffer);
}
/* NOLINTEND(performance-no-int-to-ptr) */

static void our_objects_work_in_the_callers_code(void **state)
{
    (void)state;
    accel_queue *lent = NULL;
    accel_event *event = NULL;
    accel_buffer *buffer = new_buffer(devices[0], ACCEL_MEMORY_DEVICE, 4);
    OK(accel_queue_create(devices[0], NULL, &lent));
    cl_command_queue native = accel_queue_native(lent);
    OK(accel_queue_fill(lent, buffer, 0, 4, &seven, 4));
    OK(accel_queue_wait(lent, PATIENCE_MS));

    /* Work that accel did not queue is waited for all the same. */
    uint32_t word = 0;
    cl_event gate = clCreateUserEvent(accel_device_native_context(devices[0]), NULL);
    CL(clEnqueueReadBuffer(native, mem_of(buffer), CL_FALSE, 0, 4, &word, 1, &gate, NULL));
    GIVES(ACCEL_ERROR_TIMEOUT, "not done", accel_queue_wait(lent, 0));
    OK(accel_queue_record(lent, &event));
    CL(clSetUserEventStatus(gate, CL_COMPLETE));
    CL(clWaitForEvents(1, &(cl_event){accel_event_native(event)}));
    assert_int_equal(word, 7);

    CL(clReleaseEvent(gate));
    accel_event_release(event);
    accel_queue_release(lent);
    accel_buffer_release(buffer);
}

static void held_work_times_out_and_then_ends(void **state)
{
    (void)state;
    cl_event gate = clCreateUserEvent(accel_device_native_context(devices[0]), NULL);
    accel_buffer *buffer = new_buffer(devices[0], ACCEL_MEMORY_DEVICE, 4);
    accel_event *wrapped = NULL;
    OK(accel_event_wrap(devices[0], gate, &wrapped));
    OK(accel_queue_after(queue, wrapped));
    OK(accel_queue_fill(queue, buffer, 0, 4, &seven, 4));
    GIVES(ACCEL_ERROR_TIMEOUT, "20 ms", accel_queue_wait(queue, 20));
    GIVES(ACCEL_ERROR_TIMEOUT, "0 ms", accel_event_wait(wrapped, 0));
    CL(clSetUserEventStatus(gate, CL_COMPLETE));
    while (accel_queue_wait(queue, 0) == ACCEL_ERROR_TIMEOUT)
        continue;
    assert_int_equal(word_at(queue, buffer, 0), 7);
    accel_event_release(wrapped);
    accel_buffer_release(buffer);
    CL(clReleaseEvent(gate));
}

/* After a wait with a timeout, the next launch's own event stands in for a marker. */
static void a_launch_does_not_speak_for_the_work_after_it(void **state)
{
    (void)state;
    static const char source[] = "kernel void empty(void) {}";
    accel_module *loaded = NULL;
    accel_kernel *kernel = NULL;
    accel_event *wrapped = NULL;
    cl_event gate = clCreateUserEvent(accel_device_native_context(devices[0]), NULL);
    OK(accel_event_wrap(devices[0], gate, &wrapped));
    OK(accel_module_load_memory(devices[0], source, sizeof source, NULL, &loaded));
    OK(accel_kernel_create(loaded, "empty", &kernel));
    const accel_launch single = ACCEL_LAUNCH_1D(1, 1);
    OK(accel_queue_launch(queue, kernel, &single, NULL, 0));
    OK(accel_queue_wait(queue, PATIENCE_MS));
    OK(accel_queue_launch(queue, kernel, &single, NULL, 0));
    OK(accel_queue_after(queue, wrapped));
    GIVES(ACCEL_ERROR_TIMEOUT, "not done", accel_queue_wait(queue, 50));
    OK(accel_queue_launch(queue, kernel, &single, NULL, 0));
    GIVES(ACCEL_ERROR_TIMEOUT, "not done", accel_queue_wait(queue, 0));
    CL(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(accel_queue_wait(queue, PATIENCE_MS));
    accel_kernel_release(kernel);
    accel_module_release(loaded);
    accel_event_release(wrapped);
    CL(clReleaseEvent(gate));
}

static void a_failed_event_of_the_callers_loses_no_device(void **state)
{
    (void)state;
    cl_event gate = clCreateUserEvent(accel_device_native_context(devices[0]), NULL);
    accel_event *wrapped = NULL;
    OK(accel_event_wrap(devices[0], gate, &wrapped));
    CL(clSetUserEventStatus(gate, CL_OUT_OF_RESOURCES));
    GIVES(ACCEL_ERROR_DEVICE, "the work gave", accel_event_wait(wrapped, 0));
    OK(accel_queue_wait(queue, PATIENCE_MS));
    accel_event_release(wrapped);
    CL(clReleaseEvent(gate));
}

static void the_callers_objects_work_in_ours(void **state)
{
    (void)state;
    cl_device_id ids[] = {id_of(devices[0]), id_of(devices[1])};
    cl_context context = clCreateContext(NULL, 2, ids, NULL, NULL, NULL);
    cl_command_queue native = clCreateCommandQueue(context, ids[0], 0, NULL);
    size_t step = accel_device_capabilities(devices[0])->view_alignment_bytes;
    cl_mem whole = clCreateBuffer(context, CL_MEM_READ_WRITE, 4 * step, NULL, NULL);
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                    &(cl_buffer_region){step, 2 * step}, NULL);
    accel_device *inside[2] = {NULL, NULL};
    accel_queue *queues[2] = {NULL, NULL};
    accel_buffer *wrapped = NULL;
    accel_buffer *view = NULL;
    REFUSED("another context", accel_queue_wrap(devices[0], native, NULL, &queues[0]));
    REFUSED("another context", accel_buffer_wrap(devices[0], (uintptr_t)part, 4, &wrapped));
    REFUSED("another device's",
            accel_device_wrap(devices[1], accel_device_native_context(devices[0]), &inside[1]));
    OK(accel_device_wrap(devices[0], context, &inside[0]));
    OK(accel_device_wrap(devices[1], context, &inside[1]));
    accel_queue_options timing = {sizeof timing, ACCEL_QUEUE_TIMING, 0};
    REFUSED("PROFILING", accel_queue_wrap(inside[0], native, &timing, &queues[0]));
    REFUSED("no OpenCL queue", accel_queue_wrap(inside[0], NULL, NULL, &queues[0]));
    REFUSED("another device's", accel_queue_wrap(inside[1], native, NULL, &queues[1]));
    REFUSED("bytes, not", accel_buffer_wrap(inside[0], (uintptr_t)part, 3 * step, &wrapped));
    OK(accel_queue_wrap(inside[0], native, NULL, &queues[0]));
    OK(accel_queue_create(inside[1], NULL, &queues[1]));

    size_t offset = 0;
    OK(accel_buffer_wrap(inside[0], (uintptr_t)part, 2 * step, &wrapped));
    OK(accel_buffer_view(wrapped, step, 4, &view));
    CL(clGetMemObjectInfo(mem_of(view), CL_MEM_OFFSET, sizeof offset, &offset, NULL));
    assert_int_equal(offset, 2 * step);
    accel_buffer_release(view);
    accel_buffer_release(wrapped);

    /* In one context, two devices wait for each other and copy with no help from the host. */
    accel_buffer *other = new_buffer(inside[1], ACCEL_MEMORY_DEVICE, 4);
    cl_event gate = clCreateUserEvent(context, NULL);
    accel_event *filled = NULL;
    OK(accel_buffer_wrap(inside[0], (uintptr_t)whole, 4, &wrapped));
    CL(clEnqueueBarrierWithWaitList(native, 1, &gate, NULL));
    OK(accel_queue_fill(queues[0], wrapped, 0, 4, &seven, 4));
    OK(accel_queue_record(queues[0], &filled));
    OK(accel_queue_after(queues[1], filled));
    OK(accel_queue_copy(queues[1], other, 0, wrapped, 0, 4));
    CL(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_int_equal(word_at(queues[1], other, 0), 7);

    accel_event_release(filled);
    accel_buffer_release(other);
    accel_buffer_release(wrapped);
    for (int i = 0; i < 2; i++) {
        accel_queue_release(queues[i]);
        accel_device_release(inside[i]);
    }
    uint32_t word = 0;
    CL(clEnqueueReadBuffer(native, whole, CL_TRUE, 0, 4, &word, 0, NULL, NULL));
    assert_int_equal(word, 7);
    CL(clReleaseEvent(gate));
    CL(clReleaseMemObject(part));
    CL(clReleaseMemObject(whole));
    CL(clReleaseCommandQueue(native));
    CL(clReleaseContext(context));
}

int run_interop_cases(void)
{
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(our_objects_work_in_the_callers_code),
        cmocka_unit_test(held_work_times_out_and_then_ends),
        cmocka_unit_test(a_launch_does_not_speak_for_the_work_after_it),
        cmocka_unit_test(a_failed_event_of_the_callers_loses_no_device),
        cmocka_unit_test(the_callers_objects_work_in_ours),
    };
    return cmocka_run_group_tests(cases, NULL, NULL);
}
