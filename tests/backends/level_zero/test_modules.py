"""SPIR-V and native binaries, as accel_module_load takes them."""

import shutil
import struct

import pytest

from support.intel import A750, REAL_DRIVER
from support.machine import run
from support.opencl import CONDA_ICD, install_pocl
from support.paths import BUILD, SOURCE, require

KERNELS = SOURCE / "backends" / "level_zero" / "compute" / "test_kernels.spvasm"
DG2 = 1270
RAN = "it ran, and takes {} arguments"
ODD_KERNELS = """
OpCapability Addresses
OpCapability Kernel
OpMemoryModel Physical64 OpenCL
OpEntryPoint Kernel %fixed "fixed"
OpEntryPoint Kernel %local_first "local_first"
OpExecutionMode %fixed LocalSize 8 1 1
OpDecorate %record FuncParamAttr ByVal
%void = OpTypeVoid
%float = OpTypeFloat 32
%float3 = OpTypeVector %float 3
%struct = OpTypeStruct %float %float %float %float %float %float
%by_value = OpTypePointer Function %struct
%global = OpTypePointer CrossWorkgroup %float
%local = OpTypePointer Workgroup %float
%plain = OpTypeFunction %void
%three = OpTypeFunction %void %float3 %by_value %global
%two = OpTypeFunction %void %local %global
%fixed = OpFunction %void None %three
%triple = OpFunctionParameter %float3
%record = OpFunctionParameter %by_value
%out = OpFunctionParameter %global
%1 = OpLabel
%2 = OpFunctionCall %void %helper
OpReturn
OpFunctionEnd
%local_first = OpFunction %void None %two
%3 = OpFunctionParameter %local
%4 = OpFunctionParameter %global
%5 = OpLabel
OpReturn
OpFunctionEnd
%helper = OpFunction %void None %plain
%6 = OpLabel
OpReturn
OpFunctionEnd
"""


def save(path, content):
    path.write_bytes(content)
    return path


def assemble(path, text):
    require(shutil.which("spirv-as"), "spirv-tools")
    run(["spirv-as", "--target-env", "spv1.0", "-o", path, "-"], input=text)
    return path


def zebin(product=DG2, spirv=b"", machine=205):
    """The outline of a native binary, with no code in it."""
    note = struct.pack("<III8sI", 8, 4, 1, b"IntelGT", product)
    parts = [("", 0, b""), (".text.accel_test_reverse", 1, b""), (".note.intelgt.compat", 7, note)]
    parts += [(".spv", 0xFF000009, spirv)] if spirv else []
    names = b"".join(name.encode() + b"\0" for name, _, _ in parts)
    body = table = b""
    for name, kind, content in [*parts, ("", 3, names)]:
        at = names.index(name.encode() + b"\0")
        table += struct.pack("<IIQQQQ24x", at, kind, 0, 0, 64 + len(body), len(content))
        body += content
    sizes = (64 + len(body), 0, 64, 0, 0, 64, len(parts) + 1, len(parts))
    return b"\x7fELF\2\1\1" + struct.pack("<9xHHI16xQI6H", 1, machine, 1, *sizes) + body + table


def gpu(intel):
    intel.gpu(A750, product=DG2)
    intel.npu()
    intel.simulate()
    return intel


@pytest.fixture
def spirv(tmp_path):
    return assemble(tmp_path / "kernels.spv", KERNELS.read_text())


def load(intel, *files, options=""):
    return intel.case("load", "gpu", options, *files)[1:]


def test_the_carried_words_are_those_of_the_source_and_are_valid(intel, tmp_path, spirv):
    carried = tmp_path / "carried.spv"
    gpu(intel).case("carried", "gpu", carried)
    run(["spirv-val", "--target-env", "opencl1.2", carried])
    ours, theirs = carried.read_bytes(), spirv.read_bytes()
    assert ours[:8] + ours[12:] == theirs[:8] + theirs[12:]  # the third word names the assembler


@pytest.mark.parametrize("npu", [False, True])
def test_the_log_of_a_build_whether_or_not_the_loader_wraps_handles(live, spirv, npu):
    live.gpu(A750)
    if npu:
        live.npu()
    live.simulate()
    assert load(live, spirv, options="-Dwarn") == [["ok", RAN.format(2), "warning: as asked"]]
    ((status, message, log),) = load(live, spirv, options="-Dfail")
    assert (status, log) == ("bad-format", "error: as asked") and "BUILD_FAILURE" in message


def test_native_binaries(live, tmp_path, spirv):
    images = [zebin(), zebin(spirv=spirv.read_bytes()), zebin(product=29)]
    files = [save(tmp_path / f"{i}.bin", image) for i, image in enumerate(images)]
    bare, with_source, foreign = load(gpu(live), *files)
    assert (bare[1], with_source[1]) == (RAN.format(-1), RAN.format(2))
    assert foreign[0] == "incompatible" and "acm-g10" in foreign[1]


def test_what_is_not_for_an_intel_gpu_never_reaches_the_driver(intel, tmp_path, spirv):
    text = KERNELS.read_text()
    shader = text.replace("OpEntryPoint Kernel", "OpEntryPoint GLCompute")
    expected = {
        save(tmp_path / "source.cl", b"kernel void f() {}"): ("bad-format", "neither SPIR-V"),
        save(tmp_path / "host.so", zebin(machine=62)): ("bad-format", "for an Intel GPU"),
        save(tmp_path / "bad.bin", zebin(spirv=spirv.read_bytes()[:-4])): ("bad-format", "cut"),
        assemble(tmp_path / "shader.spv", shader): ("incompatible", "Vulkan"),
        assemble(tmp_path / "32.spv", text.replace("al64", "al32")): ("incompatible", "spir64"),
    }
    for (status, words), line in zip(expected.values(), load(gpu(intel), *expected), strict=True):
        assert line[0] == status and words in line[1]
    assert "zeModuleCreate" not in intel.machine.calls()


def test_no_start_of_an_image_reaches_the_driver(intel, tmp_path, spirv):
    native = zebin() + b"\0" * (len(zebin()) % 2)
    archive = b"!<arch>\n" + f"{'64.12.55.8/':48}{len(native):<10}`\n".encode() + native
    files = [save(tmp_path / "one.bin", zebin()), save(tmp_path / "several.ar", archive)]
    gpu(intel).case("cuts", "gpu", spirv, assemble(tmp_path / "odd.spv", ODD_KERNELS), *files)
    assert "zeModuleCreate" not in intel.machine.calls()


def test_accel_check_too_finds_a_module_cut_before_a_function_that_it_calls(tmp_path):
    whole = assemble(tmp_path / "odd.spv", ODD_KERNELS)
    cut = save(tmp_path / "cut.spv", whole.read_bytes()[:-36])
    command = [BUILD / "bin" / "accel-check", "--arch", "pvc"]
    run([*command, whole])
    assert "cut short" in run([*command, cut], status=3).stdout


@pytest.mark.integration
def test_the_test_kernels_pass_the_kernel_rules_on_pocl(machine, spirv):
    install_pocl(machine, CONDA_ICD).env |= {
        "LD_PRELOAD": BUILD / "tests" / "libother-test-image.so",
        "ASAN_OPTIONS": "verify_asan_link_order=0",
        "TEST_IMAGE": spirv,
    }
    command = [BUILD / "bin" / "accel-conform", "--select", "opencl:0", "--rules"]
    report = machine.run_live([*command, "K1,K2,K3,K4,K5,K6,K7,K8"], timeout=300).stdout
    assert report.endswith(": 8 passed\n")
    # The kernels that ran were these, and not the backend's own.
    assemble(spirv, KERNELS.read_text().replace("OpFAdd", "OpFSub"))
    assert "FAILED  K2" in machine.run_live([*command, "K2"], timeout=300, status=1).stdout


def test_arguments_are_checked_against_the_image(intel, tmp_path):
    gpu(intel).case("bad_launches", "gpu")
    intel.case("odd_kernels", "gpu", assemble(tmp_path / "odd.spv", ODD_KERNELS))


def test_a_driver_without_its_compiler(intel, spirv):
    gpu(intel).machine.plant("zeModuleCreate", "error 0x70020000")
    ((status, message, _),) = load(intel, spirv)
    assert status == "unsupported" and "libigc" in message


@pytest.mark.integration
def test_intels_compiler_builds_the_test_kernels(intel, tmp_path, spirv):
    compiler = next(REAL_DRIVER.rglob("libigc.so.1"), None)
    require(compiler, "Intel's graphics compiler")
    libraries = f"{compiler.parent}:{next(REAL_DRIVER.rglob('libocloc.so')).parent}"

    def build(device, *options):
        out = tmp_path / device
        out.mkdir()
        command = [REAL_DRIVER / "usr/bin/ocloc", "compile", "-spirv_input", "-file", spirv]
        command += ["-device", device, *options]
        run(command, {"LD_LIBRARY_PATH": libraries}, cwd=out)
        return max(out.iterdir(), key=lambda path: path.stat().st_size)

    own = build("acm-g10", "--format", "zebin")
    others = [build("pvc", "--format", "zebin"), build("tgllp"), build("skl,rkl")]
    lines = load(gpu(intel), own, *others)
    assert lines[0][1] == RAN.format(2)
    assert [line[0] for line in lines[1:]] == ["incompatible"] * 3
    intel.case("cuts", "gpu", own)
