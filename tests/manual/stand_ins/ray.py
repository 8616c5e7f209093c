"""Runs a task in this process, as a worker of Ray's would. tests/python runs the real Ray."""

from types import SimpleNamespace

WORKER_MODE = 1
_assigned = {}


def remote(resources):
    _assigned.update(resources)
    return lambda task: task


def is_initialized():
    return True


def get_runtime_context():
    worker = SimpleNamespace(mode=WORKER_MODE)
    return SimpleNamespace(
        worker=worker, get_actor_id=lambda: None, get_assigned_resources=lambda: _assigned
    )
