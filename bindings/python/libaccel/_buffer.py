"""Device memory, and its exchange through DLPack."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Literal

from . import _native
from ._calls import choice, interruptible, whole_number
from ._device import Device, handle_of
from ._errors import ArrayTypeError, ExchangeError, InvalidArgumentError
from ._resource import Resource
from ._runtimes import finish_all_work
from ._usage import TensorUsage, Usage

if TYPE_CHECKING:
    from ._arrays import Array

MEMORY_KINDS = ("device", "host", "shared")  # accel_memory_kind

# DLPack's numbers. Level Zero is left out: its type there stands for memory of SYCL's own context.
HOST = (1, 0)
ON_HOST = (1, 3, 11)  # plain, or pinned by CUDA or ROCm
DEVICE_TYPES = {"cuda": 2, "hip": 10}
TYPES = {
    **{f"int{bits}": (0, bits) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (1, bits) for bits in (8, 16, 32, 64)},
    **{f"float{bits}": (2, bits) for bits in (16, 32, 64)},
    **{f"complex{bits}": (5, bits) for bits in (64, 128)},
    "bfloat16": (4, 16),
    "bool": (6, 8),
}


def _type_name(dtype: object) -> str:
    """Takes a name, or a type of NumPy or PyTorch."""
    name = dtype.__name__ if isinstance(dtype, type) else str(dtype)
    name = name.strip().lower().removeprefix("torch.").rstrip("_")
    if name not in TYPES:
        raise ArrayTypeError(f"dtype must be one of {', '.join(TYPES)}, not {dtype!r}")
    return name


def _queue_of(device: Device) -> Resource:
    handle = handle_of(device, "a buffer")
    if not device._queue or device.closed:
        device._queue = Resource(interruptible(_native.queue_create, handle, 0))
        device._children.add(device._queue)
    return device._queue


def _own_memory(device: Device) -> tuple[int, int] | None:
    kind = DEVICE_TYPES.get(device.route.backend)
    if not kind:
        return None
    if device._dlpack_number is None:  # it is open, so this no longer changes
        device._dlpack_number = device._number_in(device.route.backend)
    return kind, device._dlpack_number


def _capsule_of(tensor: Any, **options: object) -> Any:
    try:
        return tensor.__dlpack__(max_version=(1, 0), **options)
    except TypeError:  # a producer from before version 1
        return tensor.__dlpack__(**options)


def import_tensor(tensor: Any, **options: object) -> tuple[object, int, list[int], str, bool]:
    """What keeps a contiguous tensor alive; its address, shape and type; and if it is read-only."""
    try:
        capsule = _capsule_of(tensor, **options)
    except BufferError:  # NumPy before 2.1 exports no array that is read-only
        numpy = sys.modules.get("numpy")
        if not (numpy and isinstance(tensor, numpy.ndarray) and tensor.flags.c_contiguous):
            raise
        name, is_writable = _type_name(tensor.dtype), tensor.flags.writeable
        return tensor, tensor.ctypes.data, list(tensor.shape), name, not is_writable
    owner, address, element, shape, is_dense, read_only = _native.dlpack_import(capsule)
    dtype = next((name for name, known in TYPES.items() if (*known, 1) == element), None)
    if not dtype:
        raise ArrayTypeError(f"DLPack's element type {element} is not supported")
    if not is_dense and all(shape):
        raise ExchangeError("the tensor is not contiguous", "Pass a contiguous copy of it.")
    return owner, address, shape, dtype, bool(read_only)


def _copy(queue: _native.Handle, to: Buffer, source: Buffer) -> None:
    _native.command_copy(queue, to._handle, source._handle)
    _native.queue_wait(queue)


class Buffer(Resource):
    """A dense array in memory that a device can reach. Its contents start undefined.

    memory is the device's own, pinned host memory, or one address that the two share.
    """

    def __init__(
        self,
        device: Device,
        shape: int | Sequence[int],
        dtype: object = "float32",
        *,
        memory: Literal["device", "host", "shared"] = "device",
    ) -> None:
        kind = choice(memory, "memory", MEMORY_KINDS)
        self._describe(device, shape if isinstance(shape, Sequence) else (shape,), dtype, False)
        super().__init__(
            interruptible(_native.buffer_create, device._handle, kind, self.nbytes), device
        )

    def _describe(
        self, device: Device, shape: Sequence[int], dtype: object, read_only: bool
    ) -> None:
        self.device = device
        self.shape = tuple(whole_number(size, "each size", 0, sys.maxsize) for size in shape)
        self.dtype = _type_name(dtype)
        self.read_only = read_only
        size = math.prod(self.shape) * TYPES[self.dtype][1] // 8
        self.nbytes = whole_number(size, "the number of bytes", 0, sys.maxsize)
        self._queue = _queue_of(device)._handle
        self._is_shared = False  # with a framework that cannot be asked about its work
        self._usage = Usage()

    @classmethod
    def from_dlpack(cls, device: Device, tensor: Any) -> Buffer:
        """Shares a contiguous tensor that is on this device or on the host, and keeps it alive."""
        if not hasattr(tensor, "__dlpack__"):
            raise ArrayTypeError(f"a {type(tensor).__name__} does not support DLPack")
        queue = _queue_of(device)._handle
        place = tuple(map(int, tensor.__dlpack_device__()))
        on_host = place[0] in ON_HOST
        if not on_host and place != _own_memory(device):
            raise ExchangeError(f"the tensor is on DLPack device {place}, not on {device.info.id}")
        stream = {} if on_host else {"stream": _native.queue_native(queue)}
        owner, address, shape, dtype, read_only = import_tensor(tensor, **stream)
        if not all(shape):  # such a tensor may have no address
            return cls(device, shape, dtype)
        self = cls.__new__(cls)
        self._describe(device, shape, dtype, read_only)
        self._usage = TensorUsage(owner)
        request = (device._handle, address, self.nbytes, on_host, self.read_only, self._usage)
        Resource.__init__(self, interruptible(_native.buffer_adopt, *request), device)
        if on_host:  # it may be the end of a copy from the device that is still under way
            self._is_shared = True
        else:  # the producer has made our queue wait for its work
            self._companion = tensor
            interruptible(_native.queue_wait, queue)
        return self

    def _wait_for_producer(self) -> bool:
        """Asks for the tensor again, which puts our queue behind the framework's work so far. This
        must be on the caller's thread, whose current stream that is."""
        with suppress(BufferError, RuntimeError):  # PyTorch refuses while another device is current
            _capsule_of(self._companion, stream=_native.queue_native(self._queue))
            interruptible(_native.queue_wait, self._queue)
            return True
        return False

    def _wait_for_frameworks(self) -> None:
        """A consumer names its stream only once, and may have left or destroyed it since. So that
        takes a wait for the whole device."""
        _native.buffer_addresses(self._handle)  # raises if it is closed
        refused = self._companion is not None and not self._wait_for_producer()
        place = _own_memory(self.device) if refused or self._is_shared else None
        if place:
            context = _native.device_context(self.device._handle)
            interruptible(finish_all_work, self.device.route.backend, context, place[1])

    def _wait_for_all(self) -> None:
        self._wait_for_frameworks()
        self._usage.wait()

    def _close(self) -> None:
        super()._close()
        self._usage = Usage()

    def _check_writable(self) -> None:
        if self.read_only:
            raise InvalidArgumentError("the buffer shares a tensor that is read-only")

    def _check_source(self, source: Buffer | Array) -> None:
        from ._arrays import check_shape

        self._check_writable()
        if str(source.dtype) != self.dtype:
            raise ArrayTypeError(f"the source must be of {self.dtype}, not {source.dtype}")
        check_shape(source.shape, self.shape, "the source")

    def __repr__(self) -> str:
        return f"<Buffer {self.dtype}{list(self.shape)} on {self.device.info.id}>"

    @property
    def native(self) -> int:
        """What a kernel receives for it: its address on the device, or its memory object."""
        return _native.buffer_addresses(self._handle)[1]

    def write(self, source: object) -> None:
        """Copies in an array, or a buffer of any device, that has this shape and type."""
        from ._arrays import as_array, dense

        data = source if isinstance(source, Buffer) else as_array(source, "the source")
        self._check_source(data)
        self._wait_for_all()
        if isinstance(data, Buffer):
            data._wait_for_all()
            interruptible(_copy, self._queue, self, data)
        else:
            interruptible(_native.buffer_write, self._queue, self._handle, dense(data))

    def read(self) -> Array:
        """A copy, as a NumPy array."""
        from ._arrays import np

        try:
            array = np.empty(self.shape, self.dtype)
        except TypeError as error:
            raise ArrayTypeError(f"NumPy has no {self.dtype}", "Use DLPack instead.") from error
        self._wait_for_all()
        interruptible(_native.buffer_read, self._queue, self._handle, array)
        return array

    def _location(self) -> tuple[int, tuple[int, int]]:
        host, native = _native.buffer_addresses(self._handle)
        place = HOST if host or not self.nbytes else _own_memory(self.device)
        if not place:
            raise ExchangeError(
                f"DLPack cannot carry the device memory of {self.device.route.backend}",
                'Use read(), or a buffer with memory="host".',
            )
        return host or native, place

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._location()[1]

    def __dlpack__(
        self,
        *,
        stream: object = None,  # needs no wait of its own: all work is done when this returns
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        address, place = self._location()
        wanted = place if dl_device is None else tuple(map(int, dl_device))
        if wanted != place and (wanted != HOST or copy is False):
            raise ExchangeError(f"the buffer is on DLPack device {place}, not {wanted}")
        self._wait_for_all()
        if copy or wanted != place:
            twin = Buffer(
                self.device, self.shape, self.dtype, memory="host" if wanted == HOST else "device"
            )
            interruptible(_copy, self._queue, twin, self)
            return twin.__dlpack__(max_version=max_version)
        versioned = max_version is not None and max_version[0] >= 1
        if self.read_only and not versioned:
            raise ExchangeError("the buffer is read-only, which DLPack before version 1 cannot say")
        self._is_shared = True
        element = TYPES[self.dtype]
        return _native.dlpack_export(
            self._handle, address, place, element, self.shape, versioned, self.read_only
        )
