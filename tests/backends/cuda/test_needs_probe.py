"""Machines on which the kernel's files mislead: the scan says so, and choosing a card probes."""

import shutil

import pytest

from support import nvidia
from support.machine import code_of
from support.nvidia import A100, ORIN, PROC, Card, add_cards, column
from support.paths import BUILD, SIMULATORS

MASK = "CUDA_VISIBLE_DEVICES"
ZEROS = "GPU-00000000-0000-0000-0000-000000000000"


def summary(machine, *arguments):
    devices = sorted(machine.devices(*arguments, live=True), key=lambda device: device["id"])
    return [(code_of(d), d["group_id"], d["device_index"]) for d in devices]


def granted(machine, selector, **env):
    command = [BUILD / "bin" / "accel-run", "-s", selector, "--", "printenv", MASK]
    return machine.run_live(command, env).stdout.strip()


def test_a_compat_library_among_the_ordinary_ones(machine):
    (card,) = add_cards(machine, [A100], libraries=["nvml"])
    machine.mkdir("opt/lib")
    shutil.copy(SIMULATORS / "cuda/libcuda.so.1", machine.path("opt/lib/libcuda.so.550.54.15"))
    machine.link("opt/lib/libcuda.so.1", "opt/lib/libcuda.so.550.54.15")
    machine.add_library_path(machine.path("opt/lib"))
    assert summary(machine, "--no-probe") == [("needs-probe", 0, 0)]
    assert granted(machine, "gpu else cpu") == card.uuid
    machine.plant("cuInit", "error 804")
    assert summary(machine) == [("version-mismatch", 0, None)]
    assert granted(machine, "gpu else cpu") == "-1"


def privileged_container(machine, **options):
    cards = add_cards(machine, [A100] * 4, **options)
    machine.write(".dockerenv", b"")
    for card in cards[:2] + cards[3:]:
        shutil.rmtree(machine.path(f"{PROC}/gpus/{card.pci}"))
    return cards


@pytest.mark.parametrize("libraries", [("cuda", "nvml"), ("cuda",)])
def test_a_privileged_container_has_cards_that_procfs_lacks(machine, libraries):
    cards = privileged_container(machine, libraries=libraries)
    scanned = summary(machine, "--no-probe")
    assert scanned == [(None if n == 2 else "needs-probe", n, None) for n in range(4)]
    assert summary(machine) == [(None, n, n) for n in range(4)]
    assert granted(machine, "cuda:0") == cards[0].uuid
    assert granted(machine, "gpu", **{MASK: "2"}) == cards[2].uuid


@pytest.mark.parametrize("libraries", [("cuda", "nvml"), ("cuda",)])
def test_nodes_for_some_of_the_cards_that_procfs_lacks(machine, libraries):
    cards = privileged_container(machine, libraries=libraries)
    machine.path("dev/nvidia0").unlink()
    nvidia.write_profile(machine, cards[1:])
    assert column(machine.devices("--no-probe", live=True), "group_id") == [None] * 4
    assert summary(machine) == [("node-missing", None, None)] + [(None, n, n) for n in range(3)]


def test_nodes_that_do_not_open_prove_nothing(machine):
    privileged_container(machine)
    for minor in (0, 1, 3):
        machine.path(f"dev/nvidia{minor}").chmod(0)
    found = {d["pci"]: code_of(d) for d in machine.devices()}
    assert [found[pci] for pci in sorted(found)] == ["node-missing"] * 2 + [None, "node-missing"]


@pytest.mark.parametrize("node", ["nvgpu/igpu0/power", "nvhost-power-gpu"])
def test_a_jetson_before_its_first_power_on(machine, node):
    nvidia.add_jetson(machine, node=node)
    uuid = nvidia.make_uuid("GPU", 0).removeprefix("GPU-")
    nvidia.write_profile(machine, [Card(ORIN, pci="0000:00:00.0", uuid=uuid)], "540.4.0")
    nvidia.use_simulators(machine)
    assert summary(machine, "--no-probe") == [("needs-probe", 0, 0)]
    assert granted(machine, "gpu else cpu") == "0"
    machine.path(f"dev/{node}").chmod(0)
    assert code_of(machine.devices()[0]) == "node-permission"


@pytest.mark.parametrize(("count", "mask"), [(1, ZEROS), (2, "1")])
def test_a_uuid_of_zeros_names_a_card_unless_two_have_it(machine, count, mask):
    add_cards(machine, [Card(A100, uuid=ZEROS) for _ in range(count)], libraries=["cuda"])
    shutil.rmtree(machine.path(PROC))
    assert summary(machine) == [(None, n, n) for n in range(count)]
    assert granted(machine, f"cuda:{count - 1}") == mask
