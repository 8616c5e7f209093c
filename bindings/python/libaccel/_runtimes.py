"""Questions to the GPU runtimes that this process has loaded already. None is loaded or started."""

from __future__ import annotations

import ctypes
import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from ._errors import DeviceError

if TYPE_CHECKING:
    from ._records import BackendInfo, DeviceInfo

opened: set[str] = set()  # the backends through which this package has opened a GPU
_libraries: dict[str, ctypes.CDLL] = {}


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".so")[0]


def _loaded() -> dict[str, str]:
    """The path of each mapped file, by a name such as libcuda."""
    with open("/proc/self/maps", errors="surrogateescape") as maps:
        paths = {line.rstrip("\n").split(maxsplit=5)[-1] for line in maps}
    return {_stem(path): path for path in paths}


def _library(stem: str) -> ctypes.CDLL | None:
    if stem not in _libraries:
        # A driver that was upgraded meanwhile has lost its file, but still answers to its soname.
        name = "libcuda.so.1" if stem == "libcuda" else _loaded().get(stem)
        if name:
            with suppress(OSError):
                _libraries[stem] = ctypes.CDLL(name, os.RTLD_NOLOAD)
    return _libraries.get(stem)


def _has_open(prefix: str) -> bool:
    for number in os.listdir("/proc/self/fd"):
        with suppress(OSError):  # closed meanwhile, as the listing's own is
            if os.readlink(f"/proc/self/fd/{number}").startswith(prefix):
                return True
    return False


def _cuda_count() -> int | None:
    """None until cuInit has run."""
    cuda, count = _library("libcuda"), ctypes.c_int()
    return count.value if cuda and cuda.cuDeviceGetCount(ctypes.byref(count)) == 0 else None


def _rocm_has_started() -> bool:
    """Any call to HIP would start it. A lease alone may have /dev/kfd open, but no render node."""
    return _has_open("/dev/kfd") and _has_open("/dev/dri/")


def has_started(backend: BackendInfo) -> bool:
    """Whether it has read its masks. Importing a framework loads a runtime, but no more."""
    loaded = _loaded()
    if backend.name in opened:
        return True
    if backend.name == "cuda":
        return _cuda_count() is not None or "libnvidia-opencl" in loaded
    if backend.name == "hip":
        return _rocm_has_started()
    if backend.name == "level_zero":
        return bool({"libze_intel_gpu", "libigdrcl"} & set(loaded)) and _has_open("/dev/dri/")
    return bool(backend.library) and _stem(backend.library or "") in loaded


def torch_has_started() -> bool:
    modules = (getattr(sys.modules.get("torch"), name, None) for name in ("cuda", "xpu"))
    return any(getattr(module, "is_initialized", bool)() for module in modules)


def numbers_of(info: DeviceInfo, backend: str) -> list[int] | None:
    """What a started runtime calls the device, whatever the masks say by now. None if unknown."""
    if backend == "cuda" and info.uuid and (cuda := _library("libcuda")):
        count = _cuda_count()
        if count is None:
            return None
        get_uuid = getattr(cuda, "cuDeviceGetUuid_v2", cuda.cuDeviceGetUuid)
        wanted, uuid = info.uuid.replace("-", "").lower(), ctypes.create_string_buffer(16)
        return [
            n for n in range(count) if get_uuid(uuid, n) == 0 and wanted.endswith(uuid.raw.hex())
        ]
    is_whole_card = info.pci and info.partition is None
    if backend == "hip" and is_whole_card and _rocm_has_started():
        hip, number = _library("libamdhip64"), ctypes.c_int()
        if hip:
            failed = hip.hipDeviceGetByPCIBusId(ctypes.byref(number), str(info.pci).encode())
            return [] if failed else [number.value]
    return None


def finish_all_work(backend: str, context: int, index: int) -> None:
    """Waits for every stream of an open CUDA or HIP device."""
    if backend == "cuda" and (cuda := _library("libcuda")):
        error = cuda.cuCtxPushCurrent_v2(ctypes.c_void_p(context))
        if not error:
            error = cuda.cuCtxSynchronize()
            cuda.cuCtxPopCurrent_v2(ctypes.byref(ctypes.c_void_p()))
    elif backend == "hip" and (hip := _library("libamdhip64")):
        before = ctypes.c_int()
        error = hip.hipGetDevice(ctypes.byref(before)) or hip.hipSetDevice(index)
        if not error:
            error = hip.hipDeviceSynchronize()
            hip.hipSetDevice(before)
    else:
        raise DeviceError(f"cannot wait for other work: {backend}'s library is no longer in reach")
    if error:
        raise DeviceError(f"other work on the device has failed, with {backend}'s error {error}")
