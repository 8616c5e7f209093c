"""The transformer of examples/runtime, with weights that are made up."""

from __future__ import annotations

import math
import os
import random
import re
import struct
import subprocess
from pathlib import Path

from . import Check, announce, expect, require, step

BACKENDS = ("cuda", "hip", "level_zero", "opencl", "vulkan")

# No size is a multiple of a block's, and the tokens fill more than one tile of the attention.
VOCABULARY, WIDTH, HIDDEN, LAYERS, HEADS, SHARED_HEADS, HEAD_SIZE = 201, 136, 152, 2, 4, 2, 136
CONTEXT, PROMPT, COUNT = 160, tuple(range(200, -1, -2)), 40


def make_up_weights() -> bytes:
    """A file as examples/runtime/weights.h describes it, and the same each time."""
    draw = random.Random(1).random

    def tensor(count: int, mean: float, spread: float) -> bytes:
        values = [mean + (2 * draw() - 1) * spread for _ in range(count)]
        return memoryview(struct.pack(f"<{count}f", *values)).cast("H")[1::2].tobytes()

    def matrix(rows: int, columns: int) -> bytes:
        return tensor(rows * columns, 0, 3 / math.sqrt(columns))

    def norm() -> bytes:
        return tensor(WIDTH, 1, 0.5)

    sizes = (VOCABULARY, WIDTH, HIDDEN, LAYERS, HEADS, SHARED_HEADS, HEAD_SIZE)
    parts = [struct.pack("<8s9I2f", b"accel-lm", *sizes, CONTEXT, False, 1e-5, 1e4)]
    parts.append(tensor(VOCABULARY * WIDTH, 0, 4))
    for _ in range(LAYERS):
        parts += [norm(), matrix((HEADS + 2 * SHARED_HEADS) * HEAD_SIZE, WIDTH)]
        parts += [matrix(WIDTH, HEADS * HEAD_SIZE)]
        parts += [norm(), matrix(2 * HIDDEN, WIDTH), matrix(WIDTH, HIDDEN)]
    return b"".join([*parts, norm(), matrix(VOCABULARY, WIDTH)])


def tokens_on(check: Check, selector: str, weights: Path) -> str | None:
    """None if this machine has no compiler for any format that the device takes."""
    command = (check.build / "examples" / "runtime", weights, selector, COUNT, *PROMPT)
    env = {**os.environ, "XDG_CACHE_HOME": str(check.scratch)}
    result = subprocess.run(announce(command, None), env=env, capture_output=True, text=True)
    print(result.stderr + result.stdout, end="")
    if result.returncode and re.search("no image fits|compiling needs", result.stderr):
        return None
    return result.stdout.strip()


@step("a transformer on every route", 120)
def transformer(check: Check) -> None:
    selectors = {
        f"{device['id']} {route['backend']}"
        for device in check.listed()
        for route in device["routes"]
        if route["state"] == "ready" and route["backend"] in BACKENDS
    }
    require(selectors, "a device besides the CPU that runs kernels")
    weights = check.scratch / "made-up.weights"
    weights.write_bytes(make_up_weights())
    wanted = tokens_on(check, "cpu", weights)
    expect(len((wanted or "").split()) == COUNT, f"{COUNT} tokens from the CPU")
    answers = {selector: tokens_on(check, selector, weights) for selector in sorted(selectors)}
    tried = [selector for selector, tokens in answers.items() if tokens is not None]
    require(tried, "a compiler for one of the devices")
    wrong = [selector for selector in tried if answers[selector] != wanted]
    expect(not wrong, f"the CPU's tokens on {', '.join(wrong or tried)}")
