"""A Machine whose MemryX modules work, through the libmemx of tests/sim/memryx."""

import fcntl
from contextlib import contextmanager

from support.dfp import dfp
from support.models import run_models
from support.npus import memryx_library, memryx_module
from support.paths import SIMULATORS

LIBRARY = SIMULATORS / "memryx" / "libmemx.so"


def address(node):
    return f"0000:{0x5E + node:02x}:00.0"


class Memryx:
    """Each module is a dictionary of the keys in memx_sim.h, and celsius for its sensors."""

    def __init__(self, machine, *modules):
        self.machine = machine
        for node, keys in enumerate(modules):
            celsius = keys.get("celsius", [40] * keys.get("chips", 4))
            memryx_module(machine, address(node), node, celsius)
        machine.profile("memx", [("module", {"node": n} | keys) for n, keys in enumerate(modules)])
        memryx_library(machine)
        machine.add_library_path(LIBRARY.parent)
        machine.mkdir("run/lock")  # so that live runs never see the real /var/lock
        machine.env["ACCEL_BACKENDS"] = "memryx"

    def model(self, data=None, name="net"):
        path = self.machine.directory / f"{name}.dfp"
        path.write_bytes(dfp() if data is None else data)
        return path

    def run_each(self, files, frames=(), select="memryx", **options):
        paths = [self.model(data, f"net{i}") for i, data in enumerate(files)]
        options.setdefault("runner", self.machine.run_live)
        return run_models(paths, frames, select=select, **options)

    def run(self, data=None, frames=(), **options):
        return self.run_each([data], frames, **options)[0]

    def lock_file(self, group_id):
        return self.machine.path(f"run/lock/memx_group{group_id:02}_lock")

    @contextmanager
    def locked(self, group_id, how=fcntl.LOCK_EX):
        """Holds a module from the test's own process, as memx_lock does."""
        with self.lock_file(group_id).open("a+") as file:
            fcntl.lockf(file, how | fcntl.LOCK_NB)
            yield
