"""What the kernel's files say of NVIDIA cards."""

import gzip
import json
import re
import shutil
import tarfile
from pathlib import Path

import pytest

from support import nvidia
from support.machine import code_of
from support.nvidia import A100, GB10, H100, PROC, RTX_3080, T4, VENDOR, Card, add_cards, column
from support.paths import require, shared

MEMINFO = "MemTotal:       64349236 kB\nMemFree:  1000 kB\nMemAvailable:   60000000 kB"


def test_a_card_is_described_from_procfs(machine):
    (card,) = add_cards(machine, [Card(A100, minor=5)], libraries=())
    (device,) = machine.devices()
    expected = {
        "id": card.id,
        "backend": "cuda",
        "vendor": "nvidia",
        "kind": "gpu",
        "name": "NVIDIA A100-SXM4-80GB",
        "arch": "sm_80",
        "uuid": card.uuid,
        "driver": "nvidia",
        "driver_version": "535.54.03",
        "firmware_version": "92.00.36.00.02",
        "group_id": 0,
        "device_index": 0,
        "partition": None,
        "integrated": False,
        "memory_total": None,
        "state": "ready",
    }
    assert {key: device[key] for key in expected} == expected
    machine.assert_snapshot_replays()


def test_switches_and_audio_functions_are_not_listed(machine):
    (card,) = add_cards(machine, [A100], libraries=())
    machine.pci("0000:17:00.1", VENDOR, 0x1AEF, 0x040300, driver="snd_hda_intel")
    machine.pci("0000:83:00.0", VENDOR, 0x22A3, 0x068000, driver="nvidia-nvswitch")
    assert column(machine.devices(), "id") == [card.id]


@pytest.mark.parametrize(
    ("name", "arch"),
    [
        ("nvidia-a100x8-hyperv", "sm_80"),
        ("nvidia-h100x8-dell", "sm_90"),
        ("nvidia-p100-kvm", "sm_60"),
        ("laptop-intel-nvidia-npu", "sm_89"),
    ],
)
def test_captures_without_procfs_are_ready_and_numbered(machine, name, arch):
    expected = json.loads(shared(f"machines/{name}.expected.json").read_text())["devices"]
    addresses = [device["pci"] for device in expected if device["vendor"] == "nvidia"]
    with tarfile.open(shared(f"machines/{name}.tar.gz")) as archive:
        archive.extractall(machine.root)
    devices = machine.devices(env={"ACCEL_BACKENDS": "cuda"})
    assert [
        (d["pci"], d["group_id"], d["device_index"], d["arch"], d["state"]) for d in devices
    ] == [(address, number, number, arch, "ready") for number, address in enumerate(addresses)]


def arches_of(machine, device_ids):
    for place, device_id in enumerate(device_ids):
        machine.pci(f"{place // 256:04x}:{place % 256:02x}:00.0", VENDOR, device_id, 0x030000)
    # Validating some hundreds of devices against the schema would take longer than all else here.
    listed = json.loads(machine.ls("--json").stdout)["devices"]
    return {int(d["device_id"], 16): d["arch"] for d in listed if d["backend"] == "cuda"}


def test_every_chip_that_pci_ids_names_has_its_compute_capability(machine):
    capabilities = {
        "GF": None, "GK10": 30, "GK11": 35, "GK18": 35, "GK208": 35, "GK210": 37, "GM1": 50,
        "GM2": 52, "GP100": 60, "GP10": 61, "GV": 70, "TU": 75, "GA100": 80, "GA10": 86, "AD": 89,
        "GH": 90,
    }  # fmt: skip
    paths = [Path("/usr/share/misc/pci.ids"), Path("/usr/share/hwdata/pci.ids")]
    require(any(path.exists() for path in paths), "pci.ids")
    text = next(path for path in paths if path.exists()).read_text(errors="replace")
    section = re.search(r"^10de .*?\n(?=[0-9a-f]{4} )", text, re.M | re.S)[0]
    expected = {}
    for device_id, chip, rest in re.findall(r"^\t(\w{4})  ([A-Z]{2}\d{3})(.*)", section, re.M):
        family = next((family for family in capabilities if chip.startswith(family)), None)
        if family and not re.search("Audio|USB|NVSwitch|UCSI", rest):
            capability = capabilities[family]
            expected[int(device_id, 16)] = capability and f"sm_{capability}"
    assert len(expected) > 500
    assert arches_of(machine, expected) == expected


def test_blackwell_and_unknown_ids(machine):
    expected = {
        0x2901: "sm_100", 0x2941: "sm_100", 0x3182: "sm_103", 0x2B00: "sm_110", 0x2B85: "sm_120",
        0x2DF9: "sm_120", 0x2F04: "sm_120", 0x2E12: "sm_121", 0x3000: None, 0x7FFF: None,
    }  # fmt: skip
    assert arches_of(machine, expected) == expected


@pytest.mark.parametrize(
    ("selector", "count"),
    [
        ("arch>=sm_80", 2),
        ("arch>=8.9", 1),
        ("arch>=sm_90a", 1),
        ("arch<sm_100f", 3),
        ("arch<8.0", 1),
    ],
)
def test_architectures_compare_as_numbers(machine, selector, count):
    add_cards(machine, [T4, A100, H100], libraries=())
    assert len(machine.select(selector)) == count


@pytest.mark.parametrize(
    ("line", "version"),
    [
        ("UNIX x86_64 Kernel Module  550.127.08  Fri Oct 25 22:14:46 UTC 2024", "550.127.08"),
        ("UNIX Open Kernel Module for aarch64  580.142  Release Build  (a@b)  Tue", "580.142"),
        ("UNIX x86_64 Kernel Module", None),
    ],
)
def test_the_version_is_found_in_each_module_s_line(machine, line, version):
    add_cards(machine, [T4], driver=version or "535.54.03", libraries=())
    machine.write(f"{PROC}/version", f"NVRM version: NVIDIA {line}\nGCC version:  gcc 12.2.0")
    (device,) = machine.devices()
    assert (device["driver_version"], device["state"]) == (version, "ready")


def test_placeholders_in_procfs_are_not_values(machine):
    (card,) = add_cards(machine, [H100], libraries=())
    unread = {"Model": "Unknown", "GPU UUID": "GPU-????????-????-????-????-????????????"}
    nvidia.write_information(machine, card, **unread)
    (device,) = machine.devices()
    assert (device["uuid"], device["firmware_version"], device["state"]) == (None, None, "ready")
    assert "NVIDIA" in device["name"]


@pytest.mark.parametrize(
    "content",
    [b"", gzip.compress(b"Model: x", mtime=0), b"Device Minor: -4\nGPU UUID:\n", b"x" * 200_000],
)
def test_a_damaged_information_file_costs_only_its_fields(machine, content):
    bad, good = add_cards(machine, [T4, T4], libraries=())
    machine.write(f"{PROC}/gpus/{bad.pci}/information", content)
    devices = machine.devices()
    assert column(devices, "uuid") == [None, good.uuid]
    assert column(devices, "device_index") == [0, 1]


@pytest.mark.parametrize(
    ("driver", "power", "is_read"),
    [("580.142", "suspended", False), ("580.142", "active", True), ("595.84", "suspended", True)],
)
def test_a_sleeping_card_is_read_only_where_that_leaves_it_asleep(machine, driver, power, is_read):
    (card,) = add_cards(machine, [RTX_3080], driver=driver, libraries=())
    machine.write(f"{card.directory}/power/runtime_status", power)
    (device,) = machine.devices()
    assert (device["state"], device["device_index"]) == ("ready", 0)
    snapshot = machine.assert_snapshot_replays()
    assert (snapshot / PROC / "gpus" / card.pci / "information").exists() == is_read


def test_procfs_alone_lists_the_cards_of_a_sandbox(machine):
    cards = add_cards(machine, [T4, T4], libraries=())
    shutil.rmtree(machine.path("sys"))
    devices = machine.devices()
    assert [(d["id"], d["uuid"], d["state"]) for d in devices] == [
        (card.id, card.uuid, "ready") for card in cards
    ]


def test_gb10_shares_the_host_s_memory(machine):
    add_cards(machine, [Card(GB10, pci="000f:01:00.0")], libraries=())
    machine.write("proc/meminfo", MEMINFO)
    machine.write("sys/devices/soc0/family", "Tegra")
    (device,) = machine.devices()
    assert (device["integrated"], device["memory_source"]) == (True, "/proc/meminfo")
    assert (device["memory_total"], device["memory_free"]) == (64349236 << 10, 60000000 << 10)


@pytest.mark.parametrize(
    ("name", "compatible", "node", "arch"),
    [
        ("17000000.gpu", "nvidia,ga10b", "nvgpu/igpu0/ctrl", "sm_87"),
        ("17000000.gv11b", "nvidia,gv11b", "nvhost-ctrl-gpu", "sm_72"),
        ("57000000.gpu", "nvidia,tegra210-gm20b", "nvhost-ctrl-gpu", "sm_53"),
    ],
)
def test_jetson(machine, name, compatible, node, arch):
    nvidia.add_jetson(machine, name, compatible, node)
    machine.write("proc/meminfo", MEMINFO)
    (device,) = machine.devices()
    assert (device["id"], device["pci"], device["arch"]) == (f"platform:{name}", None, arch)
    assert (device["state"], device["group_id"], device["device_index"]) == ("ready", 0, 0)
    assert (device["integrated"], device["memory_total"]) == (True, 64349236 << 10)
    machine.assert_snapshot_replays()

    machine.path(f"dev/{node}").chmod(0)
    assert code_of(machine.devices()[0]) == "node-permission"


def test_a_jetson_without_its_device_tree_and_under_nouveau(machine):
    nvidia.add_jetson(machine)
    directory = "sys/devices/platform/bus@0/17000000.gpu"
    shutil.rmtree(machine.path(f"{directory}/of_node"))
    machine.write(f"{directory}/uevent", "DRIVER=nouveau\nOF_COMPATIBLE_0=nvidia,gv11b")
    machine.path(f"{directory}/driver").unlink()
    machine.link(f"{directory}/driver", "sys/bus/platform/drivers/nouveau")
    (device,) = machine.devices()
    assert (device["arch"], device["reason"]["code"]) == ("sm_72", "driver-other")


def test_a_jetson_is_known_by_its_release_file_and_another_board_s_gpu_is_not_one(machine):
    machine.write("sys/bus/platform/devices/17000000.gpu/of_node/compatible", b"arm,mali-t860\0")
    assert machine.devices() == []
    shutil.rmtree(machine.path("sys/bus/platform"))
    machine.write("etc/nv_tegra_release", "# R36 (release), REVISION: 4.4")
    assert [(d["id"], d["arch"]) for d in machine.devices()] == [("platform:tegra", None)]


def test_wsl2_has_cards_only_with_nvidia_s_library(machine):
    machine.complete().node("dxg")
    assert machine.devices() == []
    machine.library("libcuda.so.1", "libcuda.so.1.1", directory="usr/lib/wsl/lib")
    (device,) = machine.devices()
    assert (code_of(device), device["pci"], device["device_index"]) == ("needs-probe", None, None)
    assert code_of(machine.devices(env={"CUDA_VISIBLE_DEVICES": "1"})[0]) == "needs-probe"
    assert code_of(machine.devices(env={"CUDA_VISIBLE_DEVICES": "-1"})[0]) == "masked"
    machine.assert_snapshot_replays()
