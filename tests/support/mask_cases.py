"""Reads the table of device-mask cases."""

import shlex
from dataclasses import dataclass

import pytest

from support.paths import SOURCE


@dataclass
class MaskCase:
    env: dict
    machine: dict
    expected: str


def mask_cases(vendor):
    """The vendor's rows as pytest parameters."""
    table = SOURCE / "tests" / "tables" / "masks.tsv"
    cases = []
    for number, line in enumerate(table.read_text().splitlines(), 1):
        if line.startswith(vendor + "\t"):
            _, variables, machine, expected, _ = line.split("\t")
            words = [] if variables == "(unset)" else shlex.split(variables)
            case = MaskCase(
                env=dict(word.split("=", 1) for word in words),
                machine=dict(part.split("=", 1) for part in machine.split(";")),
                expected=expected,
            )
            cases.append(pytest.param(case, id=f"line{number}"))
    assert cases, f"no {vendor} rows in {table}"
    return cases
