import pytest

from support.python import Python


@pytest.fixture
def python(machine):
    return Python(machine)
