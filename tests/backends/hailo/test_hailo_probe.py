"""What the probe learns from a simulated HailoRT."""

import json

import pytest

from support.machine import code_of
from support.npus import files_in
from support.paths import ACCEL_LS

TEN = {"driver": "5.2.0", "arch": 6}


def test_each_module_is_asked_through_the_library_of_its_own_driver(modules):
    warm = {"millicelsius0": 51250, "millicelsius1": 49000}
    machine = modules(warm, {"arch": 2, "millicelsius1": 60500}, TEN)
    keys = ("state", "name", "arch", "runtime_version", "firmware_version", "temperature")
    assert [tuple(d[key] for key in keys) for d in machine.devices(live=True)] == [
        ("ready", "Hailo-8", "hailo8", "4.23.0", "4.23.1", 51.25),
        ("ready", "Hailo-8L", "hailo8l", "4.23.0", "4.23.1", 60.5),
        ("ready", "Hailo-10H", "hailo10h", "5.2.0", "5.2.1", None),
    ]
    assert "hailo_create_vdevice" not in machine.calls()
    assert machine.select("hailo arch=hailo8l", live=True) == ["pci:0000:02:00.0"]
    assert "HLLWM2B" not in files_in(machine.assert_snapshot_replays(live=True))


def test_the_10h_says_why_it_runs_no_models(modules):
    machine = modules({}, TEN)
    eight, ten = machine.devices(live=True)
    assert "no_models" not in eight["properties"]
    assert "Hailo-10H only through its C++ API" in ten["properties"]["no_models"]
    assert "C++ API" in machine.backend("hailo", live=True)["message"]


def test_a_driver_that_hides_its_version_is_caught_by_the_library(modules):
    machine = modules({})
    machine.path("sys/module/hailo_pci/version").unlink()
    machine.profile("hailo", [("module", {"address": "0000:01:00.0", "driver": "4.22.0"})])
    (device,) = machine.devices(live=True)
    assert code_of(device) == "version-mismatch" and "4.23.0" in device["reason"]["message"]


@pytest.mark.parametrize(
    ("function", "action", "code"),
    [
        ("hailo_identify", "error 18", "device-lost"),
        ("hailo_create_device_by_id", "error 999", "device-lost"),
        ("hailo_identify", "crash", "probe-crash"),
        ("hailo_get_chip_temperature", "error 18", None),
    ],
)
def test_a_failing_library(modules, function, action, code):
    machine = modules({"millicelsius0": 40000})
    machine.plant(function, action)
    assert [(code_of(d), d["temperature"]) for d in machine.devices(live=True)] == [(code, None)]


def test_log_files_are_made_only_where_the_user_asks(modules, tmp_path):
    modules({}).devices(live=True, env={"HAILORT_LOGGER_PATH": tmp_path})
    assert (tmp_path / "hailort.log").exists()


def test_a_process_with_the_node_open_is_named(modules):
    machine = modules({}, {})
    node = machine.devices()[1]["properties"]["node"]
    script = f'exec 3<>{node}; echo $$ >&2; (exec 3>&-; "$0" --json; true)'
    result = machine.run_live(["sh", "-c", script, ACCEL_LS])
    free, held = (d for d in json.loads(result.stdout)["devices"] if d["backend"] == "hailo")
    pid = int(result.stderr)
    assert (free["state"], free["holders"]) == ("ready", [])
    assert (code_of(held), [holder["pid"] for holder in held["holders"]]) == ("in-use", [pid])
    assert f"pid {pid} (sh)" in held["reason"]["message"]


def test_a_module_that_never_answers_costs_only_itself(modules):
    machine = modules({}, {"stuck": 1}, {"arch": 2})
    devices = machine.devices(live=True, env={"ACCEL_PROBE_TIMEOUT": 3})
    assert {device["pci"][5:7]: (code_of(device), device["arch"]) for device in devices} == {
        "01": (None, "hailo8"),
        "02": ("probe-timeout", None),
        "03": (None, "hailo8l"),
    }
