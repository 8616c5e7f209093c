import pytest

from support.camera import camera_box
from support.python import Python


@pytest.fixture
def python(machine):
    return Python(machine)


@pytest.fixture
def box(machine):
    return camera_box(machine)
