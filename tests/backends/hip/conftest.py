import shutil

import pytest

from support.amd import AmdMachine
from support.paths import require


@pytest.fixture
def amd(machine):
    return AmdMachine(machine)


@pytest.fixture
def compiler():
    """What the simulator's modules and hiprtc need."""
    for program in "clang", "ld.lld", "llvm-readelf":
        require(shutil.which(program), program)
