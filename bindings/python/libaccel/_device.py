"""Acquiring devices."""

from __future__ import annotations

import os

from . import _masks, _native
from ._calls import choice, interruptible, milliseconds, whole_number
from ._errors import BusyError, InvalidArgumentError, NoMatchError, TooLateError, UnsupportedError
from ._inventory import Context, Inventory, add_remedy, native_count, open_context, scan
from ._resource import Resource

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import TypedDict, Unpack

    from ._inventory import Count
    from ._records import DeviceInfo, Lease

    class Options(TypedDict, total=False):
        lease: Lease
        wait: bool | float
        on_wait: Callable[[str], object] | None
        open: bool
        rank: tuple[int, int] | None
        context: Context | None


LEASES = ("shared", "none", "exclusive")  # accel_lease_mode
TORCH_TYPES = {"cuda": "cuda", "hip": "cuda", "level_zero": "xpu"}

_reserved: dict[tuple[int, str | None, Count], DeviceSet] = {}  # by process and request


class Device(Resource):
    """A chosen device, which is leased until it is closed."""

    def __init__(
        self,
        handle: _native.Handle,
        info: DeviceInfo,
        explanation: str | None,
        context: Context | None,
    ) -> None:
        super().__init__(handle)
        self.info = info
        self.explanation = explanation
        self.route, _, is_open, self.model_extension = _native.device_describe(handle)
        self.is_open = bool(is_open)
        self._context = context
        self._sampled: Inventory | None = None
        self._queue: Resource | None = None  # for its buffers

    def __repr__(self) -> str:
        return f"<Device {self.info.id} {self.info.name!r}{' closed' if self.closed else ''}>"

    @property
    def lease(self) -> Lease:
        """The lease that is really held: none for the CPU, or in a forked child."""
        return _native.device_describe(self._handle)[1]

    def telemetry(self) -> DeviceInfo:
        """The device as it is now: memory_free, utilization, temperature, power and holders."""
        if self._sampled:
            self._sampled = self._sampled.sample()
        else:
            self._sampled = scan(probe=True, telemetry=True, context=self._context)
        info = self._find(self._sampled)
        if info is None:
            raise NoMatchError(f"{self.info.id} is no longer on this machine")
        return info

    @property
    def index(self) -> int:
        """The number that the vendor's runtime accepts for it, under the masks now in force."""
        if self.is_open and self.route.device_index is not None:
            return self.route.device_index
        for probe in (False, True):
            info = self._find(scan(probe=probe, wake=probe, context=self._context))
            for route in info.routes if info else ():
                if route.backend == self.route.backend and route.device_index is not None:
                    return route.device_index
        reason = info and info.reason
        raise UnsupportedError(
            f"{self.info.id} has no known number in {self.route.backend}"
            + (f": {reason.message}" if reason else ""),
            reason.remedy if reason else None,
        )

    @property
    def torch_device(self) -> str:
        """What PyTorch calls it: "cuda:1" (AMD's too), "xpu:0" or "cpu"."""
        if self.route.backend in TORCH_TYPES:
            return f"{TORCH_TYPES[self.route.backend]}:{self.index}"
        if self.info.kind == "cpu":
            return "cpu"
        raise UnsupportedError(
            f"PyTorch has no device for {self.info.id}, which was chosen as {self.route.backend}",
            'Select "gpu else cpu".',
        )

    def _find(self, devices: Iterable[DeviceInfo]) -> DeviceInfo | None:
        return next((info for info in devices if info.id == self.info.id), None)


class DeviceSet(Resource):
    """Devices of one backend that were acquired together, best first."""

    def __init__(self, handle: _native.Handle, context: Context | None) -> None:
        super().__init__(handle)
        infos, self.explanation = _native.selection_describe(handle)
        self._devices = [
            Device(_native.selection_device(handle, position), info, self.explanation, context)
            for position, info in enumerate(infos)
        ]
        self._children.update(self._devices)

    def __len__(self) -> int:
        return len(self._devices)

    def __iter__(self) -> Iterator[Device]:
        return iter(self._devices)

    def __getitem__(self, position: int) -> Device:
        return self._devices[position]

    def __repr__(self) -> str:
        return f"DeviceSet({self._devices})"

    def variables(self) -> dict[str, str | None]:
        """The variables under which every runtime sees just these devices. None means unset."""
        pairs = _native.handover_variables(self._handle)
        return {os.fsdecode(k): None if v is None else os.fsdecode(v) for k, v in pairs}

    def environment(self) -> dict[str, str]:
        """This process's environment with those variables, for subprocess's env=."""
        merged = {**os.environ, **self.variables()}
        return {name: value for name, value in merged.items() if value is not None}

    def set_masks(self) -> None:
        """Hides every other device from this process and its children.

        Raises TooLateError if a framework or a vendor's runtime is already loaded.
        """
        _masks.apply(self.variables(), Inventory(_native.selection_inventory(self._handle)))


def acquire_set(
    selector: str | None = None,
    count: Count = None,
    *,
    lease: Lease = "shared",
    wait: bool | float = False,
    on_wait: Callable[[str], object] | None = None,
    open: bool = True,
    rank: tuple[int, int] | None = None,
    context: Context | None = None,
) -> DeviceSet:
    """Chooses, leases and opens devices, all or none.

    count is a number or "all"; by default as many as the selector lists, or one. wait is True or a
    number of seconds. on_wait is told what is in the way whenever that changes, perhaps on another
    thread. With open=False no runtime is loaded. rank is (local rank, number of local ranks).
    """
    wanted = native_count(count, _native.COUNT_DEFAULT)
    mode = choice(lease, "lease", LEASES)
    wait_ms = milliseconds(None if wait is True else wait, "wait")
    flags = (0 if open else _native.ACQUIRE_NO_OPEN) | (_native.ACQUIRE_BY_RANK if rank else 0)
    own_rank, ranks = (whole_number(number, "rank", 0) for number in rank or (0, 0))
    reasons = [""]
    stops: list[BaseException | None] = []

    def waiting(why: str) -> bool:
        if on_wait and why != reasons[0] and not stops:
            reasons[0] = why
            try:
                on_wait(why)
            except BaseException as error:
                stops.append(error)
        return bool(stops)

    request = (open_context(context), selector, wanted, flags, mode, wait_ms, own_rank, ranks)
    try:
        return DeviceSet(interruptible(_native.acquire_set, *request, waiting), context)
    except (NoMatchError, BusyError) as error:
        if stops and stops[0]:
            raise stops[0] from None
        add_remedy(error, scan(context=context))
        if isinstance(error, BusyError) and not error.remedy:
            error.remedy = "Pass wait=True to wait for as long as it takes."
        raise
    finally:
        stops.append(None)  # after Ctrl-C, this takes the request out of the queue


def acquire(selector: str | None = None, **options: Unpack[Options]) -> Device:
    """Chooses, leases and opens the best device. The options are those of acquire_set."""
    devices = acquire_set(selector, 1, **options)
    devices._handle.close()
    return devices[0]


def reserve(
    selector: str | None = None, count: Count = None, **options: Unpack[Options]
) -> DeviceSet:
    """Does for this process what accel-run does for a command: leases devices, exclusively unless
    told otherwise, and hides the rest. Call it before importing a framework.

    The lease lasts until the process ends or the set is closed. Until then, the same selector and
    count give the same set.
    """
    if options.get("open"):
        raise InvalidArgumentError("reserve cannot open the devices, as that would fix the masks")
    request = (os.getpid(), selector, count)
    for earlier, devices in list(_reserved.items()):
        if earlier[0] != os.getpid() or devices.closed:
            continue
        if earlier == request:
            return devices
        raise TooLateError(
            f"this process has already reserved {', '.join(d.info.id for d in devices)}, and "
            "hidden every other device",
            "Reserve all that it needs in one call, or start it again.",
        )
    if _masks.HANDED_OVER not in os.environ:
        _masks.check_frameworks()  # before any wait
    defaults: Options = {"lease": "exclusive", "open": False}
    devices = acquire_set(selector, count, **(defaults | options))
    try:
        devices.set_masks()
    except BaseException:
        devices.close()
        raise
    _reserved[request] = devices
    return devices
