"""Buffers and DLPack: with Debian's NumPy, and as integration tests with NumPy 2 and PyTorch."""

import sys
import threading
from typing import TYPE_CHECKING

import pytest

from support.amd import AmdMachine
from support.inside import raises
from support.models import sleepy
from support.nvidia import A100, add_cards
from support.opencl import install_pocl
from support.paths import BUILD, SOURCE
from support.python import TORCH_PYTHON, Python, samples

if TYPE_CHECKING:  # these are for the functions that @python runs
    import numpy as np

    import libaccel

integration = pytest.mark.integration


@pytest.fixture(
    params=[sys.executable, pytest.param(TORCH_PYTHON, marks=integration)], ids=["system", "conda"]
)
def either(machine, request):
    return Python(machine, request.param)


def test_numpy_shares_a_buffer_both_ways(either):
    @either(live=True)
    def _():
        import weakref

        device = libaccel.acquire("cpu")
        for dtype in ("uint8", np.int16, np.dtype("int64"), "float16", "float64", "complex64"):
            values = np.arange(24).reshape(2, 3, 4).astype(dtype)
            buffer = libaccel.Buffer(device, values.shape, dtype)
            view = np.from_dlpack(buffer)
            buffer.write(values)
            assert view.ctypes.data == buffer.native and view.dtype == values.dtype
            assert np.array_equal(view, values) and np.array_equal(buffer.read(), values)

        array = np.zeros((4, 5), "float32")
        alive = weakref.ref(array)
        shared = libaccel.Buffer.from_dlpack(device, array[1:])
        shared.write(np.ones((3, 5), "float32"))
        assert (shared.shape, array.sum(), array[0].sum()) == ((3, 5), 15, 0)
        view = np.from_dlpack(shared)
        shared.__dlpack__(), shared.__dlpack__(max_version=(1, 0))  # never consumed
        del array
        shared.close()
        assert alive() is not None and view.sum() == 15
        del view
        assert alive() is None


def test_an_array_outlives_its_buffer_and_device(machine, python):
    add_cards(machine, [A100])

    @python(live=True)
    def _():
        with libaccel.acquire("cuda", lease="exclusive") as device:
            buffer = libaccel.Buffer(device, 1 << 16, "int32", memory="host")
            buffer.write(np.arange(1 << 16, dtype="int32"))
            views = [np.from_dlpack(buffer)]
        for call in (buffer.read, buffer.__dlpack__, lambda: libaccel.Buffer(device, 1)):
            with raises(libaccel.ClosedError):
                call()
        assert views[0][-1] == 65535 and libaccel.scan()[0].holders
        dropper = threading.Thread(target=views.clear)
        dropper.start()
        dropper.join()
        assert not libaccel.scan()[0].holders
        sys.left_until_exit = np.from_dlpack(libaccel.Buffer(libaccel.acquire("cpu"), 4))


def test_a_gpus_memory_goes_only_to_that_gpu(machine, python):
    add_cards(machine, [A100, A100])

    @python(live=True)
    def _():
        class Producer:
            """Notes the stream on which the tensor is wanted, and is from before DLPack 1."""

            def __dlpack_device__(self):
                return buffer.__dlpack_device__()

            def __dlpack__(self, stream):
                self.stream = stream
                return buffer.__dlpack__(stream=stream)

        first, second = libaccel.acquire_set("cuda:0,1")
        values = np.arange(6, dtype="float32")
        buffer = libaccel.Buffer(second, 6)
        buffer.write(values)
        assert buffer.__dlpack_device__() == (2, 1)
        shared = libaccel.Buffer.from_dlpack(second, producer := Producer())
        assert shared.native == buffer.native and producer.stream > 2
        with raises(libaccel.ExchangeError, r"\(2, 1\), not on pci:"):
            libaccel.Buffer.from_dlpack(first, buffer)
        with raises(libaccel.ExchangeError):
            buffer.__dlpack__(dl_device=(1, 0), copy=False)
        with raises(libaccel.ArrayTypeError, "host's memory"):
            libaccel.Buffer(first, 6).write(Producer())
        other = libaccel.Buffer(first, 6)
        other.write(shared)
        assert np.array_equal(other.read(), values)
        shared.close()


@pytest.mark.parametrize("backend", ["cuda", "hip"])
def test_copies_wait_for_a_consumers_work(machine, python, backend):
    """The simulators do no work until it is waited for."""
    add_cards(machine, [A100])
    amd = AmdMachine(machine)
    amd.gpu("0000:03:00.0")
    library = "libcuda.so.1" if backend == "cuda" else str(amd.simulate())

    @python(live=True)
    def _():
        from ctypes import CDLL, byref, c_size_t, c_void_p

        runtime, stream, context = CDLL(library), c_void_p(), c_void_p()
        device = libaccel.acquire(backend)
        buffer, other = libaccel.Buffer(device, 4, "int32"), libaccel.Buffer(device, 4, "int32")
        names = ["hipStreamCreateWithFlags", "hipMemsetD32Async", "hipStreamDestroy"]
        if backend == "cuda":
            names = ["cuStreamCreate", "cuMemsetD32Async", "cuStreamDestroy_v2"]
            runtime.cuDevicePrimaryCtxRetain(byref(context), 0)
            runtime.cuCtxPushCurrent_v2(context)
        create, memset, destroy = (getattr(runtime, name) for name in names)
        create(byref(stream), 1)

        def fill(value):
            assert memset(c_void_p(buffer.native), value, c_size_t(4), stream) == 0

        buffer.__dlpack__(stream=stream.value)
        fill(1)
        assert buffer.read().tolist() == [1] * 4
        fill(2)
        other.write(buffer)
        assert other.read().tolist() == [2] * 4
        fill(3)
        buffer.write(np.full(4, 4, "int32"))
        destroy(stream)
        assert buffer.read().tolist() == [4] * 4
        if backend == "cuda":
            runtime.cuCtxPopCurrent_v2(byref(context))
            runtime.cuDevicePrimaryCtxRelease_v2(0)


def test_copies_wait_for_a_producers_later_work(machine, python):
    add_cards(machine, [A100])

    @python(live=True)
    def _():
        class Producer:
            """Does its work only when it is asked to order that before a stream."""

            pending = 0

            def __dlpack_device__(self):
                return own.__dlpack_device__()

            def __dlpack__(self, stream, max_version):
                assert stream > 2 and threading.current_thread() is threading.main_thread()
                own.write(np.full(2, self.pending, "int32"))
                return own.__dlpack__()

        device = libaccel.acquire("cuda")
        own = libaccel.Buffer(device, 2, "int32")
        shared = libaccel.Buffer.from_dlpack(device, producer := Producer())
        producer.pending = 7
        assert shared.read().tolist() == [7, 7]


def test_opencls_own_memory_is_copied_not_shared(machine, either):
    install_pocl(machine)

    @either({"ACCEL_BACKENDS": "opencl"}, live=True)
    def _():
        buffer = libaccel.Buffer(libaccel.acquire("opencl"), (2, 2), "int8")
        buffer.write(np.eye(2, dtype="int8"))
        assert buffer.read().tolist() == [[1, 0], [0, 1]]
        with raises(libaccel.ExchangeError, 'memory="host"'):
            np.from_dlpack(buffer)


def test_bad_buffers(python):
    @python(live=True)
    def _():
        class Spent:
            def __dlpack_device__(self):
                return (1, 0)

            def __dlpack__(self, **options):
                return capsule

        device = libaccel.acquire("cpu")
        for shape in (-1, (2, -1), (2**40, 2**40), 1.5, "4", np.array([2, 3])):
            with raises(libaccel.InvalidArgumentError, "whole number"):
                libaccel.Buffer(device, shape)
        with raises(libaccel.OutOfMemoryError):
            libaccel.Buffer(device, 2**60, "uint8")
        with raises(libaccel.ArrayTypeError, "float128"):
            libaccel.Buffer(device, 1, "float128")
        with raises(libaccel.UnsupportedError):
            libaccel.Buffer(libaccel.acquire("cpu", open=False), 1)
        with raises(BufferError, "dimensions"):
            libaccel.Buffer(device, (1,) * 65).__dlpack__()

        buffer = libaccel.Buffer(device, (2, 3))
        with raises(libaccel.ArrayShapeError):
            buffer.write(np.ones((3, 2), "float32"))
        for dtype in ("float64", ">f4"):
            with raises(libaccel.ArrayTypeError):
                buffer.write(np.ones((2, 3), dtype))
        with raises(libaccel.ArrayTypeError, "list"):
            libaccel.Buffer.from_dlpack(device, [1])
        with raises(libaccel.ExchangeError, "contiguous"):
            libaccel.Buffer.from_dlpack(device, np.ones((2, 3)).T)
        capsule = buffer.__dlpack__()
        libaccel.Buffer.from_dlpack(device, Spent())
        with raises(libaccel.ExchangeError, "unused"):
            libaccel.Buffer.from_dlpack(device, Spent())


@integration
def test_pytorch_and_dlpack_1(machine):
    (sample,) = (text for text in samples() if "import torch" in text)

    @Python(machine, TORCH_PYTHON)(sleepy([0]), live=True, timeout=300)
    def _():
        npus = libaccel.acquire_set("npu")
        exec(sample, page := {"libaccel": libaccel})
        import torch

        assert page["x"].device.type == "cpu"

        with libaccel.acquire("cpu") as device:
            for dtype in (torch.bfloat16, torch.bool, torch.int64, torch.float32):
                buffer = libaccel.Buffer(device, (2, 3), dtype)
                tensor = torch.from_dlpack(buffer).fill_(1)
                assert (tensor.dtype, tensor.data_ptr()) == (dtype, buffer.native)
            assert buffer.read().sum() == 6
            assert np.from_dlpack(buffer, copy=True).ctypes.data != buffer.native
            np.from_dlpack(buffer)[0] = 0

            theirs = torch.zeros(2, 3)
            libaccel.Buffer.from_dlpack(device, theirs).write(2 * tensor)
            assert theirs.sum() == 6
            model = libaccel.Model(npus, b"SLEEPY shape=1x2x3 END")
            assert np.array_equal(model.run(theirs)[0][0], theirs.numpy())

            frozen = libaccel.Buffer.from_dlpack(device, np.frombuffer(b"abcd", "uint8"))
            assert not np.from_dlpack(frozen).flags.writeable
            with raises(libaccel.InvalidArgumentError, "read-only"):
                frozen.write(b"efgh")
        assert tensor.sum() == 3


@integration
@pytest.mark.parametrize("order", ["before", "after"])
def test_the_hardware_checks_interplay_script(machine, order):
    script = SOURCE / "scripts" / "hardware" / "torch_interplay.py"
    python = Python(machine, TORCH_PYTHON)
    result = python.run(script, BUILD / "lib" / "libaccel.so", order, live=True, timeout=300)
    assert result.stdout.startswith(f"cpu:0, opened {order}") and result.stdout.count("ok: ") == 2
