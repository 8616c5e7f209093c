import errno

import pytest

from support import nvidia
from support.acme import add_card
from support.machine import code_of, parse_listing, run
from support.npus import files_in
from support.paths import ACCEL_LS

MANIFEST = "accel-snapshot.txt"


def replay(snapshot, *arguments, env=None):
    listing = parse_listing(run([ACCEL_LS, "--json", "--root", snapshot, *arguments], env).stdout)
    return listing["devices"][:-1]


def test_a_directory_that_is_not_empty_is_left_alone(machine, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / ".thesis").write_text("mine")
    assert "is not empty" in machine.ls("--snapshot", tmp_path / "out", status=2).stderr
    assert "Not a directory" in machine.ls("--snapshot", tmp_path / "out/.thesis", status=2).stderr
    assert files_in(tmp_path / "out") == ".thesis\nmine"


def test_a_failed_snapshot_leaves_nothing(machine, tmp_path):
    add_card(machine, 1)
    machine.ls("--snapshot", tmp_path / "out", env={"ACME_COUNT": 5000}, status=2)
    assert not (tmp_path / "out").exists()


def test_faults_replay_without_leniency(machine):
    nvidia.add_cards(machine.complete(), [nvidia.T4] * 2)
    machine.path("dev/nvidia0").chmod(0)
    machine.path("usr/lib/x86_64-linux-gnu/libcuda.so.1").unlink()
    devices = replay(machine.assert_snapshot_replays())
    assert sorted(map(code_of, devices)) == ["library-missing", "node-permission"]


def test_recorded_variables_apply_unless_the_caller_sets_them(machine):
    nvidia.mixed_server(machine)
    snapshot = machine.assert_snapshot_replays({"CUDA_VISIBLE_DEVICES": "0"}, live=True)
    assert nvidia.column(replay(snapshot), "device_index") == [None] * 4 + [0, None]
    assert nvidia.column(replay(snapshot, "--no-probe"), "compute_units") == [None] * 6

    env = {"CUDA_VISIBLE_DEVICES": "1", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    devices = replay(snapshot, env=env)
    assert nvidia.column(devices, "device_index") == [None, 0] + [None] * 4
    assert devices[1]["memory_total"] is not None


def test_a_snapshot_of_a_snapshot_is_the_same(machine, tmp_path):
    nvidia.mixed_server(machine)
    first = machine.assert_snapshot_replays(live=True)
    assert replay(first, "--snapshot", tmp_path / "again") == replay(tmp_path / "again")


def test_nobody_and_no_machine_is_named(machine):
    nvidia.add_cards(machine.complete(), [nvidia.T4], libraries=())
    machine.write("proc/cpuinfo", "processor\t: 0\nSerial\t\t: 10000000c0ffee")
    machine.write("proc/driver/nvidia/version", "NVRM version: Module  535.54.03  (alice@lab7)")
    machine.library("libcuda.so.1", directory="home/alice/lib")
    env = {"LD_LIBRARY_PATH": "/home/alice/lib", "USER": "alice", "HOSTNAME": "lab7"}
    machine.ls("--snapshot", machine.directory / "out", env=env)
    text = files_in(machine.directory / "out")
    assert "/home/user/lib/libcuda.so.1" in text
    assert [secret for secret in ("alice", "lab7", "c0ffee") if secret in text] == []


def test_a_manifest_survives_an_editor(machine):
    nvidia.add_cards(machine, [nvidia.T4] * 2)
    snapshot = machine.assert_snapshot_replays({"CUDA_VISIBLE_DEVICES": "1"}, live=True)
    before = replay(snapshot)
    text = (snapshot / MANIFEST).read_text()
    (snapshot / MANIFEST).write_text("\ufeff" + text.rstrip().replace("\n", "\r\n\r\n"))
    assert replay(snapshot) == before


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is damaged"),
        ("hello\nend", "is damaged"),
        ("accel-snapshot\t1\nfact\tpartial", "is cut short"),
        ("accel-snapshot\t2\nend", "format version 2"),
    ],
)
def test_a_bad_manifest_is_refused(machine, text, cause):
    machine.write(MANIFEST, text)
    assert cause in machine.ls(status=2).stderr


def test_a_root_must_be_a_machines_directory(tmp_path):
    (tmp_path / "a.tar.gz").touch()
    assert "No such file" in run([ACCEL_LS, "--root", tmp_path / "no"], status=2).stderr
    assert "unpack it" in run([ACCEL_LS, "--root", tmp_path / "a.tar.gz"], status=2).stderr
    assert "has no sys, proc or dev" in run([ACCEL_LS], {"ACCEL_ROOT": tmp_path}).stderr


@pytest.mark.parametrize("shortage", [errno.EMFILE, errno.ENFILE, errno.ENOMEM])
def test_a_kept_shortage_is_not_taken_for_our_own(machine, shortage):
    (card,) = nvidia.add_cards(machine, [nvidia.T4])
    machine.write(f"{card.directory}/numa_node", 1)
    snapshot = machine.assert_snapshot_replays()
    assert replay(snapshot)[0]["numa_node"] == 1
    header, rest = (snapshot / MANIFEST).read_text().split("\n", 1)
    kept = f"error\t/sys/bus/pci/devices/{card.pci}/numa_node\t{shortage}"
    (snapshot / MANIFEST).write_text(f"{header}\n{kept}\n{rest}")
    (device,) = replay(snapshot)
    assert (device["id"], device["numa_node"]) == (card.id, None)
