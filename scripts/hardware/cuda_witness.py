"""Asks CUDA with no code of accel's in between.

Usage: cuda_witness.py list|hold

list prints the UUIDs that CUDA counts, in its order. hold takes some of the first one's memory,
prints its own pid, and waits for the end of its input.
"""

import ctypes
import os
import sys
import uuid
from ctypes import byref, c_int, c_size_t, c_uint64, c_void_p

HELD_BYTES = 256 << 20
NO_DEVICE, INVALID_DEVICE = 100, 101  # what cuInit makes of a mask that leaves nothing
cuda = ctypes.CDLL("libcuda.so.1")


def call(name: str, *arguments: object) -> None:
    result = getattr(cuda, name)(*arguments)
    if result:
        sys.exit(f"{name} returned {result}")


def list_devices() -> None:
    count, device, raw = c_int(), c_int(), ctypes.create_string_buffer(16)
    call("cuDeviceGetCount", byref(count))
    for ordinal in range(count.value):
        call("cuDeviceGet", byref(device), ordinal)
        call("cuDeviceGetUuid_v2", raw, device)
        print(uuid.UUID(bytes=raw.raw))


def hold() -> None:
    context, address = c_void_p(), c_uint64()
    call("cuDevicePrimaryCtxRetain", byref(context), 0)
    call("cuCtxPushCurrent_v2", context)
    call("cuMemAlloc_v2", byref(address), c_size_t(HELD_BYTES))
    print(os.getpid(), flush=True)
    sys.stdin.read()
    call("cuMemFree_v2", address)
    call("cuCtxPopCurrent_v2", None)
    call("cuDevicePrimaryCtxRelease_v2", 0)


if __name__ == "__main__":
    action = {"list": list_devices, "hold": hold}[sys.argv[1]]
    if cuda.cuInit(0) not in (NO_DEVICE, INVALID_DEVICE):
        action()
