"""NumPy arrays as the library wants them. Only models and copies import this, and so NumPy."""

from __future__ import annotations

from typing import Any, TypeAlias

from ._errors import ArrayShapeError, ArrayTypeError

try:
    import numpy as np
    from numpy.typing import NDArray
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"{error}; libaccel needs it for arrays: pip install numpy") from None

Array: TypeAlias = NDArray[Any]
__all__ = ["Array", "as_array", "check_shape", "dense", "np", "same_but_for_ones"]


def as_array(value: Any, what: str) -> Array:
    """Shares the memory of an array, a DLPack tensor on the host, or a buffer object."""
    if isinstance(value, np.ndarray):
        return value
    try:
        if hasattr(value, "__dlpack__"):
            return np.from_dlpack(value)
        return np.asarray(memoryview(value) if isinstance(value, bytes) else value)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise ArrayTypeError(f"{what} is not an array in the host's memory: {error}") from error


def dense(array: Array) -> Array:
    """The array itself, unless it has gaps or is misaligned."""
    flags = array.flags
    return array if flags.c_contiguous and flags.aligned else array.copy(order="C")


def same_but_for_ones(shape: tuple[int, ...], other: tuple[int, ...]) -> bool:
    return [n for n in shape if n != 1] == [n for n in other if n != 1]


def check_shape(shape: tuple[int, ...], wanted: tuple[int, ...], what: str) -> None:
    """Dimensions of size 1, such as a batch, make no difference."""
    if shape != wanted and not same_but_for_ones(shape, wanted):
        raise ArrayShapeError(f"{what} must have the shape {wanted}, not {shape}")
