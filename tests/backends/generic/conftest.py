import pytest

from support.jobs import Jobs


@pytest.fixture
def host(machine):
    return machine.complete()


@pytest.fixture
def jobs(host):
    jobs = Jobs(host)
    yield jobs
    jobs.end_all()
