"""Many processes at once, watched by a witness that shares no code with the library."""

import json

from support import acme
from support.machine import run
from support.paths import BUILD


def stress(*arguments):
    env = {"ACCEL_BACKENDS": "acme", "ACCEL_PLUGIN_PATH": acme.PLUGINS / "acme", "ACME_COUNT": 8}
    return json.loads(run([BUILD / "tests" / "lease-stress", *arguments], env, timeout=300).stdout)


def test_no_device_is_granted_twice_while_holders_are_killed():
    tally = stress(24, 600, 1)
    assert tally["granted"] >= 600 and tally["killed"] == 23 and tally["whole_machine"]
    assert (tally["doubled"], tally["failed"], tally["left"]) == (0, 0, 0)


def test_the_witness_sees_double_grants_where_there_are_no_leases():
    assert stress(16, 200, 1, "none")["doubled"] > 0
