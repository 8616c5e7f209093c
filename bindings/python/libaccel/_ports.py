"""A model's tensors as the caller sees them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ._arrays import Array, as_array, dense, np, same_but_for_ones
from ._errors import ArrayShapeError, ArrayTypeError, InvalidArgumentError
from ._records import Tensor

LAYOUTS = ("plain", "nhwc", "nchw")  # accel_layout
TYPES = (
    "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "float16", "detection",
    "bool", "bfloat16", "float64", "uint32", "uint64",
)  # fmt: skip
BOX = [(name, "float32") for name in ("x_min", "y_min", "x_max", "y_max", "score")]
STAND_INS: dict[str, Any] = {"detection": [*BOX, ("class_id", "int32")], "bfloat16": "uint16"}


def dtypes_for(tensors: Sequence[Tensor]) -> dict[str, np.dtype[Any]]:
    """The dtype of each accel_type. NumPy has no bfloat16 of its own."""
    dtypes = {name: np.dtype(STAND_INS.get(name, name)) for name in TYPES}
    if any(tensor.type == "bfloat16" for tensor in tensors):
        import importlib

        try:
            dtypes["bfloat16"] = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
        except ImportError:
            return dtypes
    return dtypes


class Port:
    def __init__(self, tensor: Tensor, layout: int, dtypes: Mapping[str, np.dtype[Any]]) -> None:
        self.what = f'the tensor "{tensor.name}"'
        self.any_rank = tensor.any_rank
        self.layout = layout if tensor.layout != "plain" else 0
        self.widens = tensor.type == "bfloat16" and dtypes["bfloat16"] == dtypes["uint16"]
        order = list(range(len(tensor.shape)))
        if self.layout and LAYOUTS[layout] != tensor.layout:
            rest = [*order[2:], 1] if tensor.layout == "nchw" else [order[-1], *order[1:-1]]
            order = [0, *rest]
        self.order = order
        self.is_plain = order == sorted(order) and not self.widens
        self.frame_shape = tuple(tensor.shape[at] for at in order)
        self.allowed = tuple(tensor.open_dimensions[at] or tensor.shape[at] for at in order)
        names = [] if self.widens else [tensor.type]
        if "float" in tensor.type or tensor.scale or tensor.layout != "plain":
            names += ["float32", "uint8"]
        elif tensor.type == "bool":
            names += ["uint8"]
        self.accepted = {dtypes[name]: TYPES.index(name) for name in names}

    def read(self, value: object) -> tuple[Array, int, int]:
        array = as_array(value, self.what)
        if array.dtype not in self.accepted:
            raise ArrayTypeError(
                f"{self.what} takes {' or '.join(map(str, self.accepted))}, not {array.dtype}",
                f'Convert it, as with array.astype("{next(iter(self.accepted))}").',
            )
        array = dense(array)
        if not self._takes(array.shape):
            array = array.reshape(self._frame_shape_for(array.shape))
        return array, self.accepted[array.dtype], self.layout

    def _takes(self, shape: tuple[int, ...]) -> bool:
        pairs = zip(shape, self.allowed, strict=False)
        fits = all(size == wanted or isinstance(wanted, str) for size, wanted in pairs)
        return self.any_rank or (len(shape) == len(self.allowed) and fits)

    def _frame_shape_for(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """One frame may come without its dimensions of size 1, where that is not ambiguous."""
        sizes = tuple(size for size in self.frame_shape if size is not None)
        if len(sizes) == len(self.frame_shape) and same_but_for_ones(shape, sizes):
            return sizes
        allowed = ", ".join(map(str, self.allowed)) + "," * (len(self.allowed) == 1)
        raise ArrayShapeError(f"{self.what} must have the shape ({allowed}), not {shape}")

    def present(self, array: Array) -> Array:
        """An output in the caller's layout, and in a type that NumPy has."""
        if self.widens:
            array = np.asarray(array.astype("uint32") << np.uint32(16)).view("float32")
        if self.order != sorted(self.order):
            array = array.transpose(self.order).copy()
        return array


def in_order(named: Mapping[Any, object], names: Sequence[str]) -> tuple[object, ...]:
    listed = f"its inputs are: {', '.join(names)}"
    for name in named:
        if name not in names:
            from difflib import get_close_matches

            near = get_close_matches(str(name), names, 1)
            raise InvalidArgumentError(
                f'the model has no input "{name}"; {listed}',
                f'Did you mean "{near[0]}"?' if near else None,
            )
    for name in names:
        if name not in named:
            raise InvalidArgumentError(f'the model was given no array for "{name}"; {listed}')
    return tuple(named[name] for name in names)
