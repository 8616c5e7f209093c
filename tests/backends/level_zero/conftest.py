import pytest

from support.intel import Intel


@pytest.fixture
def intel(machine):
    machine.env["ACCEL_BACKENDS"] = "level_zero"
    return Intel(machine)


@pytest.fixture(params=["system", pytest.param("current", marks=pytest.mark.integration)])
def live(request, intel):
    """The same, once under the system's loader and once under a current one."""
    if request.param == "current":
        intel.use_current_loader()
    return intel
