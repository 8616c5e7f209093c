"""Where the tests find the build, the downloads and the captures of real machines."""

import os
import re
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("ACCEL_TEST_BUILD", SOURCE / "build")).resolve()
SHARED = Path(os.environ.get("ACCEL_TEST_SHARED", SOURCE.parent / "shared"))
DOWNLOADS = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "accel-tests"
ACCEL_LS = BUILD / "bin" / "accel-ls"
SIMULATORS = BUILD / "tests" / "sim"


def shared(name):
    """A file of the third-party data that is kept outside the project, or a visible skip."""
    if not (SHARED / name).exists():
        pytest.skip(f"{SHARED / name} is not here")
    return SHARED / name


def require(condition, what):
    """Skips the test when something that set-up provides is missing; in CI, fails it."""
    if not condition:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def sanitizer_flags():
    """What a program must be compiled with to use this build; nothing for a plain one."""
    setting = re.search(r"^ACCEL_SANITIZE:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)
    return [f"-fsanitize={setting[1]}"] if setting[1] else []
