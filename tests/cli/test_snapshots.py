import errno
import shutil

import pytest

from support import nvidia
from support.acme import add_card
from support.machine import code_of, parse_listing, run
from support.npus import files_in
from support.paths import ACCEL_LS, SIMULATORS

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


@pytest.mark.parametrize(
    ("directory", "kept"),
    [
        ("/home/CORP/alice/lib", "/home/user/hidden-1/lib"),
        ("/home/alice@corp.example/cuda-12.4/compat", "/home/user/cuda-12.4/compat"),
        ("/mnt/c/Users/Alice O'Neill/lib", "/mnt/c/Users/user/lib"),
        ("/nfs/home2/alice/.venv/lib/python3.11/x", "/nfs/home2/user/.venv/lib/python3.11/x"),
        ("/scratch/lab/alice", "/scratch/user/hidden-1"),
        ("/run/media/alice/lib", "/run/media/user/lib"),
        ("/opt/env-of-Bob/bobcat", "/opt/env-of-user/bobcat"),
        ("/usr/local/bob/lib", "/usr/local/user/lib"),
        ("/usr/lib/bob", "/usr/lib/bob"),
        ("/opt/cuda/lib64", "/opt/cuda/lib64"),
    ],
)
def test_no_user_is_named_in_a_librarys_path(machine, directory, kept):
    nvidia.add_cards(machine.complete(), [nvidia.T4], libraries=())
    machine.library("libcuda.so.1", directory=directory)
    env = {"LD_LIBRARY_PATH": directory, "SUDO_USER": "bob"}
    machine.ls("--snapshot", machine.directory / "out", env=env)
    text = files_in(machine.directory / "out")
    assert f"\t{kept}/libcuda.so.1\t" in text and "alice" not in text.lower()
    assert replay(machine.directory / "out")[0]["state"] == "ready"


def test_no_user_is_named_in_a_file_a_link_or_a_message(machine):
    """A file that the scan reads leads, through links, into several users' folders."""
    nvidia.add_cards(machine, [nvidia.T4])
    machine.write("home/CORP/bob/real", "NVRM version: Module  535.54.03  in /scratch/carol/build")
    machine.mkdir("home/CORP/alice")
    machine.path("home/CORP/alice/version").symlink_to("../bob/real")
    machine.path("proc/driver/nvidia/version").unlink()
    machine.link("proc/driver/nvidia/version", "home/CORP/alice/version")
    for name in ("out", "out.txt"):
        machine.ls("--snapshot", machine.directory / name, env={"ZE_AFFINITY_MASK": "/u/dave/x"})
    text = files_in(machine.directory / "out") + (machine.directory / "out.txt").read_text()
    text += "".join(str(p.readlink()) for p in machine.directory.glob("out/**/*") if p.is_symlink())
    assert [name for name in ("alice", "bob", "carol", "dave", "CORP") if name in text] == []
    for name in ("out", "out.txt"):
        assert replay(machine.directory / name)[0]["driver_version"] == "535.54.03"


def test_any_account_of_the_machine_is_left_out(machine):
    nvidia.add_cards(machine, [nvidia.T4])
    (accounts := machine.directory / "passwd").write_text("erin:x:1234:1234::/x:/bin/sh\n")
    (folder := machine.directory / "erin_env").mkdir()
    shutil.copy(SIMULATORS / "cuda" / "libcuda.so.1", folder)
    machine.plant("cuInit", "crash")
    script = 'mount --bind "$0" /etc/passwd && exec "$@"'
    command = ["sh", "-c", script, accounts, ACCEL_LS, "--snapshot", machine.directory / "out"]
    machine.run_live(command, {"LD_LIBRARY_PATH": folder, "ACCEL_LOCK_DIR": "/no/erin/x"})
    text = files_in(machine.directory / "out")
    assert "_env/libcuda.so.1" in text and "erin" not in text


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
