"""Shares a device, a stream and tensors with PyTorch, and checks that PyTorch is left as it was.

Usage: torch_interplay.py LIBACCEL before|after

The second word says whether accel opens its device before or after `import torch`. Without a GPU
that PyTorch can use, the same steps run on the CPU. It calls the C API, through ctypes.
"""

import ctypes
import importlib
import subprocess
import sys
from ctypes import byref, c_float, c_int64, c_size_t, c_uint32, c_void_p
from typing import Any

COUNT = 1 << 16
IS_BUFFER = c_size_t(-1).value
ASK_TORCH = """
import torch
count = torch.cuda.device_count()
print(f"{'hip' if torch.version.hip else 'cuda'}:{count - 1}" if count else "cpu:0")
"""


class Argument(ctypes.Structure):
    _fields_ = (("value", c_void_p), ("bytes", c_size_t))


class Accel:
    """Calls the library, and keeps each handle that it makes until release()."""

    def __init__(self, path: str) -> None:
        self.library = ctypes.CDLL(path)
        self.library.accel_last_error.restype = ctypes.c_char_p
        self.handles: list[tuple[str, c_void_p]] = []

    def call(self, name: str, *arguments: object) -> None:
        if getattr(self.library, f"accel_{name}")(*arguments):
            sys.exit(self.library.accel_last_error().decode())

    def make(self, kind: str, name: str, *arguments: object) -> c_void_p:
        handle = c_void_p()
        self.call(name, *arguments, byref(handle))
        self.handles.append((kind, handle))
        return handle

    def acquire(self, selector: str) -> c_void_p:
        context = self.make("context", "context_create", None)
        return self.make("device", "acquire", context, selector.encode(), None)

    def release(self) -> None:
        while self.handles:
            kind, handle = self.handles.pop()
            getattr(self.library, f"accel_{kind}_release")(handle)


def expect(condition: object, what: str) -> None:
    print(f"{'ok' if condition else 'FAILED'}: {what}")
    if not condition:
        sys.exit(1)


def saxpy(accel: Accel, device: c_void_p, queue: c_void_p, x: Any, y: Any) -> None:
    image, image_bytes = c_void_p(), c_size_t()
    accel.call("device_test_image", device, byref(image), byref(image_bytes))
    module = accel.make("module", "module_load_memory", device, image, image_bytes, None)
    kernel = accel.make("kernel", "kernel_create", module, b"accel_test_saxpy")
    count, factor = c_uint32(COUNT), c_float(3)
    arguments = [Argument(ctypes.addressof(value), 4) for value in (count, factor)]
    for tensor in (x, y):
        native, size = c_size_t(tensor.data_ptr()), c_size_t(4 * COUNT)
        buffer = accel.make("buffer", "buffer_wrap", device, native, size)
        arguments.append(Argument(buffer, IS_BUFFER))
    launch = (c_uint32 * 8)(32, COUNT // 128, 1, 1, 128, 1, 1, 0)
    accel.call("queue_launch", queue, kernel, launch, (Argument * 4)(*arguments), c_size_t(4))


def main(path: str, order: str) -> None:
    # The last card, so that on a machine with several it is not PyTorch's current one.
    selector = subprocess.check_output([sys.executable, "-c", ASK_TORCH], text=True).strip()
    backend, index = selector.split(":")
    on_gpu = backend != "cpu"
    print(f"{selector}, opened {order} import torch")

    accel = Accel(path)
    early = accel.acquire(selector) if order == "before" else None
    torch = importlib.import_module("torch")
    x = torch.arange(COUNT, dtype=torch.float32, device=f"cuda:{index}" if on_gpu else "cpu")
    current = torch.cuda.current_device() if on_gpu else None
    device = early or accel.acquire(selector)

    if on_gpu:
        stream = torch.cuda.Stream(x.device)
        stream.wait_stream(torch.cuda.current_stream(x.device))
        queue = accel.make("queue", "queue_wrap", device, c_void_p(stream.cuda_stream), None)
        with torch.cuda.stream(stream):
            y = torch.ones_like(x)
            saxpy(accel, device, queue, x, y)
            doubled = 2 * y  # ordered by the shared stream alone
    else:
        queue = accel.make("queue", "queue_create", device, None)
        y = torch.ones_like(x)
        saxpy(accel, device, queue, x, y)
    accel.call("queue_wait", queue, c_int64(60000))
    expect(torch.equal(y, 3 * x + 1), "accel's kernel wrote to PyTorch's tensor")
    if on_gpu:
        expect(torch.equal(doubled, 2 * y), "PyTorch's work followed it on the shared stream")
        expect(torch.cuda.current_device() == current, "PyTorch's current device is unchanged")

    accel.release()
    expect(torch.equal((y - 1).cpu(), 3 * x.cpu()), "the tensors outlive accel's handles")
    if on_gpu:
        stream.synchronize()
        expect(torch.cuda.current_device() == current, "so does the current device")


if __name__ == "__main__":
    main(*sys.argv[1:])
