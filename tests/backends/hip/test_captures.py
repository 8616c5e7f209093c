"""The captures of real AMD machines: their expected files, and what they hold beyond those."""

import json
import tarfile

import pytest

from support.amd import assert_fields, by_id, in_hip_order
from support.paths import shared

CAPTURES = [
    "amd-apu-strixpoint",
    "amd-mi210x8",
    "amd-mi300x8-cpx",
    "amd-rx6900xt",
    "laptop-intel-radeon-w6600m",
]


@pytest.fixture
def capture(machine):
    def unpack(name):
        with tarfile.open(shared(f"machines/{name}.tar.gz")) as archive:
            archive.extractall(machine.root)
        return [device for device in machine.devices() if device["backend"] == "hip"]

    return unpack


@pytest.mark.parametrize("name", CAPTURES)
def test_a_capture_is_listed_as_expected(machine, capture, name):
    devices = capture(name)
    cards = json.loads(shared(f"machines/{name}.expected.json").read_text())["devices"]
    cards = [card for card in cards if card["vendor"] == "amd"]
    assert {device["pci"] for device in devices} == {card["pci"] for card in cards}
    for card in cards:
        entries = [device for device in devices if device["pci"] == card["pci"]]
        assert len(entries) == card.get("partitions", 1)
        if card.get("numa_node") == -1:
            card["numa_node"] = None
        for entry in entries:
            assert_fields(entry, **{key: card[key] for key in card.keys() & entry.keys()})
    machine.assert_snapshot_replays()


def test_mi210s_count_in_kfd_order_and_form_two_hives(capture):
    devices = capture("amd-mi210x8")
    order = [f"0000:{bus}:00.0" for bus in ("63", "43", "03", "26", "e3", "c3", "83", "a3")]
    assert in_hip_order(devices) == order
    for device in devices:
        hive = order[:4] if device["group_id"] < 4 else order[4:]
        assert {link["peer"] for link in device["links"]} == set(hive) - {device["pci"]}
        assert_fields(device, state="ready", compute_units=104, memory_total=None)


def test_mi300x_partitions(capture):
    devices = capture("amd-mi300x8-cpx")
    assert in_hip_order(devices, "group_id") == [n // 8 for n in range(63)]
    assert in_hip_order(devices, "partition") == [n % 8 for n in range(63)]
    assert {(d["compute_units"], len(d["links"]), d["integrated"]) for d in devices} == {
        (38, 7, False)
    }


def test_strix_point_computes_in_gtt(capture):
    (apu,) = capture("amd-apu-strixpoint")
    assert_fields(apu, memory_shared=16441004032, memory_free=16441004032 - 3946811392)
    assert_fields(apu, state="ready", uuid=None, compute_units=12, warp_size=32)


def test_a_radeon_without_kfd(capture):
    (gpu,) = capture("amd-rx6900xt")
    assert_fields(gpu, state="ready", integrated=False, arch=None, device_index=None)
    assert gpu["memory_free"] == 17163091968 - 668274688
    assert None not in (gpu["uuid"], gpu["temperature"], gpu["power"], gpu["utilization"])


def test_a_laptops_radeon_has_the_second_render_node(capture):
    gpu = by_id(capture("laptop-intel-radeon-w6600m"))["03:00.0"]
    assert_fields(gpu, state="ready", device_index=0, integrated=False)
    assert gpu["properties"]["node"] == "/dev/dri/renderD129"
