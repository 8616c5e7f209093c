/* The test kernels that docs/plugins.md describes, in OpenCL C 1.2. */
#include "compute.h"

static const char source[] =
    "kernel void accel_test_empty(void)\n"
    "{\n"
    "}\n"
    "kernel void accel_test_saxpy(uint n, float a, global const float *x, global float *y)\n"
    "{\n"
    "    size_t i = get_global_id(0);\n"
    "    if (i < n)\n"
    "        y[i] = a * x[i] + y[i];\n"
    "}\n"
    "kernel void accel_test_index(global uint *out)\n"
    "{\n"
    "    uint x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);\n"
    "    out[(z * get_global_size(1) + y) * get_global_size(0) + x] = x | y << 10 | z << 20;\n"
    "}\n"
    "kernel void accel_test_reverse(global uint *data, uint words, local uint *staged)\n"
    "{\n"
    "    global uint *part = data + get_group_id(0) * words;\n"
    "    for (uint i = get_local_id(0); i < words; i += get_local_size(0))\n"
    "        staged[words - 1 - i] = part[i];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    for (uint i = get_local_id(0); i < words; i += get_local_size(0))\n"
    "        part[i] = staged[i];\n"
    "}\n";

accel_status opencl_test_image(void *opened, const void **out_image, size_t *out_bytes)
{
    (void)opened;
    *out_image = source;
    *out_bytes = sizeof source - 1;
    return ACCEL_OK;
}
