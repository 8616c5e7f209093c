"""Spreading one model over modules that sleep for each frame, which no real module has checked."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from harness import PROGRAMS, Row, peak_resident_bytes, run
from support.models import sleepy, sleepy_model

SCALING = PROGRAMS / "model-scaling"
DEPTH = 4


def frames_per_second(model: Path, periods_us: list[int], *how: str) -> float:
    command: list[str | Path] = [SCALING, model, "npu", str(500 * len(periods_us)), *how]
    return median(float(run(command, sleepy(periods_us, DEPTH)).stdout) for _ in range(3))


def rows(scratch: Path) -> Iterator[Row]:
    model = sleepy_model(scratch, type=1, shape="1x224x224x3")
    four, one = (frames_per_second(model, [2000] * count) for count in (4, 1))
    yield Row("4 modules at 2 ms", four, one, "1 module", "frames/s", "simulated", at_least=3.85)

    uneven = [2000, 2000, 2000, 4000]
    ours, peer = frames_per_second(model, uneven), frames_per_second(model, uneven, "round-robin")
    what = "4 modules, one at half speed"
    yield Row(what, ours, peer, "round robin", "frames/s", "simulated", at_least=1.5)

    small = sleepy_model(scratch, "small")
    env = sleepy([0] * 4, DEPTH)
    # Where the libraries happen to be mapped moves a run by a tenth.
    many, few = (
        median(peak_resident_bytes([SCALING, small, "npu", frames], env) for _ in range(5))
        for frames in ("1000000", "10000")
    )
    what = "peak memory over 1,000,000 frames"
    yield Row(what, many, few, "10,000 frames", "B", "simulated", at_most=1.1)
