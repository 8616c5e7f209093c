"""Several models on one module."""

import os
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from support.camera import network, stress
from support.images import write
from support.inside import raises
from support.machine import run
from support.memryx import Memryx
from support.models import sleepy, sleepy_model
from support.paths import sanitizer_flags

if TYPE_CHECKING:  # these are for the functions that @python runs
    import numpy as np

    import libaccel

both_kinds = pytest.mark.parametrize("depth", [0, 4], ids=["run", "pipeline"])


def loads_in(models, periods_us, depth, frames=600):
    """The reports, and how often a module was programmed."""
    results = []

    def runner(command, env):
        results.append(run(command, env))
        return results[0]

    env = sleepy(periods_us, depth, load_us=2000) | {"ACCEL_LOG": "info"}
    return stress(models, frames, env, runner=runner), results[0].stderr.count("sleepy loads on")


@both_kinds
def test_three_models_take_turns_by_the_batch(tmp_path, depth):
    models = [sleepy_model(tmp_path, name) for name in "abc"]
    reports, loads = loads_in(models, [200], depth)
    assert all(report["frames"] for report in reports)
    assert 3 < loads < 600


@both_kinds
def test_with_modules_enough_each_model_keeps_its_own(tmp_path, depth):
    models = [sleepy_model(tmp_path, name) for name in "ab"]
    (first, second), loads = loads_in(models, [200] * 3, depth, frames=2000)
    # Each copy once; the first model's two again; and the second's two, when the first is released.
    assert loads <= 6 + 2 + 2
    used = [sum(map(bool, report["by_device"])) for report in (first, second)]
    assert used == [2, 1]


def test_hailorts_scheduler_runs_both_networks_and_memryx_swaps(box, python, tmp_path):
    nets = [network(tmp_path, f"net{n}", offset=n) for n in (1, 2)]

    @python(live=True)
    def _():
        frame = np.zeros((5, 6, 3), "float32")
        for first, second in zip(*nets, strict=True):
            with libaccel.load(first) as one:
                with libaccel.load(second) as two:
                    assert one.devices[0].info.id == two.devices[0].info.id
                    assert [model.run(frame)[0].max() for model in [one, two] * 3] == [1, 2] * 3
                assert one.run(frame)[0].max() == 1

    count = box.calls().count
    assert (count("hailo_create_vdevice"), count("hailo_configure_vdevice")) == (1, 2)
    assert count("memx_download_model") == 2 + 7


def test_the_first_model_keeps_the_module_that_cannot_be_shared(box, tmp_path):
    models = [network(tmp_path, name) for name in "ab"]
    first, second = stress(models, 400, runner=box.run_live)
    assert first["by_device"][1] and second["by_device"][0] and not second["by_device"][1]


def test_a_model_that_fails_to_load_leaves_the_running_one(box, python, tmp_path):
    files = network(tmp_path)
    cut = [str(write(tmp_path / f"cut{f[-4:]}", Path(f).read_bytes()[:-9])) for f in files]
    faults = box.sim_dir / "faults"

    @python(live=True)
    def _():
        frame = np.ones((5, 6, 3), "float32")
        for good, bad in zip(files, cut, strict=True):
            with libaccel.load(good) as model, model.stream() as stream:
                device, setting = model.devices[0], f"{model.backend}.depth"
                stream.submit(frame)
                with raises(libaccel.BadFormatError):
                    libaccel.Model(device, bad)
                stream.submit(frame)
                with raises(libaccel.InvalidArgumentError, setting):
                    libaccel.Model(device, good, settings={setting: 0})
                stream.submit(frame)
                assert [stream.receive().outputs[0].sum() for _ in range(3)] == [90] * 3
                assert model.failures == [None]
        with libaccel.load(files[0]) as model:
            with open(faults, "w") as file:
                print("hailo_configure_vdevice error 18", file=file)
            with raises(libaccel.DeviceError, "HAILO_FW_CONTROL_FAILURE"):
                libaccel.Model(model.devices, files[0])
            assert model.run(frame)[0].sum() == 90

    assert box.calls().count("memx_download_model") == 1


@both_kinds
def test_models_come_and_go_beside_threads_that_run(python, tmp_path, depth):
    paths = [str(sleepy_model(tmp_path, f"net{n}")) for n in range(4)]

    @python(sleepy([100, 100], depth, load_us=500), live=True)
    def _():
        from concurrent.futures import ThreadPoolExecutor

        frames = np.arange(20 * 12, dtype="float32").reshape(20, 1, 2, 2, 3)

        def use(path):
            for _ in range(5):
                with libaccel.Model(modules, path) as model:
                    assert np.array_equal(model.run(frames[1])[0], frames[1])
                    assert np.array_equal([out[0] for out in model.map(frames)], frames)

        with libaccel.acquire_set("npu", "all") as modules, ThreadPoolExecutor(4) as pool:
            list(pool.map(use, paths))


@pytest.mark.skipif(bool(sanitizer_flags()), reason="sanitizers do not survive a fork of threads")
def test_a_child_that_is_forked_during_a_download_can_load_its_own_model(machine, python, tmp_path):
    Memryx(machine, {}, {})
    path, faults = network(tmp_path)[1], machine.sim_dir / "faults"

    @python(live=True)
    def _():
        with open(faults, "w") as file:
            print("memx_download_model sleep 400", file=file)
        first = libaccel.load(path, "memryx:0")
        others = []
        loader = threading.Thread(target=lambda: others.append(libaccel.Model(first.devices, path)))
        loader.start()
        time.sleep(0.2)
        if not os.fork():
            with libaccel.load(path, "memryx:1") as model:
                os._exit(int(model.run(np.ones((5, 6, 3), "float32"))[0].sum()))
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 90
        loader.join()
        assert others
