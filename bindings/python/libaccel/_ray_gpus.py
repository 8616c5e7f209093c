"""Keeping accel's GPUs and those that Ray gives out as num_gpus apart.

Ray takes no lease, and knows of none. So a task that leases one of Ray's GPUs also has an idle
actor hold that GPU in Ray's books. Ray ends the actor when its handle, or the task's worker, goes.
"""

from __future__ import annotations

import os
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import ray
from ray._private import function_manager
from ray._private.accelerators import get_accelerator_manager_for_resource
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from ._device import DeviceSet, acquire_set
from ._errors import BusyError, NoMatchError
from ._inventory import Context, scan

if TYPE_CHECKING:
    from ._device import Options

# By the variable that Ray sets: the backend, and the mask in which Ray's ids mean the same.
MASKS = {
    "CUDA_VISIBLE_DEVICES": ("cuda", "CUDA_VISIBLE_DEVICES"),
    "HIP_VISIBLE_DEVICES": ("hip", "HIP_VISIBLE_DEVICES"),
    "ROCR_VISIBLE_DEVICES": ("hip", "ROCR_VISIBLE_DEVICES"),
    "ZE_AFFINITY_MASK": ("level_zero", "ZE_AFFINITY_MASK"),
    "ONEAPI_DEVICE_SELECTOR": ("level_zero", "ZE_AFFINITY_MASK"),
}
POLL_S = 1
START_S = 10  # until then, an actor that has not answered may only be starting


def _manager() -> Any:
    return get_accelerator_manager_for_resource("GPU")


def _ids_at_start() -> list[str] | None:
    """The mask that the worker started with."""
    ids = ray.get_runtime_context().worker.original_visible_accelerator_ids.get("GPU")
    return None if ids is None else list(ids)


def own_ids() -> list[str]:
    """Those of the GPUs that Ray has given to this task or actor."""
    return sorted(ray.get_runtime_context().get_accelerator_ids().get("GPU", []))


def restore_mask() -> None:
    """Ray 2.49 and earlier hide all GPUs from a task without num_gpus."""
    manager, ids = _manager(), _ids_at_start()
    if manager.get_current_process_visible_accelerator_ids() not in ([], [""]):
        return
    if ids is None:
        del os.environ[manager.get_visible_accelerator_ids_env_var()]
    else:
        manager.set_current_process_visible_accelerator_ids(ids)


def retire_worker() -> None:
    """Has the worker end with this task, as Ray does by default after one with num_gpus.

    A framework keeps its memory while the process lives, and later tasks would wait for that. Ray
    has no call for this, but compares max_calls with its count of calls after each task.
    """
    function_manager.FunctionExecutionInfo.max_calls = 1
    ray.get_runtime_context().worker.function_actor_manager.get_task_counter = lambda _: 1


def devices_of(ray_ids: list[str], context: Context | None) -> list[str]:
    """The ids of the devices that a task would see if Ray gave it those GPUs."""
    backend, mask = MASKS.get(_manager().get_visible_accelerator_ids_env_var(), (None, ""))
    if not backend or not ray_ids:
        return []
    masked = (context or Context())._with_variable(mask, ",".join(ray_ids))
    found = scan(probe=True, wake=True, context=masked)
    visible = [d for d in found if d.backend == backend and d.device_index is not None]
    return [device.id for device in sorted(visible, key=lambda d: d.device_index or 0)]


def pool() -> list[str]:
    """Ray's ids for all the GPUs that it gives out on this node."""
    here = ray.get_runtime_context().get_node_id()
    count = next(int(n["Resources"].get("GPU", 0)) for n in ray.nodes() if n["NodeID"] == here)
    return (_ids_at_start() or [str(number) for number in range(count)])[:count]


def _hold(amount: float) -> tuple[Any, Any]:
    """An actor with that many of this node's GPUs, and the future of their ids."""

    class GpuHolder:  # local, so that it is sent whole and imports nothing
        def ids(self) -> list[str]:
            return list(ray.get_runtime_context().get_accelerator_ids()["GPU"])

    here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
    actor = ray.remote(num_cpus=0, num_gpus=amount, scheduling_strategy=here)(GpuHolder).remote()
    return actor, actor.ids.remote()


def acquire(
    candidates: list[str], amount: float, ray_ids: list[str], options: Options
) -> DeviceSet:
    """Leases among the candidates that are not Ray's, or that Ray has set aside for this task.

    While those are taken by programs outside Ray, it asks Ray for one more.
    """
    context, wait, on_wait = options.get("context"), options.get("wait"), options.get("on_wait")
    count, rays = max(1, round(amount)), devices_of(ray_ids, context)
    allowed = [device for device in candidates if device not in rays]
    rays = [device for device in rays if device in candidates]
    holders: list[tuple[Any, list[str]]] = []
    asked: tuple[Any, Any] | None = None
    deadline = time.monotonic() + (float("inf") if wait is True else wait or 0)
    told = None
    while True:
        why = "Ray has given its GPUs on this node to tasks or actors with num_gpus"
        left = len([device for device in rays if device not in allowed])
        if len(allowed) >= count or not left:
            try:
                at_once: Options = {"wait": False}
                devices = acquire_set(",".join(allowed), count, **(options | at_once))
            except BusyError as error:
                why = error.message
            except NoMatchError:
                if not left:
                    raise
            else:
                for device in devices:
                    device._companion = [a for a, held in holders if device.info.id in held]
                return devices
        if left and not asked:
            wanted = min(left, max(1, count - len(allowed)))
            asked = _hold(wanted if amount >= 1 else 1 if holders else amount)
            asked_at = time.monotonic()
        if asked:
            with suppress(ray.exceptions.GetTimeoutError):
                held = devices_of(ray.get(asked[1], timeout=POLL_S), context)
                holders.append((asked[0], held))
                allowed += [d for d in held if d in candidates and d not in allowed]
                asked = None
                continue
            if time.monotonic() < asked_at + START_S:
                continue
        else:
            time.sleep(POLL_S)
        if time.monotonic() >= deadline:
            raise BusyError(why, "Pass wait=True to wait for as long as it takes.")
        if on_wait and why != told:
            on_wait(told := why)
