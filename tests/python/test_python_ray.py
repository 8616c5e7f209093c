"""Ray: what a node advertises, and a real cluster of two raylets with simulated modules."""

import json
import tempfile
from pathlib import Path

import pytest

from support.machine import WITHOUT_NETWORK, Machine, have_namespaces, run
from support.memryx import Memryx
from support.npus import two_memryx_modules
from support.nvidia import A100, add_cards
from support.paths import SOURCE, require
from support.python import OLDER_RAY_PYTHON, RAY_PYTHON, variables

FRAMES = 120
ALONE = [*WITHOUT_NETWORK, "unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]


def test_a_node_advertises_what_can_be_used(machine, python):
    add_cards(machine, [A100, A100])
    two_memryx_modules(machine)
    machine.pci("0000:60:00.0", 0x1E60, 0x2864, 0x0B4000)  # a Hailo module with no driver
    script = """
import libaccel, runpy
busy = libaccel.acquire("npu", lease="exclusive")
runpy.run_module("libaccel.ray", run_name="__main__")
"""
    printed = python.run("-c", script, env={"CUDA_VISIBLE_DEVICES": 1}).stdout
    assert json.loads(printed) == dict(accel_gpu=1, accel_cuda=1, accel_npu=2, accel_memryx=2)


def node(directory, module_count):
    directory.mkdir()
    machine = Machine(directory)
    Memryx(machine, *[{"period_us": 30000}] * module_count).model()
    locks = str(directory / "locks")
    enter = machine.live_prefix({"ACCEL_LOCK_DIR": locks})
    return {"enter": list(map(str, enter)), "root": str(machine.root), "locks": locks}


@pytest.mark.integration
def test_frames_stream_over_two_nodes_and_outlive_a_worker(tmp_path):
    import numpy as np

    require(RAY_PYTHON.exists(), str(RAY_PYTHON))
    require(have_namespaces(), "namespaces")
    nodes = [node(tmp_path / "a", 2), node(tmp_path / "b", 1)]
    frames = np.zeros((FRAMES, 12), "float32")
    frames[range(FRAMES), np.arange(FRAMES) % 12] = np.arange(FRAMES) + 1
    np.save(tmp_path / "frames.npy", frames.reshape(FRAMES, 2, 2, 3))

    example = [SOURCE / "examples" / "python" / "ray_frames.py", tmp_path / "a" / "net"]
    example += [tmp_path / "frames.npy", "--batch=10"]
    env = variables() | {"RAY_USAGE_STATS_ENABLED": 0}
    with tempfile.TemporaryDirectory() as scratch:  # pytest's is too long for a socket's path
        cluster = [RAY_PYTHON, Path(__file__).with_name("ray_cluster.py"), scratch]
        env |= {"RAY_TMPDIR": scratch, "HOME": scratch}
        result = run([*ALONE, *cluster, json.dumps(nodes), *example], env, timeout=300)

    rows = [line.split() for line in result.stdout.splitlines() if line[:1].isdigit()]
    answers = [(int(number), int(best), float(score)) for number, _, _, best, score in rows]
    assert answers == [(n, n % 12, n + 1) for n in range(FRAMES)]
    assert len({(node_id, module) for _, node_id, module, _, _ in rows}) == 3
    assert not list(tmp_path.glob("*/sim/violations"))


@pytest.mark.integration
@pytest.mark.parametrize("python", [RAY_PYTHON, OLDER_RAY_PYTHON], ids=["2.60", "2.49"])
def test_num_gpus_and_accel_gpu_never_meet_on_a_card(machine, python):
    require(python.exists(), str(python))
    add_cards(machine, [A100] * 3)
    with tempfile.TemporaryDirectory() as scratch:
        env = variables() | {"RAY_USAGE_STATS_ENABLED": 0, "RAY_TMPDIR": scratch, "HOME": scratch}
        script = [python, Path(__file__).with_name("ray_gpus.py"), scratch]
        result = run([*ALONE, *machine.live_prefix(env), *script], timeout=560)
    assert "done" in result.stdout.splitlines()
