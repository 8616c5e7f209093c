"""Kernel drivers and modules. Each test starts from, or ends with, the healthy twin."""

import pytest

from support.doctor import diagnose, make_container, rebind, write_kernel_log
from support.nvidia import A100, add_cards


def test_a_healthy_machine_has_no_finding(machine, cards):
    report = diagnose(machine)
    assert report.findings == []
    assert report.layer("driver") == "ok: nvidia 535.54.03"
    assert report.layer("node", 1) == "ok: /dev/nvidia1"


def test_no_driver_is_installed(machine):
    machine.complete().pci("0000:01:00.0", 0x10DE, 0x2216, 0x030000)
    report = diagnose(machine)
    assert report.verdicts == ["error driver-unbound", "error library-missing"]
    assert "probe" not in report.find("driver-unbound", "Install NVIDIA's driver")["message"]
    assert report.layer("node") == "not-checked: it has no driver"


def test_a_driver_that_is_installed_but_not_loaded(machine, cards):
    machine.mkdir("sys/module/e1000e")
    for card in cards:
        rebind(machine, card.directory, None)
        machine.path(f"sys/bus/pci/drivers/nvidia/{card.pci}").unlink()
    machine.path("sys/bus/pci/drivers/nvidia").rmdir()
    diagnose(machine).find("driver-unbound", "535.54.03", "not loaded", "modprobe", "Secure Boot")


def test_a_driver_that_is_loaded_but_whose_probe_failed(machine, cards):
    rebind(machine, cards[1].directory, None)
    diagnose(machine).find("driver-unbound", "is loaded", "probe", "log was not checked")
    write_kernel_log(machine, (3, f"nvidia {cards[0].pci}: another card's trouble"))
    diagnose(machine).find("driver-unbound", "has no complaint")
    write_kernel_log(
        machine,
        *[(3, f"NVRM: {cards[1].pci} try {n}") for n in range(4)],
        (6, f"pci {cards[1].pci}: BAR 0 assigned"),
        (4, f"nvidia: probe of {cards[1].pci} failed with error -1"),
        (3, "usb 1-1: the owner's disk"),
    )
    finding = diagnose(machine).find("driver-unbound", "try 2", "try 3", "failed with error -1")
    assert (finding["device"], finding["severity"]) == (cards[1].id, "error")
    assert not any(word in finding["message"] for word in ("try 1", "BAR 0", "disk"))
    assert "owner" not in (machine.directory / "replayed" / "accel-snapshot.txt").read_text()


def test_a_kernel_log_that_never_ends(machine, cards):
    rebind(machine, cards[1].directory, None)
    machine.node("kmsg")  # in a live run it reads as /dev/zero does
    diagnose(machine, "--no-probe", live=True).find("driver-unbound", "log was not checked")


def test_a_card_for_a_virtual_machine_is_a_note_while_another_works(machine, cards):
    rebind(machine, cards[0].directory, "vfio-pci")
    report = diagnose(machine)
    assert report.verdicts == ["note driver-other"]
    report.find("driver-other", "vfio-pci", device=cards[0].id)
    rebind(machine, cards[1].directory, "vfio-pci")
    assert diagnose(machine).verdicts == ["error driver-other"]


def test_a_card_for_a_virtual_machine_needs_no_library(machine, amd):
    amd.gpu("0000:03:00.0")
    directory = machine.pci("0000:01:00.0", 0x10DE, 0x2216, 0x030000, "vfio-pci")
    assert diagnose(machine).verdicts == ["note driver-other", "note library-missing"]
    rebind(machine, directory, None)
    machine.write(f"{directory}/driver_override", "vfio-pci")
    assert diagnose(machine).verdicts == ["note driver-unbound", "note library-missing"]
    machine.write(f"{directory}/driver_override", "(null)")
    assert diagnose(machine).verdicts == ["error driver-unbound", "error library-missing"]


def test_nouveau_is_an_error_though_another_card_works(machine, cards):
    rebind(machine, cards[0].directory, "nouveau")
    report = diagnose(machine)
    assert report.verdicts == ["error driver-other"]
    report.find("driver-other", "blacklist nouveau")


def test_nvidia_uvm(machine, cards):
    machine.mkdir("sys/module/nvidia")
    assert diagnose(machine).verdicts == []
    machine.path("dev/nvidia-uvm").unlink()
    assert diagnose(machine).verdicts == ["warning uvm-missing", "note needs-probe"]
    machine.write("usr/bin/nvidia-modprobe", b"")
    assert diagnose(machine).verdicts == ["note uvm-missing", "note needs-probe"]
    report = diagnose(make_container(machine))
    assert report.verdicts == ["error uvm-missing", "error node-missing"]
    report.find("uvm-missing", "modprobe nvidia_uvm")
    machine.mkdir("sys/module/nvidia_uvm")
    assert diagnose(machine).verdicts == ["error node-missing"]


def add_switches(machine):
    for bus in (5, 6):
        machine.pci(f"0000:0{bus}:00.0", 0x10DE, 0x1AF1, 0x068000, "nvidia-nvswitch")


@pytest.mark.parametrize(
    "sign",
    [
        "run/nvidia-fabricmanager/nv-fabricmanager.pid",
        "sys/fs/cgroup/system.slice/nvidia-fabricmanager.service/cgroup.procs",
    ],
)
def test_fabric_manager_by_its_files(machine, cards, sign):
    machine.mkdir("run")
    machine.pci("0000:00:07.0", 0x10DE, 0x03EF, 0x068000)  # an nForce chipset's bridge
    assert diagnose(machine).verdicts == []
    add_switches(machine)
    report = diagnose(machine)
    assert report.verdicts == ["warning fabric-manager-down"]
    report.find("fabric-manager-down", "2 NVSwitch", "535.54.03", "nvidia-fabricmanager")
    machine.write(sign, 812)
    assert diagnose(machine).verdicts == []


def test_cuda_has_the_last_word_on_fabric_manager(machine):
    add_cards(machine, [A100])
    add_switches(machine)
    assert diagnose(machine, live=True).verdicts == []
    machine.plant("cuInit", "error 802")
    report = diagnose(machine, live=True)
    assert report.verdicts == ["error system-not-ready"]
    report.find("system-not-ready", "802", "2 NVSwitch", "systemctl start nvidia-fabricmanager")
