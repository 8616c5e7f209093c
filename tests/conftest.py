import pytest

pytest.register_assert_rewrite("support")

from support.machine import Machine  # noqa: E402


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)
