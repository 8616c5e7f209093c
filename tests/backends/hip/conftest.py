import pytest

from support.amd import AmdMachine


@pytest.fixture
def amd(machine):
    return AmdMachine(machine)
