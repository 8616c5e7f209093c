"""Streams of frames, for threads and for asyncio."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from . import _calls, _native
from ._arrays import Array
from ._calls import whole_number
from ._device import Device
from ._errors import DeviceError, FinishedError, TimedOutError
from ._resource import Resource

if TYPE_CHECKING:
    from ._model import Model

T = TypeVar("T")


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
        self._sleepers: set[Callable[[], object]] = set()  # each wakes a task
        super().__init__(handle, model)

    def _close(self) -> None:
        super()._close()
        self._wake_tasks()

    def fileno(self) -> int:
        """A descriptor for select or poll, which is readable while receive would not wait."""
        return _native.stream_descriptor(self._handle)

    @property
    def pending(self) -> int:
        """Frames submitted and not yet received. At capacity, submit blocks."""
        return _native.stream_fill(self._handle)[0]

    def submit(self, *inputs: object, tag: int | None = None, timeout: float | None = None) -> int:
        """Copies a frame into the stream. Returns its tag, which by default counts from 0."""
        return _calls.sliced(self._submitter(inputs, tag), timeout, "the stream had no room")

    async def submit_async(self, *inputs: object, tag: int | None = None) -> int:
        """As submit, but other tasks run while the stream is full."""
        return await self._retry(self._submitter(inputs, tag), polls=False)

    def _submitter(self, inputs: tuple[object, ...], tag: int | None) -> Callable[[int], int]:
        frame = self._model._read(inputs)
        number = next(self._tags) if tag is None else whole_number(tag, "tag", 0, 2**64 - 1)

        def submit(timeout_ms: int) -> int:
            _native.stream_submit(self._handle, frame, number, timeout_ms)
            return number

        return submit

    def receive(self, timeout: float | None = None) -> Result:
        """The oldest frame's result. If that frame failed, raises DeviceError with its tag."""
        return _calls.sliced(self._receive, timeout, "no result came")

    async def receive_async(self) -> Result:
        """As receive, but other tasks run meanwhile. If it is cancelled, no result is lost."""
        return await self._retry(self._receive, polls=True)

    def _receive(self, timeout_ms: int) -> Result:
        model = self._model
        failure, outputs, tag, position, latency_us = _native.stream_receive(
            self._handle, model._numpy, len(model._out), timeout_ms
        )
        self._wake_tasks()
        if failure is not None:
            error = DeviceError(failure)
            error.tag = tag
            raise error
        return Result(model._present(outputs), tag, model.devices[position], latency_us / 1e6)

    def finish(self) -> None:
        """Says that no more frames will come."""
        _native.stream_finish(self._handle)
        self._wake_tasks()

    def _wake_tasks(self) -> None:
        for wake in self._sleepers.copy():
            with suppress(RuntimeError):  # its loop was closed with the task still waiting
                wake()

    async def _retry(self, attempt: Callable[[int], T], polls: bool) -> T:
        """Tries again after each receive, finish or close; and if it polls, for each result."""
        import asyncio

        with suppress(TimedOutError):
            return attempt(0)
        loop = asyncio.get_running_loop()
        changed = asyncio.Event()
        with ExitStack() as undo:
            wake = partial(loop.call_soon_threadsafe, changed.set)
            self._sleepers.add(wake)
            undo.callback(self._sleepers.discard, wake)
            if polls:
                # A loop has one reader for each descriptor, and the stream may close its own.
                descriptor = os.dup(self.fileno())
                undo.callback(os.close, descriptor)
                loop.add_reader(descriptor, changed.set)
                undo.callback(loop.remove_reader, descriptor)
            while True:
                with suppress(TimedOutError):
                    return attempt(0)
                await changed.wait()
                changed.clear()

    def __iter__(self) -> Stream:
        return self

    def __next__(self) -> Result:
        try:
            return self.receive()
        except FinishedError:
            raise StopIteration from None

    def __aiter__(self) -> Stream:
        return self

    async def __anext__(self) -> Result:
        try:
            return await self.receive_async()
        except FinishedError:
            raise StopAsyncIteration from None
