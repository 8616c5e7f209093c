"""Figures for the report. None of them fails a step."""

import shutil
import statistics
import subprocess
import time

from . import Check, output, require, run, step


def seconds_of(command: tuple[str, ...]) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


@step("accel-run's start beside nvidia-smi -L", 60)
def start(check: Check) -> None:
    require(shutil.which("nvidia-smi") and check.listed("cuda", "ready"), "a ready NVIDIA card")
    accel_run = str(check.tool("accel-run"))
    commands = {
        "nvidia-smi -L": ("nvidia-smi", "-L"),
        "accel-run -- true": (accel_run, "--", "true"),
        "accel-run --no-probe -- true": (accel_run, "--no-probe", "--", "true"),
        "accel-ls": (str(check.tool("accel-ls")),),
    }
    if any(device["state"] == "unknown" for device in check.list_now("--no-probe")):
        del commands["accel-run --no-probe -- true"]
    # In turns, so that all meet the driver in the same states.
    rounds = [[seconds_of(c) for c in commands.values()] for _ in range(1 if check.quick else 5)]
    medians = [statistics.median(row[i] for row in rounds) for i in range(len(commands))]
    for i, name in enumerate(commands):
        print(f"{name:30} {medians[i] * 1e3:9.1f} ms: {medians[i] / medians[0]:.2f} times")


def beside(check: Check, backend: str) -> None:
    """Times the same work through accel and through the vendor's API."""
    ready, program = check.listed(backend, "ready"), check.build / f"benchmarks/{backend}-overhead"
    require(ready and program.exists(), f"a ready {backend} device and its headers")
    lines = output(program, f"{backend}:{ready[0]['device_index']}", *[1] * check.quick)
    for name, *times in (line.split() for line in lines.splitlines()):
        ours, native = (float(seconds) * 1e6 for seconds in times)
        print(f"{name:9} {ours:10.2f} us, native {native:10.2f} us: {ours / native:.3f} times")


@step("beside the CUDA driver API", 60)
def beside_cuda(check: Check) -> None:
    beside(check, "cuda")


@step("beside OpenCL", 60)
def beside_opencl(check: Check) -> None:
    beside(check, "opencl")


@step("accel-bench", 90)
def bench(check: Check) -> None:
    run(check.tool("accel-bench"), "--select", "gpu,npu,cpu,opencl", *["--seconds=0"] * check.quick)
