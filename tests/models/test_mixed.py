"""One model over devices of different vendors."""

from typing import TYPE_CHECKING

import pytest

from support.camera import MEMRYX, network, stress
from support.dfp import FLOAT32, Port, dfp
from support.hef import NCHW, NMS, Stream, hef
from support.images import write
from support.inside import raises
from support.models import INT8, sleepy, sleepy_model

if TYPE_CHECKING:  # these are for the functions that @python runs
    import numpy as np

    import libaccel


def test_results_of_two_vendors_stay_in_order(box, tmp_path):
    (report,) = stress([network(tmp_path)], 300, runner=box.run_live)
    assert report["frames"] == 300 and len(report["by_device"]) == 2 and all(report["by_device"])


def test_each_file_gets_its_own_layout_and_scaling(box, python, tmp_path):
    """The HEF has its channels first and takes bytes; the DFP has them last, and takes 0 to 1."""
    planes = Stream("planes", (5, 6, 3), NCHW, scale=1 / 255)
    first = write(tmp_path / "net.hef", hef([planes], [planes._replace(name="echo")]))
    image = Port("in", FLOAT32, (5, 6, 1, 3))
    second = write(tmp_path / "net.dfp", dfp([image], [image._replace(name="out")]))

    @python(live=True)
    def _():
        frames = np.random.default_rng(1).integers(0, 256, (60, 1, 5, 6, 3), "uint8")
        with libaccel.load([first, second], layout="nhwc") as model:
            assert (model.inputs[0].type, model.outputs[0].type) == ("float32", "float32")
            assert np.allclose(model.run(frames[0] / np.float32(255))[0], frames[0] / 255)
            with raises(libaccel.InvalidArgumentError, r"0 to 1 to .*hef, but 0 to 255 to .*dfp"):
                model.run(frames[0])
        with libaccel.load([first, libaccel.Source(second, pixel_std=255)], layout="nhwc") as model:
            while not all(model.frames):
                assert np.allclose([out for (out,) in model.map(frames)], frames / 255)
            assert [placement.runtime for placement in model.placements] == ["hailo", "memryx"]


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (hef([Stream("x", (6, 5, 3))], [Stream("y", (1, 1, 90))]), "1x6x5x3.*their shapes differ"),
        (hef([Stream("x", (5, 6, 3))], [Stream("y", (1, 1, 80))]), 'output "y".*shapes differ'),
        (hef([Stream("x", (5, 6, 3))], [Stream("y", (3, 2, 0), NMS)]), "list of detections"),
        (hef([Stream("x", (5, 6, 3))], [Stream(n, (1, 1, 45)) for n in "yz"]), "has 2 outputs"),
    ],
    ids=["input", "output", "detections", "count"],
)
def test_files_that_disagree_are_refused_with_the_difference(box, python, tmp_path, other, words):
    files = [str(write(tmp_path / "other.hef", other)), network(tmp_path)[1]]

    @python(live=True)
    def _():
        with raises(libaccel.IncompatibleError, "not of one model") as caught:
            libaccel.load(files)
        with raises(libaccel.IncompatibleError, words):
            raise caught[0]
        assert all(file in str(caught[0]) for file in files)
        libaccel.load(files[1]).close()


def test_a_device_with_no_sound_file_is_left_out_with_the_reason(box, python, tmp_path):
    good, present = network(tmp_path)
    absent = tmp_path / "absent.hef"
    cut = write(tmp_path / "cut.hef", hef()[:-9])
    empty = write(tmp_path / "empty.hef", b"")
    kept = MEMRYX

    @python(live=True)
    def _():
        cases = {None: "no .hef file", absent: "No such file", cut: "cut.hef", empty: "is empty"}
        for bad, words in cases.items():
            files = [bad, present] if bad else [present]
            with libaccel.acquire_set("hailo") as one, libaccel.acquire_set("memryx") as other:
                by_hand = libaccel.Model([*one, *other], files)
                for model, name in ((by_hand, one[0].info.id), (libaccel.load(files), "hailo:0")):
                    assert [device.info.id for device in model.devices] == [kept]
                    assert name in model.explanation, model.explanation
                    assert words in model.explanation, model.explanation
                    assert model.run(np.ones((5, 6, 3), "float32"))[0].sum() == 90
                    model.close()
        with libaccel.load([cut, good, present]) as model:
            assert len(model.devices) == 2
        with raises(libaccel.FileError, "absent.hef.*absent.hef2"):
            libaccel.load([absent, absent + "2"])
        for wrong in ([], [7], [present] * 65):
            with raises(libaccel.InvalidArgumentError, "file"):
                libaccel.load(wrong)


def test_a_set_of_one_vendor_names_the_devices_that_it_leaves_out(box, python, tmp_path):
    path = network(tmp_path)[1]

    @python(live=True)
    def _():
        with libaccel.acquire_set("npu", "all") as devices:
            (other,) = {"hailo", "memryx"} - {device.info.backend for device in devices}
            assert f"{other}:0: a set comes from one" in devices.explanation, devices.explanation
        with libaccel.load(path, "npu", count="all") as model:
            assert f"hailo:0: cannot run {path}" in model.explanation, model.explanation


def test_files_for_different_chips_of_one_vendor(python, tmp_path):
    large = sleepy_model(tmp_path, "large", chips=4, id=1)
    small = sleepy_model(tmp_path, "small", chips=2, id=2, type=INT8, scale=0.5)

    @python(sleepy([500] * 4, 2), live=True)
    def _():
        frame = np.full((2, 2, 3), 0.5, "float32")
        frame.view("uint8")[0, 0, 0] = 1  # which makes one detection in both types
        with libaccel.load([large, small]) as model, model.stream() as stream:
            while not all(model.frames):
                for _ in range(stream.capacity):
                    stream.submit(frame)
                for _ in range(stream.capacity):
                    (echo, boxes), _, device, _ = stream.receive()
                    assert np.allclose(echo, 0.5)
                    assert boxes["class_id"].tolist() == [2 if device.info.id == "sleepy:3" else 1]
