"""Loading source from the cache, against compiling it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from harness import PROGRAMS, Row, need_path, run
from support.machine import Machine
from support.nvidia import A100, add_cards
from support.opencl import POCL_ICD
from support.paths import DOWNLOADS


def rows_of(output: str, compiler: str, evidence: Literal["real", "simulated"]) -> Iterator[Row]:
    seconds = {name: (float(a), float(b)) for name, a, b in map(str.split, output.splitlines())}
    peer = "compiling it"
    yield Row(f"a cached module, {compiler}", *seconds["cached"], peer, "s", evidence, at_most=0.1)
    yield Row(f"filling the cache, {compiler}", *seconds["first"], peer, "s", evidence)


def rows(scratch: Path) -> Iterator[Row]:
    program = need_path(PROGRAMS / "module-load")
    env = {"OCL_ICD_VENDORS": need_path(POCL_ICD), "XDG_CACHE_HOME": scratch / "modules"}
    yield from rows_of(run([program, "opencl:0"], env).stdout, "PoCL", "real")

    # The compiler is real, but the driver that loads its code is not.
    machine = Machine(scratch / "nvrtc")
    add_cards(machine, [A100], cuda=13000)
    machine.env["VIRTUAL_ENV"] = need_path(DOWNLOADS / "nvrtc")
    yield from rows_of(machine.run_live([program, "cuda"]).stdout, "NVRTC", "simulated")
