"""What the backend finds in the kernel's files."""

import os
import re
import tarfile
from dataclasses import replace
from pathlib import Path

import pytest

from support.intel import A750, B580, GIB, GPU_DRIVER, LOADER, MAX, METEOR_LAKE, NPU_DRIVER, UHD_630
from support.paths import require, shared

CAPTURES = {
    "intel-arc-b580": [("0000:09:00.0", "gpu", "bmg-g21", False, 0, 54)],
    "laptop-intel-nvidia-npu": [
        ("0000:00:02.0", "gpu", "mtl-h", True, 0, None),
        ("0000:00:0b.0", "npu", None, True, 1, None),
    ],
    "laptop-intel-radeon-w6600m": [("0000:00:02.0", "gpu", "adl-s", True, 0, None)],
    "bmc-aspeed-xeon-phi": [],
}


@pytest.mark.parametrize("name", CAPTURES)
def test_captures(intel, name):
    with tarfile.open(shared(f"machines/{name}.tar.gz")) as archive:
        archive.extractall(intel.machine.root)
    devices = intel.devices()
    fields = ("pci", "kind", "arch", "integrated", "device_index", "temperature")
    assert [tuple(device[field] for field in fields) for device in devices] == CAPTURES[name]
    assert all(device["state"] == "ready" and device["memory_total"] is None for device in devices)
    intel.machine.assert_snapshot_replays()


def test_look_alikes_are_not_listed(intel):
    for address, device_id, class_id in [
        ("0000:00:02.0", 0x27A2, 0x030000),  # a 945GM
        ("0000:00:02.1", 0x27A6, 0x038000),  # and its second head
        ("0000:00:08.0", 0x7E4C, 0x088000),  # GNA
        ("0000:01:00.0", 0xE2FF, 0x060400),  # an Arc card's bridge
        ("0000:04:00.0", 0xE2F7, 0x040300),  # and its audio
        ("0000:05:00.0", 0x225C, 0x0B4000),  # Xeon Phi
        ("0000:06:00.0", 0x0B30, 0x120000),  # an FPGA card
    ]:
        intel.machine.pci(address, 0x8086, device_id, class_id)
    assert intel.codes() == {"00:02.0": "device-unsupported"}
    assert intel.column("group_id") == {"00:02.0": None}


def test_a_virtual_function_is_a_gpu(intel):
    intel.gpu(METEOR_LAKE)
    intel.gpu(METEOR_LAKE, "0000:00:02.1")
    assert intel.column("device_index") == {"00:02.0": 0, "00:02.1": 1}


def test_models_newer_than_the_table(intel):
    intel.gpu(replace(METEOR_LAKE, device_id=0xFFF0))
    intel.gpu(replace(B580, device_id=0xFFF1))
    intel.machine.pci("0000:00:0b.0", 0x8086, 0xFFF2, 0x120000, "intel_vpu")
    found = {name: (d["kind"], d["arch"], d["integrated"]) for name, d in intel.by_id().items()}
    assert found == {
        "00:02.0": ("gpu", None, True),
        "04:00.0": ("gpu", None, False),
        "00:0b.0": ("npu", None, True),
    }


def test_the_table_has_every_gpu_since_2011_that_pci_ids_names(intel):
    names = Path("/usr/share/misc/pci.ids")
    require(names.exists(), "pci.ids")
    section = re.search(r"^8086 .*?^(?=[0-9a-f])", names.read_text(errors="replace"), re.M | re.S)
    recent = r"HD Graphics|Iris|Arc [AB]\d|Arc Pro|Ponte Vecchio|Gen Core processor Graphics"
    ids = re.findall(rf"^\t(\w{{4}})  (?!.*Audio).*(?:{recent})", section[0], re.M)
    assert len(ids) > 100
    for bus, device_id in enumerate(ids):
        intel.machine.pci(f"{bus:04x}:01:00.0", 0x8086, int(device_id, 16), 0x030000)
    unknown = [d["name"] for d in intel.devices() if not d["arch"] and not d["reason"]]
    assert unknown == []


def test_architectures_compare_by_generation(intel):
    intel.gpu(A750)
    intel.gpu(B580)
    assert intel.machine.select("arch>=mtl-h") == ["pci:0000:04:00.0"]
    assert intel.machine.select("arch=acm-g10") == ["pci:0000:03:00.0"]


@pytest.mark.parametrize(
    "model, file, content, expected",
    [
        (B580, "tile0/physical_vram_size_bytes", "0x300000000", 12 * GIB),
        (B580, "tile0/physical_vram_size_bytes", 12 * GIB, 12 * GIB),
        (A750, "drm/card0/gt/gt0/addr_range", "0x0000000200000000", 8 * GIB),
        (A750, "drm/card0/addr_range", "0x0000000200000000", 8 * GIB),
        (A750, "drm/card0/lmem_total_bytes", "0x0000000200000000", 8 * GIB),
        (B580, "tile0/physical_vram_size_bytes", "0", None),
        (B580, "tile0/physical_vram_size_bytes", "0x7fffffffffffffff", None),
        (B580, "tile0/physical_vram_size_bytes", b"\xff\xfe", None),
    ],
)
def test_vram(intel, model, file, content, expected):
    intel.machine.write(f"{intel.gpu(model)}/{file}", content)
    assert intel.column("memory_total") == {"03:00.0": expected}


@pytest.mark.parametrize("driver", ["i915", "xe"])
@pytest.mark.parametrize(
    "hierarchy, split",
    [(None, True), ("FLAT", True), ("COMBINED", True), ("composite", True), ("COMPOSITE", False)],
)
def test_tiles_follow_the_hierarchy(intel, driver, hierarchy, split):
    directory = intel.gpu(replace(MAX, driver=driver), tiles=2)
    file = "tile{}/physical_vram_size_bytes" if driver == "xe" else "drm/card0/gt/gt{}/addr_range"
    intel.machine.write(f"{directory}/{file.format(0)}", hex(64 * GIB))
    intel.machine.write(f"{directory}/{file.format(1)}", hex(48 * GIB))
    env = {"ZE_FLAT_DEVICE_HIERARCHY": hierarchy} if hierarchy else {}
    tiles = {"03:00.0/0": 64 * GIB, "03:00.0/1": 48 * GIB}
    assert intel.column("memory_total", env=env) == (tiles if split else {"03:00.0": 112 * GIB})
    intel.machine.assert_snapshot_replays(env)


def test_a_media_engine_is_not_a_tile(intel):
    intel.gpu(METEOR_LAKE, tiles=2)
    assert set(intel.by_id(env={"ZE_FLAT_DEVICE_HIERARCHY": "FLAT"})) == {"00:02.0"}


def test_cards_out_of_reach_are_not_counted(intel):
    intel.install()
    intel.gpu(replace(B580, driver=None))
    intel.gpu(replace(B580, driver="vfio-pci"))
    intel.gpu(B580, node=None)
    intel.gpu(B580, node=0o000)
    intel.gpu(B580)
    assert intel.codes() == {
        "03:00.0": "driver-unbound",
        "04:00.0": "driver-other",
        "05:00.0": "node-missing",
        "06:00.0": "node-permission",
        "07:00.0": None,
    }
    for field in ("group_id", "device_index"):
        assert intel.column(field) == dict.fromkeys(intel.codes()) | {"07:00.0": 0}
    intel.machine.assert_snapshot_replays()


@pytest.mark.parametrize(
    "mode, code", [(0o666, None), (0, "node-permission"), (None, "node-missing")]
)
def test_the_npus_node(intel, mode, code):
    intel.install().npu(node=mode)
    assert intel.codes() == {"00:0b.0": code}


def test_a_node_that_only_its_class_names(intel):
    machine = intel.install().machine
    directory = machine.pci("0000:03:00.0", 0x8086, B580.device_id, 0x030000, "xe")
    assert intel.codes() == {"03:00.0": "node-missing"}
    machine.node("dri/renderD129", 0)
    assert intel.codes() == {"03:00.0": None}
    machine.link("sys/class/drm/renderD129/device", directory)
    assert intel.codes() == {"03:00.0": "node-permission"}


@pytest.mark.parametrize(
    "libraries, gpu_lacks, npu_lacks",
    [
        ([LOADER, GPU_DRIVER, NPU_DRIVER], None, None),
        ([LOADER, GPU_DRIVER, "libze_intel_vpu.so.1"], None, None),
        ([LOADER, GPU_DRIVER], None, NPU_DRIVER),
        ([LOADER, "libze_intel_gpu_legacy1.so.1", NPU_DRIVER], GPU_DRIVER, None),
        ([GPU_DRIVER, NPU_DRIVER], LOADER, LOADER),
    ],
)
def test_each_device_needs_the_loader_and_its_own_driver(intel, libraries, gpu_lacks, npu_lacks):
    intel.install(*libraries).gpu(METEOR_LAKE)
    intel.npu()
    reasons = intel.column("reason")
    for reason, lacking in ((reasons["00:02.0"], gpu_lacks), (reasons["00:0b.0"], npu_lacks)):
        if lacking:
            assert reason["code"] == "library-missing" and lacking in reason["message"]
        else:
            assert reason is None
    intel.machine.assert_snapshot_replays()


@pytest.mark.parametrize("library", [GPU_DRIVER, "libze_intel_gpu_legacy1.so.1"])
def test_either_driver_may_run_an_older_gpu(intel, library):
    intel.install(LOADER, library).gpu(UHD_630)
    assert intel.codes() == {"00:02.0": None}


@pytest.mark.parametrize(
    "files, expected",
    [
        ({"temp1_input": 47000}, 47),
        (
            {
                "temp2_label": "vram",
                "temp2_input": 70000,
                "temp3_label": "pkg",
                "temp3_input": 51000,
            },
            51,
        ),
        ({"temp1_input": 99999999999}, None),
        ({"temp1_input": b""}, None),
    ],
)
def test_temperature(intel, files, expected):
    directory = intel.gpu(A750)
    for name, content in files.items():
        intel.machine.write(f"{directory}/hwmon/hwmon4/{name}", content)
    assert intel.column("temperature") == {"03:00.0": expected}


def test_a_sleeping_card_is_not_asked_for_its_temperature(intel):
    directory = intel.gpu(A750)
    intel.machine.write(f"{directory}/hwmon/hwmon4/temp1_input", 47000)
    intel.machine.write(f"{directory}/power/runtime_status", "suspended")
    (device,) = intel.devices()
    assert (device["state"], device["suspended"], device["temperature"]) == ("ready", True, None)


def test_the_npus_memory_in_use(intel):
    intel.machine.write(f"{intel.npu()}/npu_memory_utilization", 68_000_000)
    assert intel.devices()[0]["properties"]["memory_used"] == "68000000"


def test_broken_files_cost_only_their_fields(intel):
    directory = intel.machine.path(intel.gpu(B580))
    os.mkfifo(directory / "tile0/physical_vram_size_bytes")
    (directory / "hwmon").symlink_to("hwmon")
    (directory / "tile1").symlink_to("tile1")
    (device,) = intel.devices()
    assert (device["state"], device["memory_total"], device["temperature"]) == ("ready", None, None)


def card_behind(machine, *vendors):
    """A B580 below bridges of these vendors. Only the top two have a fast link."""
    parent = None
    for depth, vendor in enumerate([*vendors, 0x8086]):
        width, speed = (8, 16) if depth < min(2, len(vendors)) else (1, 2.5)
        link = {"current_link_width": width, "max_link_speed": f"{speed} GT/s PCIe"}
        ids = (B580.device_id, 0x030000, "xe") if depth == len(vendors) else (0xE2FF, 0x060400)
        parent = machine.pci(f"0000:{depth:02x}:01.0", vendor, *ids, parent=parent, **link)


def test_a_card_has_the_link_of_its_own_switch(intel):
    card_behind(intel.machine, 0x1022, 0x8086, 0x8086)
    assert intel.machine.ls("--topology").stdout.endswith("0000:03:01.0  [x8 16 GT/s]\n")
    (device,) = intel.devices("--topology")
    assert [hop["width"] for hop in device["pci_hops"]] == [8, 8, None, 8]
    intel.machine.assert_snapshot_replays()


@pytest.mark.parametrize("vendors", [(0x8086,), (0x8086, 0x8086), (0x8086, 0x104C, 0x104C)])
def test_other_bridges_are_not_taken_for_that_switch(intel, vendors):
    card_behind(intel.machine, *vendors)
    assert intel.machine.ls("--topology").stdout.endswith("[x1 2.5 GT/s]\n")
