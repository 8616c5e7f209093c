import pytest

from support.jobs import Jobs
from support.nvidia import A100, add_cards


@pytest.fixture
def jobs(machine):
    jobs = Jobs(machine)
    yield jobs
    jobs.end_all()


@pytest.fixture
def cards(machine):
    """The ids of four like cards."""
    return [card.id for card in add_cards(machine, [A100] * 4)]
