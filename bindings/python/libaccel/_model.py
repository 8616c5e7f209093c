"""Compiled models, on NumPy arrays."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from time import monotonic
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._arrays import Array, np
from ._calls import SLICE_MS, choice, deadline_ms, interruptible, milliseconds
from ._device import Device, request
from ._errors import InvalidArgumentError, TimedOutError
from ._ports import LAYOUTS, Port, dtypes_for, in_order
from ._records import Tensor
from ._resource import Resource
from ._stream import Stream

if TYPE_CHECKING:
    from ._calls import Path
    from ._inventory import Count
    from ._native import Described, Frame, ModelOptions, Sources

Layout = Literal["nhwc", "nchw"] | None
Precision = Literal["model", "reduced"]
PerChannel = float | Sequence[float]
QUICK_SECONDS = SLICE_MS / 1000


def _per_channel(values: float | Sequence[float], name: str) -> tuple[float, ...]:
    numbers = np.ravel(values).tolist()
    if not 1 <= len(numbers) <= 4:
        raise InvalidArgumentError(f"{name} must have 1 to 4 numbers, not {len(numbers)}")
    return (*numbers, 0, 0)[:4] if len(numbers) > 1 else (*numbers,) * 4


@dataclass(frozen=True)
class Source:
    """One file of a mixed set, with a pixel_mean and pixel_std in place of the model's."""

    path: Path
    pixel_mean: PerChannel = 0
    pixel_std: PerChannel = 0


def _files(given: object) -> bytes | Sources | None:
    """A path, or the files of a mixed set; None for anything else."""
    if isinstance(given, str | os.PathLike):
        return os.fsencode(given)
    items = [given] if isinstance(given, Source) else given
    if not isinstance(items, list | tuple | Iterator):
        return None
    sources = [item if isinstance(item, Source) else Source(item) for item in items]
    if not all(isinstance(source.path, str | os.PathLike) for source in sources):
        raise InvalidArgumentError("each file of a mixed set is a path, or a Source with one")
    return tuple(
        (
            os.fsencode(source.path),
            _per_channel(source.pixel_mean, "pixel_mean"),
            _per_channel(source.pixel_std, "pixel_std"),
        )
        for source in sources
    )


def _options(
    raw: bool,
    pixel_mean: PerChannel,
    pixel_std: PerChannel,
    settings: Mapping[str, object] | None,
    frame_timeout: float | None,
    runtime: str | None,
    precision: Precision,
    cache: bool,
) -> ModelOptions:
    return (
        tuple(f"{key}={value}" for key, value in (settings or {}).items()),
        deadline_ms(frame_timeout, "frame_timeout"),
        _per_channel(pixel_mean, "pixel_mean"),
        _per_channel(pixel_std, "pixel_std"),
        runtime,
        choice(precision, "precision", ("model", "reduced")),
        (_native.LOAD_RAW_OUTPUTS if raw else 0) | (0 if cache else _native.LOAD_NO_CACHE),
    )


def _tensor(described: Described) -> Tensor:
    tensor, names, any_rank = described
    shape = tuple(None if size == -1 else size for size in tensor.shape)
    added = {"shape": shape, "open_dimensions": tuple(names), "any_rank": bool(any_rank)}
    return Tensor(**vars(tensor) | added)


class Model(Resource):
    """A model that is loaded onto one device, or onto each of several.

    source is a path, the file's bytes, or a list with a file for each vendor of a mixed set, which
    leaves out the devices that have none. Arrays go in and come out in layout, if one is given and
    the tensor is an image. Quantised outputs come as float32 unless raw is set. With pixel_mean
    or pixel_std, a uint8 input becomes (byte - mean) / std. settings maps "BACKEND.KEY" to a value.
    runtime names the backend that is to run it. With precision="reduced" that may compute in a
    faster type than the model's. With cache=False no compiled model is read or kept.
    """

    def __init__(
        self,
        devices: Device | Iterable[Device],
        source: Path | bytes | bytearray | memoryview | Sequence[Path | Source],
        *,
        layout: Layout = None,
        raw: bool = False,
        pixel_mean: PerChannel = 0,
        pixel_std: PerChannel = 0,
        settings: Mapping[str, object] | None = None,
        frame_timeout: float | None = None,
        runtime: str | None = None,
        precision: Precision = "model",
        cache: bool = True,
    ) -> None:
        given = tuple(devices) if isinstance(devices, Iterable) else (devices,)
        if not all(isinstance(device, Device) for device in given):
            raise InvalidArgumentError("a model needs the devices of acquire() or acquire_set()")
        arranged = choice(layout or "plain", "layout", LAYOUTS)
        files = _files(source)
        data = source if files is None else b""
        options = _options(
            raw, pixel_mean, pixel_std, settings, frame_timeout, runtime, precision, cache
        )
        handles = tuple(device._handle for device in given)
        handle = interruptible(_native.model_load, handles, files, data, options)
        used = {placement.device.id for placement in _native.model_describe(handle)[0]}
        self._adopt(handle, arranged, tuple(device for device in given if device.info.id in used))

    def _adopt(self, handle: _native.Handle, layout: int, devices: tuple[Device, ...]) -> None:
        self.devices = devices
        self.placements, metadata, self.explanation = _native.model_describe(handle)
        self.placement = self.placements[0]
        self.backend = self.placement.runtime
        self.metadata = {
            k.decode(errors="replace"): v.decode(errors="replace") for k, v in metadata
        }
        self.inputs, self.outputs = ([*map(_tensor, t)] for t in _native.model_tensors(handle))
        dtypes = dtypes_for(self.inputs + self.outputs)
        self._numpy = (np.ndarray, *dtypes.values())
        self._names = [tensor.name for tensor in self.inputs]
        self._in = [Port(tensor, layout, dtypes) for tensor in self.inputs]
        self._out = [Port(tensor, layout, dtypes) for tensor in self.outputs]
        self._is_plain = all(port.is_plain for port in self._in + self._out)
        self._is_quick = False
        self._own_devices: tuple[Device, ...] = ()
        super().__init__(handle, *devices)

    def _close(self) -> None:
        super()._close()
        for device in self._own_devices:
            device._close()

    @property
    def frames(self) -> list[int]:
        """How many results each device has given."""
        return [frames for frames, _ in _native.model_progress(self._handle)]

    @property
    def failures(self) -> list[str | None]:
        """Why each device was lost, or None while it works."""
        return [failure for _, failure in _native.model_progress(self._handle)]

    def run(self, *inputs: Any, timeout: float | None = None) -> list[Array]:
        """Takes an array for each input, or one dict by name, and gives one for each output.

        A contiguous array is not copied. timeout limits only the wait for a device.
        """
        start = monotonic()
        outputs = None
        if self._is_quick and self._is_plain and timeout is None:
            arrays = inputs
            if len(inputs) == 1 and type(named := inputs[0]) is dict:
                arrays = (
                    (*map(named.get, self._names),) if len(named) == len(self._names) else inputs
                )
            outputs = _native.model_run(self._handle, self._numpy, arrays, True, SLICE_MS)
        if outputs is None:
            outputs = self._run(self._read(inputs), milliseconds(timeout, "timeout"))
        self._is_quick = monotonic() - start < QUICK_SECONDS
        return outputs

    def _run(self, frame: Frame, limit_ms: int) -> list[Array]:
        call = (self._handle, self._numpy, frame, False)
        # A change of threads would cost a small model more than the frame does.
        if self._is_quick:
            if 0 <= limit_ms <= SLICE_MS:
                return self._present(_native.model_run(*call, limit_ms))
            try:
                return self._present(_native.model_run(*call, SLICE_MS))
            except TimedOutError:
                limit_ms -= 0 if limit_ms == _native.FOREVER else SLICE_MS
        return self._present(interruptible(_native.model_run, *call, limit_ms))

    def stream(self, capacity: int | None = None) -> Stream:
        """A queue of frames in flight; by default, enough to keep every device busy."""
        return Stream(self, capacity)

    def map(self, frames: Iterable[Any], capacity: int | None = None) -> Iterator[list[Array]]:
        """Streams frames over all the devices, and yields their outputs in order.

        A frame is an array, a tuple with one for each input, or a dict of them by name.
        """
        with self.stream(capacity) as stream:
            for frame in frames:
                if stream.pending == stream.capacity:
                    yield stream.receive().outputs
                stream.submit(*(frame if isinstance(frame, tuple) else (frame,)))
            stream.finish()
            yield from (result.outputs for result in stream)

    def _read(self, inputs: tuple[object, ...]) -> Frame:
        if len(inputs) == 1 and isinstance(inputs[0], Mapping):
            inputs = in_order(inputs[0], self._names)
        if len(inputs) != len(self._in):
            names = ", ".join(self._names)
            raise InvalidArgumentError(
                f"the model takes an array for each of its inputs ({names}), and got {len(inputs)}"
            )
        return tuple(map(Port.read, self._in, inputs))

    def _present(self, outputs: list[Array] | None) -> list[Array]:
        return list(map(Port.present, self._out, outputs or ()))


def load(
    path: Path | Sequence[Path | Source],
    select: str | None = None,
    *,
    count: Count = None,
    layout: Layout = None,
    raw: bool = False,
    pixel_mean: PerChannel = 0,
    pixel_std: PerChannel = 0,
    settings: Mapping[str, object] | None = None,
    frame_timeout: float | None = None,
    runtime: str | None = None,
    precision: Precision = "model",
    cache: bool = True,
    **acquiring: Any,
) -> Model:
    """Chooses among the devices that can run the file, acquires the best, and loads it there.

    A list of files, one for each vendor, makes a mixed set; count is then "all" by default, not 1.
    select is by default ACCEL_DEVICES, else "gpu else npu else cpu". The other options are those of
    Model and of acquire_set. The devices are held until the model is closed or collected.
    """
    files = _files(path)
    if files is None:
        raise InvalidArgumentError("load() takes a path; give a model's bytes to Model()")
    if count is None:
        count = 1 if isinstance(files, bytes) else "all"
    arranged = choice(layout or "plain", "layout", LAYOUTS)
    options = _options(
        raw, pixel_mean, pixel_std, settings, frame_timeout, runtime, precision, cache
    )
    handle = request(
        lambda *asked: _native.model_acquire(asked, files, options), select, count, **acquiring
    )
    placements, _, explanation = _native.model_describe(handle)
    devices = tuple(
        Device(device, placement.device, explanation, acquiring.get("context"))
        for device, placement in zip(_native.model_devices(handle), placements, strict=True)
    )
    model = Model.__new__(Model)
    model._adopt(handle, arranged, devices)
    model._own_devices = devices
    return model
