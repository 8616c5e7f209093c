"""Modules, queues, events and recorded lists."""

from typing import TYPE_CHECKING

import pytest

from support.inside import ctrl_c, raises
from support.nvidia import A100, add_cards
from support.opencl import install_pocl
from support.paths import BUILD
from support.python import TORCH_PYTHON, Python
from support.vulkan import install_lavapipe

if TYPE_CHECKING:  # these are for the functions that @python runs
    import time

    import numpy as np

    import libaccel

SAXPY = [str(path) for path in (BUILD / "examples").glob("saxpy.*")]
GATE = BUILD / "tests" / "plugins" / "gate" / "accel-kernels.so"
INSTALL = {"opencl": install_pocl, "vulkan": install_lavapipe}
INSTALL["cpu"] = lambda machine: machine


@pytest.mark.parametrize("backend", INSTALL)
def test_launches_and_lists_take_buffers_and_arrays(machine, python, backend):
    INSTALL[backend](machine)
    images = SAXPY

    @python(live=True, timeout=300)
    def _():
        device = libaccel.acquire(backend, images=images)
        saxpy, queue = libaccel.Module(device).kernel("saxpy"), libaccel.Queue(device)
        n, two = np.uint32(1001), np.float32(2)
        x, y = np.arange(n, dtype="float32"), np.ones(n, "float32")
        queue.launch(saxpy, n, two, x, y, threads=n)
        assert np.array_equal(y, 2 * x + 1)
        queue.launch(saxpy, n, two.tobytes(), y, y, grid=16, block=(64, 1))
        assert np.array_equal(y, 6 * x + 3)
        queue.launch(saxpy, np.uint32(0), two, None, y[:0], threads=1)
        queue.launch(saxpy, n, two, x, y, threads=(n, 0))
        assert np.array_equal(y, 6 * x + 3)

        on_x, on_y, total = (libaccel.Buffer(device, n) for _ in range(3))
        on_x.write(x)
        steps = libaccel.RecordedList(device)
        assert steps.fill(on_y, 0.5) == 0
        assert steps.launch(saxpy, n, two, on_x, on_y, threads=n) == 1
        assert steps.copy(total, on_y) == 2 and len(steps) == 3
        for made in (on_x, on_y, saxpy):
            made.close()
        queue.submit(steps)
        assert np.array_equal(total.read(), 2 * x + 0.5)
        steps.set_argument(1, 1, np.float32(3))
        steps.set_argument(1, 2, y)
        steps.set_shape(1, grid=1, block=8)
        for value in (1, 2):  # a list reads an array when it is submitted
            y[:] = value
            queue.submit(steps)
            assert total.read()[7:9].tolist() == [3 * value + 0.5, 0.5]
        for start in (0, 1):  # a window that slides over what it replaces
            steps.set_argument(1, 2, x[start : start + 8])
            queue.submit(steps)
            assert total.read()[0] == 3 * start + 0.5

        saxpy, mapped = libaccel.Module(device).kernel("saxpy"), np.frombuffer(x.tobytes(), x.dtype)
        steps = libaccel.RecordedList(device)
        for start in (0, 1):  # read-only arrays may overlap
            steps.launch(saxpy, np.uint32(8), two, mapped[start:], y, threads=8)
        queue.submit(steps)
        assert y[:2].tolist() == [4, 8] and libaccel.Buffer.from_dlpack(device, mapped).read_only


def test_a_gpus_tensor_is_used_where_it_is(machine, python):
    """The simulator does no work until it is waited for."""
    add_cards(machine, [A100])
    ptx = """.version 7.0\n.target sm_70\n.address_size 64\n.visible .entry accel_test_saxpy(
        .param .u32 n, .param .f32 a, .param .u64 x, .param .u64 y) { ret; }"""

    @python(live=True)
    def _():
        class Tensor:
            def __dlpack_device__(self):
                return y.__dlpack_device__()

            def __dlpack__(self, **options):
                return y.__dlpack__(**options)

        with libaccel.acquire("gpu else cpu", lease="exclusive", images={"k.ptx": ptx}) as device:
            module, queue = libaccel.Module(device), libaccel.Queue(device)
            assert (module.name, module.format) == ("k.ptx", "ptx")
            saxpy = module.kernel("accel_test_saxpy")
            x, y = libaccel.Buffer(device, 3), libaccel.Buffer(device, 3)
            queue.fill(x, 2), queue.fill(y, 1)
            queue.launch(saxpy, np.uint32(3), np.float32(2), x, Tensor(), threads=3)
            assert y.read().tolist() == [5] * 3
            steps = libaccel.RecordedList(device)
            steps.launch(saxpy, np.uint32(3), np.float32(2), x, y, threads=3)
            queue.submit(steps)
            queue.close()
            assert y.read().tolist() == [9] * 3
        assert steps.closed and saxpy.closed and not libaccel.scan()[0].holders


def test_waits_events_and_what_stays_alive(python):
    images = GATE

    @python(live=True)
    def _():
        import select
        import threading
        import weakref

        device = libaccel.acquire("cpu")
        gate = libaccel.Module(device, images).kernel("gate")
        queue, later = libaccel.Queue(device, timing=True), libaccel.Queue(device)
        flag, data = np.zeros(1, "int32"), np.zeros(4, "int64")
        start = queue.record()
        queue.launch(gate, on_flag := libaccel.Buffer.from_dlpack(device, flag), threads=1)
        later.after(end := queue.record())
        later.fill(result := libaccel.Buffer(device, 2, "int16"), -7)
        for waited in (queue, later, end):
            with raises(libaccel.TimedOutError):
                waited.wait(0.01)
        with ctrl_c():
            queue.wait()
        assert not end.reached and select.select([end], [], [], 0)[0] == []

        # A tensor outlives the work on it, although its buffer and queue are closed first.
        later.fill(shared := libaccel.Buffer.from_dlpack(device, data), -1)
        seen = weakref.ref(data, lambda _: order.append(end.reached))
        order = []
        del data
        later.close()
        threading.Timer(0.1, flag.fill, [1]).start()
        shared.close()
        assert seen() is None and order == [True]
        assert result.read().tolist() == [-7, -7]
        assert select.select([end], [], [])[0] and end.reached and end.seconds_since(start) > 0.1
        on_flag.close()

        steps = libaccel.RecordedList(device)
        steps.launch(gate, flag, threads=1)
        alive = weakref.ref(flag)
        del flag
        queue.submit(steps)
        assert alive() is not None
        steps.set_argument(0, 0, np.ones(1, "int32"))
        while alive() is not None:  # the timer's thread may still have it
            time.sleep(0.01)


def test_images_choose_the_route_and_errors_name_their_cause(machine, python):
    install_pocl(machine)

    @python(live=True, timeout=300)
    def _():
        text = "kernel void put(global int *out, long base)\n{ *out = base + VALUE; }\n"
        images = libaccel.ImageSet({"put.cl": text}, options="-DVALUE=40")
        device = libaccel.acquire("kind=cpu", images=images)
        module, queue = libaccel.Module(device), libaccel.Queue(device)
        put, out = module.kernel("put"), np.zeros(2, "int32")
        queue.launch(put, out, np.int64(2), threads=1)
        assert (device.route.backend, module.format, out[0]) == ("opencl", "opencl-c", 42)
        assert put.argument_count == 2
        with raises(libaccel.InvalidArgumentError, "overlap"):
            queue.launch(put, out, out[1:], threads=1)
        with raises(libaccel.BadFormatError, r"put\.cl:2:.*VALUE"):
            libaccel.Module(device, {"put.cl": text})
        with raises(libaccel.InvalidArgumentError, "kernel.cl"):
            libaccel.Module(device, text)
        with raises(libaccel.FileError, "absent.cl"):
            libaccel.Module(device, "absent.cl")
        with raises(libaccel.NotFoundError, "get"):
            module.kernel("get")
        with raises(libaccel.NoMatchError):
            libaccel.acquire("cpu", images=images)


def test_bad_commands_are_refused_and_add_no_step(python):
    images = SAXPY

    @python(live=True)
    def _():
        device, bad = libaccel.acquire("cpu"), libaccel.InvalidArgumentError
        saxpy = libaccel.Module(device, images).kernel("saxpy")
        n, a, x = np.uint32(4), np.float32(1), libaccel.Buffer(device, 4)
        steps = libaccel.RecordedList(device)
        for target in (libaccel.Queue(device), steps):
            for plain in (4, 4.0, "4", [4], np.str_("4")):
                with raises(libaccel.ArrayTypeError, "argument 0 .*\n.*numpy.int32"):
                    target.launch(saxpy, plain, a, x, x, threads=4)
            for arguments in (
                (n, np.float64(1), x, x),
                (n, a, x),
                (n, a, x, np.int64(0)),
                [n] * 129,
            ):
                with raises(bad, "argument"):
                    target.launch(saxpy, *arguments, threads=4)
            shapes = [{}, {"grid": 1}, {"threads": 1, "block": 1}, {"threads": (1,) * 4}]
            shapes += [{"threads": -1}, {"threads": 2.0}, {"grid": 1, "block": 0}, {"thread": 1}]
            for shape in shapes:
                with raises(bad, "threads|block"):
                    target.launch(saxpy, n, a, x, x, **shape)
            with raises(libaccel.ExchangeError, "contiguous"):
                target.launch(saxpy, n, a, x, np.ones(8, "float32")[::2], threads=4)
            with raises(bad, "expected a Kernel"):
                target.launch("saxpy", threads=1)
            for dtype, value in (("uint8", 256), ("int32", 1.5), ("float32", "1"), ("int64", 1)):
                with raises(bad, dtype):
                    target.fill(libaccel.Buffer(device, 2, dtype), value)
            with raises(libaccel.ArrayShapeError):
                target.copy(x, libaccel.Buffer(device, 5))
            assert len(steps) == 0
            with raises(bad):
                steps.set_argument(0, 0, n)
            target.close()
            with raises(libaccel.ClosedError):
                target.fill(x, 0)
            steps = libaccel.RecordedList(device) if steps.closed else steps
        with raises(bad, "needs images"):
            libaccel.Module(device)
        assert libaccel.Buffer(device, (2, 0)).read().shape == (2, 0)


@pytest.mark.integration
@pytest.mark.parametrize("backend", ["cpu", "opencl"])
def test_pytorch_tensors_and_read_only_arrays(machine, backend):
    images = SAXPY

    @Python(INSTALL[backend](machine), TORCH_PYTHON)(live=True, timeout=300)
    def _():
        import torch

        device = libaccel.acquire(backend, images=images)
        saxpy, queue = libaccel.Module(device).kernel("saxpy"), libaccel.Queue(device)
        x, y = np.frombuffer(np.arange(6, dtype="float32").tobytes(), "float32"), torch.ones(2, 3)
        queue.launch(saxpy, np.uint32(6), np.float32(2), x, y, threads=6)
        assert y.tolist() == [[1, 3, 5], [7, 9, 11]]
        queue.fill(halves := libaccel.Buffer(device, 2, torch.bfloat16, memory="host"), 0.1)
        assert torch.equal(torch.from_dlpack(halves), torch.full((2,), 0.1, dtype=torch.bfloat16))
