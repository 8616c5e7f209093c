// The kernels that accel-conform and accel-bench run. GLSL has one entry point to a file, so this is
// compiled once for each, and the results are linked: see tests/support/vulkan.py.
#version 460
#extension GL_EXT_buffer_reference : require

layout(local_size_x_id = 0, local_size_y_id = 1, local_size_z_id = 2) in;

layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };

#if defined(EMPTY)
void main() {}

#elif defined(SAXPY)
layout(push_constant) uniform Arguments { uint n; float a; Floats x; Floats y; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i < n)
        y.at[i] += a * x.at[i];
}

#elif defined(INDEX)
layout(push_constant) uniform Arguments { Words positions; };

void main()
{
    uvec3 own = gl_GlobalInvocationID;
    uvec3 extent = gl_NumWorkGroups * gl_WorkGroupSize;
    positions.at[(own.z * extent.y + own.y) * extent.x + own.x] = own.x | own.y << 10 | own.z << 20;
}

#elif defined(REVERSE)
layout(push_constant) uniform Arguments { Words data; uint words; };
layout(constant_id = 1000) const uint SHARED_BYTES = 16;
shared uint staged[SHARED_BYTES / 4];

void main()
{
    uint first = gl_WorkGroupID.x * words;
    for (uint i = gl_LocalInvocationID.x; i < words; i += gl_WorkGroupSize.x)
        staged[i] = data.at[first + i];
    barrier();
    for (uint i = gl_LocalInvocationID.x; i < words; i += gl_WorkGroupSize.x)
        data.at[first + i] = staged[words - 1 - i];
}
#endif
