"""The calling convention, and what is refused before the driver sees it."""

import random
import re
import subprocess
import sys
from array import array

import pytest

from support.machine import run
from support.manual import samples_of
from support.paths import DOWNLOADS, SOURCE, require
from support.vulkan import (
    KERNELS,
    RELEASES,
    build_test_kernels,
    compile_glsl,
    install_gpu,
    install_lavapipe,
    use_device,
    validate,
)

HEAD = """#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
"""
FREE = "layout(local_size_x_id = 7) in;"
ONE = "layout(push_constant) uniform A { Words w; };"
OWN = "gl_LocalInvocationID.x"
# slangc's whole job, since slangpy has only the compiler's library.
SLANGC = """
import ctypes, sys
slang = ctypes.CDLL(sys.argv[1])
slang.spCreateSession.restype = slang.spCreateCompileRequest.restype = ctypes.c_void_p
slang.spGetDiagnosticOutput.restype = ctypes.c_char_p
session = ctypes.c_void_p(slang.spCreateSession(None))
request = ctypes.c_void_p(slang.spCreateCompileRequest(session))
words = (ctypes.c_char_p * len(sys.argv[2:]))(*(word.encode() for word in sys.argv[2:]))
if slang.spProcessCommandLineArguments(request, words, len(words)) or slang.spCompile(request):
    sys.exit(slang.spGetDiagnosticOutput(request).decode())
blob = ctypes.POINTER(ctypes.POINTER(ctypes.c_void_p))()
assert slang.spGetTargetCodeBlob(request, 0, ctypes.byref(blob)) == 0
start, size = (ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_void_p)(f)(blob) for f in blob[0][3:5])
print(ctypes.string_at(start, size).hex())
"""


def shader(directory, name, declarations, body, **options):
    text = f"{HEAD}{declarations}\nvoid main() {{ {body} }}"
    return compile_glsl(text, directory / f"{name}.spv", **options)


def outcomes(machine, selector, cases):
    """Runs (step, status, words) cases, and gives those that end otherwise."""
    results = use_device(machine, selector, *(step for step, _, _ in cases))
    return [
        (step, *result)
        for (step, status, words), result in zip(cases, results, strict=True)
        if not (result[0] == status and words in result[1])
    ]


def test_the_shipped_words_are_those_of_the_glsl(tmp_path):
    version = subprocess.run(["glslangValidator", "--version"], capture_output=True, text=True)
    if ":12.0." not in version.stdout:
        pytest.skip("only glslang 12.0 gives these very words")
    shipped = re.findall(r"0x\w{8}", KERNELS.with_suffix(".c").read_text())
    assert shipped == [f"{word:#010x}" for word in build_test_kernels(tmp_path)]


@pytest.mark.parametrize("mesa", RELEASES)
def test_the_calling_convention(machine, tmp_path, mesa):
    mixed = "layout(push_constant) uniform A { uint a; uint64_t w; layout(offset = 40) uint b; };"
    placed = shader(tmp_path, "placed", FREE + mixed, f"Words(w).at[{OWN}] = a * 10 + b;")
    sized = f"w.at[{OWN}] = gl_WorkGroupSize.x;"
    by_id = shader(tmp_path, "by_id", FREE + ONE, sized, target="vulkan1.3")
    old = shader(tmp_path, "old", "layout(local_size_x = 2) in;" + ONE, sized, target="vulkan1.1")
    (sample,) = samples_of("glsl")
    manual = compile_glsl(sample.text, tmp_path / "manual.spv", entry="reverse")
    cases = [
        ([placed, "main", 2, 0, 4, "buffer", 2], "ok", "42 42 3 4"),
        ([by_id, "main", 3, 0, "buffer"], "ok", "3 3 3 4"),
        ([old, "main", 2, 0, "buffer"], "ok", "2 2 3 4"),
        ([manual, "reverse", 2, 12, "buffer", 3], "ok", "3 2 1 4"),
    ]
    install_lavapipe(machine, mesa=mesa)
    validate(machine, mesa)
    assert outcomes(machine, "vulkan", cases) == []


@pytest.mark.integration
@pytest.mark.parametrize("mesa", RELEASES)
@pytest.mark.parametrize("debugging", ["-g0", "-g"])
def test_the_manuals_slang(machine, tmp_path, mesa, debugging):
    """An older validator finds fault with Slang's debugging information."""
    libraries = list(DOWNLOADS.glob("slang/lib/*/site-packages/slangpy/libslang-compiler.so*"))
    require(libraries, "Slang")
    (sample,) = samples_of("slang")
    (tmp_path / "scale.slang").write_text(sample.text)
    options = ["-target", "spirv", "-fvk-use-entrypoint-name", debugging]
    made = run([sys.executable, "-c", SLANGC, libraries[0], "scale.slang", *options], cwd=tmp_path)
    (tmp_path / "scale.spv").write_bytes(bytes.fromhex(made.stdout))
    case = [tmp_path / "scale.spv", "scale", 64, 0, "buffer", 3, 10], "ok", "10 20 30 4"
    assert outcomes(install_lavapipe(machine, mesa=mesa), "vulkan", [case]) == []


def damaged(directory, whole):
    """Copies of a module that are cut, or have one instruction changed."""
    data = whole.read_bytes()
    label, returns = (2 << 16 | 248).to_bytes(4, "little"), (1 << 16 | 253).to_bytes(4, "little")
    kinds = [data[:20], data[:-4], data[:-1], data[: len(data) // 8 * 4]]
    kinds += [data[:12] + (3).to_bytes(4, "little") + data[16:], data.replace(returns, b"")]
    kinds += [data.replace(label, (2 << 16).to_bytes(4, "little"))]
    for number, content in enumerate(kinds):
        (directory / f"damaged{number}").write_bytes(content)
        yield directory / f"damaged{number}"


def test_what_is_refused_before_the_driver_sees_it(machine, tmp_path):
    def make(name, declarations, body="w.at[0] = 1;"):
        return shader(tmp_path, name, declarations, body)

    staged = f"s[{OWN}] = 1; barrier(); w.at[0] = s[1];"
    plain = make("plain", FREE + "layout(push_constant) uniform A { Words w; uint n; };")
    partly = make("partly", "layout(local_size_x_id = 0, local_size_y = 2) in;" + ONE)
    wide = make("wide", "layout(push_constant) uniform A { Words w; mat4 m[1]; mat4 n; };")
    bound = make("bound", "layout(binding = 0) buffer B { uint at[]; } w;")
    doubles = make("doubles", ONE, "w.at[0] = uint(double(w.at[1]) / 3);")
    large = make("large", ONE + "shared uint s[9000];", staged)
    growing = make("growing", FREE + ONE + "shared uint s[gl_WorkGroupSize.x * 64];", staged)
    own = make("own", FREE + ONE + "shared uint s[1024];", staged)
    opencl = tmp_path / "opencl.spv"
    assembly = SOURCE / "backends/level_zero/compute/test_kernels.spvasm"
    run(["spirv-as", "--target-env", "spv1.0", assembly, "-o", opencl])
    future = tmp_path / "future.spv"
    future.write_bytes(plain.read_bytes().replace(b"\0\5\1\0", b"\0\x09\1\0", 1))
    one = ["main", 1, 0, "buffer"]
    cases = [([path, *one], "bad-format", "damaged") for path in damaged(tmp_path, plain)]
    cases += [
        ([plain.with_suffix(".comp"), *one], "bad-format", "it is not SPIR-V; compile GLSL"),
        ([opencl, *one], "incompatible", "for OpenCL"),
        ([future, *one], "incompatible", "SPIR-V 1.9"),
        ([doubles, *one], "incompatible", "Float64, which Acme GPU lacks"),
        ([wide, *one], "incompatible", "144 bytes of push constants, and the device has 128"),
        ([large, *one], "incompatible", "36000 bytes of shared memory"),
        ([bound, *one], "unsupported", "binds a descriptor"),
        ([plain, "other", 1, 0], "not-found", "its first is main"),
        ([plain, *one], "invalid-argument", "takes 2 arguments"),
        ([plain, "main", 1, 0, 5, 5], "invalid-argument", "argument 0 has 4 bytes"),
        ([plain, *one, "buffer"], "invalid-argument", "argument 1 must be a value"),
        ([partly, *one], "invalid-argument", "block[1] is 1, and the shader fixes it at 2"),
        ([growing, "main", 256, 0, "buffer"], "invalid-argument", "65536 bytes of shared memory"),
        ([own, "main", 1, 30000, "buffer"], "invalid-argument", "the limit is 28672"),
    ]
    install_gpu(machine, "acme", pci="0000:03:00.0", no_float64=1)
    assert outcomes(machine, "gpu", cases) == []
    assert "acme.vkCreateComputePipelines" not in machine.calls()


def test_a_fault_inside_a_function_is_named(machine, tmp_path):
    whole = shader(tmp_path, "whole", ONE, "w.at[0] = w.at[1] * w.at[2];")
    words = array("I", whole.read_bytes())
    product = words.index(5 << 16 | 132)

    def changed(name, *edits):
        copy = words[:]
        for at, word in edits:
            copy[at] = word
        (tmp_path / name).write_bytes(copy)
        return [tmp_path / name, "main", 1, 0, "buffer"]

    unknown = [4 << 16 | 10, *array("I", b"SPV_ACME_new")[:2], 0]
    cases = [
        (changed("undefined", (product + 3, words[3] - 1)), "bad-format", "has not been defined"),
        (changed("floats", (product, 5 << 16 | 133)), "bad-format", "Expected floating scalar"),
        (changed("no-opcode", (product, 5 << 16 | 999)), "bad-format", "Invalid opcode: 999"),
    ]
    install_gpu(machine, "acme", pci="0000:03:00.0")
    assert outcomes(machine, "gpu", cases) == []
    assert "acme.vkCreateComputePipelines" not in machine.calls()

    # What the validator is too old to know is no fault.
    machine.plant("acme.vkCreateComputePipelines", "error -13")
    first_import = next(at for at, word in enumerate(words) if word == 6 << 16 | 11)
    words[first_import:first_import] = array("I", unknown)
    newer = changed("newer", (product + len(unknown), 5 << 16 | 999))
    assert outcomes(machine, "gpu", [(newer, "device", "vkCreateComputePipelines")]) == []


@pytest.mark.parametrize("mesa", RELEASES)
def test_random_damage_is_an_error_and_no_crash(machine, tmp_path, mesa):
    """What passes is compiled. It lacks its arguments, so that no changed address is used."""
    body = f"s[{OWN}] = w.at[{OWN}]; barrier(); for (uint i = 0; i < 4; i++) w.at[i] += s[3 - i];"
    whole = shader(tmp_path, "whole", "layout(local_size_x = 4) in; shared uint s[4];" + ONE, body)
    chance = random.Random(16)
    steps = []
    for number in range(400):
        words = array("I", whole.read_bytes())
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(words))
            words[at] = chance.choice([0, 0xFFFFFFFF, chance.randrange(64), words[at] ^ 1 << 16])
        (tmp_path / str(number)).write_bytes(words)
        steps.append([tmp_path / str(number), "main", 4, 0, 1, 2, 3])
    results = use_device(install_lavapipe(machine, mesa=mesa), "vulkan", *steps)
    statuses = [status for status, _ in results]
    assert len(statuses) == len(steps) and {"bad-format", "invalid-argument"} <= set(statuses)


def test_a_kernel_is_compiled_once_for_each_shape(machine):
    install_gpu(machine, "acme", pci="0000:03:00.0")
    use_device(machine, "gpu", "backlog")
    assert machine.calls().count("acme.vkCreateComputePipelines") == 1
