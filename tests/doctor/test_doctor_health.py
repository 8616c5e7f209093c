"""Lost, hot, failing and taken devices."""

import os

import pytest

from support.doctor import diagnose, set_link, write_kernel_log
from support.intel import A750, B580
from support.jobs import Jobs
from support.memryx import Memryx
from support.npus import coral_library, coral_module, memryx_library, memryx_module
from support.nvidia import A100, add_cards

HOT = ["warning throttled"]


def test_a_card_that_has_fallen_off_the_bus(machine, cards):
    set_link(machine, cards[1].directory, 63, 63)
    write_kernel_log(machine, (4, "NVRM: Xid (PCI:0000:29:00): 79, GPU has fallen off the bus."))
    report = diagnose(machine)
    assert report.verdicts == ["error device-lost"]
    report.find("device-lost", "Xid", device=cards[1].id)


@pytest.mark.parametrize(
    ("figures", "verdicts", "words"),
    [
        ({"clock_events": 0x1 | 0x4, "uncorrected": 0}, [], ""),  # idle, and at the power limit
        ({"uncorrected": 0, "uncorrected_ever": 3, "corrected": 9}, [], ""),
        ({"clock_events": 0x20}, HOT, "too hot"),
        ({"clock_events": 0x8 | 0x80}, HOT, "power supply"),
        ({"uncorrected": 2}, ["warning memory-errors"], "2 uncorrected"),
        ({"nvml_error": 15}, ["error device-lost"], "fallen off the bus"),
    ],
)
def test_what_nvml_tells(machine, figures, verdicts, words):
    _, second = add_cards(machine, [A100, A100 | figures])
    report = diagnose(machine, live=True)
    assert report.verdicts == verdicts
    if verdicts:
        report.find(verdicts[0].split()[1], words, device=second.id)


def test_an_amd_card(machine, amd):
    card = amd.gpu("0000:03:00.0").card
    files = {"temp1_input": 70000, "temp2_input": 99000, "temp2_crit": 100000}
    for name, value in files.items():
        machine.write(f"{card}/hwmon/hwmon2/{name}", value)
    machine.write(f"{card}/ras/umc_err_count", "ue: 0\nce: 12")
    assert diagnose(machine).verdicts == []
    machine.write(f"{card}/hwmon/hwmon2/temp2_input", 103000)
    machine.write(f"{card}/ras/umc_err_count", "ue: 1\nce: 12")
    assert diagnose(machine).verdicts == [*HOT, "warning memory-errors"]
    machine.write(f"{card}/power/runtime_status", "suspended")
    assert diagnose(machine).verdicts == []


@pytest.mark.parametrize(
    ("model", "stem"),
    [(B580, "tile0/gt0/freq0/throttle/reason_"), (A750, "drm/card0/gt/gt0/throttle_reason_")],
)
def test_an_intel_card(machine, intel, model, stem):
    card = intel.gpu(model)
    machine.write(f"{card}/{stem}pl1", 1)
    machine.write(f"{card}/{stem}thermal", 0)
    assert diagnose(machine).verdicts == []
    machine.write(f"{card}/{stem}thermal", 1)
    assert diagnose(machine).verdicts == HOT
    machine.write(f"{card}/power/runtime_status", "suspended")
    assert diagnose(machine).verdicts == []


def test_hot_npus(machine):
    coral_library(machine.complete())
    memryx_library(machine)
    memryx_module(machine, "0000:05:00.0", 0)
    coral_module(machine, "0000:01:00.0", 0, trip_point0_temp=84800)
    coral = coral_module(machine, "0000:02:00.0", 1, trip_point0_temp=84800)
    assert diagnose(machine).verdicts == []
    machine.write(f"{coral}/temp", 86000)
    sensors = machine.path("sys/memx0/temperature")
    sensors.write_text(sensors.read_text().replace("State: 0", "State: 1", 2))
    report = diagnose(machine)
    report.find("throttled", "86 C", device="pci:0000:02:00.0")
    report.find("throttled", "2 chips", device="pci:0000:05:00.0")


def test_a_memryx_module_that_another_process_holds(machine):
    memryx = Memryx(machine, {})
    assert [v for v in diagnose(machine, live=True).verdicts if "note" not in v] == []
    with memryx.locked(0):
        report = diagnose(machine, live=True)
    assert "note in-use" in report.verdicts and report.verdicts[0].startswith("note")
    assert report.find("in-use")["message"].count(f"pid {os.getpid()} (") == 1


def test_a_lease_is_a_note(machine, cards):
    jobs = Jobs(machine)
    try:
        job = jobs.hold("--select", "cuda:1")
        report = diagnose(machine, replay=False)
    finally:
        jobs.end_all()
    assert report.verdicts == ["note leased"]
    report.find("leased", job.pid, device=cards[1].id)
