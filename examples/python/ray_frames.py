"""Streams frames over every NPU of a Ray cluster, and prints a line for each, in order.

    ray start --head --resources="$(python -m libaccel.ray)"           # on one node
    ray start --address=HEAD:6379 --resources="$(python -m libaccel.ray)"   # on the others
    python ray_frames.py models/net frames.npy

Each task leases a module of its node, and runs a batch of frames on it. If its worker dies, the
kernel frees the lease and Ray runs the batch again, so no frame is lost or printed twice.
"""

import argparse
import sys
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import ray
from numpy.typing import NDArray

import libaccel.ray

Result = tuple[str, NDArray[Any]]  # where a frame ran, and its first output


def run_batch(models: dict[str, bytes], frames: NDArray[Any]) -> list[Result]:
    with libaccel.ray.acquire() as devices:
        module = devices[0]
        if module.model_extension not in models:
            raise FileNotFoundError(f"no {module.model_extension} model for {module.info.name}")
        model = libaccel.Model(module, models[module.model_extension])
        place = f"{ray.get_runtime_context().get_node_id()[:8]} {module.info.id}"
        return [(place, outputs[0]) for outputs in model.map(frames)]


def stream(models: dict[str, bytes], frames: NDArray[Any], batch: int) -> Iterator[Result]:
    modules = ray.cluster_resources().get("accel_npu", 0)
    if not modules:
        sys.exit('no node has an NPU: start Ray with --resources="$(python -m libaccel.ray)"')
    task = ray.remote(resources={"accel_npu": 1}, num_cpus=0, max_retries=3)(run_batch)
    shared_models = ray.put(models)
    pending: deque[Any] = deque()
    for first in range(0, len(frames), batch):
        if len(pending) >= 2 * modules:
            yield from ray.get(pending.popleft())
        pending.append(task.remote(shared_models, np.asarray(frames[first : first + batch])))
    while pending:
        yield from ray.get(pending.popleft())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("stem", type=Path, help="the model's path, less each vendor's extension")
    parser.add_argument("frames", type=Path, help="a .npy file, whose first dimension is the frame")
    parser.add_argument("--batch", type=int, default=500, help="frames for each load of the model")
    parser.add_argument("--address", default="auto", help="the cluster's")
    options = parser.parse_args()
    files = options.stem.parent.glob(f"{options.stem.name}.*")
    models = {path.suffix: path.read_bytes() for path in files}
    if not models:
        parser.error(f"there is no file {options.stem}.*")
    if options.batch < 1:
        parser.error("--batch must be at least 1")
    frames = np.load(options.frames, mmap_mode="r")

    ray.init(options.address)
    for number, (place, output) in enumerate(stream(models, frames, options.batch)):
        print(number, place, output.argmax(), output.max())


if __name__ == "__main__":
    main()
