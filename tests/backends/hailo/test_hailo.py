import shutil

import pytest

from support.machine import code_of
from support.npus import hailo_library, hailo_module, hailo_usb

A, B = "0000:01:00.0", "0001:01:00.0"
HAILO_10H = 0x45C4


@pytest.fixture
def host(machine):
    return machine.complete()


@pytest.mark.parametrize(
    ("version", "chip", "prefix", "name", "arch"),
    [
        ("4.17.0", 0x2864, "hailo", "Hailo-8 family", None),
        ("4.23.0", 0x2864, "hailo", "Hailo-8 family", None),
        ("5.0.0", HAILO_10H, "hailo", "Hailo-10H", "hailo10h"),
        ("5.2.0", HAILO_10H, "hailo", "Hailo-10H", "hailo10h"),
        ("5.3.0", HAILO_10H, "h1x-", "Hailo-10H", "hailo10h"),
        ("5.10.0", 0x43A2, "h1x-", "Hailo-15L", "hailo15l"),
    ],
)
def test_every_driver_generation_is_numbered_by_address(host, version, chip, prefix, name, arch):
    hailo_module(host, A, 1, version, chip)
    hailo_module(host, B, 0, version, chip)
    hailo_library(host, version)
    devices = host.devices()
    assert [
        (d["pci"], d["group_id"], d["device_index"], d["properties"]["node"]) for d in devices
    ] == [
        (A, 0, 0, f"/dev/{prefix}1"),
        (B, 1, 1, f"/dev/{prefix}0"),
    ]
    for device in devices:
        assert set(device["properties"]) == ({"node", "no_models"} if arch else {"node"})
        assert (device["state"], device["name"], device["arch"]) == ("ready", name, arch)
        assert device["driver_version"] == device["runtime_version"] == version
    host.assert_snapshot_replays()


def test_both_lines_side_by_side_each_need_their_own_library(host):
    hailo_module(host, A, 0, "4.23.0")
    hailo_module(host, B, 0, "5.3.0", HAILO_10H)
    hailo_library(host, "4.23.0")
    assert [code_of(device) for device in host.devices()] == [None, "version-mismatch"]
    hailo_library(host, "5.3.0")
    assert [(code_of(d), d["runtime_version"]) for d in host.devices()] == [
        (None, "4.23.0"),
        (None, "5.3.0"),
    ]


@pytest.mark.parametrize("installed", ["4.20.1", "4.23.0", "5.2.0"])
def test_a_mismatch_names_both_versions(host, installed):
    hailo_module(host, A, 0, "4.20.0")
    host.library("libhailort.so", f"libhailort.so.{installed}")
    (device,) = host.devices()
    assert code_of(device) == "version-mismatch"
    assert installed in device["reason"]["message"]
    assert "4.20.0" in device["reason"]["message"]
    host.assert_snapshot_replays()


def test_a_missing_library_names_the_version_to_install(host):
    hailo_module(host, A, 0)
    (device,) = host.devices()
    assert code_of(device) == "library-missing"
    assert "4.23.0" in device["reason"]["remedy"]


@pytest.mark.parametrize("garbage", [b"", b"\x01\xff", b"../../x", b"4.23", b"4." * 500])
def test_with_no_driver_version_any_library_of_the_line_will_do(host, garbage):
    hailo_module(host, A, 0)
    host.write("sys/module/hailo_pci/version", garbage)
    hailo_library(host, "5.2.0")
    assert [code_of(device) for device in host.devices()] == ["version-mismatch"]
    hailo_library(host, "4.19.0")
    assert [(code_of(d), d["driver_version"]) for d in host.devices()] == [(None, None)]


@pytest.mark.parametrize(("mode", "code"), [(None, "node-missing"), (0, "node-permission")])
def test_a_node_fault_is_put_on_the_right_module_and_renumbers_nothing(host, mode, code):
    hailo_module(host, A, 1, mode=mode)
    hailo_module(host, B, 0)
    hailo_library(host)
    assert [(code_of(d), d["group_id"]) for d in host.devices()] == [(code, 0), (None, 1)]
    host.assert_snapshot_replays()


def test_a_damaged_attribute_does_not_take_another_modules_node(host):
    hailo_module(host, A, 1)
    hailo_module(host, B, 0)
    host.write("sys/class/hailo_chardev/hailo1/board_location", b"\xff")
    assert [device["properties"]["node"] for device in host.devices()] == [
        "/dev/hailo1",
        "/dev/hailo0",
    ]


def test_a_root_with_no_class_and_no_module_still_finds_the_nodes(host):
    hailo_module(host, A, 0, "5.3.0", HAILO_10H)
    hailo_module(host, B, 1, "5.3.0", HAILO_10H, mode=0)
    hailo_library(host, "5.3.0")
    shutil.rmtree(host.path("sys/class"))
    shutil.rmtree(host.path("sys/module"))
    assert [code_of(device) for device in host.devices()] == [None, "node-permission"]


def test_an_unbound_module_gets_the_remedy_that_fits(host):
    host.pci(A, 0x1E60, 0x2864, 0x0B4000)
    host.write("sys/module/hailo1x_pci/version", "5.2.0")  # which does not drive a Hailo-8
    (device,) = host.devices()
    assert (code_of(device), device["group_id"]) == ("driver-unbound", None)
    assert "PCIe driver 4.x" in device["reason"]["remedy"]
    host.write("sys/module/hailo_pci/version", "4.17.0")
    assert "hailo_pci is loaded" in host.devices()[0]["reason"]["remedy"]


def test_a_bare_capture_is_ready_and_other_chips_of_that_class_are_not_listed(machine):
    machine.pci(A, 0x8086, 0x2250, 0x0B4000)
    machine.pci(B, 0x1E60, 0x2864, 0x0B4000)
    assert [(d["pci"], d["state"], d["group_id"]) for d in machine.devices()] == [(B, "ready", 0)]
    machine.assert_snapshot_replays()


@pytest.mark.parametrize(
    ("options", "code", "group_id"),
    [
        ({}, None, 1),
        ({"mode": 0o444}, "node-permission", 1),
        ({"product": "UGen300 USB Loader"}, "firmware-missing", None),
    ],
)
def test_the_usb_stick_counts_after_pcie(host, options, code, group_id):
    hailo_usb(host, "2-1", **options)
    host.usb("2-2", 0x0B05, 0x19AF, 7)
    hailo_module(host, A, 0, "5.3.0", HAILO_10H)
    hailo_library(host, "5.3.0")
    assert [(d["id"], code_of(d), d["group_id"]) for d in host.devices()] == [
        (f"pci:{A}", None, 0),
        ("usb:2-1", code, group_id),
    ]
    host.assert_snapshot_replays()
