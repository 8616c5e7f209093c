"""Leases and accel-run on a server of 8 GPUs. The cards are made up; the locks are real."""

import json
from collections.abc import Iterator
from pathlib import Path

from harness import ACCEL_LS, BUILD, PROGRAMS, Row, need_path, run, side_by_side
from support.machine import Machine
from support.nvidia import A100, add_cards
from support.stress import FAULTS, prepare_stress

PEER = "open, lock, close 8 files"


def new_machine(directory: Path) -> Machine:
    directory.mkdir()
    return Machine(directory)


def rows(scratch: Path) -> Iterator[Row]:
    machine = new_machine(scratch / "server")
    add_cards(machine, [A100] * 8)
    timer = need_path(PROGRAMS / "lease-cost")

    one, eight, bare, release, death = map(
        float, run([timer], {"ACCEL_ROOT": machine.root}).stdout.split()
    )
    yield Row("lease 1 of 8 devices", one, bare, PEER, "s", "simulated", at_most=2)
    yield Row("lease all 8 devices", eight, bare, PEER, "s", "simulated", at_most=2)
    yield Row("waiter wakes after a release", release, 0.01, "limit", "s", "simulated", at_most=1)
    yield Row("waiter wakes after a death", death, 0.01, "limit", "s", "simulated", at_most=1)

    # Only a machine's own devices get the pins that containers see.
    _, eight, bare, *_ = map(float, machine.run_live([timer]).stdout.split())
    yield Row("lease all 8, pinned for containers", eight, bare, PEER, "s", "simulated")

    (machine.sim_dir / "calls").unlink(missing_ok=True)
    (machine.sim_dir / "calls").symlink_to("/dev/null")
    ours, listing = side_by_side(
        [BUILD / "bin" / "accel-run", "--", "true"], [ACCEL_LS], within=machine.live_prefix()
    )
    yield Row("accel-run -- true", ours, listing, "accel-ls", "s", "simulated", at_most=1.25)

    directory, env = prepare_stress(new_machine(scratch / "crowded"))
    program = need_path(BUILD / "tests" / "lease-stress")
    tally = json.loads(run([program, directory, "24", "10000", "1"], env).stdout)
    wrong = sum(tally[fault] for fault in FAULTS)
    what = "cards used twice or left leased, 24 processes"
    yield Row(what, wrong, tally["granted"], "granted", "leases", "simulated", at_most=0)
