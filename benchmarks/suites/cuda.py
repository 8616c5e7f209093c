"""What accel adds to a launch over a CUDA library that does nothing, and to work on a real GPU."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from harness import ACCEL_LS, PROGRAMS, Missing, Row, need_path, need_program, run
from support.machine import Machine
from support.nvidia import T4, add_cards

BUDGET = 150
COUNTED_LAUNCHES = 20_000
TIMED_LAUNCHES = 5_000_000
COPY_GIB = 64 / 1024
# The kernel, whether the thread has a current context, and how many threads there are.
CASES = {
    "no arguments": ("empty", "current", 1),
    "SAXPY": ("saxpy", "current", 1),
    "SAXPY, two threads": ("saxpy", "current", 2),
    "no arguments, no current context": ("empty", "none", 1),
    "SAXPY, no current context": ("saxpy", "none", 1),
}


def count(machine: Machine, command: Sequence[object], threads: int) -> int:
    """The instructions of one launch. It must call no allocator, and lock no memory."""
    profile = machine.directory / "callgrind.out"
    options = ["--tool=callgrind", "--collect-bus=yes", "--toggle-collect=loop_*"]
    valgrind = [need_program("valgrind"), *options, f"--callgrind-out-file={profile}"]
    machine.run_live([*valgrind, *command, COUNTED_LAUNCHES], {"LD_BIND_NOW": "1"}, timeout=600)
    text = profile.read_text()
    instructions, *locked = map(int, re.findall(r"^totals: (.*)", text, re.M)[0].split())
    assert instructions > 0
    assert not any(locked), f"{locked[0]} locked instructions"
    assert not re.search(r"^c?fn=.*(alloc|free|lock)", text, re.M), "an allocation or a lock"
    return round(instructions / (threads * COUNTED_LAUNCHES))


def idle_machine(scratch: Path) -> Machine:
    machine = Machine(scratch)
    add_cards(machine, [T4], libraries=())
    machine.add_library_path(PROGRAMS / "cuda-idle")
    machine.env["ACCEL_LOCK_DIR"] = scratch / "locks"
    return machine


def over_nothing(scratch: Path) -> Iterator[Row]:
    program = need_path(PROGRAMS / "cuda-launch-cost")
    machine = idle_machine(scratch)
    for what, case in CASES.items():
        sides = [[program, side, *case] for side in ("accel", "native")]
        ours, native = (count(machine, side, case[2]) for side in sides)
        added = f"added to a launch: {what}"
        yield Row(added, ours - native, BUDGET, "budget", "instructions", "simulated", at_most=1)
        turns = [
            [float(machine.run_live([*side, TIMED_LAUNCHES]).stdout) for side in sides]
            for _ in range(3)
        ]
        ours_s, native_s = map(min, zip(*turns, strict=True))
        yield Row(f"a launch: {what}", ours_s, native_s, "cuLaunchKernel", "s", "simulated")


def on_hardware(scratch: Path) -> Iterator[Row]:
    env = {"ACCEL_LOCK_DIR": scratch / "locks"}
    if "cuda:0" not in run([ACCEL_LS], env).stdout:
        raise Missing("an NVIDIA GPU for the rest")
    lines = map(str.split, run([need_path(PROGRAMS / "cuda-overhead")], env).stdout.splitlines())
    seconds = {name: (float(ours), float(peer)) for name, ours, peer in lines}
    yield Row("empty launch and wait", *seconds["launch"], "CUDA", "s", "real", at_most=1.1)
    yield Row("the same with a timeout", *seconds["timeout"], "CUDA, polling", "s", "real")
    for name in ("upload", "download"):
        ours, peer = (COPY_GIB / time for time in seconds[name])
        yield Row(f"64 MiB {name}", ours, peer, "CUDA", "GiB/s", "real", at_least=0.98)


def rows(scratch: Path) -> Iterator[Row]:
    yield from over_nothing(scratch)
    yield from on_hardware(scratch)
