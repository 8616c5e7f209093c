"""The probe on a real driver, checked against clinfo."""

import shutil

import pytest

from support.opencl import RELEASES, device, install_icd, install_pocl
from support.paths import require


def clinfo(machine, query):
    require(shutil.which("clinfo"), "clinfo")
    lines = machine.run_live(["clinfo", "--raw", "--prop", query]).stdout.splitlines()
    return [line.split(None, 2)[2].strip() for line in lines if query in line.split()]


@pytest.mark.parametrize("icd", RELEASES)
def test_one_device_agrees_with_clinfo(machine, icd):
    install_pocl(machine, icd).env["POCL_MEMORY_LIMIT"] = 1
    (entry,) = machine.devices(live=True)
    assert (entry["id"], entry["kind"], entry["state"]) == ("opencl:0", "cpu", "ready")
    assert entry["memory_total"] == 1 << 30
    for field, query in (
        ("name", "CL_DEVICE_NAME"),
        ("compute_units", "CL_DEVICE_MAX_COMPUTE_UNITS"),
        ("shared_memory_per_block", "CL_DEVICE_LOCAL_MEM_SIZE"),
        ("driver_version", "CL_DRIVER_VERSION"),
    ):
        assert [str(entry[field])] == clinfo(machine, query)
    assert machine.select("cpu", live=True) == ["cpu:0"]
    machine.assert_snapshot_replays(live=True)


@pytest.mark.parametrize("icd", RELEASES)
def test_two_devices_of_one_name_stay_two(machine, icd):
    install_pocl(machine, icd).env["POCL_DEVICES"] = "pthread pthread"
    first, second = machine.devices(live=True)
    assert first["name"] == second["name"]
    assert (first["id"], second["id"]) == ("opencl:0", "opencl:1")
    assert machine.select("opencl:1", live=True) == ["opencl:1"]


def test_pocl_keeps_its_id_beside_a_gpu(machine):
    install_pocl(install_icd(machine, [device(pci="0000:3b:00.0")]))
    found = {entry["id"]: entry["device_index"] for entry in machine.devices(live=True)}
    assert found == {"opencl:0": 0, "pci:0000:3b:00.0": 1}
