"""Snapshots on their way to someone else: through zip, Windows, mail and a paste."""

import json
import os
import quopri
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest

from support import nvidia
from support.doctor import ACCEL_DOCTOR
from support.machine import Machine, parse_listing, run
from support.npus import two_memryx_modules
from support.paths import ACCEL_LS

STORED = Path(__file__).with_name("stored")


def replay(snapshot):
    return parse_listing(run([ACCEL_LS, "--json", "--root", snapshot]).stdout)["devices"][:-1]


def refusal(snapshot):
    result = run([ACCEL_LS, "--root", snapshot], status=2)
    assert not result.stdout
    return result.stderr


@pytest.fixture(scope="module")
def taken(tmp_path_factory):
    """A directory with both forms of a snapshot, and the devices that they must list."""
    directory = tmp_path_factory.mktemp("taken")
    machine = Machine(directory)
    nvidia.add_cards(machine, [nvidia.T4] * 2)
    two_memryx_modules(machine)
    machine.path("dev/memx1").unlink()
    env = {"CUDA_VISIBLE_DEVICES": "1", "ZE_AFFINITY_MASK": "é +|;=>%41"}
    env["ACCEL_LOCK_DIR"] = directory / "locks"
    devices = machine.listing("--snapshot", directory / "snapshot.txt", env=env, live=True)[
        "devices"
    ]
    run([ACCEL_LS, "--root", directory / "snapshot.txt", "--snapshot", directory / "snapshot"])
    assert len(devices) == 5 and devices[:-1] == replay(directory / "snapshot")
    return directory, devices[:-1]


def links_in(snapshot):
    return [path for path in snapshot.rglob("*") if path.is_symlink()]


def drop_links(snapshot):
    for link in links_in(snapshot):
        link.unlink()


def links_to_files(snapshot):
    for link in links_in(snapshot):
        target = os.readlink(link)
        link.unlink()
        link.write_text(target)


def links_to_copies(snapshot):
    shutil.copytree(snapshot, copy := snapshot.with_name("copy"), ignore=lambda *_: ["driver"])
    shutil.rmtree(snapshot)
    copy.rename(snapshot)


def through_zip(snapshot):
    archive = shutil.make_archive(snapshot.with_name("zipped"), "zip", snapshot)
    shutil.rmtree(snapshot)
    shutil.unpack_archive(archive, snapshot)


def replace_colons(snapshot):
    for path in sorted(snapshot.rglob("*:*"), reverse=True):
        path.rename(path.with_name(path.name.replace(":", "_")))


def skip_colons(snapshot):
    subprocess.run(["rm", "-rf", *snapshot.rglob("*:*")], check=True)


def to_crlf(snapshot):
    for path in snapshot.rglob("*"):
        if path.is_file() and not path.is_symlink():
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))


def add_top_folders(snapshot):
    inner = snapshot.rename(snapshot.with_name("inner"))
    (snapshot / "__MACOSX").mkdir(parents=True)
    (snapshot / "report").mkdir()
    inner.rename(snapshot / "report" / "my machine")


LOSSES = [drop_links, links_to_files, links_to_copies, through_zip, replace_colons, skip_colons]
HARMLESS = [to_crlf, add_top_folders]


@pytest.mark.parametrize("damage", LOSSES + HARMLESS)
def test_a_directory_replays_whatever_happened_to_its_tree(taken, tmp_path, damage):
    snapshot = shutil.copytree(taken[0] / "snapshot", tmp_path / "snapshot", symlinks=True)
    damage(snapshot)
    assert replay(snapshot) == taken[1]


@pytest.fixture
def first_release(tmp_path):
    (snapshot := tmp_path / "snapshot").mkdir()
    subprocess.run(["tar", "-xmzf", STORED / "snapshot-0.1.tar.gz", "-C", snapshot], check=True)
    return snapshot


def assert_has_all(now, then):
    """Later releases may add fields."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert_has_all(now[key], value)
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_has_all(*pair)
    else:
        assert now == then


@pytest.mark.parametrize("change", [str, *HARMLESS])
def test_a_snapshot_of_the_first_release_opens_whole(first_release, change):
    change(first_release)
    assert_has_all(replay(first_release), json.loads((STORED / "snapshot-0.1.json").read_text()))


@pytest.mark.parametrize("damage", LOSSES)
def test_one_with_no_copy_of_its_tree_is_refused_with_the_cause(first_release, damage):
    damage(first_release)
    cause = "the colons in its names" if damage is replace_colons else "its symbolic links"
    assert f"has lost {cause}" in refusal(first_release)
    assert cause in run([ACCEL_DOCTOR, "--root", first_release], status=2).stderr


def test_its_manifest_alone_is_refused(first_release):
    assert "only the manifest" in refusal(first_release / "accel-snapshot.txt")


JOURNEYS = {
    "unchanged": str.encode,
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "pasted": lambda text: f"My GPU is gone; see:\n```\n{text.strip()}\n```\nThanks".encode(),
    "reflowed": lambda text: textwrap.fill(text, 50, initial_indent="\t").encode(),
    "quoted": lambda text: textwrap.indent(text, "> > ").encode(),
    "mailed": lambda text: b"Subject: help\n\n" + quopri.encodestring(text.encode()),
}


@pytest.mark.parametrize("journey", JOURNEYS)
def test_one_file_survives(taken, tmp_path, journey):
    (tmp_path / "arrived").write_bytes(JOURNEYS[journey]((taken[0] / "snapshot.txt").read_text()))
    assert replay(tmp_path / "arrived") == taken[1]


def test_both_forms_say_the_same(taken, tmp_path):
    directory = taken[0]
    forms = [directory / "snapshot", directory / "snapshot.txt"]
    shutil.copy(forms[1], tmp_path)
    forms += [forms[0] / "accel-snapshot.txt", tmp_path]
    for tool in (ACCEL_DOCTOR, ACCEL_LS):
        said = {run([tool, "--json", "--root", form], status=None).stdout for form in forms}
        assert len(said) == 1 and "pci:" in said.pop()
    assert "é +|;=>%2541" in forms[2].read_text()
    assert max(map(len, forms[1].read_text("ascii").splitlines())) == 72


def test_a_file_that_is_cut_or_changed_is_refused(taken, tmp_path):
    text, path = (taken[0] / "snapshot.txt").read_text(), tmp_path / "arrived.txt"
    for damaged, cause in [
        (text[: len(text) // 2], "is cut short"),
        (text[:-4], "is cut short"),
        (text[:2000] + text[3000:], "checksum"),
        (text.replace("Tesla", "Tesle"), "checksum"),
        (text[100:], "its start is missing"),
    ]:
        path.write_text(damaged)
        assert cause in refusal(path)
    path.write_text(text.replace("Tesla", "Tesle").rpartition("end|")[0] + "end;")
    assert "Tesle T4" in [device["name"] for device in replay(path)]


def test_a_file_is_never_overwritten_nor_left_in_part(machine, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "File exists" in machine.ls("--snapshot", tmp_path / "notes.txt", status=2).stderr
    assert (tmp_path / "notes.txt").read_text() == "mine"
    command = [ACCEL_LS, "--root", machine.root, "--snapshot", tmp_path / "new.txt"]
    run(["sh", "-c", 'trap "" XFSZ; ulimit -f 0; exec "$@"', "sh", *command], status=2)
    assert not (tmp_path / "new.txt").exists()


def test_a_manifests_tree_leads_nowhere_else(tmp_path):
    devices = "/sys/bus/pci/devices"
    lines = ["accel-snapshot\t1", *(f"tree\t{devices[:n]}\tdir" for n in (4, 8, 12, 20))]
    lines += [f"tree\t{devices}/0000:01:00.0\tlink\t../../../../../..{tmp_path}"]
    lines += [f"tree\t{devices}/0000:01:00.0/class\tfile\t0x030000", "tree\t/..\tdir"]
    lines += [f"tree\t{devices}/0000:02:00.0\tlink\t0000:02:00.0", "tree\tproc\tdir", "end"]
    (tmp_path / "odd.txt").write_text("\n".join(lines))
    (tmp_path / "class").write_text("0x030000")
    run([ACCEL_LS, "--root", tmp_path / "odd.txt", "--snapshot", tmp_path / "out"])
    assert replay(tmp_path / "out") == []
    assert {path.name for path in tmp_path.iterdir()} <= {"class", "odd.txt", "out", "locks"}
