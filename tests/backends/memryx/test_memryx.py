import shutil

import pytest

from support.machine import code_of, run
from support.npus import (
    MEMRYX_DRIVER,
    files_in,
    memryx_library,
    memryx_module,
    memryx_usb,
    two_memryx_modules,
)
from support.paths import BUILD

A, B, C = "0000:5e:00.0", "0000:5f:00.0", "0000:60:00.0"


@pytest.fixture
def host(machine):
    memryx_library(machine.complete())
    return machine


def by_id(machine, field):
    return {device["id"].split(":", 1)[1]: device[field] for device in machine.devices()}


def test_two_modules_are_counted_and_described(machine):
    two_memryx_modules(machine.complete())
    assert machine.ls("--select", "memryx", "--count").stdout == "2\n"
    assert run([BUILD / "tests" / "count", "memryx"], {"ACCEL_ROOT": machine.root}).stdout == "2\n"
    first, second = machine.devices()
    expected = {
        "id": f"pci:{A}",
        "name": "MemryX MX3",
        "vendor": "memryx",
        "kind": "npu",
        "state": "ready",
        "group_id": 0,
        "device_index": 0,
        "chip_count": 4,
        "temperature": 44,
        "driver_version": "1.2.26",
    }
    assert {key: first[key] for key in expected} == expected
    assert (second["group_id"], second["device_index"]) == (1, 1)
    assert machine.select("memryx group=1") == [f"pci:{B}"]
    machine.assert_snapshot_replays()


def test_group_id_follows_the_nodes_and_is_dense(host):
    memryx_module(host, A, 10)
    memryx_module(host, B, 2)
    memryx_module(host, C, 0)
    assert by_id(host, "group_id") == {C: 0, B: 1, A: 2}


@pytest.mark.parametrize("node", ["memx0", "memx0_feature"])
@pytest.mark.parametrize("code", ["node-missing", "node-permission"])
def test_a_module_counts_only_if_both_nodes_open(machine, node, code):
    two_memryx_modules(machine.complete())
    if code == "node-missing":
        machine.path(f"dev/{node}").unlink()
    else:
        machine.path(f"dev/{node}").chmod(0)
    devices = {device["pci"]: device for device in machine.devices()}
    assert code_of(devices[A]) == code
    assert f"/dev/{node}" in devices[A]["reason"]["message"]
    assert by_id(machine, "device_index") == {A: None, B: 0}
    assert by_id(machine, "group_id") == {A: None, B: 0}
    machine.assert_snapshot_replays()


def test_a_bare_capture_counts_in_pci_order(machine):
    machine.pci(B, 0x1FE9, 0x0100, 0x120000)
    machine.pci(A, 0x1FE9, 0x0100, 0x0B4000)
    machine.pci(C, 0x1FE9, 0x0999, 0x120000)
    assert by_id(machine, "group_id") == {A: 0, B: 1}
    assert by_id(machine, "state") == {A: "ready", B: "ready"}
    assert by_id(machine, "chip_count") == {A: None, B: None}
    machine.assert_snapshot_replays()


@pytest.mark.parametrize(
    ("nodes", "groups"), [((0, 2), {A: 0, B: 1}), ((1,), {A: None, B: 0}), ((), {A: None, B: None})]
)
def test_without_hwmon_the_nodes_are_taken_in_bus_order(host, nodes, groups):
    for address in (A, B):
        host.pci(address, 0x1FE9, 0x0100, 0x120000, MEMRYX_DRIVER)
    for node in nodes:
        host.node(f"memx{node}")
        host.node(f"memx{node}_feature")
    assert by_id(host, "group_id") == groups
    assert by_id(host, "properties")[A]["node_source"] == "bus-order"


@pytest.mark.parametrize("name", [b"", b"\xff\xfe", b"memx", b"memx99999999999999999999", b"nvme"])
def test_a_damaged_hwmon_name_costs_nothing_else(host, name):
    memryx_module(host, A, 1)
    host.write(f"{memryx_module(host, B, 0)}/hwmon/hwmon3/name", name)
    assert by_id(host, "group_id") == {B: 0, A: 1}


@pytest.mark.parametrize(
    ("driver", "code"), [(None, "driver-unbound"), ("vfio-pci", "driver-other")]
)
def test_a_module_without_its_driver_is_not_counted(host, driver, code):
    host.pci(A, 0x1FE9, 0x0100, 0x120000, driver)
    memryx_module(host, B, 0)
    assert {d["pci"]: (code_of(d), d["group_id"]) for d in host.devices()} == {
        A: (code, None),
        B: (None, 0),
    }


def test_a_missing_library_keeps_the_numbers(machine):
    memryx_module(machine.complete(), A, 0)
    (device,) = machine.devices()
    assert (code_of(device), device["group_id"]) == ("library-missing", 0)
    assert "memx-drivers" in device["reason"]["remedy"]


def test_chip_counts_are_not_matched_by_the_number_in_sys(host):
    memryx_module(host, A, 0, celsius=(50, 51), sys_number=1)
    memryx_module(host, B, 1, sys_number=0)
    assert by_id(host, "chip_count") == {A: 2, B: 4}
    assert by_id(host, "temperature") == {A: 51, B: 44}


def test_four_sensors_do_not_prove_four_chips(host):
    memryx_module(host, A, 0, celsius=[40] * 8)
    assert by_id(host, "chip_count") == {A: 8}
    memryx_module(host, B, 1)
    assert by_id(host, "chip_count") == {A: None, B: None}


def test_hwmon_alone_gives_the_chip_count(host):
    directory = memryx_module(host, A, 0, celsius=(-5, 3, 2, 1))
    for chip in range(5, 9):
        host.write(f"{directory}/hwmon/hwmon3/temp{chip}_input", 30000)
    shutil.rmtree(host.path("sys/memx0"))
    assert by_id(host, "chip_count") == {A: 8}


def test_a_sleeping_module_is_not_asked(host):
    host.write(f"{memryx_module(host, A, 0)}/power/runtime_status", "suspended")
    (device,) = host.devices()
    assert (device["group_id"], device["chip_count"], device["temperature"]) == (0, None, None)


def test_files_that_act_when_read_are_never_touched(machine):
    recorded = files_in(two_memryx_modules(machine.complete()).assert_snapshot_replays())
    assert "memx0/temperature" in recorded
    for name in ("update_flash", "throughput", "verinfo"):
        assert name not in recorded


def test_usb_parts_count_after_pcie_in_node_order(host):
    memryx_usb(host, "1-1", "memxchip1", 193)
    memryx_usb(host, "1-2", "memxchip0", 192)
    memryx_module(host, A, 5)
    assert by_id(host, "group_id") == {A: 0, "1-2": 1, "1-1": 2}
    host.assert_snapshot_replays()
    host.path("dev/memxchip192_feature").unlink()
    assert by_id(host, "group_id") == {A: 0, "1-2": None, "1-1": 1}


def test_a_board_with_two_usb_links_is_one_module_that_counts_only_alone(host):
    memryx_usb(host, "1-1", "memxchipo1", 0, product=0x4017)
    memryx_usb(host, "1-2", "memxchipi1", 1, product=0x4018)
    assert by_id(host, "group_id") == {"1-1": 0}
    memryx_module(host, A, 0)
    assert [(code_of(d), d["group_id"]) for d in host.devices()] == [
        (None, 0),
        ("not-counted", None),
    ]


@pytest.mark.parametrize(
    ("product", "driver", "code"),
    [
        (0x4006, None, "driver-unbound"),
        (0x4006, "usbfs", "driver-other"),
        (0x40FF, "memx_ai_chip", "firmware-missing"),
    ],
)
def test_usb_driver_faults(host, product, driver, code):
    host.usb("2-1", 0x0559, product, 2, driver)
    host.usb("2-2", 0x0559, 0x0001, 3)
    assert [(code_of(d), d["group_id"]) for d in host.devices()] == [(code, None)]
