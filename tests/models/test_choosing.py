"""Choosing a device and a runtime by the model."""

import os
from typing import TYPE_CHECKING

import pytest

from support.inside import raises
from support.machine import run
from support.memryx import Memryx
from support.models import shapely, shapely_model, sleepy_model
from support.onnx import doubler
from support.paths import ACCEL_LS, BUILD
from support.python import Python

if TYPE_CHECKING:  # these are for the functions that @python runs
    import libaccel

ACCEL_CHECK = BUILD / "bin" / "accel-check"


@pytest.fixture
def python(machine):
    return Python(machine)


def test_devices_that_cannot_run_it_are_passed_over(python, tmp_path):
    path = shapely_model(tmp_path)
    env = shapely(4, shapely_ROUTES="123c", shapely_REFUSES="1", shapely_ON_CPU="2")

    @python(env, live=True)
    def _():
        model = libaccel.load(path, lease="exclusive")
        place = model.placement
        assert (place.device.id, place.runtime, place.cpu_share) == ("sleepy:3", "shapely", 0.25)
        assert str(place).endswith("through shapely (Abacus), with 1 of 4 nodes on the CPU")
        assert (place.precision, model.metadata["names"]) == (None, "cat\ndog")
        assert "sleepy:1: shapely refused the model: it lacks the operator" in model.explanation
        assert "sleepy:2: shapely refused the model: shapely would run none" in model.explanation
        assert [bool(device.holders) for device in libaccel.scan()[:4]] == [0, 0, 0, 1]

        second = libaccel.load(path, lease="exclusive", precision="reduced")
        assert (second.placement.device.id, second.placement.precision) == ("cpu:0", "bfloat16")
        assert "sleepy:0: cannot run" in second.explanation
        assert "install shapely-npu" in second.explanation
        with raises(libaccel.BusyError):
            libaccel.load(path, "npu", lease="exclusive")
        with raises(libaccel.NoMatchError, "install rival-npu"):
            libaccel.load(path, "sleepy:0")
        model.close()
        assert model.devices[0].closed and not libaccel.scan()[3].holders
        os.environ["ACCEL_DEVICES"] = "cpu"
        assert libaccel.load(path).explanation is None


def test_a_compiled_model_goes_to_the_modules_that_fit(python, tmp_path):
    path = sleepy_model(tmp_path, chips=4)

    @python(shapely(4), live=True)
    def _():
        with libaccel.load(path, "npu", count="all") as model:
            assert [place.device.group_id for place in model.placements] == [0, 1, 2]
        with raises(libaccel.NoMatchError, "needs more than 2 chips"):
            libaccel.load(path, "sleepy:3 else cpu")


def test_the_devices_own_runtime_comes_first_unless_one_is_named(python, tmp_path):
    path = shapely_model(tmp_path)
    env = shapely(3, shapely_ROUTES="012", rival_ROUTES="012", shapely_OWN="012")

    @python(env | {"shapely_REFUSES": "1", "shapely_BROKEN": "2"}, live=True)
    def _():
        assert libaccel.load(path, "sleepy:0").backend == "shapely"
        assert libaccel.load(path, "sleepy:0", runtime=" Rival").backend == "rival"
        for selector in ("rival", "rival:0", "sleepy:0 !shapely"):
            assert libaccel.load(path, selector).backend == "rival"
        for selector, why in (("sleepy:1", "operator Frob"), ("sleepy:2", "rusted. Oil it.")):
            model = libaccel.load(path, selector)
            assert model.backend == "rival" and why in model.explanation
            with raises(libaccel.NoMatchError, why):
                libaccel.load(path, selector, runtime="shapely")
        with raises(libaccel.NoMatchError, "operator Frob"):
            libaccel.load(path, "shapely:1")

        device = libaccel.acquire("sleepy:1")
        model = libaccel.Model(device, path)
        assert model.backend == "rival" and "operator Frob" in model.explanation
        with raises(libaccel.UnsupportedError, "operator Frob"):
            libaccel.Model(device, path, runtime="shapely")


def test_a_provider_that_is_passed_over_is_named_with_its_reason(python, tmp_path):
    path = shapely_model(tmp_path)

    @python(shapely(2, shapely_ROUTES="01", shapely_SECOND="01", shapely_REFUSES="0"), live=True)
    def _():
        first, second = libaccel.load(path, "sleepy:0 else sleepy:1").explanation.split(
            "\nsleepy:1 "
        )
        assert "Engine refused: its gears are stuck; and then it lacks the operator" in first
        assert second.endswith("first choice: Engine refused: its gears are stuck")


def test_a_mistake_is_an_error_and_no_reason_to_fall_back(python, tmp_path):
    path = shapely_model(tmp_path)
    rotten = shapely_model(tmp_path, 0, "ROTTEN")
    cut, page = tmp_path / "cut", tmp_path / "page"
    cut.write_text("SHAPELY0 EN")
    page.write_text("<html>")

    @python(shapely(1, shapely_ROUTES="0", rival_ROUTES="c"), live=True)
    def _():
        for file, words in ((rotten, "weights are rotten"), (cut, "cut short"), (page, "web page")):
            with raises(libaccel.BadFormatError, f"{file}.*{words}"):
                libaccel.load(file)
        with raises(libaccel.FileError):
            libaccel.load(f"{path}.absent")
        for options, words in (
            ({"settings": {"shapely.mood": 1}}, "on sleepy:0: no such mood"),
            ({"settings": {"shaply.mood": 1}}, "did you mean shapely"),
            ({"runtime": "rivel"}, "did you mean rival"),
            ({"precision": "half"}, "model, reduced"),
            ({"open": False}, "runs=PATH"),
        ):
            with raises(libaccel.InvalidArgumentError, words):
                libaccel.load(path, **options)
        assert not libaccel.scan()[0].holders


def test_a_large_file_is_not_read_and_the_cache_is_the_users(python, tmp_path):
    path = shapely_model(tmp_path)
    os.truncate(path, 5 << 30)

    @python(shapely(shapely_ROUTES="c") | {"XDG_CACHE_HOME": tmp_path / "cache"}, live=True)
    def _():
        assert "cache" not in libaccel.load(path, cache=False).metadata
        folder = libaccel.load(path).metadata["cache"]
        assert folder == f"{tmp_path}/cache/accel/shapely" and os.stat(folder).st_mode & 0o77 == 0
        os.chmod(folder, 0o777)
        assert "cache" not in libaccel.load(path).metadata


def test_runs_and_the_check_go_by_the_routes(python, tmp_path):
    path = shapely_model(tmp_path)
    env = shapely(3, shapely_ROUTES="12", shapely_BROKEN="2")

    @python(env, live=True)
    def _():
        assert [d.id for d in libaccel.select(f"npu runs={path}", "all")] == ["sleepy:1"]
        with libaccel.acquire(f"npu runs={path}") as device:
            assert (device.info.id, device.route.backend) == ("sleepy:1", "shapely")
        with raises(libaccel.NoMatchError, "install shapely-npu"):
            libaccel.acquire(f"sleepy:0 runs={path}")

    assert "native" in run([ACCEL_CHECK, "--select", "sleepy:1", path], env).stdout
    told = run([ACCEL_CHECK, path], env, status=1).stdout
    assert "sleepy:1  native" in told and "rusted" in told
    assert "reaches no device" in run([ACCEL_CHECK, path], shapely(1), status=1).stdout
    fitting = f"runs={sleepy_model(tmp_path, chips=4)}"
    assert run([ACCEL_LS, "--count", "--select", fitting], shapely(4)).stdout == "3\n"


@pytest.mark.parametrize("text", ["", "version https://git-lfs.github.com/spec/v1\n", "<html>"])
def test_what_is_only_named_like_a_model_is_not_approved(machine, tmp_path, text):
    for path in (tmp_path / "net.onnx", tmp_path / "net.xml"):
        path.write_text(text)
        told = run([ACCEL_CHECK, path], status=3).stdout
        assert "is not in the" in told and ("Git LFS" in told) == ("lfs" in text)
        assert machine.ls("--count", "--select", f"runs={path}", status=None).stdout == "0\n"
    path.write_text("<project/>")
    assert "no-device-code" in run([ACCEL_CHECK, path]).stdout


def test_an_onnx_file_is_not_approved_for_a_memryx_module(machine, tmp_path):
    Memryx(machine, {})
    path = tmp_path / "net.onnx"
    path.write_bytes(doubler())
    command = [ACCEL_CHECK, "--root", machine.root, "--select", "memryx", path]
    assert "needs the onnxruntime" in run(command, status=1).stdout
    command = [ACCEL_LS, "--root", machine.root, "--count", "--select", f"npu runs={path}"]
    assert run(command, status=None).stdout == "0\n"
    assert "use the .dfp file" in run([ACCEL_CHECK, "--arch", "mx3", path], status=1).stdout
