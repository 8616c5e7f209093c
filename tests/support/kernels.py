"""One small kernel in each language, and the program that runs it from a set of images."""

from support.machine import run
from support.paths import BUILD, SOURCE

PROGRAM = BUILD / "tests" / "images"
OPENCL = """kernel void accel_test_saxpy(uint n, float a, global const float *x, global float *y)
{
    y[0] = a * x[0] + y[0];
}
"""
CUDA = """extern "C" __global__ void accel_test_saxpy(unsigned n, float a, const float *x, float *y)
{
    y[0] = a * x[0] + y[0];
}
"""
GLSL = """#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 1) in;
layout(buffer_reference) buffer Floats { float at[]; };
layout(push_constant) uniform Arguments { uint n; float a; Floats x; Floats y; };
void main() { y.at[0] = a * x.at[0] + y.at[0]; }
"""
CPU = """#include <accel/cpu_kernel.h>
ACCEL_CPU_KERNEL(accel_test_saxpy, 4, 4, sizeof(float *), sizeof(float *))
{
    float a = ACCEL_CPU_ARGUMENT(1, float);
    *ACCEL_CPU_ARGUMENT(3, float *) += a * *ACCEL_CPU_ARGUMENT(2, float *);
}
"""
RIGHT = "12"


def save(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def compile_for_cpu(path):
    includes = [f"-I{SOURCE}/include", f"-I{BUILD}/include"]
    run(["cc", "-shared", "-fPIC", *includes, "-xc", "-", "-o", path], input=CPU)
    return path


def parse(output):
    return dict(field.split("=", 1) for field in output.split("\0")[:-1])


def use_images(machine, selector, *words, **options):
    """The fields that tests/programs/images prints."""
    return parse(machine.run_live([PROGRAM, selector, *words], **options).stdout)


def assert_ran(fields, **expected):
    expected = {"status": "ok", "result": RIGHT} | expected
    assert {key: fields.get(key) for key in expected} == expected, fields
