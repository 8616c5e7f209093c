"""A camera box: one simulated Hailo and one MemryX module, and a network in both formats."""

import json
import os

from support.dfp import FLOAT32, Port, dfp
from support.hef import NC, Stream, hef
from support.images import write
from support.machine import run
from support.memryx import Memryx, address
from support.npus import hailo_module
from support.paths import BUILD, SIMULATORS

HAILO, MEMRYX = "pci:0000:01:00.0", f"pci:{address(0)}"
SHAPE = (5, 6, 3)


def camera_box(machine, hailo_us=1000, memryx_us=1000):
    Memryx(machine, {"period_us": memryx_us})
    module = {"address": HAILO[4:], "driver": "4.23.0", "arch": 1, "frame_us": hailo_us}
    hailo_module(machine, module["address"], os.getpid() * 8)  # holders are found by a node's name
    machine.profile("hailo", [("module", module)])
    machine.add_library_path(SIMULATORS / "hailo4.23")
    machine.env["ACCEL_BACKENDS"] = "hailo,memryx"
    return machine


def network(directory, name="net", shape=SHAPE, count=90, scale=1, offset=0):
    """Writes a HEF and a DFP that give the first count values of an image, plus offset. The HEF
    takes and gives bytes, which stand for scale each. Returns their paths."""
    image, scores = (
        Stream("image", shape, scale=scale),
        Stream("fc", (1, 1, count), NC, scale=scale),
    )
    ports = [Port("in", FLOAT32, (*shape[:2], 1, 3))], [Port("out", FLOAT32, (1, 1, 1, count))]
    files = {"hef": hef([image], [scores], model_id=offset), "dfp": dfp(*ports, offset=offset)}
    return [str(write(directory / f"{name}.{kind}", data)) for kind, data in files.items()]


def stress(models, frames, env=None, select="npu", period_us=0, runner=run):
    """What tests/programs/model_stress reports of each model, which is a path or a list of them."""
    files = [",".join(model) if isinstance(model, list) else model for model in models]
    command = [BUILD / "tests" / "model_stress", select, frames, period_us, *files]
    return [json.loads(line) for line in runner(command, env).stdout.splitlines()]
