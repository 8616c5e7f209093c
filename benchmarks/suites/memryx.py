"""The MemryX plugin: its conversions on this processor, and its scaling over simulated modules."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from harness import PROGRAMS, Missing, Row, run
from support.dfp import FLOAT32, Port, dfp
from support.machine import Machine, have_namespaces
from support.memryx import Memryx

# An image, a feature map, and a detector's head, whose pixels end in a partial block.
SHAPES = [(224, 224, 3), (40, 40, 64), (40, 40, 85)]


def conversions() -> Iterator[Row]:
    for height, width, channels in SHAPES:
        lines = run([PROGRAMS / "memryx-convert", str(height * width), str(channels)]).stdout
        for step, converter, ours, scalar in (line.split("\t") for line in lines.splitlines()):
            if converter == "scalar":
                raise Missing("AVX2 or NEON")
            is_gbf80 = step.startswith("GBF80")
            if is_gbf80 or channels == 3:
                what = f"{step}, {height}x{width}x{channels}, {converter}"
                rates = 1 / float(ours), 1 / float(scalar)
                target = 5 if is_gbf80 else None
                yield Row(what, *rates, "scalar", "frames/s", "real", at_least=target)


def frames_per_second(directory: Path, modules: int) -> float:
    directory.mkdir()
    machine = Machine(directory)
    machine.env["ACCEL_LOCK_DIR"] = directory / "locks"
    memryx = Memryx(machine, *[{"period_us": 2000}] * modules)
    model = memryx.model(dfp([Port("in", FLOAT32, (64, 64, 1, 3))]))
    command = [PROGRAMS / "model-scaling", model, "memryx", 500 * modules]
    return median(float(machine.run_live(command).stdout) for _ in range(3))


def rows(scratch: Path) -> Iterator[Row]:
    yield from conversions()
    if not have_namespaces():
        raise Missing("mount namespaces")
    four, one = (frames_per_second(scratch / str(count), count) for count in (4, 1))
    yield Row("4 MX3 at 2 ms", four, one, "1 module", "frames/s", "simulated", at_least=3.85)
