"""Models and streams on NumPy arrays."""

import os
import threading
from typing import TYPE_CHECKING

import pytest

from support.inside import ctrl_c, eventually, raises
from support.memryx import Memryx
from support.models import INT8, INT64, sleepy, sleepy_model
from support.onnx import VENV, doubler
from support.python import Python

if TYPE_CHECKING:  # these are for the functions that @python runs
    import numpy as np

    import libaccel

HOUR_US = 3600 * 10**6


def test_a_frame_on_memryx_modules(machine, python):
    path = Memryx(machine, {}, {}).model()

    @python(live=True)
    def _():
        frames = np.arange(20 * 12, dtype="float32").reshape(20, 2, 2, 3)
        with libaccel.acquire_set("npu", "all") as modules:
            assert modules[0].model_extension == ".dfp"
            model = libaccel.Model(modules, path)
            assert (model.backend, model.inputs[0].name) == ("memryx", "in")
            assert model.run(frames[1])[0].ravel().tolist() == list(range(12, 24))
            results = [outputs[0].ravel() for outputs in model.map(frames)]
            assert np.array_equal(results, frames.reshape(20, 12)) and sum(model.frames) == 21
        assert model.closed


@pytest.mark.integration
def test_the_cpu_runs_real_onnx_runtime(machine):
    python = Python(machine, VENV / "bin" / "python")  # which has PyPI's, and is not activated
    data = doubler()

    @python(live=True)
    def _():
        with libaccel.acquire("npu else cpu") as device:
            model = libaccel.Model(device, data, settings={"onnxruntime.threads": 1})
            assert model.run(np.arange(4, dtype="float32"))[0].tolist() == [[0, 2, 4, 6]]


def test_types_layouts_and_detections(tmp_path, python):
    plain = sleepy_model(tmp_path, "plain", id=7, shape="1x2x4x3")
    quantised = sleepy_model(tmp_path, "quantised", type=INT8, scale=0.5, zero=1, shape="1x2x4x3")
    tokens = sleepy_model(tmp_path, "tokens", type=INT64, layout=0, shape="2")

    @python(sleepy([0]), live=True)
    def _():
        def run(path, frame, **options):
            with libaccel.Model(device, path, **options) as model:
                return model.run(frame)

        device = libaccel.acquire("npu")
        image = np.arange(24, dtype="float32").reshape(1, 2, 4, 3)
        misaligned = np.frombuffer(b"x" + image.tobytes(), "float32", offset=1).reshape(2, 4, 3)
        for frame in (image, image[0], np.asfortranarray(image), misaligned, memoryview(image)):
            assert np.array_equal(run(plain, frame)[0], image)
        planes = image.transpose(0, 3, 1, 2)
        assert np.array_equal(run(plain, planes, layout="nchw")[0], planes)
        pixels = run(plain, image.astype("uint8"), pixel_mean=[1, 2, 3], pixel_std=2)[0]
        assert np.array_equal(pixels, (image - [1, 2, 3]) / 2)

        assert np.array_equal(run(quantised, image)[0], image)
        stored = run(quantised, image, raw=True)[0]
        assert stored.dtype == "int8" and np.array_equal(stored, image * 2 + 1)
        assert run(tokens, np.array([2**60, 5]))[0].tolist() == [2**60, 5]

        with open(plain, "rb") as file:
            two = np.full(image.shape, 2, "uint32").view("float32")
            assert run(file.read(), two)[1]["class_id"].tolist() == [7, 7]
        named = libaccel.Model(device, plain, settings={"sleepy.input_name": "x"})
        assert named.inputs[0].name == "x"
        assert list(vars(named.inputs[0])) == list(libaccel.Tensor.__annotations__)


def test_contiguous_arrays_are_not_copied(tmp_path, python):
    path = sleepy_model(tmp_path, shape="1x512x512x4")

    @python(sleepy([0]), live=True)
    def _():
        import tracemalloc

        def allocated(call, frame):
            tracemalloc.start()
            call(frame)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            return round(peak / image.nbytes)

        image = np.zeros((1, 512, 512, 4), "float32")
        model = libaccel.Model(libaccel.acquire("npu"), path)
        assert allocated(model.run, image) == 0
        assert allocated(model.run, image[:, ::-1]) == 1
        assert allocated(model.stream().submit, image) == 0
        buffer = libaccel.Buffer(libaccel.acquire("cpu"), image.shape)
        assert allocated(buffer.write, image) == 0


def test_bad_arrays_files_and_handles(tmp_path, python):
    path = sleepy_model(tmp_path)
    large = sleepy_model(tmp_path, "large", chips=9)

    @python(sleepy([0]), live=True)
    def _():
        device = libaccel.acquire("npu")
        with raises(libaccel.FileError, "absent"):
            libaccel.Model(device, path + ".absent")
        with raises(libaccel.BadFormatError):
            libaccel.Model(device, b"SLEEPY")
        with raises(libaccel.IncompatibleError, "chips"):
            libaccel.Model(device, large)
        for devices in ([], "npu", None, libaccel.scan(), [device, device]):
            with raises(libaccel.InvalidArgumentError):
                libaccel.Model(devices, path)

        model = libaccel.Model(device, path)
        stream = model.stream()
        image = np.ones((2, 2, 3), "float32")
        for call in (model.run, stream.submit):
            for frame in (image.T, image[:1], image.ravel(), image[:0], b"bytes"):
                with raises(libaccel.ArrayShapeError, r'"image".*\(1, 2, 2, 3\), not'):
                    call(frame)
            for frame in (image.astype(t) for t in ("float64", ">f4", "int8", object)):
                with raises(libaccel.ArrayTypeError, "takes float32 or uint8, not"):
                    call(frame)
            for frame in (None, "text", [[1], [1, 2]]):
                with raises(libaccel.ArrayTypeError):
                    call(frame)
            with raises(libaccel.InvalidArgumentError, r"\(image\), and got 2"):
                call(image, image)
        assert np.array_equal(model.run(image)[0][0], image)

        if not os.fork():
            try:
                model.run(image)
            except libaccel.ForkedError:
                os._exit(0)
            os._exit(1)
        assert os.wait()[1] == 0

        stream.submit(image)
        device.close()
        for call in (lambda: model.run(image), model.stream, stream.receive, stream.finish):
            with raises(libaccel.ClosedError):
                call()
        with raises(libaccel.ClosedError, "device"):
            libaccel.Model(device, path)
        assert not libaccel.scan()[0].holders


def test_a_stream_gives_every_frame_back_once(tmp_path, python):
    path = sleepy_model(tmp_path, reject=3)

    @python(sleepy([500, 500], die="0,2"), live=True)
    def _():
        def frame(value):
            return np.full((2, 2, 3), value, "float32")

        modules = libaccel.acquire_set("npu", 2)
        model = libaccel.Model(modules, path)
        stream = model.stream(capacity=2)
        with raises(libaccel.TimedOutError, "no result came within 0.06 s"):
            stream.receive(timeout=0.06)
        assert (stream.submit(frame(3), tag=2**63), stream.submit(frame(4))) == (2**63, 0)
        with raises(TimeoutError, "no room"):
            stream.submit(frame(5), timeout=0)
        with raises(libaccel.DeviceError) as caught:
            stream.receive()
        assert caught[0].tag == 2**63 and stream.receive().outputs[0].max() == 4

        def feed():
            for value in range(10, 110):
                stream.submit(frame(value), tag=value)
            stream.finish()

        threading.Thread(target=feed).start()
        results = list(stream)
        assert [(r.tag, r.outputs[0].max()) for r in results] == [(n, n) for n in range(10, 110)]
        assert all(r.device in modules and r.latency > 0 for r in results)
        while not model.failures[1]:  # it comes back, and is lost again
            list(model.map([frame(9)] * 8))
        assert model.failures[0] is None


def test_ctrl_c_ends_every_wait_on_a_model(tmp_path, python):
    path = sleepy_model(tmp_path)

    @python(sleepy([HOUR_US]), live=True)
    def _():
        image = np.ones((2, 2, 3), "float32")
        model = libaccel.Model(libaccel.acquire("npu"), path, frame_timeout=3600)
        stream = model.stream(capacity=1)
        stream.submit(image)
        for call in (stream.receive, lambda: stream.submit(image), lambda: model.run(image)):
            with ctrl_c():
                call()
        with ctrl_c():
            stream.close()


def test_closing_under_other_threads(tmp_path, python):
    path = sleepy_model(tmp_path)

    @python(sleepy([200, 200]), live=True)
    def _():
        def repeat(call, ends):
            try:
                while True:
                    call()
            except libaccel.Error as error:
                ends.append(error.code)

        def one_round():
            modules = libaccel.acquire_set("npu", 2, lease="exclusive", wait=True)
            model = libaccel.Model(modules, path)
            stream, idle, ends = model.stream(), model.stream(), []
            calls = (lambda: model.run(image), lambda: stream.submit(image), stream.receive)
            for call in (*calls, idle.receive):
                threading.Thread(target=repeat, args=(call, ends)).start()
            eventually(lambda: sum(model.frames) > 10)
            modules.close()
            eventually(lambda: len(ends) == 4)
            assert set(ends) == {"closed"}

        image = np.ones((2, 2, 3), "float32")
        for _ in range(10):
            one_round()
