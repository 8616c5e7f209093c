"""Compiled models, on NumPy arrays."""

from __future__ import annotations

import itertools
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from . import _calls, _native
from ._arrays import Array, as_array, check_shape, dense, np
from ._calls import SLICE_MS, choice, deadline_ms, interruptible, milliseconds, whole_number
from ._device import Device
from ._errors import ArrayTypeError, DeviceError, FinishedError, InvalidArgumentError, TimedOutError
from ._records import Tensor
from ._resource import Resource

if TYPE_CHECKING:
    from ._calls import Path
    from ._native import Frame

Layout = Literal["nhwc", "nchw"] | None
LAYOUTS = ("plain", "nhwc", "nchw")  # accel_layout
# accel_type, and accel_detection
TYPES = ("float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "float16", "detection")
BOX = [(name, "float32") for name in ("x_min", "y_min", "x_max", "y_max", "score")]
DTYPES = [np.dtype([*BOX, ("class_id", "int32")] if t == "detection" else t) for t in TYPES]


class Port:
    """A tensor as the caller sees it."""

    def __init__(self, tensor: Tensor, layout: int, *, raw: bool = False, variable: bool = False):
        self.what = f'the tensor "{tensor.name}"'
        self.variable = variable
        self.layout = layout if tensor.layout != "plain" else 0
        self.shape = shape = tensor.shape
        if self.layout and LAYOUTS[layout] != tensor.layout:
            to_nhwc = tensor.layout == "nchw"
            rest = (*shape[2:], shape[1]) if to_nhwc else (shape[-1], *shape[1:-1])
            self.shape = (shape[0], *rest)
        self.accepted = {DTYPES[n]: n for n in map(TYPES.index, (tensor.type, "float32", "uint8"))}
        self.output_type = TYPES.index("float32" if tensor.scale and not raw else tensor.type)

    def read(self, value: object) -> tuple[Array, int, int]:
        array = as_array(value, self.what)
        if array.dtype not in self.accepted:
            raise ArrayTypeError(
                f"{self.what} takes {' or '.join(map(str, self.accepted))}, not {array.dtype}",
                'Convert it, as with array.astype("float32").',
            )
        check_shape(array.shape, self.shape, self.what)
        return dense(array), self.accepted[array.dtype], self.layout

    def allocate(self) -> tuple[Array, int, int]:
        return np.empty(self.shape, DTYPES[self.output_type]), self.output_type, self.layout


def _per_channel(values: float | Sequence[float], name: str) -> tuple[float, ...]:
    numbers = np.ravel(values).tolist()
    if not 1 <= len(numbers) <= 4:
        raise InvalidArgumentError(f"{name} must have 1 to 4 numbers, not {len(numbers)}")
    return (*numbers, 0, 0)[:4] if len(numbers) > 1 else (*numbers,) * 4


class Model(Resource):
    """A model that is loaded onto one device, or onto each of several.

    source is a path, or the file's bytes. Arrays go in and come out in layout, if one is given
    and the tensor is an image. Quantised outputs come as float32 unless raw is set. With pixel_mean
    or pixel_std, a uint8 input becomes (byte - mean) / std. settings maps "BACKEND.KEY" to a value.
    """

    def __init__(
        self,
        devices: Device | Iterable[Device],
        source: Path | bytes | bytearray | memoryview,
        *,
        layout: Layout = None,
        raw: bool = False,
        pixel_mean: float | Sequence[float] = 0,
        pixel_std: float | Sequence[float] = 0,
        settings: Mapping[str, object] | None = None,
        frame_timeout: float | None = None,
    ) -> None:
        self.devices = tuple(devices) if isinstance(devices, Iterable) else (devices,)
        if not all(isinstance(device, Device) for device in self.devices):
            raise InvalidArgumentError("a model needs the devices of acquire() or acquire_set()")
        arranged = choice(layout or "plain", "layout", LAYOUTS)
        path, data = (
            (os.fsencode(source), b"") if isinstance(source, str | os.PathLike) else (None, source)
        )
        handle = interruptible(
            _native.model_load,
            tuple(device._handle for device in self.devices),
            path,
            data,
            tuple(f"{key}={value}" for key, value in (settings or {}).items()),
            deadline_ms(frame_timeout, "frame_timeout"),
            _per_channel(pixel_mean, "pixel_mean"),
            _per_channel(pixel_std, "pixel_std"),
        )
        self.backend, self.inputs, outputs = _native.model_describe(handle)
        self.outputs = [tensor for tensor, _ in outputs]
        self._in = [Port(tensor, arranged) for tensor in self.inputs]
        self._out = [Port(t, arranged, raw=raw, variable=bool(varies)) for t, varies in outputs]
        self._is_quick = False
        super().__init__(handle, *self.devices)

    @property
    def frames(self) -> list[int]:
        """How many frames each device has completed."""
        return [frames for frames, _ in _native.model_progress(self._handle)]

    @property
    def failures(self) -> list[str | None]:
        """Why each device was lost, or None while it works."""
        return [failure for _, failure in _native.model_progress(self._handle)]

    def run(self, *inputs: object, timeout: float | None = None) -> list[Array]:
        """Runs one frame: an array for each input, and one back for each output.

        A contiguous array is not copied. timeout limits only the wait for a device.
        """
        frame, outputs = self._read(inputs), self._allocate()
        start = time.monotonic()
        counts = self._run(frame, outputs, milliseconds(timeout, "timeout"))
        self._is_quick = time.monotonic() - start < SLICE_MS / 1000
        return self._trim(outputs, counts)

    def _run(self, frame: Frame, outputs: Frame, limit_ms: int) -> list[int]:
        # A change of threads would cost a small model more than the frame does.
        if self._is_quick:
            if 0 <= limit_ms <= SLICE_MS:
                return _native.model_run(self._handle, frame, outputs, limit_ms)
            try:
                return _native.model_run(self._handle, frame, outputs, SLICE_MS)
            except TimedOutError:
                limit_ms -= 0 if limit_ms == _native.FOREVER else SLICE_MS
        return interruptible(_native.model_run, self._handle, frame, outputs, limit_ms)

    def stream(self, capacity: int | None = None) -> Stream:
        """A queue of frames in flight; by default, enough to keep every device busy."""
        return Stream(self, capacity)

    def map(self, frames: Iterable[Any], capacity: int | None = None) -> Iterator[list[Array]]:
        """Streams frames over all the devices, and yields their outputs in order.

        A frame is an array, or a tuple with one for each input.
        """
        with self.stream(capacity) as stream:
            for frame in frames:
                if stream.pending == stream.capacity:
                    yield stream.receive().outputs
                stream.submit(*(frame if isinstance(frame, tuple) else (frame,)))
            stream.finish()
            yield from (result.outputs for result in stream)

    def _read(self, inputs: tuple[object, ...]) -> Frame:
        if len(inputs) != len(self._in):
            names = ", ".join(tensor.name for tensor in self.inputs)
            raise InvalidArgumentError(
                f"the model takes an array for each of its inputs ({names}), and got {len(inputs)}"
            )
        return tuple(map(Port.read, self._in, inputs))

    def _allocate(self) -> Frame:
        return tuple(map(Port.allocate, self._out))

    def _trim(self, outputs: Frame, counts: list[int]) -> list[Array]:
        return [
            array.reshape(-1)[:count] if port.variable else array
            for port, (array, _, _), count in zip(self._out, outputs, counts, strict=True)
        ]


class Result(NamedTuple):
    outputs: list[Array]
    tag: int
    device: Device
    latency: float  # seconds from its submission until its device was done


class Stream(Resource):
    """Frames go in through submit, and come back in that order. Iterating ends after finish()."""

    def __init__(self, model: Model, capacity: int | None = None) -> None:
        wanted = 0 if capacity is None else whole_number(capacity, "capacity", 1)
        handle = _native.stream_create(model._handle, wanted)
        self.capacity = _native.stream_fill(handle)[1]
        self._model = model
        self._tags = itertools.count()
        super().__init__(handle, model)

    @property
    def pending(self) -> int:
        """Frames submitted and not yet received. At capacity, submit blocks."""
        return _native.stream_fill(self._handle)[0]

    def submit(self, *inputs: object, tag: int | None = None, timeout: float | None = None) -> int:
        """Copies a frame into the stream. Returns its tag, which by default counts from 0."""
        frame = self._model._read(inputs)
        number = next(self._tags) if tag is None else whole_number(tag, "tag", 0, 2**64 - 1)
        _calls.sliced(
            lambda ms: _native.stream_submit(self._handle, frame, number, ms),
            timeout,
            "the stream had no room",
        )
        return number

    def receive(self, timeout: float | None = None) -> Result:
        """The oldest frame's result. If that frame failed, raises DeviceError with its tag."""
        outputs = self._model._allocate()
        failure, counts, tag, position, latency_us = _calls.sliced(
            lambda ms: _native.stream_receive(self._handle, outputs, ms), timeout, "no result came"
        )
        if failure is not None:
            error = DeviceError(failure)
            error.tag = tag
            raise error
        model = self._model
        return Result(model._trim(outputs, counts), tag, model.devices[position], latency_us / 1e6)

    def finish(self) -> None:
        """Says that no more frames will come."""
        _native.stream_finish(self._handle)

    def __iter__(self) -> Stream:
        return self

    def __next__(self) -> Result:
        try:
            return self.receive()
        except FinishedError:
            raise StopIteration from None
