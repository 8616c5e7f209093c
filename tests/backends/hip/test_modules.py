"""Loading what clang and hiprtc build, on a simulated gfx90a:sramecc+:xnack-."""

import shutil
import struct
import subprocess
import tempfile
import zlib
from pathlib import Path

import pytest

from support.amd import assert_fields, use_hip
from support.kernels import CUDA, assert_ran, save, use_images
from support.paths import SOURCE

pytestmark = pytest.mark.usefixtures("compiler")

KERNELS = """
struct Wide { double values[40]; };
extern "C" __global__ __launch_bounds__(128) void wide(char c, Wide w, float *out)
{
    __shared__ float own[256];
    own[threadIdx.x] = w.values[c];
    __syncthreads();
    *out = own[c];
}
__global__ void mangled(int *out) { *out = 1; }
"""
WIDE = {"arguments": "3", "threads": "128", "shared": str(65536 - 1024)}


@pytest.fixture
def library(amd):
    amd.gpu("0000:03:00.0")
    return amd.simulate(7)


@pytest.fixture
def load(machine, library, tmp_path):
    def load(image, kernel="wide", *options):
        (tmp_path / "image").write_bytes(image)
        return use_hip(machine, "load", tmp_path / "image", kernel, *options)

    return load


def build(*targets, bundle=True):
    command = ["clang", "-xhip", "-O2", "--cuda-device-only", "-nogpulib", "-nogpuinc"]
    command += ["-include", SOURCE / "tests/sim/hip/prelude.hip"]
    command += [f"--offload-arch={target}" for target in targets]
    command += [] if bundle else ["--no-gpu-bundle-output"]
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "kernels.hip").write_text(KERNELS)
        subprocess.run([*command, "kernels.hip", "-o", "image"], cwd=directory, check=True)
        return Path(directory, "image").read_bytes()


def compress(bundle, version=2, method=0):
    """As the bundler's manual has it. The zstd frame has one block, which is stored."""
    frame = struct.pack("<IBI", 0xFD2FB528, 0xA0, len(bundle))
    frame += (len(bundle) << 3 | 1).to_bytes(3, "little") + bundle
    data = frame if method else zlib.compress(bundle)
    sizes = {
        1: struct.pack("<I", len(bundle)),
        2: struct.pack("<II", 24 + len(data), len(bundle)),
        3: struct.pack("<QQ", 32 + len(data), len(bundle)),
    }
    return b"CCOB" + struct.pack("<HH", version, method) + sizes[version] + bytes(8) + data


@pytest.fixture(scope="module")
def images():
    bundle = build("gfx1030", "gfx90a:xnack+", "gfx90a:xnack-")
    return {
        "object": build("gfx90a", bundle=False),
        "bundle": bundle,
        "zlib1": compress(bundle, 1),
        "zlib2": compress(bundle),
        "zstd3": compress(bundle, 3, 1),
        "source": b"\xef\xbb\xbf" + KERNELS.replace("\n", "\r\n").encode(),
        "string": KERNELS.encode() + b"\0",
    }


@pytest.mark.parametrize(
    "form", ["object", "bundle", "zlib1", "zlib2", "zstd3", "source", "string"]
)
def test_each_form_gives_the_kernel_and_its_limits(load, images, form):
    assert load(images[form]) == WIDE


@pytest.mark.parametrize("bundle", [False, True])
@pytest.mark.parametrize("target", ["gfx908", "gfx90a:xnack+"])
def test_other_targets_are_named_and_never_reach_hip(machine, load, target, bundle):
    result = load(build(target, bundle=bundle))
    assert "incompatible" in result["status"].lower()
    assert f"built for {target}, and HIP needs gfx90a:sramecc+:xnack-" in result["error"]
    assert "hipModuleLoadData" not in machine.calls()


@pytest.mark.parametrize("form", ["object", "bundle", "zlib2"])
def test_no_image_that_is_cut_short_reaches_hip(machine, library, images, form, tmp_path):
    (tmp_path / "image").write_bytes(images[form])
    machine.plant("hipModuleLoadData", "error 200")
    use_hip(machine, "damage", tmp_path / "image", timeout=300)


def bundle_of(entries):
    """A bundle with no padding, so that its entries are not aligned."""
    start = 32 + sum(24 + len(name) for name in entries)
    table = data = b""
    for name, content in entries.items():
        table += struct.pack("<QQQ", start + len(data), len(content), len(name)) + name.encode()
        data += content
    return b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(entries)) + table + data


def test_spirv_is_the_last_resort_and_needs_a_recent_hip(machine, amd, load, images):
    spirv = {"hip-spirv64-amd-amdhsa--amdgcnspirv": b"\x03\x02\x23\x07" + bytes(17)}
    assert load(bundle_of(spirv | {"hipv4-amdgcn-amd-amdhsa--gfx90a": images["object"]})) == WIDE
    machine.plant("hipModuleLoadData", "error 200")
    assert "hipModuleLoadData returned" in load(bundle_of(spirv))["error"]
    del machine.env["LD_LIBRARY_PATH"]
    amd.simulate(6)
    assert "needs HIP 6.4, not 6.3" in load(bundle_of(spirv))["error"]


def test_foreign_images_are_refused(machine, load, images):
    assert "not for an AMD GPU" in load(Path(shutil.which("true")).read_bytes())["error"]
    assert "not a code object" in load(b".version 8.0\n.target sm_80\n")["error"]
    assert "several bundles" in load(images["bundle"] * 2)["error"]
    assert "several bundles" in load(images["zlib2"] * 2)["error"]
    assert "several bundles" in load(compress(images["zlib2"]))["error"]
    assert "hipModuleLoadData" not in machine.calls()


def test_a_size_past_the_limit_is_not_allocated(load):
    image = b"CCOB" + struct.pack("<HHI", 1, 1, 3 << 30) + bytes(8 + 100)
    assert f"claims {3 << 30} bytes, past the limit" in load(image)["error"]


def test_a_mangled_name_is_suggested(load, images):
    assert "but has _Z7mangledPi" in load(images["object"], "mangled")["error"]
    assert load(images["object"], "_Z7mangledPi")["arguments"] == "1"


def test_source_takes_options_and_a_failure_gives_its_log(load):
    source = b'extern "C" __global__ void set(int *out) { *out = LOW + HIGH; }'
    assert_fields(load(source, "set", " -DLOW=1\t -DHIGH=2 "), arguments="1")
    assert "undeclared identifier 'HIGH'" in load(source, "set", "-DLOW=1")["error"]


def test_without_hiprtc_only_compiling_fails(machine, library, load, images, tmp_path):
    shutil.copy(library, tmp_path)
    machine.env["LD_LIBRARY_PATH"] = tmp_path
    error = use_hip(machine, "load", "-", "accel_test_empty")["error"]
    assert "needs libhiprtc.so.7, but it was not found; install" in error
    assert load(images["object"]) == WIDE


def test_cuda_source_is_compiled_once(machine, library, tmp_path):
    for cached in "no", "yes":
        fields = use_images(machine, "gpu", save(tmp_path / "k.cu", CUDA))
        assert_ran(fields, route="hip", format="cuda-c++", cached=cached)
    assert machine.calls().count("hiprtcCompileProgram") == 1


def test_of_several_code_objects_the_gpus_own_is_loaded(machine, library, tmp_path):
    files = [save(tmp_path / arch, build(arch, bundle=False)) for arch in ("gfx1030", "gfx90a")]
    fields = use_images(machine, "gpu", save(tmp_path / "k.hip", CUDA), *files)
    assert_fields(fields, name=str(files[1]), format="code-object")
