import pytest

from support.machine import code_of
from support.npus import accel_class_node, coral_module

A = "0000:c5:00.1"


@pytest.mark.parametrize(
    ("ids", "driver", "vendor", "name"),
    [
        ((0x1FF4, 0x0000, 0x120000), "dx_dma_pcie", "deepx", "DeepX NPU"),
        ((0x1FF4, 0x0100, 0x120000), "dx_dma_pcie", "deepx", "DeepX DX-M1"),
        ((0x1F9D, 0x1100, 0x120000), "axl", "axelera", "Axelera Metis"),
        ((0x1022, 0x17F0, 0x118000), "amdxdna", "amd", "AMD XDNA NPU"),
    ],
)
def test_known_products_are_named_and_not_numbered(host, ids, driver, vendor, name):
    host.pci(A, *ids, driver)
    host.pci("0000:c6:00.0", *ids)
    bound, unbound = host.devices()
    assert (bound["vendor"], bound["name"], bound["kind"]) == (vendor, name, "npu")
    assert (bound["state"], code_of(bound)) == ("no-runtime", "no-plugin")
    assert (bound["group_id"], bound["device_index"]) == (None, None)
    assert [fault["code"] for fault in unbound["faults"]] == ["driver-unbound", "no-plugin"]
    assert host.select(vendor) == [f"pci:{A}"]
    host.assert_snapshot_replays()


def test_other_functions_of_the_same_vendor_and_class_are_not_listed(host):
    host.pci(A, 0x1022, 0x164A, 0x118000, "pcie_mp2_amd")
    assert host.devices() == []


@pytest.mark.parametrize(("mode", "code"), [(0o666, "no-plugin"), (0, "node-permission")])
def test_a_known_product_in_the_accel_class_is_listed_once(host, mode, code):
    accel_class_node(host, host.pci(A, 0x1022, 0x1502, 0x118000, "amdxdna"), 0, mode)
    assert [(code_of(d), d["properties"]) for d in host.devices()] == [
        (code, {"node": "/dev/accel/accel0"})
    ]


@pytest.mark.parametrize(("vendor_id", "vendor"), [(0x1DA3, "habana"), (0xABCD, None)])
def test_any_pci_device_of_the_accel_class_is_listed(host, vendor_id, vendor):
    accel_class_node(host, host.pci(A, vendor_id, 0x1020, 0x120000, "theirs"), 0)
    assert [(d["id"], d["vendor"], d["driver"], code_of(d)) for d in host.devices()] == [
        (f"pci:{A}", vendor, "theirs", "no-plugin")
    ]
    host.assert_snapshot_replays()


def test_a_control_node_is_no_second_device(host):
    directory = host.pci(A, 0x1DA3, 0x1020, 0x120000, "habanalabs")
    accel_class_node(host, directory, "_controlD0", mode=0)
    accel_class_node(host, directory, 0)
    assert [(code_of(d), d["properties"]) for d in host.devices()] == [
        ("no-plugin", {"node": "/dev/accel/accel0"})
    ]


@pytest.mark.parametrize("device_link", [True, False])
@pytest.mark.parametrize(
    ("driver", "vendor", "name"),
    [("rocket", "rockchip", "Rockchip NPU"), ("acme", None, "acme NPU")],
)
def test_a_device_off_pci(host, driver, vendor, name, device_link):
    directory = "sys/devices/platform/fdab0000.npu"
    host.link(f"{directory}/driver", f"sys/bus/platform/drivers/{driver}")
    accel_class_node(host, directory, 0)
    accel_class_node(host, directory, 1)
    if not device_link:
        host.path(f"{directory}/accel/accel0/device").unlink()
    assert [(d["id"], d["vendor"], d["name"], d["pci"], code_of(d)) for d in host.devices()] == [
        ("platform:fdab0000.npu", vendor, name, None, "no-plugin")
    ]
    assert host.select("platform:fdab0000.npu") == ["platform:fdab0000.npu"]
    host.assert_snapshot_replays()


def test_a_looping_link_costs_only_its_own_device(host):
    accel_class_node(host, "sys/devices/platform/npu", 1)
    host.link("sys/class/accel/accel0", "sys/class/accel/accel0")
    assert [device["id"] for device in host.devices()] == ["platform:npu"]


def test_a_vendors_own_plugin_displaces_the_listing(host):
    accel_class_node(host, coral_module(host, A, 0).removesuffix("/apex/apex_0"), 0)
    assert [device["backend"] for device in host.devices()] == ["coral"]
    alone = host.devices(env={"ACCEL_BACKENDS": "generic"})
    assert [device["backend"] for device in alone] == ["generic"]
