from collections.abc import Callable
from typing import Any, TypeAlias, final

from ._records import (
    BackendInfo,
    DeviceInfo,
    FileInfo,
    Finding,
    Judgement,
    LayerCheck,
    Lease,
    Placement,
    Route,
    Tensor,
    Verdict,
)

Frame: TypeAlias = tuple[tuple[Any, int, int], ...]  # array, accel_type, accel_layout
Described: TypeAlias = tuple[Tensor, list[str | None], int]  # with open_dimensions and any_rank
# settings, frame_timeout_ms, pixel_mean, pixel_std, runtime, precision, flags
ModelOptions: TypeAlias = tuple[
    tuple[str, ...], int, tuple[float, ...], tuple[float, ...], str | None, int, int
]
Sources: TypeAlias = tuple[tuple[bytes, tuple[float, ...], tuple[float, ...]], ...]  # as in C
_Judged: TypeAlias = tuple[Verdict, list[tuple[FileInfo, list[Judgement]]]]

VERSION: str
FOREVER: int
LOAD_NO_CACHE: int
LOAD_RAW_OUTPUTS: int
CONTEXT_NO_PROBE: int
CONTEXT_IGNORE_DAEMON: int
INVENTORY_PROBE: int
INVENTORY_WAKE: int
INVENTORY_TELEMETRY: int
INVENTORY_TOPOLOGY: int
INVENTORY_DIAGNOSE: int
COUNT_ALL: int
COUNT_DEFAULT: int
COUNT_LISTING: int
ACQUIRE_NO_OPEN: int
ACQUIRE_BY_RANK: int
ACQUIRE_ALLOW_BUSY: int
CONTENTS_NO_FOLLOW: int
CHECK_OWN_VENDOR: int

@final
class Handle:
    def close(self) -> None: ...
    def is_closed(self) -> bool: ...

def context_create(
    variables: tuple[bytes, ...],
    flags: int,
    root: bytes | None,
    plugin_path: bytes | None,
    backends: str | None,
    lock_dir: bytes | None,
    probe_timeout_ms: int,
    /,
) -> Handle: ...
def inventory_create(context: Handle, flags: int, /) -> Handle: ...
def inventory_sample(inventory: Handle, /) -> Handle: ...
def inventory_describe(inventory: Handle, /) -> tuple[list[DeviceInfo], list[BackendInfo]]: ...
def inventory_diagnosis(
    inventory: Handle, /
) -> tuple[list[Finding], list[tuple[str, list[LayerCheck]]]]: ...
def selection_create(inventory: Handle, selector: str | None, count: int, /) -> Handle: ...
def selection_describe(selection: Handle, /) -> tuple[list[DeviceInfo], str | None]: ...
def selection_inventory(selection: Handle, /) -> Handle: ...
def acquire_set(
    context: Handle,
    selector: str | None,
    count: int,
    flags: int,
    lease: int,
    wait_ms: int,
    rank: int,
    rank_count: int,
    route: str | None,
    waiting: Callable[[str], bool],
    /,
) -> Handle: ...
def selection_device(selection: Handle, position: int, /) -> Handle: ...
def device_describe(device: Handle, /) -> tuple[Route, Lease, int, str | None]: ...
def device_context(device: Handle, /) -> int: ...
def handover_variables(selection: Handle, numbers: bool, /) -> list[tuple[bytes, bytes | None]]: ...
def contents_read(context: Handle, paths: tuple[bytes, ...], flags: int, /) -> Handle: ...
def check_arch(contents: Handle, arch: str, driver: str | None, /) -> _Judged: ...
def check_devices(
    contents: Handle, inventory: Handle, positions: tuple[int, ...], flags: int, /
) -> _Judged: ...
def model_acquire(
    request: tuple[Any, ...], files: bytes | Sources, options: ModelOptions, /
) -> Handle: ...
def model_load(
    devices: tuple[Handle, ...],
    files: bytes | Sources | None,
    data: object,
    options: ModelOptions,
    /,
) -> Handle: ...
def model_tensors(model: Handle, /) -> tuple[list[Described], list[Described]]: ...
def model_describe(
    model: Handle, /
) -> tuple[list[Placement], list[tuple[bytes, bytes]], str | None]: ...
def model_devices(model: Handle, /) -> list[Handle]: ...
def model_progress(model: Handle, /) -> list[tuple[int, str | None]]: ...
def model_run(
    model: Handle, numpy: tuple[Any, ...], inputs: tuple[Any, ...], plain: bool, timeout_ms: int, /
) -> list[Any] | None: ...
def stream_create(model: Handle, capacity: int, /) -> Handle: ...
def stream_fill(stream: Handle, /) -> tuple[int, int]: ...
def stream_descriptor(stream: Handle, /) -> int: ...
def stream_submit(stream: Handle, inputs: Frame, tag: int, timeout_ms: int, /) -> None: ...
def stream_receive(
    stream: Handle, numpy: tuple[Any, ...], count: int, timeout_ms: int, /
) -> tuple[str | None, list[Any], int, int, int]: ...
def stream_finish(stream: Handle, /) -> None: ...
def queue_create(device: Handle, /) -> Handle: ...
def queue_native(queue: Handle, /) -> int: ...
def queue_wait(queue: Handle, /) -> None: ...
def buffer_create(device: Handle, kind: int, size: int, /) -> Handle: ...
def buffer_adopt(
    device: Handle, address: int, size: int, on_host: bool, read_only: bool, owner: object, /
) -> Handle: ...
def buffer_addresses(buffer: Handle, /) -> tuple[int, int]: ...
def buffer_read(queue: Handle, buffer: Handle, array: object, /) -> None: ...
def buffer_write(queue: Handle, buffer: Handle, array: object, /) -> None: ...
def buffer_copy(queue: Handle, to: Handle, source: Handle, /) -> None: ...
def dlpack_export(
    buffer: Handle,
    address: int,
    device: tuple[int, int],
    element: tuple[int, int],
    shape: tuple[int, ...],
    versioned: bool,
    read_only: bool,
    /,
) -> object: ...
def dlpack_import(
    capsule: object, /
) -> tuple[object, int, tuple[int, int, int], list[int], int, int]: ...
