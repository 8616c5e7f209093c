/* For OpenCL as it is, and for Level Zero as SPIR-V. */
kernel void dense(global const float *weights, global const float *in, global float *out)
{
    size_t width = get_global_size(0), unit = get_global_id(0), row = get_global_id(1) * width;
    float sum = weights[width * width + unit];
    for (size_t i = 0; i < width; i++)
        sum += in[row + i] * weights[i * width + unit];
    out[row + unit] = sum > 0 ? sum : 0;
}
