"""Faults of the driver, the nodes and the library that the scan can see."""

import shutil

import pytest

from support import nvidia
from support.machine import code_of
from support.nvidia import PROC, T4, VENDOR, Card, add_cards, column


@pytest.fixture
def cards(machine):
    """Three healthy cards, whose minors are not in PCI order."""
    made = add_cards(machine, [Card(T4, minor=minor) for minor in (2, 0, 1)], libraries=())
    assert summary(machine) == [(None, 0, 0), (None, 1, 1), (None, 2, 2)]
    return made


def summary(machine):
    """Each card's reason code, group_id and device_index, in PCI order."""
    devices = sorted(machine.devices(), key=lambda device: device["pci"])
    return [(code_of(d), d["group_id"], d["device_index"]) for d in devices]


def remove_nodes(machine, *names):
    for name in names:
        machine.path(f"dev/{name}").unlink()


def enter_container(machine):
    machine.write(".dockerenv", b"")


def replace_library(machine, real_name, directory="usr/lib/x86_64-linux-gnu"):
    machine.path("usr/lib/x86_64-linux-gnu/libcuda.so.1").unlink()
    machine.write(f"{directory}/{real_name}", b"")
    machine.link("usr/lib/x86_64-linux-gnu/libcuda.so.1", f"{directory}/{real_name}")


@pytest.mark.parametrize(
    ("driver", "code"),
    [(None, "driver-unbound"), ("vfio-pci", "driver-other"), ("nouveau", "driver-other")],
)
def test_a_card_without_the_driver_is_not_counted(machine, cards, driver, code):
    machine.pci("0000:01:00.0", VENDOR, 0x2330, 0x030200, driver=driver)
    assert summary(machine) == [(code, None, None), (None, 0, 0), (None, 1, 1), (None, 2, 2)]


def test_an_excluded_card_is_not_counted(machine, cards):
    nvidia.write_information(machine, cards[0], **{"GPU Excluded": "Yes"})
    assert summary(machine) == [("driver-excluded", None, None), (None, 0, 0), (None, 1, 1)]


def test_a_headless_server_has_no_nodes_until_first_use(machine, cards):
    remove_nodes(machine, "nvidia0", "nvidia1", "nvidia2", "nvidiactl", "nvidia-uvm")
    assert summary(machine) == [("needs-probe", n, n) for n in range(3)]
    enter_container(machine)
    assert summary(machine) == [("node-missing", None, None)] * 3


def test_a_container_counts_only_the_cards_whose_nodes_it_has(machine, cards):
    remove_nodes(machine, "nvidia2", "nvidia0")
    assert summary(machine) == [("node-missing", None, None)] * 2 + [(None, 0, 0)]
    machine.env["CUDA_VISIBLE_DEVICES"] = "0"
    assert machine.select("cuda:0") == [cards[2].id]
    machine.assert_snapshot_replays()


def test_the_legacy_hook_leaves_only_granted_cards_in_procfs(machine, cards):
    remove_nodes(machine, "nvidia2")
    shutil.rmtree(machine.path(f"{PROC}/gpus/{cards[0].pci}"))
    assert summary(machine) == [("node-missing", None, None), (None, 0, 0), (None, 1, 1)]


def test_without_procfs_too_few_nodes_cannot_be_assigned(machine, cards):
    shutil.rmtree(machine.path(PROC))
    assert summary(machine) == [(None, n, n) for n in range(3)]
    remove_nodes(machine, "nvidia1")
    assert summary(machine) == [("needs-probe", n, None) for n in range(3)]


def test_a_node_is_found_by_its_minor(machine, cards):
    machine.path("dev/nvidia0").chmod(0)
    assert summary(machine) == [(None, 0, 0), ("node-permission", None, None), (None, 1, 1)]
    machine.assert_snapshot_replays()


def test_every_card_needs_the_control_node(machine, cards):
    machine.path("dev/nvidiactl").chmod(0)
    assert summary(machine) == [("node-permission", None, None)] * 3


def test_cuda_needs_the_uvm_node_but_nvidia_smi_does_not(machine, cards):
    remove_nodes(machine, "nvidia-uvm")
    assert summary(machine) == [("needs-probe", n, n) for n in range(3)]
    enter_container(machine)
    assert summary(machine) == [("node-missing", n, None) for n in range(3)]
    assert "/dev/nvidia-uvm" in machine.devices()[0]["reason"]["message"]


def test_without_the_library_cards_keep_their_numbers(machine, cards):
    machine.path("usr/lib/x86_64-linux-gnu/libcuda.so.1").unlink()
    assert summary(machine) == [("library-missing", n, n) for n in range(3)]
    machine.assert_snapshot_replays()


def test_the_toolkit_s_stub(machine, cards):
    replace_library(machine, "libcuda.so", "usr/local/cuda/lib64/stubs")
    assert column(machine.devices(), "state") == ["no-runtime"] * 3
    assert code_of(machine.devices()[0]) == "library-stub"
    machine.assert_snapshot_replays()


@pytest.mark.parametrize(
    ("version", "directory", "nvml", "code"),
    [
        ("535.54.03", "opt/driver", None, None),
        ("535.104.05", "opt/driver", "535.104.05", "version-mismatch"),
        ("525.147.05", "opt/driver", None, "version-mismatch"),
        ("550.54.15", "opt/driver", "535.54.03", "needs-probe"),
        ("550.54.15", "opt/driver", None, "needs-probe"),
        ("580.142", "usr/local/cuda/compat", None, "needs-probe"),
        ("535.104.05", "usr/local/cuda/compat/lib.real", "535.86.10", "needs-probe"),
        ("525.147.05", "usr/local/cuda/compat", None, "version-mismatch"),
        ("1.1", "opt/driver", None, None),
    ],
)
def test_only_a_probe_can_judge_a_library_that_is_newer_than_the_module(
    machine, cards, version, directory, nvml, code
):
    replace_library(machine, f"libcuda.so.{version}", directory)
    if nvml:
        machine.library("libnvidia-ml.so.1", f"libnvidia-ml.so.{nvml}")
    device = machine.devices()[0]
    assert code_of(device) == code
    if code:
        assert f"/{directory}/libcuda.so.{version}" in device["reason"]["message"]
        assert "535.54.03" in device["reason"]["message"]
    if code == "version-mismatch":
        assert "x86_64-linux-gnu/libcuda.so.535.54.03 matches" in device["reason"]["remedy"]
