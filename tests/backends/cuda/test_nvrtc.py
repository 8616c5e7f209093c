"""CUDA C++ through the real NVRTC, for simulated cards."""

import shutil

import pytest

from support.kernels import CUDA, assert_ran, save, use_images
from support.nvidia import A100, T4, add_cards
from support.paths import DOWNLOADS, require

WITH_HEADERS = '#include <cuda_fp16.h>\n#include "more.h"\n' + CUDA.replace("a * x", "SCALE * x")


@pytest.fixture(params=[12080, 13000])
def cuda(request, machine):
    """A driver's version, with pip's NVRTC for it in the environment."""
    require((DOWNLOADS / "nvrtc").exists(), "NVIDIA's NVRTC wheels")
    machine.env["VIRTUAL_ENV"] = DOWNLOADS / "nvrtc"
    return request.param


@pytest.mark.integration
def test_source_is_compiled_once_for_each_kind_of_card(machine, tmp_path, cuda):
    add_cards(machine, [A100, T4, T4], cuda=cuda)
    source = save(tmp_path / "k.cu", WITH_HEADERS)
    save(tmp_path / "more.h", "#define SCALE __half2float(__float2half(a * FACTOR))\n")
    for group, cached in enumerate(["no", "no", "yes"]):
        fields = use_images(machine, f"cuda group={group}", "-o", "-DFACTOR=1", source)
        assert_ran(fields, format="cuda-c++", cached=cached)


@pytest.mark.integration
def test_a_card_that_is_newer_than_the_compiler_gets_ptx(machine, tmp_path, cuda):
    add_cards(machine, [A100 | {"capability": 140}], cuda=cuda)
    assert_ran(use_images(machine, "cuda", save(tmp_path / "k.hip", CUDA)), format="hip-c++")
    (entry,) = (machine.sim_dir / "cache" / "accel" / "cuda").iterdir()
    assert b".target sm_12" in entry.read_bytes()


@pytest.mark.integration
def test_a_card_that_cuda_13_dropped_gets_an_older_compiler(machine, tmp_path, cuda):
    add_cards(machine, [T4 | {"capability": 70}], cuda=cuda)
    assert_ran(use_images(machine, "cuda", "--memory", save(tmp_path / "k", CUDA)))


@pytest.mark.integration
def test_a_compile_error_has_the_files_name_and_line(machine, tmp_path, cuda):
    add_cards(machine, [A100], cuda=cuda)
    source = save(tmp_path / "k.cu", "\ufeff" + CUDA.replace("a * x", "oops * x"))
    fields = use_images(machine, "cuda", source)
    assert fields["status"] == "bad-format"
    assert "k.cu(3): error" in fields["error"] and "oops" in fields["error"]
    fields = use_images(machine, "cuda", "-o", "--no-such-option", save(source, CUDA))
    assert "--no-such-option" in fields["error"]


@pytest.mark.integration
def test_a_toolkits_headers_are_found_where_debian_puts_them(machine, tmp_path):
    require((DOWNLOADS / "nvrtc").exists(), "NVIDIA's NVRTC wheels")
    libraries = tmp_path / "usr" / "lib" / "x86_64-linux-gnu"
    libraries.mkdir(parents=True)
    for library in (DOWNLOADS / "nvrtc").glob("lib/*/*/nvidia/cu13/lib/libnvrtc*"):
        shutil.copy(library, libraries)
    save(tmp_path / "usr" / "include" / "cuda_fp16.h", "#define SCALE a\n")
    save(tmp_path / "more.h", "")
    add_cards(machine, [A100], cuda=13000)
    machine.add_library_path(libraries)
    assert_ran(use_images(machine, "cuda", save(tmp_path / "k.cu", WITH_HEADERS)))
    shutil.rmtree(libraries)


def test_without_a_compiler_the_error_names_its_package(machine, tmp_path):
    add_cards(machine, [T4], cuda=12020)
    fields = use_images(machine, "cuda", save(tmp_path / "k.cu", CUDA))
    if fields["status"] == "ok":
        pytest.skip("this machine has an NVRTC for CUDA 12")
    assert "pip install nvidia-cuda-nvrtc-cu12" in fields["error"]
