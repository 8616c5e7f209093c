"""For the functions that support.python runs. It spares each of them the import of pytest."""

import os
import re
import signal
import threading
import time
from contextlib import contextmanager

__all__ = ["ctrl_c", "eventually", "raises"]


@contextmanager
def raises(kind, pattern=""):
    """Yields a list, which then holds the exception."""
    caught = []
    try:
        yield caught
    except kind as error:
        assert re.search(pattern, str(error)), str(error)
        caught.append(error)
    assert caught, f"{kind} was not raised"


@contextmanager
def ctrl_c():
    """The block must be ended by a SIGINT, which another thread sends once it has the GIL."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with raises(KeyboardInterrupt):
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        yield


def eventually(condition):
    while not condition():  # the test's own time limit ends this
        time.sleep(0.01)
