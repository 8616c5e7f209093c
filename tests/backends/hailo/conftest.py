import os

import pytest

from support.npus import hailo_module
from support.paths import BUILD


@pytest.fixture
def modules(machine):
    """modules({...}, ...) gives the machine a simulated module for each dict, which has the keys of
    tests/sim/hailo/state.h. Node numbers differ between test runs, since holders are found by name.
    """

    def add(*profiles):
        sections = []
        for n, given in enumerate(profiles):
            profile = {"address": f"0000:0{n + 1}:00.0", "driver": "4.23.0", "arch": 1} | given
            chip = 0x2864 if profile["arch"] <= 2 else 0x45C4
            hailo_module(machine, profile["address"], os.getpid() * 8 + n, profile["driver"], chip)
            machine.add_library_path(BUILD / "tests" / "sim" / f"hailo{profile['driver'][:-2]}")
            sections.append(("module", profile))
        machine.profile("hailo", sections)
        machine.env["ACCEL_BACKENDS"] = "hailo"
        return machine.complete()

    return add
