"""Kernels that really run, on PoCL."""

import json
import re
import shutil
import struct

import pytest

from support.machine import run
from support.opencl import CONDA_ICD, POCL_ICD, RELEASES, install_pocl, steps
from support.paths import BUILD, require

TWO_DEVICES = [
    pytest.param(POCL_ICD, "pthread pthread", id="system"),
    pytest.param(CONDA_ICD, "cpu cpu", id="conda-forge", marks=pytest.mark.integration),
]
REVERSE = """
__attribute__((noinline)) uint mirror(uint i, uint words) { return words - 1 - i; }
kernel void accel_test_reverse(global uint *data, uint words, local uint *staged) {
    data += get_group_id(0) * words;
    for (uint i = get_local_id(0); i < words; i += get_local_size(0))
        staged[mirror(i, words)] = data[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_local_id(0); i < words; i += get_local_size(0))
        data[i] = staged[i];
}
"""
REVERSED = ("ok", "321654")


@pytest.fixture(scope="module")
def spirv(tmp_path_factory):
    translator = shutil.which("llvm-spirv-14")
    require(translator and shutil.which("clang-14"), "clang-14 and llvm-spirv-14")
    source = tmp_path_factory.mktemp("spirv") / "reverse.cl"
    source.write_text(REVERSE)
    bitcode, module = source.with_suffix(".bc"), source.with_suffix(".spv")
    run(["clang-14", "-c", "-target", "spir64", "-O0", "-emit-llvm", source, "-o", bitcode])
    run([translator, bitcode, "-o", module])
    return module.read_bytes()


def load(machine, *images):
    paths = [machine.directory / f"image{number}" for number in range(len(images))]
    for path, image in zip(paths, images, strict=True):
        path.write_bytes(image)
    opened, *results = steps(machine, "opencl:0", *paths)
    assert opened == ("ok", "opencl:0")
    return results


def with_word(image, position, value):
    return image[: 4 * position] + struct.pack("=I", value) + image[4 * position + 4 :]


@pytest.mark.parametrize(("icd", "devices"), TWO_DEVICES)
def test_interop_threads_and_parameters(machine, icd, devices):
    install_pocl(machine, icd).env["POCL_DEVICES"] = devices
    machine.run_live([BUILD / "tests" / "opencl_cases", "opencl:0", "opencl:1"], timeout=300)


@pytest.mark.parametrize(("icd", "devices"), TWO_DEVICES)
def test_two_devices_conform_and_can_be_timed(machine, icd, devices):
    install_pocl(machine, icd).env["POCL_DEVICES"] = devices
    both = ["--select", "opencl:0,1"]
    report = machine.run_live([BUILD / "bin" / "accel-conform", *both], timeout=300).stdout
    assert (
        len(re.findall(r"^opencl:\d .*: \d+ passed, 1 not checked$", report, re.MULTILINE)) == 2
    ), report
    bench = [BUILD / "bin" / "accel-bench", *both, "--seconds", "0", "--json"]
    timed = json.loads(machine.run_live(bench, timeout=300).stdout)["devices"]
    assert [(entry["id"], entry["error"]) for entry in timed] == [
        ("opencl:0", None),
        ("opencl:1", None),
    ]


@pytest.mark.parametrize("icd", RELEASES)
def test_damaged_images_are_refused_and_the_device_goes_on(machine, icd, spirv):
    cuts = [spirv[:length] for length in [*range(4, len(spirv), 4), len(spirv) - 1]]
    damaged = [with_word(spirv, 3, 2), with_word(spirv, 3, 1 << 31), with_word(spirv, 5, 0)]
    foreign = [b"\x7fELF\x02\x01" + bytes(58), b"poclbin\0\x09", REVERSE.encode("utf-16"), b"\0"]
    images = [*cuts, *damaged, *foreign, REVERSE.encode()[:-9], REVERSE.encode()]
    *refused, last = load(install_pocl(machine, icd), *images)
    assert {status for status, _ in refused} == {"bad-format"}
    assert last == REVERSED


def test_spirv_that_the_device_cannot_take_says_why(machine, spirv):
    addressing = spirv.index(struct.pack("=I", 3 << 16 | 14)) // 4 + 1
    images = [with_word(spirv, addressing, model) for model in (0, 1, 2)]
    results = load(install_pocl(machine), *images)
    for (status, message), cause in zip(results, ["graphics", "32-bit", "no SPIR-V"], strict=True):
        assert status == "incompatible"
        assert cause in message


@pytest.mark.integration
def test_spirv_runs_where_the_driver_takes_it(machine, spirv):
    newer, result = load(install_pocl(machine, CONDA_ICD), with_word(spirv, 1, 0x16300), spirv)
    assert newer[0] == "incompatible"
    assert "SPIR-V 1.99" in newer[1]
    assert result == REVERSED
