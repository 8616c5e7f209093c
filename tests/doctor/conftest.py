import pytest

from support.amd import AmdMachine
from support.intel import Intel
from support.nvidia import A100, add_cards


@pytest.fixture
def cards(machine):
    """Two healthy NVIDIA cards of one model."""
    return add_cards(machine.complete(), [A100, A100])


@pytest.fixture
def amd(machine):
    return AmdMachine(machine)


@pytest.fixture
def intel(machine):
    return Intel(machine).install()
