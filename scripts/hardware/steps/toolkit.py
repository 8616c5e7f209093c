"""Code that NVIDIA's compiler makes, and PyTorch: judged by accel-check, and then really run."""

from __future__ import annotations

import importlib.util
import os
import shutil
import sys
from typing import Any

from . import SCRIPTS, SOURCE, Check, expect, require, run, step


def find_nvcc() -> str | None:
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    return shutil.which("nvcc") or shutil.which(f"{toolkit}/bin/nvcc")


def card_for_nvcc(check: Check) -> dict[str, Any]:
    ready = check.listed("cuda", "ready")
    require(ready and find_nvcc(), "a ready NVIDIA card and nvcc")
    return ready[0]


@step("accel-check and a fatbin from nvcc", 90)
def fatbin(check: Check) -> None:
    card = card_for_nvcc(check)
    own = card["arch"][len("sm_") :]
    other = "80" if own.startswith("7") else "75"
    saxpy = check.scratch / "saxpy"
    saxpy.symlink_to(check.build / "examples" / "saxpy")
    image = check.scratch / "saxpy.cuda"  # where the example looks
    for arch, code, runs in ((own, "sm", True), (own, "compute", True), (other, "sm", False)):
        target = f"-gencode=arch=compute_{arch},code={code}_{arch}"
        run(find_nvcc(), "-fatbin", target, "-o", image, SOURCE / "examples/saxpy/kernel.cu")
        statuses = (0,) if runs else (1,)
        run(check.tool("accel-check"), "--select", card["id"], image, statuses=statuses)
        run(saxpy, card["id"], statuses=statuses)


@step("cuda_interop", 30)
def interop(check: Check) -> None:
    card, program = card_for_nvcc(check), check.build / "examples" / "cuda_interop"
    expect(program.exists(), "nvcc to have built the example")
    run(check.tool("accel-check"), "--select", card["id"], program)
    run(program, card["id"])


@step("PyTorch interplay", 90)
def interplay(check: Check) -> None:
    require(importlib.util.find_spec("torch"), "PyTorch")
    for order in ("before", "after"):
        run(sys.executable, SCRIPTS / "torch_interplay.py", check.build / "lib/libaccel.so", order)
