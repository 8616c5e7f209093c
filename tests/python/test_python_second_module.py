"""Several acquires in one process, of modules that hold one model each."""

from typing import TYPE_CHECKING

import pytest

from support.memryx import Memryx

if TYPE_CHECKING:  # this is for the functions that @python runs
    import libaccel


@pytest.mark.parametrize("selector", ["npu", "memryx:0,1"])
def test_a_second_acquire_gives_a_module_without_a_model(machine, python, selector):
    path = Memryx(machine, {}, {}).model()

    @python(live=True)
    def _():
        first = libaccel.acquire(selector)
        with libaccel.Model(first, path), libaccel.acquire(selector) as second:
            assert second.info.id != first.info.id
            with libaccel.acquire(selector) as third:  # both are open, and one has room
                assert third.info.id == second.info.id
                libaccel.Model(third, path).close()


def test_modules_can_be_acquired_before_either_has_its_model(machine, python):
    Memryx(machine, {}, {})

    @python(live=True)
    def _():
        with libaccel.acquire("npu") as first, libaccel.acquire("npu") as second:
            assert first.info.id != second.info.id
