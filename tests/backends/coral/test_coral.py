import pytest

from support.machine import code_of, parse_listing, run
from support.npus import coral_library, coral_module, coral_usb, files_in
from support.paths import ACCEL_LS

A, B = "0000:03:00.0", "0000:04:00.0"


@pytest.fixture
def host(machine):
    coral_library(machine.complete())
    return machine


def numbers(machine):
    return {device["id"]: device["device_index"] for device in machine.devices()}


def test_a_pcie_module_is_described_without_its_serial_number(host):
    coral_module(host, A, 0)
    (device,) = host.devices()
    expected = {
        "backend": "coral",
        "vendor": "google",
        "name": "Coral Edge TPU",
        "state": "ready",
        "group_id": 0,
        "driver_version": "1.2",
        "temperature": 48.3,
        "process_count": 0,
        "uuid": None,
    }
    assert {key: device[key] for key in expected} == expected
    assert device["properties"]["edgetpu_path"] == "/dev/apex_0"
    assert "c0ffee" not in files_in(host.assert_snapshot_replays())


def test_pcie_counts_first_then_usb_without_firmware_then_usb_with_it(host):
    coral_usb(host, "2-1", 5, firmware_loaded=True)
    coral_usb(host, "2-3.1", 6, firmware_loaded=False)
    host.usb("2-4", 0x18D1, 0x4EE7, 7)  # a phone
    coral_module(host, A, 10)
    coral_module(host, B, 2)
    assert numbers(host) == {f"pci:{B}": 0, f"pci:{A}": 1, "usb:2-3.1": 2, "usb:2-1": 3}
    last = host.devices()[-1]
    assert (last["state"], last["properties"]["firmware_loaded"]) == ("ready", "yes")
    assert last["properties"]["edgetpu_path"] == "/sys/bus/usb/devices/2-1"
    host.assert_snapshot_replays()


@pytest.mark.parametrize(
    ("mode", "code", "indexes"), [(None, "node-missing", (None, 0)), (0, "node-permission", (0, 1))]
)
def test_a_missing_node_renumbers_and_a_refused_one_does_not(host, mode, code, indexes):
    coral_module(host, A, 0, mode)
    coral_module(host, B, 1)
    assert {d["pci"]: code_of(d) for d in host.devices()} == {A: code, B: None}
    assert numbers(host) == {f"pci:{A}": indexes[0], f"pci:{B}": indexes[1]}
    host.assert_snapshot_replays()


def test_a_usb_node_that_is_refused(host):
    coral_usb(host, "1-2", 9, firmware_loaded=False, mode=0o444)
    (device,) = host.devices()
    assert code_of(device) == "node-permission"
    assert "/dev/bus/usb/001/009" in device["reason"]["message"]


def test_an_owned_module_is_busy_and_names_its_holder(host):
    coral_module(host, A, 0, is_device_owned=1, device_owner=4194000)
    coral_module(host, B, 1)
    host.write("proc/4194000/comm", "frigate")
    busy, free = host.devices()
    assert (busy["state"], code_of(busy), busy["process_count"]) == ("busy", "in-use", 1)
    assert [(h["pid"], h["command"]) for h in busy["holders"]] == [(4194000, "frigate")]
    assert (free["state"], free["holders"]) == ("ready", [])
    assert host.select("coral", "-n", "1") == [f"pci:{B}"]
    host.assert_snapshot_replays()


def test_a_module_that_the_caller_owns_is_ready(host):
    own = coral_module(host, A, 0, is_device_owned=1)
    script = f'echo $$ >/{own}/device_owner; exec "$0" --json'
    listing = parse_listing(host.run_live(["sh", "-c", script, ACCEL_LS]).stdout)
    (device,) = [device for device in listing["devices"] if device["backend"] == "coral"]
    assert "in-use" not in [fault["code"] for fault in device["faults"]]
    assert (device["holders"], device["process_count"]) == ([], 0)


def test_the_callers_pid_on_another_machine_is_another_process(host):
    owner = host.path(f"{coral_module(host, A, 0, is_device_owned=1)}/device_owner")
    script = 'echo $$ >"$2"; exec "$0" --root "$1"'
    assert "busy" in run(["sh", "-c", script, ACCEL_LS, host.root, owner]).stdout


def test_an_owner_that_cannot_be_read_is_still_an_owner(host):
    coral_module(host, A, 0, is_device_owned=1, device_owner="?")
    (device,) = host.devices()
    assert (code_of(device), device["holders"], device["process_count"]) == ("in-use", [], None)


@pytest.mark.parametrize(
    ("status", "code"),
    [("DEAD", "device-lost"), ("DRIVER_EXITING", "device-lost"), ("LAMED", "driver-degraded")],
)
def test_the_drivers_status(host, status, code):
    coral_module(host, A, 0, status=status)
    coral_module(host, B, 1)
    assert [(d["state"], code_of(d), d["temperature"]) for d in host.devices()] == [
        ("failed", code, None),
        ("ready", None, 48.3),
    ]


@pytest.mark.parametrize("garbage", [b"", b"\xff\x00\x01", b"-89700", b"9" * 40, b"166050"])
def test_garbage_costs_one_field(host, garbage):
    files = dict.fromkeys(("temp", "status", "is_device_owned", "pci_address"), garbage)
    coral_module(host, A, 3, **files)
    (device,) = host.devices()
    assert (device["state"], device["temperature"], device["process_count"]) == (
        "ready",
        None,
        None,
    )
    assert device["properties"]["node"] == "/dev/apex_3"


def test_driver_and_library_faults(machine):
    machine.complete().pci(A, 0x1AC1, 0x089A, 0x0880FF)
    coral_module(machine, B, 0)
    devices = {device["pci"]: device for device in machine.devices()}
    assert (code_of(devices[A]), devices[A]["group_id"]) == ("driver-unbound", None)
    assert "gasket-dkms" in devices[A]["reason"]["remedy"]
    assert (code_of(devices[B]), devices[B]["group_id"]) == ("library-missing", 0)


def test_a_bare_capture_counts_in_pci_order(machine):
    machine.pci(B, 0x1AC1, 0x089A, 0x0000FF)
    machine.pci(A, 0x1AC1, 0x089A, 0x0880FF)
    assert [(d["pci"], d["state"], d["group_id"]) for d in machine.devices()] == [
        (A, "ready", 0),
        (B, "ready", 1),
    ]
    machine.assert_snapshot_replays()


def test_a_usb_device_that_libusb_has_claimed_is_in_use(host):
    coral_usb(host, "2-1", 5, firmware_loaded=True)
    coral_usb(host, "2-2", 6, firmware_loaded=True)
    host.link("sys/bus/usb/devices/2-2:1.0/driver", "sys/bus/usb/drivers/usbfs")
    assert [(code_of(d), d["process_count"]) for d in host.devices()] == [
        (None, None),
        ("in-use", None),
    ]
    host.assert_snapshot_replays()
