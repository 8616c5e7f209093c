"""The small runtime, against its own plain C reference."""

import pytest

from support.machine import run
from support.opencl import install_pocl
from support.paths import BUILD

RUNTIME = BUILD / "examples" / "runtime"
RIGHT = "384 of 384 rows are right\n"


def test_with_no_gpu_both_stages_run_on_the_cpu():
    assert run([RUNTIME], {"ACCEL_BACKENDS": "cpu"}).stdout == f"cpu:0 then cpu:0: {RIGHT}"


@pytest.mark.parametrize(
    "stages", [("opencl:0", "opencl:1"), ("opencl:1", "cpu:0"), ("cpu:0", "opencl:0")]
)
def test_on_pocl(machine, stages):
    install_pocl(machine).env["POCL_DEVICES"] = "pthread pthread"
    result = machine.run_live([RUNTIME, *stages], timeout=300)
    assert result.stdout == f"{' then '.join(stages)}: {RIGHT}"
