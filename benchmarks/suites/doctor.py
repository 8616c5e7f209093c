"""A diagnosis without probing, beside the scan that it starts from."""

from collections.abc import Iterator
from pathlib import Path

from harness import ACCEL_LS, Command, Row, run, side_by_side
from suites.scan import scan_of, unpack
from support.machine import Machine
from support.nvidia import A100, add_cards


def doctor_of(root: Path) -> Command:
    return [ACCEL_LS.with_name("accel-doctor"), "--no-probe", "--root", root]


def rows(scratch: Path) -> Iterator[Row]:
    machine = Machine(scratch / "complete").complete()
    cards = add_cards(machine, [A100] * 8)
    for card in cards:
        machine.write(f"{card.directory}/current_link_width", 8)
        machine.write(f"{card.directory}/max_link_width", 16)
    assert "8 warnings" in run(doctor_of(machine.root)).stdout
    ours, scan = side_by_side(doctor_of(machine.root), scan_of(machine.root))
    yield Row("accel-doctor, 8 narrow links", ours, scan, "accel-ls", "s", "simulated", at_most=2)

    root = unpack(scratch / "capture", 1)
    assert "Nothing was found wrong" in run(doctor_of(root)).stdout
    ours, scan = side_by_side(doctor_of(root), scan_of(root))
    yield Row("accel-doctor, 517 functions", ours, scan, "accel-ls", "s", "capture", at_most=2)
