"""HIP 6.3 and 6.4 free a record twice as the process exits, if the main thread has called them and
another thread loaded them. Devices are opened on another thread, so these are loaded beforehand."""

from __future__ import annotations

import os

from ._errors import Error
from ._inventory import Context, scan

AFFECTED = ("6", "6.3", "6.4")  # as far as the library's file name tells


def load_if_chosen(selector: str | None, context: Context | None) -> None:
    """Loading starts nothing. What goes wrong here is left for the acquiring to report."""
    has_other_root = os.environ.get("ACCEL_ROOT") or (context and context._options[1])
    if has_other_root or not os.path.exists("/dev/kfd"):
        return
    import ctypes

    try:
        inventory = scan(context=context)
        affected = {
            device.id
            for device in inventory
            if device.backend == "hip" and device.properties.get("library_version") in AFFECTED
        }
        if affected and any(device.id in affected for device in inventory.select(selector)):
            ctypes.CDLL(next(b.library for b in inventory.backends if b.name == "hip"))
    except (Error, OSError):
        pass
