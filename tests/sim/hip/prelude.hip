// As much of HIP's language as the tests' kernels use, for a clang that has no ROCm beside it.
#define __global__ __attribute__((global))
#define __shared__ __attribute__((shared))
#define __launch_bounds__(threads) __attribute__((amdgpu_flat_work_group_size(1, threads)))
#define __syncthreads() __builtin_amdgcn_s_barrier()

struct Axes {
    unsigned x, y, z;
};
#define AXES(name) (Axes{name##_x(), name##_y(), name##_z()})
#define threadIdx AXES(__builtin_amdgcn_workitem_id)
#define blockIdx AXES(__builtin_amdgcn_workgroup_id)
#define blockDim AXES((unsigned)__builtin_amdgcn_workgroup_size)
#define BLOCKS(axis) (__builtin_amdgcn_grid_size_##axis() / __builtin_amdgcn_workgroup_size_##axis())
#define gridDim (Axes{BLOCKS(x), BLOCKS(y), BLOCKS(z)})
