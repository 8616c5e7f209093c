import json
import shutil
import signal

import pytest

from support.dfp import dfp
from support.machine import code_of
from support.memryx import LIBRARY, Memryx
from support.npus import memryx_usb
from support.paths import BUILD, SIMULATORS

UNCOUNTED = {"counted": 0, "celsius": [-273] * 4}
ALL_ONES = [65262] * 4  # what the sensors of a dead module were seen to give


def fields(machine, *names):
    return [tuple(device[name] for name in names) for device in machine.devices(live=True)]


def states(machine):
    return [(code_of(d), d["group_id"], d["device_index"]) for d in machine.devices(live=True)]


def test_the_probe_adds_what_only_the_firmware_knows(machine):
    Memryx(machine, {"milliwatts": 5200, "utilization": 37}, {"chips": 8, "commit": 0xBEEF})
    names = "state", "chip_count", "firmware_version", "runtime_version", "power", "utilization"
    assert fields(machine, *names) == [
        ("ready", 4, "0x1a2b3c4d", "2.12.1", 5.2, 37),
        ("ready", 8, "0x0000beef", "2.12.1", None, None),
    ]
    harmless = {"libmemx_constructor", "memx_operation_get_device_count", "memx_get_feature"}
    harmless.add("memx_device_antirollback_check")
    assert set(machine.calls()) == harmless
    assert not list(machine.path("run/lock").iterdir())
    machine.assert_snapshot_replays(live=True)


def test_a_part_with_no_sensors_in_sysfs_has_the_librarys_temperature(machine):
    Memryx(machine, {"kelvin": 330}, {"kelvin": 0xFFFF})
    for hwmon in list(machine.path("sys/devices").rglob("hwmon")):
        shutil.rmtree(hwmon)
    assert fields(machine, "temperature") == [(60,), (None,)]


def test_firmware_without_features_leaves_the_scans_facts(machine):
    Memryx(machine, {})
    machine.plant("memx_get_feature", "error 2")
    names = "state", "chip_count", "temperature", "firmware_version", "power"
    assert fields(machine, *names) == [("ready", 4, 40, None, None)]


def test_the_library_counts_the_modules_whose_nodes_open(machine):
    Memryx(machine, {"commit": 1}, {"commit": 2})
    machine.path("dev/memx0_feature").unlink()
    assert fields(machine, "pci", "group_id", "firmware_version") == [
        ("0000:5f:00.0", 0, "0x00000002"),
        ("0000:5e:00.0", None, None),
    ]


def test_a_module_that_the_library_leaves_out_gives_up_its_number(machine):
    memryx = Memryx(machine, {}, UNCOUNTED, {"commit": 3})
    assert states(machine) == [(None, 0, 0), (None, 1, 1), ("device-lost", None, None)]
    assert fields(machine, "pci", "firmware_version")[1] == ("0000:60:00.0", "0x00000003")
    outcome = memryx.run(frames=[bytes(48)])
    assert not outcome.errors
    assert [device.id for device in outcome.devices] == ["pci:0000:5e:00.0", "pci:0000:60:00.0"]


@pytest.mark.parametrize(
    ("keys", "state", "code"),
    [
        ({"answers": 0, "celsius": ALL_ONES}, "failed", "device-lost"),
        ({"answers": 0}, "failed", "device-lost"),
        ({"rollback": 5}, "no-driver", "firmware-outdated"),
    ],
)
def test_bad_firmware_costs_only_its_own_module(machine, keys, state, code):
    memryx = Memryx(machine, keys, {"commit": 2})
    assert states(machine) == [(code, 0, 0), (None, 1, 1)]
    assert fields(machine, "state") == [(state,), ("ready",)]
    assert fields(machine, "firmware_version")[1] == ("0x00000002",)
    for count in (1, -1):
        outcome = memryx.run(frames=[bytes(48)], count=count)
        assert not outcome.errors
        assert [device.id for device in outcome.devices] == ["pci:0000:5f:00.0"]
    (error,) = memryx.run(select="pci:0000:5e:00.0").errors
    assert error.step == "acquire" and "its firmware" in error.message


@pytest.mark.parametrize(("celsius", "questions"), [(ALL_ONES, 0), ([40] * 4, 1)])
def test_silent_firmware_is_asked_at_most_once(machine, celsius, questions):
    Memryx(machine, {"answers": 0, "celsius": celsius})
    assert states(machine) == [("device-lost", 0, 0)]
    assert machine.calls().count("memx_get_feature") == questions


def test_a_module_that_outlasts_the_probe_fails_alone(machine):
    Memryx(machine, {"answers": 0, "silence_ms": 600_000}, {})
    devices = machine.devices(live=True, env={"ACCEL_PROBE_TIMEOUT": 2})
    assert [code_of(device) for device in devices] == ["probe-timeout", None]


def test_dead_sensors_alone_leave_the_verdict_to_the_probe(machine):
    Memryx(machine, {"celsius": ALL_ONES})
    assert [code_of(device) for device in machine.devices()] == ["needs-probe"]
    assert states(machine) == [(None, 0, 0)]


def test_what_the_library_prints_goes_to_stderr(machine):
    memryx = Memryx(machine, {"rollback": 3}, {})
    bench = [BUILD / "bin" / "accel-bench", memryx.model(), "--frames", "3", "--json"]
    assert json.loads(machine.run_live(bench).stdout)["total"]["frames"] == 3
    outcome = memryx.run(select="pci:0000:5e:00.0")
    assert "anti-rollback count 3, needs 6\n" in outcome.stderr and outcome.errors


def test_numbers_are_not_guessed_when_nothing_tells_which_module_is_dead(machine):
    memryx = Memryx(machine, {"counted": 0}, {})
    assert states(machine) == [("miscounted", None, None)] * 2
    (error,) = memryx.run(select="pci:0000:5e:00.0").errors
    assert "count of modules is 1 and the kernel's 2" in error.message
    assert "memx_open" not in machine.calls()


def test_numbers_are_not_guessed_when_the_library_counts_a_module_too_many(machine):
    memryx = Memryx(machine, {}, {})
    machine.path("sys/bus/pci/devices/0000:5e:00.0").unlink()
    assert states(machine) == [("miscounted", None, None)]
    (error,) = memryx.run(select="pci:0000:5f:00.0").errors
    assert "count of modules is 2 and the kernel's 1" in error.message
    assert "memx_open" not in machine.calls()


def test_a_usb_part_that_the_library_does_not_count_is_lost(machine):
    Memryx(machine)
    memryx_usb(machine, "1-1", "memxchip0", 192)
    assert states(machine) == [("device-lost", None, None)]


@pytest.mark.parametrize(("action", "code"), [("print", None), ("crash", "probe-crash")])
def test_the_librarys_misbehaviour_stays_in_the_helper(machine, action, code):
    Memryx(machine, {})
    machine.plant("libmemx_constructor", action)
    assert [code_of(device) for device in machine.devices(live=True)] == [code]


def test_a_library_that_is_not_libmemx(machine, tmp_path):
    Memryx(machine, {})
    shutil.copy(next((SIMULATORS / "opencl").glob("*.so*")), tmp_path / "libmemx.so")
    (device,) = machine.devices(live=True, env={"LD_LIBRARY_PATH": tmp_path})
    assert code_of(device) == "version-mismatch"
    assert "has no memx_" in device["reason"]["message"]


def test_the_simulator_has_the_librarys_traps(machine):
    memryx = Memryx(machine, {}, {})
    files = memryx.model(), memryx.model(dfp().replace(b"SIMULATED", b"elsewhere"), "bad")
    with memryx.locked(1):
        result = machine.run_live([BUILD / "tests" / "memx_traps", LIBRARY, *files], status=None)
    assert result.stdout.splitlines() == [
        "standard input is closed",
        "trylock 0x12000002",
        "trylock once free 0x12000002",
        "same id again 0",
        "download 0x13020001",
        "download 0",
        "frame 0x13000006",
    ]
    assert result.returncode == -signal.SIGSEGV
