"""accel-check on Vulkan's SPIR-V, against what lavapipe really offers."""

import json
import shutil
import struct

import pytest

from support.images import ACCEL_CHECK, cuda_library, listed, write
from support.jobs import ACCEL_RUN, PRINT_IDS
from support.machine import run
from support.nvidia import A100, add_cards
from support.paths import require
from support.vulkan import install_gpu, install_lavapipe

SOURCE = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(binding = 0) buffer Data { int64_t values[]; };
void main() { values[gl_GlobalInvocationID.x] += 1; }
"""
GEOMETRY, COOPERATIVE_MATRIX = 2, 6022


@pytest.fixture(scope="module")
def shader(tmp_path_factory):
    require(shutil.which("glslangValidator"), "glslangValidator")
    path = tmp_path_factory.mktemp("shader") / "add.spv"
    command = ["glslangValidator", "--stdin", "-S", "comp", "--target-env", "vulkan1.2", "-o", path]
    run(command, input=SOURCE)
    return path


def changed(shader, path, capability=None, version=None):
    data = shader.read_bytes()
    header = data[:4] + struct.pack("<I", version) + data[8:20] if version else data[:20]
    more = struct.pack("<II", 2 << 16 | 17, capability) if capability else b""
    return write(path, header + more + data[20:])


def results(machine, *arguments):
    answer = json.loads(machine.run_live([ACCEL_CHECK, "--json", *arguments], status=None).stdout)
    return {file["path"].rsplit("/", 1)[1]: file["results"] for file in answer["files"]}


def test_a_shader_is_listed_as_vulkans(shader):
    (image,) = listed(shader)
    assert (image["backend"], image["format"], image["version"]) == ("vulkan", "spirv", "1.5")


def test_verdicts_on_lavapipe(machine, shader, tmp_path):
    folder = tmp_path / "shaders"
    changed(shader, folder / "plain")
    changed(shader, folder / "matrix.spv", COOPERATIVE_MATRIX)
    changed(shader, folder / "geometry.spv", GEOMETRY)
    changed(shader, folder / "future.spv", version=0x10900)
    write(folder / "cut.spv", shader.read_bytes()[:-8])
    install_gpu(machine, "acme", without="VK_KHR_cooperative_matrix")
    found = results(machine, folder)
    for name, verdict, words in (
        ("plain", "jit", "every capability"),
        ("matrix.spv", "no", "CooperativeMatrix"),
        ("geometry.spv", "unknown", "capability 2"),
        ("future.spv", "no", "SPIR-V 1.9, and the device takes up to 1.6"),
        ("cut.spv", "unknown", "cut short"),
    ):
        (result,) = found[name]
        assert result["verdict"] == verdict and words in result["reason"], name


def test_a_card_is_judged_by_its_route(machine, shader, tmp_path):
    offered, other = add_cards(machine, [A100] * 2)
    install_lavapipe(install_gpu(machine, "acme", pci=offered.pci))
    (found,) = results(machine, shader).values()
    assert [result["verdict"] for result in found] == ["jit", "jit"]
    for selector, verdict in (offered.id, "jit"), (other.id, "unknown"), ("cpu:0", "no"):
        assert results(machine, "--select", selector, shader)["add.spv"][0]["verdict"] == verdict
    library = write(tmp_path / "a.so", cuda_library("sm_80"))
    assert results(machine, "--select", offered.id, library)["a.so"][0]["verdict"] == "native"
    assert results(machine, "--select", "vulkan:0", library)["a.so"][0]["verdict"] == "no"


def test_runs_chooses_the_card_that_vulkan_offers(machine, shader):
    _, offered = add_cards(machine, [A100] * 2)
    install_gpu(machine, "acme", pci=offered.pci)
    job = [ACCEL_RUN, "--select", f"gpu runs={shader}", *PRINT_IDS]
    assert machine.run_live(job).stdout.strip() == offered.id
