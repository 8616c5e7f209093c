import json
import os
import pty
import subprocess

from support.machine import run
from support.paths import BUILD

BENCH = [BUILD / "bin" / "accel-bench", "--seconds", "0"]
FLAWED = {"ACCEL_PLUGIN_PATH": BUILD / "tests" / "plugins" / "flawed", "ACCEL_BACKENDS": "flawed"}
FIGURES = [
    "to_device_bytes_per_s",
    "from_device_bytes_per_s",
    "within_bytes_per_s",
    "launch_latency_ns",
    "launches_per_s",
]


def test_each_device_gets_every_figure():
    result = run([*BENCH, "--json"], FLAWED)
    devices = json.loads(result.stdout)["devices"]
    assert [device["id"] for device in devices] == ["platform:flawed0", "platform:flawed1"]
    for device in devices:
        assert all(device[figure] > 0 for figure in FIGURES)
        assert device["open_ns"] >= 0
        assert (device["error"], device["link_bytes_per_s"]) == (None, None)
    assert result.stderr == ""


def test_a_failure_keeps_the_earlier_figures():
    result = run([*BENCH, "--json", "-s", "flawed:0"], FLAWED | {"FLAW": "is-lost"}, status=1)
    (device,) = json.loads(result.stdout)["devices"]
    assert device["within_bytes_per_s"] > 0
    assert device["launch_latency_ns"] is None
    assert "fell off the bus" in device["error"]
    assert "fell off the bus" in result.stderr


def test_no_device_is_a_failure_and_another_root_is_refused(tmp_path):
    assert "npu" in run([*BENCH, "-s", "npu"], FLAWED, status=1).stderr
    assert "ACCEL_ROOT" in run(BENCH, {"ACCEL_ROOT": tmp_path}, status=2).stderr


def test_progress_shows_on_a_terminal():
    controller, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "ACCEL_BACKENDS": "cpu"}
    result = subprocess.run(
        [*BENCH, "-s", "cpu"], stdout=subprocess.PIPE, stderr=terminal, env=environment, check=True
    )
    assert b"cpu:0: launch latency (4 of 5)" in os.read(controller, 4096)
    assert b"host to device" in result.stdout
    os.close(terminal)
    os.close(controller)
