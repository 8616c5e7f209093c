/* For CUDA. */
extern "C" __global__ void dense(const float *weights, const float *in, float *out)
{
    size_t width = gridDim.x * blockDim.x, unit = blockIdx.x * blockDim.x + threadIdx.x;
    size_t row = blockIdx.y * width;
    float sum = weights[width * width + unit];
    for (size_t i = 0; i < width; i++)
        sum += in[row + i] * weights[i * width + unit];
    out[row + unit] = sum > 0 ? sum : 0;
}
