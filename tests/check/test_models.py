"""Compiled models for NPUs."""

import pytest

from support import npus, paths
from support.dfp import IN, dfp
from support.images import check, judged, write


@pytest.mark.parametrize("version", [5, 6])
def test_a_dfp_needs_its_chips(tmp_path, version):
    path = write(tmp_path / "model", dfp(version=version, chips=4))
    archs = ("mx3:4", "8 chips", "mx3:2", "mx3", "sm_80")
    verdicts = [judged(path, arch)["verdict"] for arch in archs]
    assert verdicts == ["native", "native", "no", "unknown", "no"]
    result = judged(path, "2 Chips")
    assert result["reason"] == "It needs 4 chips, and the module has 2."
    assert result["remedy"] == "Compile it with --num_chips 2."


def test_a_dfp_chooses_its_module(machine, tmp_path):
    npus.memryx_module(machine, "0000:5e:00.0", 0, celsius=(40, 41))
    npus.memryx_module(machine, "0000:5f:00.0", 1)
    path = write(tmp_path / "a.dfp", dfp(chips=4))
    (file,) = check("--root", machine.root, path)["files"]
    assert [result["verdict"] for result in file["results"]] == ["no", "native"]
    assert machine.select(f"runs={path}") == ["pci:0000:5f:00.0"]


@pytest.mark.parametrize("name", ["synthetic_v5.dfp", "synthetic_v6.dfp"])
def test_a_dfp_with_no_weights_is_judged_with_a_note(name):
    result = judged(paths.shared(f"models/{name}"), "mx3:16")
    assert result["verdict"] == "native" and "no weights" in result["note"]


def test_data_that_starts_with_a_small_number_is_no_model(tmp_path):
    for number in (5, 6):
        write(tmp_path / f"{number}.bin", number.to_bytes(8, "little") + bytes(100))
    assert check(tmp_path, "--arch", "mx3:4")["verdict"] == "no-device-code"


def test_a_whole_dfp_that_we_cannot_drive_is_not_called_corrupt(tmp_path):
    file = judged(write(tmp_path / "model", dfp([IN._replace(range=(0, 255))])), "mx3:4")
    assert file["verdict"] == "unknown"
    assert file["problem"].startswith("Its input port 0 has a range conversion")
