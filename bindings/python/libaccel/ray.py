"""Devices as Ray resources.

ray start --resources="$(python -m libaccel.ray)" ...
"""

from __future__ import annotations

import json
import sys
from collections import Counter
from typing import TYPE_CHECKING

from ._device import DeviceSet, acquire_set
from ._errors import Error, InvalidArgumentError
from ._inventory import Context, scan

if TYPE_CHECKING:
    from typing import Unpack

    from ._device import Options

PREFIX = "accel_"
PASSING_FAULTS = {"leased", "in-use"}


def resources(context: Context | None = None) -> dict[str, int]:
    """This node's usable GPUs and NPUs, counted by kind and by backend: accel_npu, accel_hailo.

    Busy ones count, since a node advertises only once.
    """
    counts: Counter[str] = Counter()
    for device in scan(probe=True, wake=True, context=context):
        if device.kind != "cpu" and all(fault.code in PASSING_FAULTS for fault in device.faults):
            counts.update((PREFIX + device.kind, PREFIX + device.backend))
    return dict(counts)


def acquire(**options: Unpack[Options]) -> DeviceSet:
    """In a task or actor, leases the devices that its accel_ resource stands for.

    Ray only counts; the lease settles which device is whose. It is exclusive, or shared for a
    fraction of a device. The options are those of acquire_set, and by default it waits.
    """
    import ray

    runtime = ray.get_runtime_context()
    in_worker = ray.is_initialized() and runtime.worker.mode == ray.WORKER_MODE
    assigned = runtime.get_assigned_resources() if in_worker else {}
    ours = {name: amount for name, amount in assigned.items() if name.startswith(PREFIX)}
    if len(ours) != 1:
        raise InvalidArgumentError(
            f"this must be a Ray task or actor with one {PREFIX} resource, and it has {len(ours)}",
            'Declare it as in @ray.remote(resources={"accel_npu": 1}).',
        )
    ((name, amount),) = ours.items()
    defaults: Options = {"lease": "shared" if amount < 1 else "exclusive", "wait": True}
    return acquire_set(name.removeprefix(PREFIX), max(1, round(amount)), **(defaults | options))


if __name__ == "__main__":
    try:
        print(json.dumps(resources()))
    except Error as error:
        sys.exit(f"libaccel.ray: {error}")
