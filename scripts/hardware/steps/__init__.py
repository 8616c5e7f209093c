"""What the steps of the hardware check share.

A step is a function marked with @step. It runs in a process of its own, and what it prints goes
into the report. It passes by returning. No step loads a vendor's library into its own process,
which could then not be killed.
"""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import subprocess
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SCRIPTS = Path(__file__).resolve().parents[1]
SOURCE = SCRIPTS.parents[1]
MIB = 1 << 20


class Failed(Exception):
    pass


class Skipped(Exception):
    pass


def expect(condition: object, what: str) -> None:
    if not condition:
        raise Failed(f"expected {what}")
    print(f"ok: {what}")


def require(condition: object, what: str) -> None:
    """Skips the step on a machine that gives it nothing to check."""
    if not condition:
        raise Skipped(f"needs {what}")


def agree(ours: object, theirs: object, tool: str) -> None:
    print(f"accel: {ours}\n{tool}: {theirs}")
    expect(ours == theirs, f"accel and {tool} to agree")


def announce(command: tuple[object, ...], env: Mapping[str, str] | None) -> list[str]:
    words = [str(word) for word in command]
    print("$", *(f"{name}={value!r}" for name, value in (env or {}).items()), shlex.join(words))
    return words


def run(
    *command: object,
    env: Mapping[str, str] | None = None,
    statuses: tuple[int, ...] = (0,),
    capture: bool = False,
) -> subprocess.CompletedProcess[str]:
    """Runs a command with more variables. Its output goes into the report or is captured."""
    result = subprocess.run(
        announce(command, env),
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE if capture else None,
        text=True,
    )
    if result.returncode not in statuses:
        raise Failed(f"{result.stdout or ''}the status was {result.returncode}, not {statuses[0]}")
    return result


def output(*command: object, env: Mapping[str, str] | None = None) -> str:
    return run(*command, env=env, capture=True).stdout.strip()


@contextlib.contextmanager
def running(*command: object) -> Iterator[str]:
    """For a command that prints a line and then waits for the end of its input. Gives the line."""
    pipe = subprocess.PIPE
    with subprocess.Popen(announce(command, None), stdin=pipe, stdout=pipe, text=True) as process:
        line = process.stdout.readline().strip() if process.stdout else ""
        expect(line, "it to start")
        yield line


@dataclass(frozen=True)
class Check:
    build: Path
    is_built: bool
    folder: Path  # becomes the archive
    scratch: Path  # is thrown away
    quick: bool
    model: Path | None

    def tool(self, name: str) -> Path:
        return self.build / "bin" / name

    def list_now(self, *options: str, env: Mapping[str, str] | None = None) -> list[dict[str, Any]]:
        listing = json.loads(output(self.tool("accel-ls"), "--json", *options, env=env))
        return list(listing["devices"])

    def listed(self, backend: str | None = None, state: str | None = None) -> list[dict[str, Any]]:
        """The devices as the first listing had them, which costs no time."""
        devices = json.loads((self.folder / "devices.json").read_text())["devices"]
        return [
            device
            for device in devices
            if backend in (None, device["backend"]) and state in (None, device["state"])
        ]


@dataclass(frozen=True)
class Step:
    name: str
    seconds: float
    function: Callable[[Check], None]
    is_needed: bool  # by all the later ones


STEPS: list[Step] = []


def step(
    name: str, seconds: float, is_needed: bool = False
) -> Callable[[Callable[[Check], None]], None]:
    return lambda function: STEPS.append(Step(name, seconds, function, is_needed))
