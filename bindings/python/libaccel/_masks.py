"""Setting the vendors' masks in this process, while that still has an effect."""

from __future__ import annotations

import os
import sys

from ._errors import TooLateError
from ._inventory import Inventory

HANDED_OVER = "ACCEL_VISIBLE_DEVICES"
LEASE = "ACCEL_LEASE"
# These may carry a runtime inside them, and give no sure sign of having started it.
FRAMEWORKS = ("torch", "jax", "tensorflow", "cupy")
INSTEAD = "or start the program with accel-run, or use acquire() and Device.torch_device."


def check_frameworks() -> None:
    for name in FRAMEWORKS:
        if sys.modules.get(name):
            raise TooLateError(
                f"it is too late to hide devices: {name} is already imported, and reads the "
                "masks only once",
                f"Reserve the devices before `import {name}` and all that imports it, {INSTEAD}",
            )


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".so")[0]


def check_runtimes(inventory: Inventory) -> None:
    with open("/proc/self/maps", errors="replace") as maps:
        loaded = {_stem(line.rstrip()) for line in maps}
    with_gpus = {device.backend for device in inventory if device.kind == "gpu"}
    for backend in inventory.backends:
        if backend.name in with_gpus and backend.library and _stem(backend.library) in loaded:
            raise TooLateError(
                f"it is too late to hide devices: {backend.library} is already loaded, and reads "
                "the masks only once",
                f"Set the masks before any GPU is opened (acquire with open=False), {INSTEAD}",
            )


def _ids(text: str | None) -> set[str]:
    return set((text or "").split(","))


def apply(variables: dict[str, str | None], inventory: Inventory) -> None:
    if _ids(variables[HANDED_OVER]) == _ids(os.environ.get(HANDED_OVER)):
        # A parent has handed over these very devices. Its other children count in its order.
        variables = {LEASE: variables[LEASE]} if variables.get(LEASE) else {}
    else:
        check_frameworks()
        check_runtimes(inventory)
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
            os.unsetenv(name)
        else:
            os.environ[name] = value
