// For Vulkan. The arguments are the push constants, and the block's size comes from the launch.
#version 460
#extension GL_EXT_buffer_reference : require

layout(buffer_reference, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(push_constant) uniform Arguments { uint n; float a; Floats x; Floats y; };
layout(local_size_x_id = 0) in;

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i < n)
        y.at[i] = a * x.at[i] + y.at[i];
}
