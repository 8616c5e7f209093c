"""What the arguments of commands become, and what must happen around the work that uses them."""

from __future__ import annotations

import ctypes
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias, TypedDict

from . import _native
from ._buffer import ON_HOST, Buffer, import_tensor
from ._calls import whole_number
from ._device import Device
from ._errors import ArrayTypeError, InvalidArgumentError
from ._usage import Usage

ANY_BLOCK = 2**32 - 1  # ACCEL_ANY_BLOCK
Sizes: TypeAlias = int | Sequence[int]
Value: TypeAlias = bytes | _native.Handle | None


class Shape(TypedDict, total=False):
    """Either threads, which leaves the block to the backend, or a grid of blocks and a block."""

    threads: Sizes
    grid: Sizes
    block: Sizes
    shared_bytes: int


def _three(sizes: Sizes, name: str, least: int) -> tuple[int, ...]:
    listed = sizes if isinstance(sizes, Sequence) else (sizes,)
    if not 1 <= len(listed) <= 3:
        raise InvalidArgumentError(f"{name} must have one to three sizes, not {len(listed)}")
    most = ANY_BLOCK - 1
    whole = [whole_number(size, f"each size of {name}", least, most) for size in listed]
    return (0, 1, 1) if 0 in whole else (*whole, 1, 1)[:3]


def launch_of(shape: Shape) -> tuple[int, ...]:
    shared_bytes = whole_number(shape.get("shared_bytes", 0), "shared_bytes", 0)
    given = shape.keys() - {"shared_bytes"}
    if given == {"threads"}:
        return (*_three(shape["threads"], "threads", 0), ANY_BLOCK, 1, 1, shared_bytes)
    if given == {"grid", "block"}:
        return (
            *_three(shape["grid"], "grid", 0),
            *_three(shape["block"], "block", 1),
            shared_bytes,
        )
    raise InvalidArgumentError(
        f"a launch needs threads=, or grid= and block=; it has {', '.join(sorted(given)) or 'none'}"
    )


class HostTensor(NamedTuple):
    """One that is copied to its buffer before the work, and back after it."""

    owner: object
    address: int
    read_only: bool


class Operand(NamedTuple):
    buffer: Buffer
    usage: Usage  # a buffer lets go of this when it is closed, but a list goes on using the memory
    is_tensor: bool = False
    on_host: HostTensor | None = None

    def _memory(self) -> object:
        assert self.on_host
        return (ctypes.c_char * self.buffer.nbytes).from_address(self.on_host.address)

    def copy_in(self, queue: _native.Handle) -> None:
        if self.on_host:
            _native.buffer_write(queue, self.buffer._handle, self._memory())

    def copy_out(self, queue: _native.Handle) -> None:
        if self.on_host and not self.on_host.read_only:
            _native.buffer_read(queue, self.buffer._handle, self._memory())


def operand_of(buffer: Buffer, what: str) -> Operand:
    if not isinstance(buffer, Buffer):
        raise ArrayTypeError(f"{what} must be a Buffer, not {type(buffer).__name__}")
    return Operand(buffer, buffer._usage)


def _stand_in(device: Device, tensor: Any, others: Iterable[Operand]) -> Operand:
    """Device memory for a tensor of the host's. One that is passed twice has it once."""
    owner, address, shape, dtype, read_only = import_tensor(tensor)
    buffer = Buffer(device, shape, dtype)
    for other in others:
        if not other.on_host:
            continue
        start, size = other.on_host.address, other.buffer.nbytes
        if (start, size) == (address, buffer.nbytes) and other.on_host.read_only <= read_only:
            return other
        overlaps = max(start, address) < min(start + size, address + buffer.nbytes)
        if overlaps and not (read_only and other.on_host.read_only):
            raise InvalidArgumentError(
                f"two arrays overlap, and each must be copied to {device.info.id}",
                "Pass the whole array, with an offset.",
            )
    return Operand(buffer, buffer._usage, True, HostTensor(owner, address, read_only))


def _is_scalar(value: object) -> bool:
    numpy = sys.modules.get("numpy")
    return bool(numpy and isinstance(value, numpy.number | numpy.bool_ | numpy.void))


def convert(
    device: Device, argument: Any, position: int, others: Iterable[Operand]
) -> tuple[Value, Operand | None]:
    if argument is None or isinstance(argument, bytes):
        return argument, None
    if _is_scalar(argument):
        return argument.tobytes(), None
    if isinstance(argument, Buffer):
        operand = Operand(argument, argument._usage)
    elif not hasattr(argument, "__dlpack__"):
        raise ArrayTypeError(
            f"argument {position} is of type {type(argument).__name__}; a kernel takes NumPy "
            "scalars, bytes, buffers, DLPack tensors and None",
            "Give a number its size, as in numpy.float32(2) or numpy.int32(2).",
        )
    elif argument.__dlpack_device__()[0] in ON_HOST and device.route.backend != "cpu":
        operand = _stand_in(device, argument, others)
    else:
        buffer = Buffer.from_dlpack(device, argument)
        operand = Operand(buffer, buffer._usage, True)
    return operand.buffer._handle, operand


def pattern_of(value: Any, buffer: Buffer) -> bytes:
    """The shortest run of bytes that repeats to give one element of that value."""
    from ._arrays import np

    whole = np.dtype("float32" if buffer.dtype == "bfloat16" else buffer.dtype)
    try:
        element = np.array(value).astype(whole, casting="unsafe").reshape(())
        is_kept = whole.kind in "fc" or element.item() == value
    except (TypeError, ValueError, OverflowError):
        is_kept = False
    if not is_kept or isinstance(value, str | bytes | None):
        raise InvalidArgumentError(f"{value!r} is not a value of {buffer.dtype}")
    data: bytes = element.tobytes()
    if buffer.dtype == "bfloat16":  # which NumPy lacks: float32's upper half, rounded to even
        bits = int.from_bytes(data, sys.byteorder)
        data = ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16 & 0xFFFF).to_bytes(2, sys.byteorder)
    if len(data) > 4 and data != data[:4] * (len(data) // 4):
        raise InvalidArgumentError(
            f"a fill repeats four bytes at most, which cannot make {value!r} of {buffer.dtype}",
            "Use write() instead.",
        )
    return data[:4]
