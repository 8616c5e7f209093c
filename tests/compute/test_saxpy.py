"""The SAXPY example, on the devices that really execute."""

import pytest

from support.machine import run
from support.opencl import install_pocl
from support.paths import BUILD, require
from support.vulkan import install_lavapipe

SAXPY = BUILD / "examples" / "saxpy"
RIGHT = "1000003 of 1000003 results are right\n"


def test_it_falls_back_to_the_cpu_and_says_why():
    result = run([SAXPY], {"ACCEL_BACKENDS": "cpu"})
    assert result.stdout == f"cpu:0: {RIGHT}"
    assert "gpu" in result.stderr


@pytest.mark.parametrize("selector", ["opencl:0", "opencl:1"])
def test_both_pocl_devices(machine, selector):
    install_pocl(machine).env["POCL_DEVICES"] = "pthread basic"
    assert machine.run_live([SAXPY, selector]).stdout == f"{selector}: {RIGHT}"


def test_lavapipe(machine):
    require(SAXPY.with_suffix(".vulkan").exists(), "glslang")
    assert install_lavapipe(machine).run_live([SAXPY, "vulkan"]).stdout == f"vulkan:0: {RIGHT}"
