"""What asking the runtimes in helper processes costs."""

from collections.abc import Iterator
from pathlib import Path

from harness import (
    ACCEL_LS,
    BUILD,
    PROGRAMS,
    Command,
    Row,
    need_path,
    need_program,
    run,
    side_by_side,
)


def rows(scratch: Path) -> Iterator[Row]:
    # These two vendors' runtimes take no time, or as long as they are told to.
    plugins = need_path(BUILD / "tests" / "plugins" / "acme")
    env = {"ACCEL_PLUGIN_PATH": str(plugins), "ACCEL_BACKENDS": "acme,bolt", "ACME_COUNT": "8"}
    timer: Command = [need_path(PROGRAMS / "helper-cost"), need_program("true")]
    scan, probe, true = map(float, run(timer, env).stdout.split())
    yield Row("what a helper adds", probe - scan, true, "true", "s", "simulated", at_most=5)

    env |= {"ACME_PROBE": "sleep 300", "BOLT_PROBE": "sleep 200"}
    both, slowest = side_by_side(
        ["env", "BOLT_COUNT=8", ACCEL_LS],
        ["env", "BOLT_COUNT=0", ACCEL_LS],
        env=env,
        rounds=2,
        runs=3,
    )
    what = "runtimes of 300 and 200 ms"
    yield Row(what, both, slowest, "the slower alone", "s", "simulated", at_most=1.1)
