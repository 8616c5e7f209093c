"""The llama.cpp example, on the real libllama."""

import collections
import platform
import re
from pathlib import Path

import pytest

from support.llama import EXAMPLE, LLAMA, compile_command, write_model
from support.machine import run
from support.nvidia import T4, add_cards
from support.paths import BUILD, require

LAVAPIPE = Path(f"/usr/share/vulkan/icd.d/lvp_icd.{platform.machine()}.json")
pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    require(LLAMA.exists() and LAVAPIPE.exists(), "llama.cpp and lavapipe")
    folder = tmp_path_factory.mktemp("llama")
    run(compile_command(folder / "llama", *EXAMPLE.glob("*.c")))
    model = write_model(folder / "model.gguf")

    def generate(machine, selector, status=0, **variables):
        variables |= {"VK_DRIVER_FILES": LAVAPIPE, "ACCEL_ROOT": machine.root}
        variables["ACCEL_PLUGIN_PATH"] = BUILD / "tests" / "plugins" / "vulkan"
        command = [folder / "llama", model, "ba ke", selector, "8"]
        return run(command, variables, status, timeout=600)

    return generate


def add_lavapipe(machine, *free_gib):
    """accel has no Vulkan backend, so a test plugin lists ggml's devices, with these figures."""
    for number, free in enumerate(free_gib):
        facts = f"free={free << 30}\ntotal={8 << 30}\nprocesses=0"
        machine.pci(f"0000:0{number + 1}:00.0", 0x1AB5, 1, 0x030000, "vulkan", facts=facts)
    machine.mkdir("dev")
    return {"GGML_VK_VISIBLE_DEVICES": ",".join("0" * len(free_gib))}


def layers_by_device(log):
    return collections.Counter(re.findall(r"layer +\d+ assigned to device (\w+)", log))


def test_the_chosen_devices_give_the_cpus_tokens(llama, machine):
    variables = add_lavapipe(machine, 2, 1, 6)
    on_cpu = llama(machine, "cpu", **variables)
    assert len(on_cpu.stdout.split()) == 8
    assert len(set(on_cpu.stdout.split())) > 2
    assert set(layers_by_device(on_cpu.stderr)) == {"CPU"}

    offloaded = llama(machine, "gpu free>=2G", **variables)
    assert "pci:0000:03:00.0 is Vulkan2, with 6.0 GiB free" in offloaded.stderr
    layers = layers_by_device(offloaded.stderr)
    assert set(layers) == {"Vulkan0", "Vulkan2"}
    assert layers["Vulkan2"] == 3 * layers["Vulkan0"]
    assert offloaded.stdout == on_cpu.stdout


def test_it_falls_back_to_the_cpu_and_says_why(llama, machine):
    result = llama(machine, "gpu free>=20G else cpu", **add_lavapipe(machine, 2))
    assert "free>=20G" in result.stderr
    assert set(layers_by_device(result.stderr)) == {"CPU"}


def test_a_card_that_ggml_lacks_is_an_error(llama, machine):
    add_cards(machine, [T4])
    assert "build it for cuda, or select cpu" in llama(machine, "gpu", status=1).stderr
