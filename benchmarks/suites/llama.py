"""The llama.cpp example against the same generation with no accel, on a model of random weights."""

import re
from collections.abc import Iterator
from pathlib import Path

from harness import SOURCE, Row, need_path, run
from support.llama import EXAMPLE, LLAMA, compile_command, write_model


def rows(scratch: Path) -> Iterator[Row]:
    need_path(LLAMA)
    programs = [scratch / "example", scratch / "plain"]
    run(compile_command(programs[0], *EXAMPLE.glob("*.c")))
    run(compile_command(programs[1], SOURCE / "benchmarks/llama/plain.c", EXAMPLE / "generate.c"))
    model = write_model(scratch / "model.gguf", width=256, blocks=8)
    rates: list[list[float]] = [[], []]
    for turn in range(80):
        side = (turn ^ turn >> 1) & 1
        log = run([programs[side], model, "ba ke", "cpu", "64"]).stderr
        rates[side].append(float(re.findall(r"([\d.]+) a second", log)[0]))
    ours, peer = map(max, rates)  # other load only ever slows a run, and by more than the target
    yield Row("llama.cpp example, CPU", ours, peer, "no accel", "tokens/s", "real", at_least=0.98)
