"""Many processes at once, watched by a witness that shares no code with the library."""

import json

import pytest

from support.machine import run
from support.paths import BUILD
from support.stress import FAULTS, prepare_stress


def stress(machine, *arguments):
    directory, env = prepare_stress(machine)
    result = run([BUILD / "tests" / "lease-stress", directory, *arguments], env, timeout=900)
    assert result.stderr == ""
    return json.loads(result.stdout)


@pytest.mark.parametrize(
    ("processes", "leases"), [(8, 500), pytest.param(24, 10_000, marks=pytest.mark.integration)]
)
def test_no_device_is_used_twice(machine, processes, leases):
    tally = stress(machine, processes, leases, 1)
    assert [tally.pop(fault) for fault in FAULTS] == [0, 0, 0]
    assert tally["granted"] >= leases and all(tally.values()), tally


def test_the_witness_sees_double_use_where_there_are_no_leases(machine):
    assert stress(machine, 8, 100, 1, "none")["doubled"] > 0
