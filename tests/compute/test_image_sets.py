"""Choosing a device, a route and an image that go together."""

import pytest

from support import images
from support.intel import B580, Intel
from support.kernels import CUDA, GLSL, OPENCL, assert_ran, compile_for_cpu, save, use_images
from support.nvidia import A100, T4, add_cards
from support.opencl import device, install_icd, install_pocl
from support.vulkan import compile_glsl, install_gpu, install_lavapipe, validate

PTX = """.version 7.0
.target sm_{}
.address_size 64
.visible .entry accel_test_saxpy(.param .u32 n, .param .f32 a, .param .u64 x, .param .u64 y)
{{
    ret;
}}
"""


@pytest.fixture(scope="module")
def for_cpu(tmp_path_factory):
    return compile_for_cpu(tmp_path_factory.mktemp("cpu") / "k.so")


@pytest.fixture(scope="module")
def for_vulkan(tmp_path_factory):
    return compile_glsl(GLSL, tmp_path_factory.mktemp("vulkan") / "k.spv", entry="accel_test_saxpy")


@pytest.fixture
def for_opencl(tmp_path):
    return save(tmp_path / "k.cl", OPENCL)


def ptx(directory, arch):
    return save(directory / f"{arch}.ptx", PTX.format(arch))


@pytest.mark.parametrize("how", [[], ["--memory"]])
def test_a_gpu_with_no_image_is_passed_over(machine, for_cpu, for_opencl, how):
    add_cards(machine, [A100])
    fields = use_images(machine, "gpu else cpu", *how, for_opencl, for_cpu)
    assert_ran(fields, id="cpu:0", format="cpu-object", formats="cpu-object")
    assert "cuDevicePrimaryCtxRetain" not in machine.calls()


def test_the_default_selector_goes_on_to_the_cpu_unless_the_user_has_set_one(machine, for_cpu):
    assert_ran(use_images(machine, "", for_cpu), id="cpu:0")
    assert use_images(machine, "", for_cpu, env={"ACCEL_DEVICES": "gpu"})["status"] == "no-match"


def test_glsl_gets_its_remedy(machine, tmp_path):
    fields = use_images(install_lavapipe(machine), "vulkan", save(tmp_path / "k.comp", GLSL))
    assert "k.comp: compile it with glslangValidator" in fields["error"]


def test_a_failure_tells_of_the_images_that_were_not_tried_too(machine, tmp_path):
    add_cards(machine, [T4])
    broken = save(tmp_path / "broken.ptx", PTX.format(75)[:-3])
    error = use_images(machine, "gpu", broken, ptx(tmp_path, 80))["error"]
    assert "broken.ptx" in error and "80.ptx, built for" in error


def test_opencl_c_alone_reaches_a_card_through_its_opencl_route(machine, for_cpu, for_opencl):
    _, card = add_cards(machine, [A100, T4])
    install_icd(machine, [device(pci=card.pci, opens=1)])
    fields = use_images(machine, "gpu else cpu", for_cpu, for_opencl)
    assert_ran(fields, id=card.id, route="opencl", format="opencl-c", name=str(for_opencl))


def test_vulkan_spirv_alone_reaches_a_card_through_its_vulkan_route(machine, for_vulkan):
    (card,) = add_cards(machine, [A100])
    validate(install_gpu(machine, "acme", uuid=card.uuid))
    fields = use_images(machine, "gpu", for_vulkan)
    assert_ran(fields, id=card.id, route="vulkan", format="vulkan-spirv")


def test_one_directory_serves_each_device(machine, tmp_path, for_cpu, for_vulkan):
    validate(install_lavapipe(install_pocl(machine)))
    folder = tmp_path / "kernels"
    files = {"k.cl": OPENCL, "k.so": for_cpu.read_bytes(), "k.spv": for_vulkan.read_bytes()}
    others = {"a.h": OPENCL, ".a.cl": "x", "a.cl~": OPENCL, "a.cl": "", "README": "Kernels.\n"}
    for name, content in (files | others).items():
        save(folder / name, content)
    for selector, name in zip(("opencl", "cpu", "vulkan"), files, strict=True):
        assert_ran(use_images(machine, selector, folder), name=str(folder / name))


def test_the_cards_own_route_comes_first_unless_another_is_named(machine, tmp_path, for_opencl):
    (card,) = add_cards(machine, [A100])
    install_icd(machine, [device(pci=card.pci, opens=1)])
    both = [for_opencl, ptx(tmp_path, 75)]
    assert_ran(use_images(machine, "gpu", *both), route="cuda", format="ptx")
    assert_ran(use_images(machine, "opencl", *both), route="opencl")
    assert_ran(use_images(machine, "gpu", "-r", "opencl", *both), route="opencl")


def test_the_newest_code_that_the_card_runs_is_loaded(machine, tmp_path):
    add_cards(machine, [A100, T4])
    files = [ptx(tmp_path, arch) for arch in (70, 90, 80, 75)]
    assert_ran(use_images(machine, "name~A100", *files), name=str(files[2]))
    assert_ran(use_images(machine, "name~T4", *files), name=str(files[3]))
    assert machine.calls().count("cuModuleLoadDataEx") == 2


def test_a_card_that_the_code_is_too_new_for_is_passed_over(machine, tmp_path):
    _, card = add_cards(machine, [T4, A100])
    assert_ran(use_images(machine, "gpu", ptx(tmp_path, 80)), id=card.id)
    fields = use_images(machine, "name~T4", ptx(tmp_path, 80))
    assert fields["status"] == "no-match"
    assert "80.ptx, built for" in fields["error"]


def test_after_a_broken_image_the_next_is_loaded_and_the_module_says_why(machine, tmp_path):
    add_cards(machine, [A100])
    broken = save(tmp_path / "broken.cubin", images.cubin(80)[:100])
    fields = use_images(machine, "gpu", broken, ptx(tmp_path, 75))
    assert_ran(fields, name=str(tmp_path / "75.ptx"))
    assert "broken.cubin" in fields["passed_over"]


def test_after_a_broken_image_the_next_route_is_tried(machine, tmp_path, for_opencl):
    (card,) = add_cards(machine, [A100])
    install_icd(machine, [device(pci=card.pci, opens=1)])
    broken = save(tmp_path / "broken.ptx", PTX.format(80)[:-3])
    fields = use_images(machine, "gpu", broken, for_opencl)
    assert_ran(fields, route="opencl")
    assert "broken.ptx" in fields["explanation"]


def test_level_zero_is_not_offered_a_shader(machine, tmp_path, for_vulkan):
    intel = Intel(machine)
    intel.gpu(B580)
    intel.simulate()
    error = use_images(machine, "gpu", for_vulkan)["error"]
    assert "it needs zebin or kernel-spirv through level_zero" in error
    kernel = save(tmp_path / "kernel.spv", images.spirv())
    assert use_images(machine, "gpu", "--dry-run", for_vulkan, kernel)["route"] == "level_zero"


def test_with_no_image_for_any_device_each_says_what_it_needs(machine, tmp_path, for_vulkan):
    add_cards(machine, [A100])
    notes = save(tmp_path / "notes\x1b.txt", "Not a kernel.\n")
    fields = use_images(machine, "gpu else cpu", for_vulkan, notes)
    assert fields["status"] == "no-match"
    for words in (
        "it needs cubin, fatbin, ptx, cuda-c++ or hip-c++ through cuda",
        "it needs cpu-object through cpu",
        "k.spv is vulkan-spirv (no vulkan driver offers this device)",
        ".txt is of no known format",
    ):
        assert words in fields["error"]
    assert "\x1b" not in fields["error"]


def test_a_device_outside_the_selector_that_has_an_image_is_named(machine, for_opencl):
    error = use_images(install_pocl(machine), "gpu else cpu", for_opencl)["error"]
    assert "There is one for opencl:0." in error


def test_a_device_that_was_acquired_without_the_set_says_what_it_needs(machine, tmp_path):
    fields = use_images(machine, "cpu", "--apart", save(tmp_path / "k.cu", CUDA))
    assert fields["status"] == "incompatible"
    assert "it needs cpu-object through cpu; k.cu is cuda-c++" in fields["error"]


def test_runs_takes_source_too(machine, for_opencl):
    _, card = add_cards(machine, [A100, T4])
    install_icd(machine, [device(pci=card.pci, opens=1)])
    fields = use_images(machine, f"gpu runs={for_opencl}", "--apart", for_opencl)
    assert_ran(fields, id=card.id, route="opencl")


def test_a_set_that_cannot_be_made_names_the_cause(machine, tmp_path, for_opencl):
    (tmp_path / "bare").mkdir()
    for words, status, cause in (
        ([], "invalid-argument", "the set of images is empty"),
        ([tmp_path / "missing"], "io", "missing"),
        ([tmp_path / "bare"], "io", "has no image in it"),
        ([save(tmp_path / "empty.cl", "")], "bad-format", "empty.cl is empty"),
        ([for_opencl] * 257, "invalid-argument", "limit of 256"),
    ):
        fields = use_images(machine, "cpu", *words)
        assert fields["status"] == status
        assert cause in fields["error"]
