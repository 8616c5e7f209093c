import os
import signal
import uuid

import pytest

pytest.register_assert_rewrite("support")

from support.machine import NO_VULKAN, Machine  # noqa: E402

os.environ.update(NO_VULKAN)
for name in ("VK_DRIVER_FILES", "VK_ADD_DRIVER_FILES"):
    os.environ.pop(name, None)

# A shell's background job ignores these, and so would the programs that tests send them to.
signal.signal(signal.SIGINT, signal.default_int_handler)
for number in (signal.SIGQUIT, signal.SIGHUP):
    signal.signal(number, signal.SIG_DFL)


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.fixture(autouse=True)
def lock_dir(tmp_path_factory, monkeypatch):
    """Keeps each test's leases from the machine's, and from other tests'. It does not exist yet."""
    path = tmp_path_factory.getbasetemp() / f"locks-{uuid.uuid4().hex[:12]}"
    monkeypatch.setenv("ACCEL_LOCK_DIR", str(path))
    return path


def pytest_make_parametrize_id(val):
    """A case's name goes into the environment, so a file's contents cannot be part of it."""
    if isinstance(val, bytes) or (isinstance(val, str) and len(val) > 200):
        return f"{len(val)}-bytes"
    return None
