"""A release does not wait for a runtime that never returns."""

from concurrent.futures import ThreadPoolExecutor

from support.machine import run
from support.models import sleepy, sleepy_model
from support.paths import BUILD

FOR_EVER = "1000000,0"


def test_a_stalled_device_is_left_behind_and_its_neighbour_is_freed(tmp_path):
    program = [BUILD / "tests" / "model_stall", sleepy_model(tmp_path)]
    cases = [
        (program, sleepy([0, 0], 0, stall_ms=FOR_EVER), ["busy", "ok"]),
        (program, sleepy([0, 0], 4, stall_ms=FOR_EVER), ["busy", "ok"]),
        (program, sleepy([0, 0], 4, stall_ms=FOR_EVER, stall_in_unload=1), ["busy", "ok"]),
        # One that comes back is unloaded then.
        ([*program, "patient"], sleepy([0, 0], 0, stall_ms="5000,0"), ["ok", "ok"]),
        ([*program, "patient"], sleepy([0, 0], 4, stall_ms="5000,0"), ["ok", "ok"]),
    ]
    logs = {"ACCEL_LOG": "warning"}
    with ThreadPoolExecutor(len(cases)) as pool:  # they only sleep
        results = list(pool.map(lambda case: run(case[0], case[1] | logs), cases))
    assert [result.stdout.split() for result in results] == [case[2] for case in cases]
    assert "sleepy:0 has stalled" in results[0].stderr and "sleepy:1" not in results[0].stderr
