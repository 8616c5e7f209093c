"""Real work on lavapipe, under the validation layer."""

import re
import signal

import pytest

from support.paths import BUILD
from support.vulkan import RELEASES, install_gpu, install_lavapipe, use_device, validate

CONFORM = BUILD / "bin" / "accel-conform"
A, B = "0000:03:00.0", "0000:c3:00.0"
WORK = ["large_copies", "small_fills", "backlog", "pinned_order"]


def conform(machine, *arguments):
    result = machine.run_live([CONFORM, "--select", "vulkan", "--verbose", *arguments])
    return result.stdout


@pytest.mark.parametrize("mesa", RELEASES)
def test_lavapipe_conforms_with_no_validation_message(machine, mesa):
    install_lavapipe(machine, mesa=mesa)
    validate(machine, mesa)
    report = conform(machine)
    assert re.findall(r"not checked ([A-Z]\d)", report.split("\nvulkan:0")[1]) == ["N1"]


@pytest.mark.parametrize("mesa", RELEASES)
def test_the_validation_layer_sees_a_missing_barrier(machine, mesa):
    install_lavapipe(machine, mesa=mesa)
    validate(machine, mesa)
    result = machine.run_live(
        [BUILD / "tests/vulkan_user", "vulkan", "missing_barrier"], status=-signal.SIGTRAP
    )
    assert "SYNC-HAZARD-WRITE-AFTER-WRITE" in result.stdout


@pytest.mark.parametrize("mesa", RELEASES)
@pytest.mark.parametrize(
    "keys",
    [{}, {"own_memory": 1}, {"own_memory": 1, "without": "VK_EXT_external_memory_host"}],
    ids=["unified", "own-memory", "no-import"],
)
def test_work_and_native_objects(machine, mesa, keys):
    install_gpu(machine, "acme", mesa, pci=A, **keys)
    validate(machine, mesa)
    assert use_device(machine, "gpu", *WORK, "own_context", "shared_queue") == []


@pytest.mark.integration
@pytest.mark.parametrize("mesa", RELEASES)
def test_two_cards_with_memory_of_their_own_conform(machine, mesa):
    install_gpu(machine, "one", mesa, pci=A, own_memory=1)
    install_gpu(machine, "two", mesa, pci=B, own_memory=1, without="VK_EXT_external_memory_host")
    validate(machine, mesa)
    assert conform(machine).count("passed  B6 ") == 2


@pytest.mark.parametrize(("selector", "driver"), [("vulkan:0", "z"), ("vulkan:2", "b")])
def test_the_chosen_card_is_opened_through_the_chosen_driver(machine, selector, driver):
    for name, address in {"a": B, "b": B, "z": A}.items():
        install_gpu(machine, name, pci=address)
    use_device(machine, selector, "until_failure")
    assert [call for call in machine.calls() if "CreateDevice" in call] == [
        f"{driver}.vkCreateDevice"
    ]


@pytest.mark.parametrize("mesa", RELEASES)
def test_a_device_opens_although_another_driver_crashes(machine, mesa):
    install_lavapipe(machine, mesa=mesa)
    install_gpu(machine, "crasher", mesa).plant("crasher.vkCreateInstance", "crash")
    assert use_device(machine, "vulkan", *WORK, "own_context", "shared_queue") == []


@pytest.mark.parametrize(
    ("function", "code", "status", "afterwards"),
    [
        ("vkQueueSubmit", -4, "device-lost", "device-lost"),
        ("vkWaitSemaphores", -4, "device-lost", "device-lost"),
        ("vkQueueSubmit", -2, "out-of-memory", "ok"),
        ("vkCreateComputePipelines", -1, "out-of-memory", "ok"),
    ],
)
def test_the_drivers_errors(machine, function, code, status, afterwards):
    install_gpu(machine, "acme", pci=A).plant(f"acme.{function}", f"error {code}")
    (first, message), (second, _) = use_device(machine, "gpu", "until_failure")
    assert (first, second) == (status, afterwards) and function in message


def test_a_card_that_will_not_open_is_passed_over(machine):
    install_gpu(machine, "one", pci=A).plant("one.vkAllocateMemory", "error -2")
    install_gpu(machine, "two", pci=B)
    use_device(machine, "gpu", "until_failure")
    assert "two.vkQueueSubmit" in machine.calls()


def test_an_old_device_opens_but_runs_no_kernels(machine):
    install_gpu(machine, "old", pci=A, version=1 << 22 | 1 << 12)
    report = conform(machine, "--rules", "O1,K1")
    assert "passed  O1" in report and "not checked K1" in report
    assert "old.vkCreateDevice" not in machine.calls()
