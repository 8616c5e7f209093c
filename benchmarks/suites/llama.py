"""examples/runtime beside llama.cpp on the CPU: SmolLM2-135M in bfloat16."""

import json
import os
import re
import shutil
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from harness import BUILD, PROGRAMS, SOURCE, Command, Missing, Row, need_path, need_program, run
from support.language import EXPORT, EXPORT_PYTHON, RUNTIME, SMOLLM
from support.paths import DOWNLOADS

DEBIAN = DOWNLOADS / "llama-unstable" / "usr"
TOKENS, ROUNDS = 64, 5


def llama_bench() -> Command:
    """It runs on its own C library, and finds the code for this processor in its directory."""
    libraries = need_path(DEBIAN / "lib" / sysconfig.get_config_var("MULTIARCH"))
    backends = next(libraries.glob("ggml/backends*"), None)
    if not backends:
        raise Missing(f"ggml's backends in {libraries}")
    loader, path = next(libraries.glob("ld-linux*")), f"{libraries}:{libraries}/llama"
    return ["env", "-C", backends, loader, "--library-path", path, DEBIAN / "bin" / "llama-bench"]


def our_rate(command: Command, weights: Path, count: int) -> float:
    log = run([*command, weights, "cpu", str(count + 1), "1"], {"LD_LIBRARY_PATH": BUILD / "lib"})
    return float(re.findall(r"([\d.]+) tokens a second", log.stderr)[0])


def rows(scratch: Path) -> Iterator[Row]:
    weights, gguf = scratch / "weights", scratch / "model.gguf"
    peer = [*llama_bench(), "-m", gguf, "-p", "0", "-n", str(TOKENS), "-r", "1", "-o", "json"]
    run([*EXPORT, need_path(SMOLLM), weights])
    run([EXPORT_PYTHON, SOURCE / "benchmarks/llama/to_gguf.py", SMOLLM, gguf])
    hollow = Path(shutil.copy(RUNTIME, scratch))
    (scratch / "runtime-kernels").mkdir()
    shutil.copy(PROGRAMS / "empty-kernels.so", scratch / "runtime-kernels")

    allowed = sorted(os.sched_getaffinity(0))
    for count in sorted({1, len(allowed)}):
        on = [need_program("taskset"), "-c", ",".join(map(str, allowed[:count]))]
        rates = [
            (
                our_rate([*on, RUNTIME], weights, TOKENS),
                json.loads(run([*on, *peer, "-t", str(count)]).stdout)[0]["avg_ts"],
                our_rate([*on, hollow], weights, 16 * TOKENS),
            )
            for _ in range(ROUNDS)
        ]
        ours, theirs, empty = map(max, zip(*rates, strict=True))  # other load only slows a run
        what = f"SmolLM2-135M, {count} thread{'s' * (count > 1)}"
        yield Row(what, ours, theirs, "llama.cpp", "tokens/s", "real", at_least=0.7)
        yield Row(f"{what}, empty kernels", 1 / empty, 1 / ours, "whole", "s", "real", at_most=0.01)
