"""Leases and accel-run on a root with 8 GPUs. The cards are made up; the locks are real."""

import json
from collections.abc import Iterator
from pathlib import Path

from harness import ACCEL_LS, BUILD, PROGRAMS, Row, need_path, need_program, run, side_by_side
from support.machine import Machine
from support.nvidia import A100, add_cards


def rows(scratch: Path) -> Iterator[Row]:
    machine = Machine(scratch)
    add_cards(machine, [A100] * 8, libraries=())
    env = {"ACCEL_ROOT": machine.root, "ACCEL_LOCK_DIR": scratch / "locks"}

    figures = run([need_path(PROGRAMS / "lease-cost")], env).stdout.split()
    one, eight, bare, release, death = map(float, figures)
    peer = "open, lock, close 8 files"
    yield Row("lease 1 of 8 devices", one, bare, peer, "s", "simulated", at_most=2)
    yield Row("lease all 8 devices", eight, bare, peer, "s", "simulated")
    yield Row("waiter wakes after a release", release, 0.01, "limit", "s", "simulated", at_most=1)
    yield Row("waiter wakes after a death", death, 0.01, "limit", "s", "simulated", at_most=1)

    true = need_program("true")
    ours, flock, scan = side_by_side(
        [BUILD / "bin" / "accel-run", "--", true],
        [need_program("flock"), scratch / "flock", true],
        [ACCEL_LS, "--no-probe"],
        env=env,
    )
    peer = "2 x flock FILE true + scan"
    yield Row("accel-run -- true", ours, 2 * flock + scan, peer, "s", "simulated", at_most=1)

    stress = [str(need_path(BUILD / "tests" / "lease-stress")), "64", "10000", "1"]
    tally = json.loads(run(stress, env).stdout)
    wrong = tally["doubled"] + tally["failed"] + tally["left"]
    what = f"leases wrong or left, 64 processes, {tally['killed']} killed"
    yield Row(what, wrong, tally["granted"], "granted", "leases", "simulated", at_most=0)
