"""What the probe lists, and what a bad driver costs."""

import re

import pytest

from support.amd import AmdMachine
from support.doctor import diagnose
from support.machine import code_of
from support.paths import ACCEL_LS
from support.vulkan import (
    RELEASES,
    SYSTEM,
    install_gpu,
    install_lavapipe,
    manifest,
    render_node,
)

A, B = "0000:03:00.0", "0000:c3:00.0"


def ids(machine, **options):
    return [device["id"] for device in machine.devices(live=True, **options)]


@pytest.mark.parametrize("mesa", RELEASES)
def test_lavapipe_is_listed_as_vulkaninfo_has_it(machine, mesa):
    install_lavapipe(machine, mesa=mesa)
    (device,) = machine.devices(live=True)
    peer = machine.run_live([mesa.prefix / "bin/vulkaninfo"]).stdout
    told = dict(re.findall(r"^\s*(\w+)\s+= (.*)", peer, re.M)[::-1])
    assert (device["id"], device["kind"], device["state"]) == ("vulkan:0", "cpu", "ready")
    assert device["name"] == told["deviceName"]
    assert device["driver_version"] == told["driverInfo"]
    assert device["warp_size"] == int(told["subgroupSize"])
    assert device["memory_total"] == int(told["size"].split()[0])
    assert (device["memory_free"] is None) == ("VK_EXT_memory_budget" not in peer)
    assert device["properties"]["vulkan_uuid"] == told["deviceUUID"].replace("-", "")
    capabilities = device["properties"]["vulkan_capabilities"].split()
    assert ("10" in capabilities) == (told["shaderFloat64"] == "true")
    assert ("6022" in capabilities) == ("VK_KHR_cooperative_matrix" in peer)


@pytest.mark.parametrize("mesa", RELEASES)
def test_two_copies_of_lavapipe_are_two_devices_that_must_be_named(machine, mesa):
    install_lavapipe(machine, 2, mesa)
    listed = machine.devices(live=True)
    assert [(d["id"], d["properties"]["vulkan_twin"]) for d in listed] == [
        ("vulkan:0", "0"),
        ("vulkan:1", "1"),
    ]
    assert machine.select("vulkan:1", live=True) == ["vulkan:1"]
    machine.ls("--select", "gpu", live=True, status=1)
    machine.assert_snapshot_replays(live=True)


def test_without_a_probe_nothing_of_vulkan_is_touched(machine, tmp_path):
    install_lavapipe(machine)
    trace = ["strace", "-f", "-e", "trace=%file", "-o", tmp_path / "trace"]
    machine.run_live([*trace, ACCEL_LS, "--no-probe"], {"ASAN_OPTIONS": "detect_leaks=0"})
    assert not re.search(r"libvulkan|icd\.d|/class/drm", (tmp_path / "trace").read_text())


def test_manifests_are_found_where_the_loader_looks(machine):
    install_lavapipe(machine)
    share = machine.directory / "share"
    (share / "vulkan").mkdir(parents=True)
    (share / "vulkan/icd.d").symlink_to(machine.env.pop("VK_DRIVER_FILES"))
    env = {"VK_ICD_FILENAMES": "", "XDG_DATA_DIRS": f"{share}:{share}/"}
    assert ids(machine, env=env) == ["vulkan:0"]
    added = {"XDG_DATA_DIRS": "/none", "VK_ADD_DRIVER_FILES": share / "vulkan/icd.d/lvp0.json"}
    assert ids(machine, env=env | added) == ["vulkan:0"]
    left_out = machine.listing(live=True, env=env | {"VK_LOADER_DRIVERS_DISABLE": "lvp*"})
    backend = next(backend for backend in left_out["backends"] if backend["name"] == "vulkan")
    assert (backend["device_count"], backend["message"]) == (0, None)


def test_with_no_driver_no_helper_starts(machine):
    backend = machine.backend("vulkan", live=True)
    assert (backend["probe"], backend["message"]) == ("not-run", "no Vulkan driver is installed")


def test_the_budget_is_the_free_memory(machine):
    install_gpu(machine, "acme", pci=A, memory=8 << 30, budget=5 << 30)
    install_gpu(machine, "other", pci=B, memory=4 << 30)
    assert [(d["memory_total"], d["memory_free"]) for d in machine.devices(live=True)] == [
        (8 << 30, 5 << 30),
        (4 << 30, None),
    ]
    assert machine.select("gpu free>=4G", live=True) == [f"pci:{A}"]


@pytest.mark.parametrize("mesa", RELEASES)
@pytest.mark.parametrize(
    ("action", "code"),
    [
        ("crash", "probe-crash"),
        pytest.param("hang", "probe-timeout", marks=pytest.mark.integration),
    ],
)
def test_a_bad_driver_costs_only_its_own_devices(machine, mesa, action, code):
    amd = AmdMachine(machine)
    render_node(machine, amd.gpu(A).card)
    amd.simulate()
    install_gpu(machine, "acme", mesa, pci=B)
    install_gpu(machine, "radeon", mesa, pci=A).plant("radeon.vkCreateInstance", action)
    install_gpu(machine, "zebra", mesa, uuid="12" * 16)
    listed = machine.devices(live=True)
    routes = {
        d["id"]: [code_of(r) for r in d["routes"] if r["backend"] == "vulkan"] for d in listed
    }
    assert routes == {
        f"pci:{A}": [code],
        f"pci:{B}": [None],
        "uuid:12121212-1212-1212-1212-121212121212": [None],
    }


@pytest.mark.parametrize("mesa", RELEASES)
def test_the_doctor_names_each_broken_driver(machine, mesa):
    install_lavapipe(machine, mesa=mesa)
    install_gpu(machine, "crasher", mesa).plant("crasher.vkEnumeratePhysicalDevices", "crash")
    manifest(machine, "cut").write_text('{"file_format_version": "1.0.0", "ICD": {')
    manifest(machine, "gone", "/usr/lib/libvulkan_gone.so")
    words = ["crasher.json", "signal 11", "cut.json", "libvulkan_gone.so: cannot open"]
    finding = diagnose(machine, live=True).find("vulkan-driver-broken", *words)
    assert "lvp0" not in finding["message"]
    assert ids(machine) == ["vulkan:0"]


def test_a_driver_for_32_bit_programs_is_no_fault(machine):
    install_lavapipe(machine)
    header = bytearray(SYSTEM.lavapipe.read_bytes()[:4096])
    header[4] = 1
    (machine.sim_dir / "lib32.so").write_bytes(header)
    manifest(machine, "lvp.i686", machine.sim_dir / "lib32.so")
    assert machine.backend("vulkan", live=True)["message"] is None


def test_the_doctor_names_a_card_that_no_driver_offers(machine):
    render_node(machine, machine.pci(A, 0x1234, 1, 0x030000, "acme"))
    render_node(machine, machine.pci(B, 0x1234, 1, 0x030000, "acme"), 129)
    install_gpu(machine, "acme", pci=B)
    finding = diagnose(machine, live=True).find("vulkan-driver-missing", A, "mesa-vulkan-drivers")
    assert B not in finding["message"]


def test_the_doctor_misses_the_loader(machine):
    install_lavapipe(machine)
    (machine.sim_dir / "libvulkan.so.1").write_text("not a library")
    machine.add_library_path(machine.sim_dir)
    diagnose(machine, live=True).find("vulkan-loader-missing", "would not load", "libvulkan1")
