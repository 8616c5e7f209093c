"""Queues, events and recorded lists."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from . import _native
from ._buffer import Buffer
from ._calls import interruptible, sliced, whole_number
from ._device import Device, handle_of
from ._errors import ClosedError, InvalidArgumentError
from ._kernel import Kernel
from ._operands import Operand, Shape, convert, launch_of, operand_of, pattern_of
from ._resource import Resource
from ._usage import wait_for

if TYPE_CHECKING:
    from typing import Unpack

T = TypeVar("T")
Operands = dict[int, Operand]  # by their position in a command


def _handle_of(value: object, kind: type[Resource]) -> _native.Handle:
    if not isinstance(value, kind):
        raise InvalidArgumentError(f"expected a {kind.__name__}, not {type(value).__name__}")
    return value._handle


class _Commands(Resource, Generic[T]):
    """What a queue does and a list records."""

    device: Device

    def _add(self, command: Callable[[], None], operands: Operands) -> T:
        raise NotImplementedError

    def _earlier_operands(self) -> Iterable[Operand]:
        return ()

    def launch(self, kernel: Kernel, *arguments: object, **shape: Unpack[Shape]) -> T:
        """Each argument is a NumPy scalar, bytes, a Buffer, a DLPack tensor, or None for NULL.

        Give either threads, which leaves the block's size to the backend, or grid and block.
        """
        head = (self._handle, _handle_of(kernel, Kernel), launch_of(shape))
        values = []
        operands: Operands = {}
        for position, argument in enumerate(arguments):
            others = chain(operands.values(), self._earlier_operands())
            value, operand = convert(self.device, argument, position, others)
            values.append(value)
            if operand:
                operands[position] = operand
        return self._add(partial(_native.command_launch, *head, tuple(values)), operands)

    def fill(self, buffer: Buffer, value: Any) -> T:
        """Sets every element."""
        operands = {0: operand_of(buffer, "what is filled")}
        buffer._check_writable()
        pattern = pattern_of(value, buffer)
        return self._add(
            partial(_native.command_fill, self._handle, buffer._handle, pattern), operands
        )

    def copy(self, to: Buffer, source: Buffer) -> T:
        """Copies a buffer that has the same shape and type."""
        operands = {0: operand_of(to, "the destination"), 1: operand_of(source, "the source")}
        to._check_source(source)
        return self._add(
            partial(_native.command_copy, self._handle, to._handle, source._handle), operands
        )


class Queue(_Commands[None]):
    """Work that a device does in order, while Python goes on.

    Work that has a framework's tensor as an argument is done when its call returns. With
    timing=True the queue's events note the time.
    """

    def __init__(self, device: Device, *, timing: bool = False) -> None:
        flags = _native.QUEUE_TIMING if timing else 0
        handle = interruptible(_native.queue_create, handle_of(device, "a queue"), flags)
        reference = _native.queue_retain(handle)
        super().__init__(handle, device)
        self.device = device
        self._companion = reference

    def __repr__(self) -> str:
        return f"<Queue on {self.device.info.id}>"

    def _add(self, command: Callable[[], None], operands: Operands) -> None:
        self._run(command, operands.values())

    def _run(self, command: Callable[[], None], operands: Collection[Operand]) -> None:
        reference = self._companion
        if not isinstance(reference, _native.Handle):
            raise ClosedError("the queue is closed")
        for operand in operands:
            if not operand.buffer.closed:
                operand.buffer._wait_for_frameworks()
            operand.usage.note(self, reference)
        if not any(operand.is_tensor for operand in operands):
            return command()

        def run_to_the_end() -> None:
            for operand in operands:
                operand.copy_in(reference)
            command()
            for operand in operands:
                operand.copy_out(reference)
            _native.queue_wait(reference)

        interruptible(run_to_the_end)

    def submit(self, recorded: RecordedList) -> None:
        command = partial(_native.queue_submit, self._handle, _handle_of(recorded, RecordedList))
        self._run(command, recorded._all_operands())

    def wait(self, timeout: float | None = None) -> None:
        """Waits for the work so far. After TimedOutError the work goes on."""
        wait_for(self._handle, timeout)

    def record(self) -> Event:
        """An event that is reached when the work so far is done."""
        return Event(_native.queue_record(self._handle), self.device)

    def after(self, event: Event) -> None:
        """Holds later work back until the event, which may be another device's, is reached."""
        handles = (self._handle, _handle_of(event, Event))
        if event.device is self.device:
            _native.queue_after(*handles)
        else:
            interruptible(_native.queue_after, *handles)

    @property
    def native(self) -> int:
        """The vendor's own stream or queue."""
        return _native.queue_native(self._handle)


class Event(Resource):
    """One point in a queue's work, from Queue.record."""

    def __init__(self, handle: _native.Handle, device: Device) -> None:
        super().__init__(handle, device)
        self.device = device

    @property
    def reached(self) -> bool:
        return _native.event_query(self._handle)

    def wait(self, timeout: float | None = None) -> None:
        sliced(partial(_native.event_wait, self._handle), timeout, "the event was not reached")

    def fileno(self) -> int:
        """A descriptor for select or asyncio, which becomes readable when the work has ended."""
        return _native.event_descriptor(self._handle)

    def seconds_since(self, start: Event) -> float:
        """The device's time between two events that queues with timing=True have reached."""
        return _native.event_elapsed(_handle_of(start, Event), self._handle) / 1e9


class RecordedList(_Commands[int]):
    """Commands for Queue.submit, which keep their kernels, buffers and tensors alive.

    launch, fill and copy each add a step, and return its number.
    """

    def __init__(self, device: Device) -> None:
        on = handle_of(device, "a list")
        self._steps: list[Operands] = []
        self._distinct: list[Operand] | None = []
        self._lock = threading.RLock()
        super().__init__(_native.list_create(on, self._steps), device)
        self.device = device

    def __len__(self) -> int:
        return _native.list_length(self._handle)

    def __repr__(self) -> str:
        return f"<RecordedList on {self.device.info.id}>"

    def _close(self) -> None:
        super()._close()
        self._steps, self._distinct = [], None  # the handle has the old ones while it needs them

    def _all_operands(self) -> list[Operand]:
        with self._lock:
            if self._distinct is None:
                every = (operand for step in self._steps for operand in step.values())
                self._distinct = list({(id(o.usage), o.is_tensor): o for o in every}.values())
            return self._distinct

    def _earlier_operands(self) -> Iterable[Operand]:
        yield from self._all_operands()

    def _add(self, command: Callable[[], None], operands: Operands) -> int:
        with self._lock:
            command()
            self._steps.append(operands)
            self._distinct = None
            return len(self._steps) - 1

    def set_argument(self, step: int, position: int, argument: object) -> None:
        """Changes one argument of a launch, for the runs that are submitted from now on."""
        step, position = whole_number(step, "step", 0), whole_number(position, "position", 0)
        with self._lock:
            steps = self._steps
            others = (
                operand
                for number, operands in enumerate(steps)
                for place, operand in operands.items()
                if (number, place) != (step, position)
            )
            value, operand = convert(self.device, argument, position, others)
            _native.list_set_argument(self._handle, step, position, (value,))
            if steps[step].pop(position, None) or operand:
                self._distinct = None
            if operand:
                steps[step][position] = operand

    def set_shape(self, step: int, **shape: Unpack[Shape]) -> None:
        """Changes the threads, or the grid and the block, of a launch."""
        _native.list_set_launch(self._handle, whole_number(step, "step", 0), launch_of(shape))
