"""Starts Ray on three simulated GPUs, and mixes tasks that use num_gpus and accel_gpu.

test_python_ray.py runs this as the first process of new network and PID namespaces.
"""

import ctypes
import os
import socket
import sys

import ray

import libaccel.ray
from support.inside import eventually

assert os.getpid() == 1 and [name for _, name in socket.if_nameindex()] == ["lo"]
assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"

ray.init(
    num_cpus=0,
    num_gpus=3,
    resources=libaccel.ray.resources(),
    include_dashboard=False,
    object_store_memory=80_000_000,
    _node_ip_address="127.0.0.2",
    _temp_dir=sys.argv[1],
)
CARDS = [device.uuid for device in libaccel.scan() if device.kind == "gpu"]
ACCEL_GPU = {"resources": {"accel_gpu": 1}}


def card_called(name):
    """What the driver itself takes a name such as cuda:0 to mean."""
    cuda, uuid = ctypes.CDLL("libcuda.so.1"), ctypes.create_string_buffer(16)
    assert cuda.cuInit(0) == cuda.cuDeviceGetUuid_v2(uuid, int(name.partition(":")[2])) == 0
    return next(card for card in CARDS if card.replace("-", "").endswith(uuid.raw.hex()))


def leased_card(**options):
    return card_called(libaccel.ray.acquire(open=False, **options)[0].torch_device)


@ray.remote(num_cpus=0)
class Job:
    def unaware(self):
        return card_called("cuda:0")

    def leasing(self):
        return leased_card()


def leased():
    return [device.uuid for device in libaccel.scan() if device.holders]


def all_free():
    return not leased() and ray.available_resources().get("GPU") == 3


# A task's lease ends with the task, and so does its worker, which may hold memory on the card. The
# next task is not sent to the worker that is ending, so it needs no retry.
task = ray.remote(num_cpus=0, max_retries=0, **ACCEL_GPU)(lambda: (leased_card(), os.getpid()))
results = dict(ray.get(task.remote())[::-1] for _ in range(2))
assert len(results) == 2 and set(results.values()) <= set(CARDS), results
eventually(lambda: all_free() and not any(os.path.exists(f"/proc/{pid}") for pid in results))

# Whichever kind comes first, three jobs get three cards.
jobs = [Job.options(num_gpus=1).remote(), Job.options(**ACCEL_GPU).remote()]
cards = [ray.get(jobs[0].unaware.remote()), ray.get(jobs[1].leasing.remote())]
jobs.append(Job.options(num_gpus=1).remote())
cards.append(ray.get(jobs[2].unaware.remote()))
assert sorted(cards) == sorted(CARDS), cards
assert ray.get(jobs[1].leasing.remote()) == cards[1]
assert ray.get(jobs[2].leasing.remote()) == cards[2]  # leases the card that Ray gave it
assert sorted(leased()) == sorted(cards[1:])

# With all three in use, a fourth waits for the one that has no lease too.
jobs.append(Job.options(**ACCEL_GPU).remote())
fourth = jobs[3].leasing.remote()
assert not ray.wait([fourth], timeout=5)[0]
ray.kill(jobs[0])
assert ray.get(fourth) == cards[0]
jobs.clear()
eventually(all_free)

# Cards that are leased outside Ray are passed over, and go back to Ray.
with libaccel.acquire_set(",".join(CARDS[:2]), 2, lease="exclusive", open=False):
    job = Job.options(**ACCEL_GPU).remote()
    assert ray.get(job.leasing.remote()) == CARDS[2]
    eventually(lambda: ray.available_resources().get("GPU") == 2)
print("done")
