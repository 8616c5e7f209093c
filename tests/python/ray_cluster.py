"""Starts two raylets, runs the example on them, and kills a worker that holds a module.

test_python_ray.py runs this as the first process of new network and PID namespaces. So Ray can
reach nothing, and all of its processes end when this does.
"""

import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import ray

import libaccel.ray
from support.inside import eventually, raises

assert os.getpid() == 1 and [name for _, name in socket.if_nameindex()] == ["lo"]
assert os.environ["RAY_USAGE_STATS_ENABLED"] == "0"

ADDRESS = "127.0.0.2:6379"  # Ray would replace 127.0.0.1 with what it takes for the public address
START = '"$0" start --resources="$("$1" -m libaccel.ray)" $2'
COMMON = "--disable-usage-stats --num-cpus=0 --num-gpus=0"
COMMON += " --object-store-memory=80000000"
scratch, nodes, example = sys.argv[1], json.loads(sys.argv[2]), sys.argv[3:]


def start(node, options):
    words = [Path(sys.executable).with_name("ray"), sys.executable, f"{COMMON} {options}"]
    subprocess.run([*node["enter"], "sh", "-c", START, *words], check=True, stdout=sys.stderr)


def holder(context, group_id):
    """The worker that leases a module, if one does."""
    assert streaming.poll() is None
    pids = [holder.pid for holder in libaccel.scan(context=context)[group_id].holders]
    return next((pid for pid in pids if pid != os.getpid()), None)


def kill_holder(context, group_id):
    """Stops the worker first, to be sure that it dies in the middle of its task."""
    pid = holder(context, group_id)
    if not pid:
        return False
    os.kill(pid, signal.SIGSTOP)
    eventually(lambda: "(stopped)" in Path(f"/proc/{pid}/status").read_text())
    caught = holder(context, group_id) == pid
    os.kill(pid, signal.SIGKILL if caught else signal.SIGCONT)
    if caught:
        eventually(lambda: holder(context, group_id) not in (None, pid))  # its lease died with it
    return caught


start(
    nodes[0], f"--head --node-ip-address=127.0.0.2 --include-dashboard=false --temp-dir={scratch}"
)
start(nodes[1], f"--address={ADDRESS} --node-ip-address=127.0.0.3")
ray.init(ADDRESS)
advertised = [node["Resources"] for node in ray.nodes()]
assert sorted((r["accel_npu"], r["accel_memryx"]) for r in advertised) == [(1, 1), (2, 2)]
with raises(libaccel.InvalidArgumentError, "accel_npu"):
    libaccel.ray.acquire()

# Hold every module until each has a task waiting, so that no node can do all the work.
contexts = [libaccel.Context(root=node["root"], lock_dir=node["locks"]) for node in nodes]
held = [
    [
        libaccel.acquire(info.id, lease="exclusive", context=c)
        for info in libaccel.select("npu", context=c)
    ]
    for c in contexts
]
streaming = subprocess.Popen([sys.executable, *example, "--address", ADDRESS])
eventually(lambda: streaming.poll() is not None or not ray.available_resources().get("accel_npu"))
held[0][1].close()
eventually(lambda: kill_holder(contexts[0], 1))
held.clear()
assert streaming.wait() == 0
assert not any(device.holders for c in contexts for device in libaccel.scan(context=c))


@ray.remote(num_cpus=0)
def leases():
    with libaccel.ray.acquire(open=False) as devices:
        return [device.lease for device in devices]


assert ray.get(leases.options(resources={"accel_memryx": 2}).remote()) == ["exclusive"] * 2
assert ray.get(leases.options(resources={"accel_npu": 0.5}).remote()) == ["shared"]
