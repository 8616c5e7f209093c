"""Nodes, containers, and the lock directory."""

import os

import pytest

from support.doctor import ACCEL_DOCTOR, Report, diagnose, make_container
from support.npus import hailo_library, hailo_module
from support.nvidia import A100, add_cards

OVERLAY = "1 0 0:50 / / rw - overlay overlay rw,upperdir=/home/ada/layers"


def test_a_withheld_card_is_a_note_while_another_works(machine, cards):
    report = diagnose(make_container(machine))
    assert (report.verdicts, report.layer("container")) == ([], "ok: passed in")
    machine.path("dev/nvidia1").unlink()
    report = diagnose(machine)
    assert report.verdicts == ["note node-missing"]
    assert report.find("node-missing", f"--gpus device={cards[1].uuid}")["layer"] == "container"
    machine.path("dev/nvidia0").unlink()
    assert diagnose(machine).verdicts == ["error node-missing"]


def test_a_card_that_is_half_passed_in_was_meant_to_work(machine, amd):
    add_cards(machine, [A100])
    amd.gpu("0000:03:00.0")
    make_container(machine).path("dev/nvidiactl").unlink()
    assert diagnose(machine).verdicts == ["error node-missing"]


def test_a_missing_node_outside_a_container(machine, cards):
    hailo_library(machine)
    hailo_module(machine, "0000:01:00.0", 0, mode=None)
    report = diagnose(machine)
    assert report.verdicts == ["error node-missing"]
    assert report.find("node-missing", "/dev/hailo0", "dmesg")["layer"] == "node"
    diagnose(make_container(machine)).find("node-missing", "--device /dev/hailo0")
    machine.node("hailo0")
    assert diagnose(machine).verdicts == []


def test_a_node_s_mode_is_an_error_though_another_card_works(machine, cards):
    machine.node("nvidia1", 0o060)
    report = diagnose(machine)
    assert report.verdicts == ["error node-permission"]
    report.find("node-permission", "/dev/nvidia1", "0060", f"group {os.getegid()}")


def test_the_device_cgroup_is_a_note_while_another_card_works(machine, amd):
    first, second = amd.gpu("0000:03:00.0"), amd.gpu("0000:04:00.0")
    assert diagnose(machine).verdicts == []
    amd.deny(second)
    assert diagnose(machine).verdicts == ["note cgroup-denied"]
    amd.deny(first)
    assert diagnose(machine).verdicts == ["error cgroup-denied"]


@pytest.mark.parametrize(
    ("mount", "private"),
    [
        ("", "/,"),
        ("2 1 0:51 / /run rw - tmpfs tmpfs rw", "/run,"),
        ("2 1 0:26 /accel /run/lock/accel rw - tmpfs tmpfs rw", None),
        ("2 1 0:26 / /run/lock rw - tmpfs tmpfs rw", None),
        ("2 1 0:26 /x /run/lock/accelerate rw - tmpfs tmpfs rw", "/,"),
    ],
)
def test_a_lock_directory_that_is_a_container_s_own(machine, cards, mount, private):
    machine.write("proc/self/mountinfo", f"{OVERLAY}\n{mount}")
    assert diagnose(machine).findings == []
    report = diagnose(make_container(machine))
    assert [finding["severity"] for finding in report.findings] == ["warning"] * bool(private)
    if private:
        report.find("lock-dir-private", f"own {private}", "-v /run/lock/accel:/run/lock/accel")
    assert not (machine.directory / "replayed" / "proc" / "self" / "mountinfo").exists()


def test_a_lock_directory_that_cannot_be_made(machine, cards, lock_dir):
    assert diagnose(machine, "--no-probe", live=True).verdicts == []
    assert not lock_dir.exists()
    elsewhere = {"ACCEL_LOCK_DIR": lock_dir / "too" / "deep"}
    report = diagnose(machine, "--no-probe", env=elsewhere, live=True)
    assert report.verdicts == ["warning lock-dir-missing"]


def test_a_running_container_s_own_mounts(machine, cards):
    def codes(setup):
        script = f'{setup} && mkdir -p /run/lock && exec "$0" --json --no-probe'
        env = {"container": "docker", "ACCEL_LOCK_DIR": "/run/lock/accel"}
        result = machine.run_live(["sh", "-c", script, ACCEL_DOCTOR], env)
        return [finding["code"] for finding in Report(result).findings]

    machine.mkdir("run")  # which a live run binds over /run, as a host's directory would be
    assert codes("true") == []
    assert codes("mount -t tmpfs tmpfs /run") == ["lock-dir-private"]
