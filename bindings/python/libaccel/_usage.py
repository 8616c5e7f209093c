"""Which queues have work on a buffer, so that reading it, or freeing its tensor, can wait."""

from __future__ import annotations

from contextlib import suppress
from weakref import ref

from . import _native
from ._calls import sliced
from ._errors import DeviceLostError, ForkedError, TimedOutError
from ._resource import Resource


def _is_idle(queue: _native.Handle) -> bool:
    with suppress(TimedOutError):
        _native.queue_wait(queue, 0)
        return True
    return False


class Usage:
    def __init__(self) -> None:
        # Each key is a second reference, since a queue's work goes on after it is closed.
        self._queues: dict[_native.Handle, ref[Resource]] = {}

    def note(self, queue: Resource, reference: _native.Handle) -> None:
        if reference in self._queues:
            return
        self._queues[reference] = ref(queue)
        for earlier, weak in list(self._queues.items()):
            user = weak()
            if (user is None or user.closed) and _is_idle(earlier):
                self._queues.pop(earlier, None)

    def wait(self) -> None:
        for queue in list(self._queues):
            wait_for(queue, None)


class TensorUsage(Usage):
    """Also keeps a framework's tensor alive, until the work on it is done."""

    def __init__(self, tensor: object) -> None:
        super().__init__()
        self._tensor = tensor

    def __del__(self) -> None:
        for queue in self._queues:
            with suppress(DeviceLostError, ForkedError):
                _native.queue_wait(queue)


def wait_for(queue: _native.Handle, timeout: float | None) -> None:
    sliced(lambda ms: _native.queue_wait(queue, ms), timeout, "the queue's work was not done")
