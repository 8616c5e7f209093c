"""The llama.cpp example, on the real libllama."""

import collections
import re
import shutil

import pytest

from support.jobs import ACCEL_RUN
from support.llama import EXAMPLE, LLAMA, compile_command, write_model
from support.machine import run
from support.nvidia import T4, add_cards
from support.paths import DOWNLOADS, require
from support.vulkan import SYSTEM, install_gpu, install_lavapipe, manifest

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    require(LLAMA.exists(), "llama.cpp")
    return write_model(tmp_path_factory.mktemp("llama") / "model.gguf")


@pytest.fixture(scope="module")
def llama(model):
    program = model.with_name("llama")
    run(compile_command(program, *EXAMPLE.glob("*.c")))

    def generate(machine, selector, status=0, model=model, **variables):
        variables["XDG_CACHE_HOME"] = DOWNLOADS / "shaders"  # compiling ggml's takes minutes
        command = [program, model, "ba ke", selector, "8"]
        return machine.run_live(command, variables, status=status, timeout=600)

    return generate


def add_gpus(machine, *free_gib):
    """Cards that only Vulkan knows, for which lavapipe does the work."""
    for number, free in enumerate(free_gib, 1):
        address = f"0000:0{number}:00.0"
        machine.pci(address, 0x1AB5, 1, 0x030000, "acme")
        figures = {"name": f"Acme {number}", "memory": (free + 1) << 30, "budget": free << 30}
        install_gpu(machine, f"acme{number}", uuid=f"{number:032}", pci=address, **figures)
    return machine


def layers_by_device(log):
    return collections.Counter(re.findall(r"layer +\d+ assigned to device (\w+)", log))


def test_the_chosen_devices_give_the_cpus_tokens(llama, machine):
    on_cpu = llama(add_gpus(machine, 2, 1, 6), "cpu")
    assert len(on_cpu.stdout.split()) == 8
    assert len(set(on_cpu.stdout.split())) > 2
    assert set(layers_by_device(on_cpu.stderr)) == {"CPU"}

    offloaded = llama(machine, "gpu free>=2G")
    found = re.findall(r"pci:0000:(..):00.0 is (\w+), with ([\d.]+) GiB free", offloaded.stderr)
    assert [(bus, free) for bus, _, free in found] == [("03", "6.0"), ("01", "2.0")]
    large, small = (name for _, name, _ in found)
    assert f"using device {large} (Acme 3)" in offloaded.stderr
    assert "Acme 2" not in offloaded.stderr
    layers = layers_by_device(offloaded.stderr)
    assert set(layers) == {large, small}
    assert layers[large] == 3 * layers[small]
    assert offloaded.stdout == on_cpu.stdout


def test_it_falls_back_to_the_cpu_and_says_why(llama, machine):
    result = llama(add_gpus(machine, 2), "gpu free>=20G else cpu")
    assert "free>=20G" in result.stderr
    assert set(layers_by_device(result.stderr)) == {"CPU"}


def test_a_card_that_ggml_lacks_is_an_error(llama, machine):
    add_cards(machine, [T4])
    assert "build it for cuda, or select cpu" in llama(machine, "gpu", status=1).stderr


def test_it_finds_the_lavapipe_that_is_named(llama, machine):
    install_lavapipe(machine, 2)
    result = llama(machine, "vulkan:1", 1, "absent.gguf", GGML_VK_VISIBLE_DEVICES=0)
    assert "vulkan:1 is Vulkan0" in result.stderr


def listed_by_llama(machine, *prefix, **variables):
    command = [*prefix, LLAMA / "bin" / "llama-completion", "--list-devices"]
    return re.findall(r"Vulkan\d+: (.*?) \(", machine.run_live(command, variables).stdout)


def test_unchanged_llama_sees_one_gpu_of_two(machine, model):
    add_gpus(machine, 2, 3)
    assert sorted(listed_by_llama(machine)) == ["Acme 1", "Acme 2"]
    assert listed_by_llama(machine, ACCEL_RUN, "--select", "vulkan:1", "--") == ["Acme 2"]


def test_unchanged_llama_sees_one_lavapipe_of_two(machine, model):
    # Its loader takes two manifests of one file for one driver.
    manifest(install_lavapipe(machine), "copy", shutil.copy(SYSTEM.lavapipe, machine.sim_dir))
    job = [ACCEL_RUN, "--select", "vulkan:1", "--"]
    assert len(listed_by_llama(machine, GGML_VK_VISIBLE_DEVICES="0,1")) == 2
    assert len(listed_by_llama(machine, *job, GGML_VK_VISIBLE_DEVICES="0")) == 1
    assert listed_by_llama(machine, *job, GGML_VK_VISIBLE_DEVICES="1") == []
