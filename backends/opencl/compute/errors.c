/* OpenCL's error codes, as statuses and as words. */
#include "compute.h"

enum {
    NVIDIA_ILLEGAL_ACCESS = -9999 /* in no header */
};

#define CODE(name, status)                                                                         \
    {                                                                                              \
#name, name, ACCEL_ERROR_##status                                                          \
    }
static const struct code {
    const char *name;
    cl_int error;
    accel_status status;
} codes[] = {
    CODE(CL_DEVICE_NOT_AVAILABLE, DEVICE_LOST),
    /* Every queue was valid once. NVIDIA's driver says this after a kernel has faulted. */
    CODE(CL_INVALID_COMMAND_QUEUE, DEVICE_LOST),
    CODE(NVIDIA_ILLEGAL_ACCESS, DEVICE_LOST),
    CODE(CL_MEM_OBJECT_ALLOCATION_FAILURE, OUT_OF_MEMORY),
    CODE(CL_OUT_OF_HOST_MEMORY, OUT_OF_MEMORY),
    CODE(CL_INVALID_BUFFER_SIZE, OUT_OF_MEMORY),
    CODE(CL_MAP_FAILURE, OUT_OF_MEMORY),
    CODE(CL_COMPILER_NOT_AVAILABLE, UNSUPPORTED),
    CODE(CL_INVALID_QUEUE_PROPERTIES, UNSUPPORTED),
    CODE(CL_BUILD_PROGRAM_FAILURE, BAD_FORMAT),
    CODE(CL_INVALID_BINARY, BAD_FORMAT),
    CODE(CL_INVALID_KERNEL_NAME, NOT_FOUND),
    CODE(CL_INVALID_BUILD_OPTIONS, INVALID_ARGUMENT),
    CODE(CL_INVALID_ARG_SIZE, INVALID_ARGUMENT),
    CODE(CL_INVALID_ARG_VALUE, INVALID_ARGUMENT),
    CODE(CL_INVALID_WORK_GROUP_SIZE, INVALID_ARGUMENT),
    CODE(CL_INVALID_WORK_ITEM_SIZE, INVALID_ARGUMENT),
    CODE(CL_INVALID_GLOBAL_WORK_SIZE, INVALID_ARGUMENT),
    CODE(CL_MISALIGNED_SUB_BUFFER_OFFSET, INVALID_ARGUMENT),
    CODE(CL_MEM_COPY_OVERLAP, INVALID_ARGUMENT),
    CODE(CL_PROFILING_INFO_NOT_AVAILABLE, INVALID_ARGUMENT),
    CODE(CL_OUT_OF_RESOURCES, DEVICE),
    CODE(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, DEVICE),
    CODE(CL_INVALID_VALUE, DEVICE),
    CODE(CL_INVALID_DEVICE, DEVICE),
    CODE(CL_INVALID_CONTEXT, DEVICE),
    CODE(CL_INVALID_MEM_OBJECT, DEVICE),
    CODE(CL_INVALID_EVENT, DEVICE),
    CODE(CL_INVALID_OPERATION, DEVICE),
};

static struct code look_up(cl_int error)
{
    for (size_t i = 0; i < ACCEL_LENGTH_OF(codes); i++) {
        if (codes[i].error == error)
            return codes[i];
    }
    return (struct code){"an error", error, ACCEL_ERROR_DEVICE};
}

accel_status opencl_fail_as(const opencl_opened *device, accel_status status, const char *call,
                            cl_int error)
{
    return opencl_refuse(device, status, "%s gave %s (%d)", call, look_up(error).name, error);
}

accel_status opencl_fail(const opencl_opened *device, const char *call, cl_int error)
{
    return opencl_fail_as(device, look_up(error).status, call, error);
}

/* OpenCL has no code for a lost device. It says that once a command has been terminated, what its
 * context does is up to the driver. A buffer that a driver placed late and found no room for does
 * no such harm. */
accel_status opencl_fail_work(const opencl_opened *device, const char *call, cl_int error)
{
    bool is_shortage = look_up(error).status == ACCEL_ERROR_OUT_OF_MEMORY;
    return opencl_fail_as(device, is_shortage ? ACCEL_ERROR_OUT_OF_MEMORY : ACCEL_ERROR_DEVICE_LOST,
                          call, error);
}
