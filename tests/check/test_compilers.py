"""What clang really builds, and Debian's librocrand."""

import shutil
from pathlib import Path

import pytest

from support.images import judged, listed
from support.machine import run
from support.paths import require

KERNEL = "kernel void twice(global int *values) { values[0] *= 2; }\n"
HIP_KERNEL = """
extern "C" int hipLaunchKernel(...);
__attribute__((global)) void NAME(int *values) { values[0] *= 2; }
"""
HIP = ["-x", "hip", "-nogpulib", "-nogpuinc", "-fPIC", "-fno-hip-new-launch-api"]


def program(name):
    require(shutil.which(name), name)
    return name


def compile_source(tmp_path, name, text, *flags):
    (tmp_path / name).write_text(text)
    output = tmp_path / f"{name}.out"
    program("ld.lld")
    run([program("clang"), *flags, tmp_path / name, "-o", output])
    return output


def compile_hip(tmp_path, name, archs, *flags):
    targets = [f"--offload-arch={arch}" for arch in archs]
    return compile_source(tmp_path, name, HIP_KERNEL.replace("NAME", name), *HIP, *targets, *flags)


def archs_of(path):
    return sorted(image["arch"] for image in listed(path))


@pytest.mark.parametrize(
    "arch", ["gfx803", "gfx906:sramecc-", "gfx90a:xnack+", "gfx1030", "gfx1035"]
)
def test_a_code_object(tmp_path, arch):
    flags = ["-O2", "-target", "amdgcn-amd-amdhsa", f"-mcpu={arch}", "-nogpulib"]
    path = compile_source(tmp_path, "k.cl", KERNEL, *flags)
    assert archs_of(path) == [arch]
    assert [judged(path, on)["verdict"] for on in (arch, "gfx942")] == ["native", "no"]


def test_bundles_alone_and_linked(tmp_path):
    alone = compile_hip(tmp_path, "alone", ["gfx90a", "gfx1030"], "--cuda-device-only", "-c")
    assert archs_of(alone) == ["gfx1030", "gfx90a"]
    objects = [
        compile_hip(tmp_path, "a", ["gfx90a", "gfx1030"], "-c"),
        compile_hip(tmp_path, "b", ["gfx90a"], "-c"),
    ]
    run(["clang", "-shared", *objects, "-o", tmp_path / "libk.so"])
    run(["ar", "rcs", tmp_path / "libk.a", *objects])
    for name in ("libk.so", "libk.a"):
        counts = judged(tmp_path / name, "gfx1030")["containers"]
        assert (counts["native"], counts["unusable"]) == (1, 1)


def test_a_relocatable_hip_object(tmp_path):
    path = compile_hip(tmp_path, "k", ["gfx90a", "gfx1030"], "-fgpu-rdc", "-c")
    assert [judged(path, on)["verdict"] for on in ("gfx90a", "gfx942")] == ["native", "no"]


def test_ptx(tmp_path):
    flags = ["-S", "-g", "-target", "nvptx64-nvidia-cuda", "-march=sm_70"]
    path = compile_source(tmp_path, "k.cl", KERNEL, *flags)
    assert [judged(path, on)["verdict"] for on in ("sm_61", "sm_86")] == ["no", "jit"]


def test_spirv(tmp_path):
    flags = ["-c", "-target", "spir64", "-emit-llvm", "-O2", "-cl-std=CL1.2"]
    run(
        [
            program("llvm-spirv-14"),
            compile_source(tmp_path, "k.cl", KERNEL, *flags),
            "-o",
            tmp_path / "k",
        ]
    )
    assert judged(tmp_path / "k", "acm-g10")["verdict"] == "jit"


def test_librocrand():
    found = sorted(Path("/usr/lib").glob("*/librocrand.so.1"))
    require(found, "librocrand1")
    ids = run(["strings", found[0]]).stdout.split()
    expected = {word.partition("amdhsa--")[2] for word in ids if "hipv4-amdgcn" in word}
    assert set(archs_of(found[0])) == expected and "gfx1030" in expected
    assert judged(found[0], "gfx1030")["verdict"] == "native"
    assert judged(found[0], "gfx1201")["verdict"] == "no"
