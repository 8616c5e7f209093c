"""Load, sensors and processes, from sysfs."""

import shutil

import pytest

from support.amd import GIB, KFD, assert_fields, by_id

SENSORS = {
    "gpu_busy_percent": 37,
    "mem_info_vram_used": 4 * GIB,
    "hwmon/hwmon3/temp1_input": 45000,
    "hwmon/hwmon3/temp2_input": 51000,
    "hwmon/hwmon3/power1_average": 92_000_000,
}


def holders(device):
    return [(holder["pid"], holder["memory"]) for holder in device["holders"]]


def test_sensors(machine, amd):
    amd.gpu("0000:03:00.0", **SENSORS)
    junction = {"hwmon/hwmon4/temp2_input": 60000, "hwmon/hwmon4/power1_input": 140_000_000}
    amd.gpu("0000:04:00.0", **junction)
    amd.gpu("0000:05:00.0", gpu_busy_percent=250)
    devices = by_id(machine.devices())
    assert_fields(devices["03:00.0"], utilization=37, temperature=45, power=92)
    assert_fields(devices["04:00.0"], utilization=None, temperature=60, power=140)
    assert_fields(devices["05:00.0"], utilization=None, temperature=None, power=None)
    machine.assert_snapshot_replays()


@pytest.mark.parametrize("status", ["active", "suspended"])
def test_a_sleeping_card_is_not_asked(machine, amd, status):
    amd.gpu("0000:03:00.0", **SENSORS, **{"power/runtime_status": status})
    awake = status == "active"
    (gpu,) = machine.devices()
    assert_fields(gpu, state="ready", suspended=not awake, memory_total=64 * GIB)
    assert gpu["memory_free"] == (60 * GIB if awake else None)
    read = {path.name for path in machine.assert_snapshot_replays().rglob("*")}
    assert bool(read & {"gpu_busy_percent", "temp1_input", "mem_info_vram_used"}) == awake


def test_a_process_holds_only_the_gpus_that_it_uses(machine, amd):
    for bus in (3, 4, 5):
        amd.gpu(f"0000:0{bus}:00.0")
    amd.process(4121, {1: GIB})
    amd.process(4122, {1: 2 * GIB}, queues=[2])
    amd.process(4123, dict.fromkeys((1, 2, 3), 2 << 20))  # it has only started HIP 5
    devices = by_id(machine.devices())
    assert holders(devices["03:00.0"]) == [(4121, GIB), (4122, 2 * GIB)]
    assert holders(devices["04:00.0"]) == [(4122, 0)]
    assert [d["process_count"] for d in devices.values()] == [2, 1, 0]
    assert machine.select("gpu idle") == ["pci:0000:05:00.0"]
    machine.assert_snapshot_replays()


def test_a_partitions_free_memory_comes_from_its_processes(machine, amd):
    amd.partitions("0000:05:00.0", 2, **SENSORS)
    amd.process(4121, {2: 4 * GIB})
    devices = by_id(machine.devices())
    assert_fields(devices["05:00.0/0"], memory_free=96 * GIB, utilization=None, temperature=45)
    assert_fields(devices["05:00.0/1"], memory_free=92 * GIB, process_count=1)

    shutil.rmtree(machine.path(f"{KFD}/proc"))
    assert_fields(machine.devices()[0], memory_free=None, process_count=None)
