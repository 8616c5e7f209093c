import shutil

import pytest

from support.amd import AmdMachine
from support.paths import require


@pytest.fixture
def amd(machine):
    return AmdMachine(machine)


@pytest.fixture(params=["5.2", pytest.param("6.3", marks=pytest.mark.integration)])
def release(request):
    """Each of the releases of AMD's own runtime."""
    return request.param


@pytest.fixture
def compiler():
    """What the simulator's modules and hiprtc need."""
    for program in "clang", "ld.lld", "llvm-readelf":
        require(shutil.which(program), program)
