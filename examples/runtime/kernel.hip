/* For HIP. It uses clang's built-in functions, so that building it needs no ROCm. */
extern "C" __attribute__((global)) void dense(const float *weights, const float *in, float *out)
{
    unsigned long width = __builtin_amdgcn_grid_size_x();
    unsigned long unit = __builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() +
                         __builtin_amdgcn_workitem_id_x();
    unsigned long row = __builtin_amdgcn_workgroup_id_y() * width;
    float sum = weights[width * width + unit];
    for (unsigned long i = 0; i < width; i++)
        sum += in[row + i] * weights[i * width + unit];
    out[row + unit] = sum > 0 ? sum : 0;
}
