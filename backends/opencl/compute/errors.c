/* OpenCL's error codes, as statuses and as words. */
#include "compute.h"

enum {
    NVIDIA_ILLEGAL_ACCESS = -9999 /* in no header */
};

static const accel_vendor_error errors[] = {
    ACCEL_MAPS(CL_DEVICE_NOT_AVAILABLE, DEVICE_LOST),
    /* Every queue was valid once. NVIDIA's driver says this after a kernel has faulted. */
    ACCEL_MAPS(CL_INVALID_COMMAND_QUEUE, DEVICE_LOST),
    ACCEL_MAPS(NVIDIA_ILLEGAL_ACCESS, DEVICE_LOST),
    ACCEL_MAPS(CL_MEM_OBJECT_ALLOCATION_FAILURE, OUT_OF_MEMORY),
    ACCEL_MAPS(CL_OUT_OF_HOST_MEMORY, OUT_OF_MEMORY),
    ACCEL_MAPS(CL_INVALID_BUFFER_SIZE, OUT_OF_MEMORY),
    ACCEL_MAPS(CL_MAP_FAILURE, OUT_OF_MEMORY),
    ACCEL_MAPS(CL_COMPILER_NOT_AVAILABLE, UNSUPPORTED),
    ACCEL_MAPS(CL_INVALID_QUEUE_PROPERTIES, UNSUPPORTED),
    ACCEL_MAPS(CL_BUILD_PROGRAM_FAILURE, BAD_FORMAT),
    ACCEL_MAPS(CL_INVALID_BINARY, BAD_FORMAT),
    ACCEL_MAPS(CL_INVALID_KERNEL_NAME, NOT_FOUND),
    ACCEL_MAPS(CL_INVALID_BUILD_OPTIONS, INVALID_ARGUMENT),
    ACCEL_MAPS(CL_INVALID_ARG_SIZE, INVALID_ARGUMENT),
    ACCEL_MAPS(CL_INVALID_ARG_VALUE, INVALID_ARGUMENT),
    ACCEL_MAPS(CL_INVALID_WORK_GROUP_SIZE, INVALID_ARGUMENT),
    ACCEL_MAPS(CL_INVALID_WORK_ITEM_SIZE, INVALID_ARGUMENT),
    ACCEL_MAPS(CL_INVALID_GLOBAL_WORK_SIZE, INVALID_ARGUMENT),
    ACCEL_MAPS(CL_MISALIGNED_SUB_BUFFER_OFFSET, INVALID_ARGUMENT),
    ACCEL_MAPS(CL_MEM_COPY_OVERLAP, INVALID_ARGUMENT),
    ACCEL_MAPS(CL_PROFILING_INFO_NOT_AVAILABLE, INVALID_ARGUMENT),
    ACCEL_MAPS(CL_OUT_OF_RESOURCES, DEVICE),
    ACCEL_MAPS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, DEVICE),
    ACCEL_MAPS(CL_INVALID_VALUE, DEVICE),
    ACCEL_MAPS(CL_INVALID_DEVICE, DEVICE),
    ACCEL_MAPS(CL_INVALID_CONTEXT, DEVICE),
    ACCEL_MAPS(CL_INVALID_MEM_OBJECT, DEVICE),
    ACCEL_MAPS(CL_INVALID_EVENT, DEVICE),
    ACCEL_MAPS(CL_INVALID_OPERATION, DEVICE),
    {0},
};

accel_status opencl_fail_as(const opencl_opened *device, accel_status status, const char *call,
                            cl_int error)
{
    const char *name = accel_find_error(errors, error).name;
    return opencl_refuse(device, status, "%s gave %s (%d)", call, name ? name : "an error", error);
}

accel_status opencl_fail(const opencl_opened *device, const char *call, cl_int error)
{
    return opencl_fail_as(device, accel_find_error(errors, error).status, call, error);
}

/* OpenCL has no code for a lost device. It says that once a command has been terminated, what its
 * context does is up to the driver. A buffer that a driver placed late and found no room for does
 * no such harm. */
accel_status opencl_fail_work(const opencl_opened *device, const char *call, cl_int error)
{
    bool is_shortage = accel_find_error(errors, error).status == ACCEL_ERROR_OUT_OF_MEMORY;
    return opencl_fail_as(device, is_shortage ? ACCEL_ERROR_OUT_OF_MEMORY : ACCEL_ERROR_DEVICE_LOST,
                          call, error);
}
