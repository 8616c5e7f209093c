"""Modules that stall, are lost and come back, as their user and other processes see them."""

import json
import os
import sys
import time
from typing import TYPE_CHECKING

import pytest

from support.camera import HAILO, MEMRYX, network, stress
from support.doctor import ACCEL_DOCTOR
from support.inside import eventually, raises
from support.models import sleepy, sleepy_model
from support.paths import ACCEL_LS, BUILD

if TYPE_CHECKING:  # these are for the functions that @python runs
    import numpy as np

    import libaccel

both_kinds = pytest.mark.parametrize("depth", [0, 4], ids=["run", "pipeline"])


@both_kinds
def test_results_do_not_wait_for_a_module_that_never_answers(python, tmp_path, depth):
    path = sleepy_model(tmp_path)

    @python(sleepy([1000, 1000], depth, stall_ms="3600000,0"), live=True)
    def _():
        frames = np.arange(50 * 12, dtype="float32").reshape(50, 1, 2, 2, 3)
        model = libaccel.load(path, count="all", frame_timeout=3600)
        assert np.array_equal([out[0] for out in model.map(frames)], frames)
        assert np.array_equal(model.run(frames[7])[0], frames[7])
        assert (model.frames, model.failures) == ([0, 51], [None, None])
        os._exit(0)  # test_stalls.py has the release


@both_kinds
@pytest.mark.parametrize("models", [1, 2])
def test_a_seeded_run_of_stalls_and_losses_drops_no_frame(tmp_path, depth, models):
    faults = {"hiccup": "300,100,100", "hiccup_us": 6000, "hiccup_kills": "0,3,3", "seed": 19}
    paths = [sleepy_model(tmp_path)] * models
    reports = stress(paths, 6000, sleepy([100] * 3, depth, **faults))
    assert sum(report["frames"] for report in reports) >= 6000
    assert sum(report["losses"] for report in reports)


def test_the_only_module_is_retried_with_growing_pauses_and_comes_back(python, tmp_path):
    path, down = sleepy_model(tmp_path), tmp_path / "down"

    @python(sleepy([0], 2, down=down) | {"ACCEL_LOG": "info"}, live=True)
    def result():
        frame = np.ones((2, 2, 3), "float32")
        with libaccel.load(path) as model, libaccel.load(path) as other:
            model.run(frame)
            print("going down", file=sys.stderr, flush=True)
            open(f"{down}.0", "w").close()
            start = time.monotonic()
            with raises(libaccel.DeviceLostError, "fell off the bus"):
                model.run(frame)
            assert other.failures == model.failures
            time.sleep(1.5)
            os.remove(f"{down}.0")
            print("down for", time.monotonic() - start, file=sys.stderr, flush=True)
            eventually(lambda: model.failures == other.failures == [None])
            assert model.run(frame)[0].sum() == other.run(frame)[0].sum() == 12

    during, after = result.stderr.split("going down")[1].split("down for")
    seconds = float(after.split()[0])
    # Each model tries after 0.25 s, 0.75 s, 1.75 s and so on.
    most = sum(0.25 * (2**n - 1) <= seconds for n in range(1, 9))
    assert during.count("sleepy loads") <= 2 * most and "sleepy:0 is back" in after


def test_a_process_that_was_stopped_loses_no_module(python, tmp_path):
    path = sleepy_model(tmp_path)

    @python(sleepy([100_000], 2), live=True)
    def _():
        import subprocess

        with libaccel.load(path, frame_timeout=0.001) as model, model.stream() as stream:
            for _ in range(stream.capacity):
                stream.submit(np.ones((2, 2, 3), "float32"))
            pause = "kill -STOP $PPID; sleep 2.2; kill -CONT $PPID"
            subprocess.run(pause, shell=True, check=True, env={})  # with no sanitizer preloaded
            assert all(stream.receive().outputs for _ in range(stream.capacity))


@pytest.mark.parametrize(
    ("simulator", "position", "launcher"),
    [("hailo", 0, []), ("memx", 1, []), ("hailo", 0, ["--select", "hailo", "--"])],
    ids=["hailo", "memryx", "under accel-run"],
)
def test_other_processes_see_a_loss_and_a_return(
    box, python, tmp_path, simulator, position, launcher
):
    files, down = network(tmp_path), box.down_file(simulator)
    victim, tools = [HAILO, MEMRYX][position], [str(ACCEL_LS), str(ACCEL_DOCTOR)]
    if launcher:
        python.launcher = [BUILD / "bin" / "accel-run", *launcher]

    @python(live=True)
    def result():
        import json
        import subprocess

        def look():
            commands = [tools[0], "--json"], [tools[1], "--json"], [tools[0], "--format=prometheus"]
            outputs = [subprocess.run(c, capture_output=True, text=True).stdout for c in commands]
            print(json.dumps(outputs))

        def work_until(condition):
            while not condition():
                try:
                    assert all(out.sum() == 90 for (out,) in model.map([frame] * 30))
                except libaccel.DeviceError:
                    assert len(model.devices) == 1

        frame = np.ones((5, 6, 3), "float32")
        with libaccel.load(files, frame_timeout=1.5) as model:
            look()
            open(down, "w").close()
            work_until(lambda: model.failures[position])
            look()
            os.remove(down)
            eventually(lambda: not model.failures[position])
            before = model.frames[position]
            work_until(lambda: model.frames[position] > before)
            look()

    for line, is_lost in zip(result.stdout.splitlines(), [False, True, False], strict=True):
        listing, report, metrics = json.loads(line)
        failed = [d["id"] for d in json.loads(listing)["devices"] if d["state"] == "failed"]
        troubles = [
            (finding["device"], finding["severity"], finding["code"])
            for finding in json.loads(report)["findings"]
            if finding["device"] and finding["severity"] != "note"
        ]
        alarms = [sample for sample in metrics.splitlines() if "device-lost" in sample]
        assert failed == [victim] * is_lost
        assert troubles == [(victim, "error", "device-lost")] * is_lost
        assert [victim in alarm for alarm in alarms] == [True] * is_lost


def test_a_lost_module_is_given_to_nobody_else_until_its_user_lets_go(python, tmp_path):
    path, down = sleepy_model(tmp_path), tmp_path / "down"

    @python(sleepy([0, 0], 2, down=down), live=True)
    def _():
        def failed():
            return [device.id for device in libaccel.scan() if device.state == "failed"]

        open(f"{down}.0", "w").close()
        with libaccel.acquire("sleepy:0") as device:
            with libaccel.Model(device, path) as model:
                with raises(libaccel.DeviceLostError):
                    model.run(np.ones((2, 2, 3), "float32"))
                assert failed() == ["sleepy:0"]
                with raises(libaccel.BusyError, "stopped answering"):
                    libaccel.acquire("sleepy:0")
            assert failed() == []


def test_others_see_a_silent_module_long_before_its_timeout(python, tmp_path):
    path = sleepy_model(tmp_path)

    @python(sleepy([1000, 1000], 2, stall_ms="3600000,0"), live=True)
    def _():
        model = libaccel.load(path, count="all", frame_timeout=3600)
        assert len(list(model.map([np.ones((2, 2, 3), "float32")] * 20))) == 20
        eventually(lambda: [d.id for d in libaccel.scan() if d.state == "failed"] == ["sleepy:0"])
        os._exit(0)


def test_frames_do_not_wait_for_a_swap_that_never_ends(python, tmp_path):
    path = sleepy_model(tmp_path)

    @python(sleepy([0], 2, stall_ms=3600000, stall_in_unload=1), live=True)
    def _():
        model = libaccel.load(path, frame_timeout=0.1)
        with raises(libaccel.BusyError, "stalled"):
            libaccel.Model(model.devices, path, frame_timeout=0.1)
        with raises(libaccel.DeviceLostError, "does not finish changing its model"):
            model.run(np.ones((2, 2, 3), "float32"))
        assert [device.id for device in libaccel.scan() if device.state == "failed"] == ["sleepy:0"]
        os._exit(0)
