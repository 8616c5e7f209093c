"""What devices, models, streams and buffers have in common."""

from __future__ import annotations

from weakref import WeakSet

from ._calls import interruptible
from ._native import Handle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn, Self


class Resource:
    """Closed by close(), by the end of a `with` block, with a parent, or when it is collected."""

    def __init__(self, handle: Handle, *parents: Resource) -> None:
        self._handle = handle
        self._children: WeakSet[Resource] = WeakSet()
        self._companion: object = None  # kept alive until this is closed
        self._parents = parents  # so that a grandparent can still reach this
        for parent in parents:
            parent._children.add(self)
        if any(parent.closed for parent in parents):  # by another thread, meanwhile
            handle.close()

    @property
    def closed(self) -> bool:
        return self._handle.is_closed()

    def close(self) -> None:
        """Closes this and all that was made from it. A call under way in another thread keeps
        what it uses until it returns."""
        interruptible(self._close)

    def _close(self) -> None:
        self._handle.close()
        self._companion = None
        while True:
            try:
                child = self._children.pop()
            except KeyError:
                return
            child._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} belongs to its process, and cannot be copied")
