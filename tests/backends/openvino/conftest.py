import pytest

from support import python
from support.machine import run
from support.openvino import HEADERS, VENV
from support.paths import require


@pytest.fixture
def env(tmp_path):
    """The variables under which OpenVINO is the only runtime, and has an empty cache."""
    require(HEADERS.exists(), "OpenVINO")
    return {
        "VIRTUAL_ENV": VENV,
        "ACCEL_BACKENDS": "openvino",
        "XDG_CACHE_HOME": tmp_path / "cache",
        "ASAN_OPTIONS": "detect_leaks=0",  # OpenVINO and TBB keep their pools to the end
    }


@pytest.fixture
def in_python(tmp_path, env):
    """@in_python() runs the function below it at once, in OpenVINO's inactive environment."""

    def decorator(runner=run):
        def run_function(function):
            script = tmp_path / "script.py"
            script.write_text(python.script_of(function))
            variables = env | python.variables() | {"VIRTUAL_ENV": ""}
            result = runner([VENV / "bin" / "python", script], variables)
            assert result.stderr == "" or runner is not run  # hwloc complains of an imaginary /sys
            return result

        return run_function

    return decorator
