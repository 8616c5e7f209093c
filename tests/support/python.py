"""Runs Python code that uses libaccel in an interpreter of its own, as a sanitized build needs."""

import inspect
import subprocess
import sys
import textwrap
from functools import cache
from pathlib import Path

from support.machine import run
from support.manual import samples_of
from support.paths import BUILD, DOWNLOADS, SOURCE, require, sanitizer_flags

PACKAGE_PATH = BUILD / "python"
TORCH_PYTHON = DOWNLOADS / "torch" / "bin" / "python"
LIGHTNING_PYTHON = DOWNLOADS / "lightning" / "bin" / "python"
OLDER_RAY_PYTHON = DOWNLOADS / "ray-2.49" / "bin" / "python"
RAY_PYTHON = DOWNLOADS / "ray" / "bin" / "python"


@cache
def _sanitizer_variables():
    flags = "".join(sanitizer_flags())
    name = "asan" if "address" in flags else "tsan" if "thread" in flags else None
    if not name:
        return {}
    runtime = subprocess.check_output(["cc", f"-print-file-name=lib{name}.so"], text=True).strip()
    # The interpreter leaves much allocated at its end. PoCL's LLVM gives the thread that opens it
    # a signal stack of its own, which ASan would try to unmap when that thread ends.
    options = "detect_leaks=0:allocator_may_return_null=1:use_sigaltstack=0"
    return {"LD_PRELOAD": runtime, "ASAN_OPTIONS": options, "PYTHONMALLOC": "malloc"}


def variables():
    """Those under which a Python imports the module of the test build."""
    require(PACKAGE_PATH.is_dir(), "the Python module, which needs python3-dev")
    path = f"{PACKAGE_PATH}:{SOURCE / 'tests'}"
    return {"PYTHONPATH": path, "OPENBLAS_NUM_THREADS": 1} | _sanitizer_variables()


def script_of(function):
    """A script that calls a nested function. The plain values that it closes over go with it."""
    lines = inspect.getsource(function).splitlines(keepends=True)
    first = next(n for n, line in enumerate(lines) if line.lstrip().startswith("def "))
    body = textwrap.dedent("".join(lines[first:]))
    script = "import os, sys, threading, time, libaccel\nfrom support.inside import *\n"
    script += "import numpy as np\n" if "np." in body else ""
    for name, value in inspect.getclosurevars(function).nonlocals.items():
        script += f"{name} = {str(value) if isinstance(value, Path) else value!r}\n"
    return f"{script}{body}{function.__name__}()\n"


class Python:
    """@python() runs the function below it at once: on a Machine's root, or live in it."""

    def __init__(self, machine, interpreter=sys.executable):
        require(Path(interpreter).exists(), str(interpreter))
        self.machine = machine
        self.interpreter = interpreter
        self.launcher = []  # words to put before it

    def run(self, *arguments, env=None, live=False, **options):
        command = [*self.launcher, self.interpreter, "-X", "dev", *arguments]
        env = variables() | (env or {})
        if live:
            return self.machine.run_live(command, env, **options)
        return run(command, {"ACCEL_ROOT": self.machine.root} | self.machine.env | env, **options)

    def __call__(self, env=None, **options):
        def run_function(function):
            path = self.machine.directory / "script.py"
            path.write_text(script_of(function))
            result = self.run(path, env=env, **options)
            assert "Exception ignored" not in result.stderr, result.stderr
            return result

        return run_function


def samples():
    """The Python code in docs/python.md."""
    return [sample.text for sample in samples_of("python") if sample.page == "python"]
