import pytest

from support.npus import coral_module, coral_usb
from support.paths import SIMULATORS
from support.tflite import wheel


@pytest.fixture
def interpreter():
    return "own"


@pytest.fixture
def devices(machine, interpreter):
    """devices({...}, ...) adds a device for each dict, which has the keys of tests/sim/coral."""

    def add(*profiles):
        sections = []
        for n, profile in enumerate(profiles):
            if profile.get("type"):
                coral_usb(machine, f"2-{n}", 5 + n, firmware_loaded=False)
            else:
                coral_module(machine, f"0000:0{n + 1}:00.0", n)
            path = f"/sys/bus/usb/devices/2-{n}" if profile.get("type") else f"/dev/apex_{n}"
            sections.append(("device", {"path": path} | profile))
        machine.profile("coral", sections)
        machine.add_library_path(SIMULATORS / "edgetpu")
        if interpreter == "real":
            machine.add_library_path(wheel() / "lib")
        machine.env["ACCEL_BACKENDS"] = "coral"
        return machine.complete()

    return add
