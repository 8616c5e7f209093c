"""A camera box of simulated modules: a mixed set, a stall, two models on one module, and stress."""

from collections.abc import Iterator
from pathlib import Path
from statistics import median

from harness import BUILD, Missing, Row, peak_resident_bytes
from support.camera import camera_box, network, stress
from support.machine import Machine, have_namespaces
from support.models import sleepy, sleepy_model

DEPTH = 4
FRAME_US = 10_000
SWAP_US = 20_000


def rate(reports: list[dict[str, int]]) -> float:
    return sum(report["frames"] / report["us"] for report in reports) * 1e6


def mixed_set(scratch: Path) -> Iterator[Row]:
    if not have_namespaces():
        raise Missing("mount namespaces")
    box = camera_box(Machine(scratch), hailo_us=4000, memryx_us=6000)
    box.env["ACCEL_LOCK_DIR"] = scratch / "locks"
    files = network(scratch, shape=(64, 64, 3))
    both, hailo, memryx = (
        median(rate(stress([files], frames, select=select, runner=box.run_live)) for _ in range(3))
        for select, frames in (("npu", 1000), ("hailo", 600), ("memryx", 400))
    )
    what = "a Hailo at 4 ms and a MemryX at 6 ms"
    yield Row(
        what, both, hailo + memryx, "each alone, added", "frames/s", "simulated", at_least=0.97
    )


def stalls(model: Path) -> Iterator[Row]:
    """One module stops for 300 ms about every 20 frames. Each figure is a run's worst."""
    env = sleepy([FRAME_US] * 2, DEPTH, hiccup="20,0", hiccup_us=300_000, seed=19)
    for what, key, period_us in (
        ("one of two modules stalls: latency, at 80 frames/s", "latency_us", 12_500),
        ("one of two modules stalls: pause in results, at full load", "gap_us", 0),
    ):
        worst = median(stress([model], 300, env, period_us=period_us)[0][key] for _ in range(3))
        yield Row(what, worst / 1e6, FRAME_US / 1e6, "a frame", "s", "simulated", at_most=5)


def swaps(model: Path) -> Iterator[Row]:
    env = sleepy([2000], DEPTH, load_us=SWAP_US)
    two, one = (stress([model] * count, 2000, env) for count in (2, 1))
    what = "two models on one module, with a 20 ms swap"
    yield Row(what, rate(two), rate(one), "one model", "frames/s", "simulated", at_least=0.8)
    worst = max(report["latency_us"] for report in two) / 1e6
    yield Row("their worst latency", worst, SWAP_US / 1e6, "a swap", "s", "simulated", at_most=10)


def endurance(model: Path) -> Iterator[Row]:
    """model_stress fails on a result that is missing, repeated or out of order."""
    faults = {
        "hiccup": "4000,1000,1000",
        "hiccup_us": 10_000,
        "hiccup_kills": "0,10,10",
        "seed": 19,
    }
    env = sleepy([0] * 3, DEPTH, **faults)
    (report,) = stress([model], 1_000_000, env)
    what = f"results in order, through {report['losses']} losses and {report['returns']} returns"
    yield Row(what, report["frames"], 1_000_000, "submitted", "frames", "simulated", at_least=1)
    command: list[str | Path] = [BUILD / "tests" / "model_stress", "npu"]
    # Where the libraries happen to be mapped moves a run by a tenth.
    many, few = (
        median(peak_resident_bytes([*command, frames, "0", model], env) for _ in range(3))
        for frames in ("1000000", "100000")
    )
    yield Row("their peak memory", many, few, "100,000 frames", "B", "simulated", at_most=1.1)


def rows(scratch: Path) -> Iterator[Row]:
    model = sleepy_model(scratch)
    yield from stalls(model)
    yield from swaps(model)
    yield from endurance(model)
    yield from mixed_set(scratch)
