"""accel-check's verdicts on HEF files."""

import random

import pytest

from support import hef as h
from support.images import check, judged, write
from support.npus import hailo_library, hailo_module

CHIPS = ("hailo8", "Hailo-8L", "hailo10h", "hailo15l")


@pytest.mark.parametrize(
    ("arch", "verdicts"),
    [
        (h.HAILO8, "native no no no"),
        (h.HAILO8R, "native no no no"),
        (h.HAILO8L, "native native no no"),
        (h.HAILO15H, "no no native no"),
        (0, "unknown unknown unknown unknown"),
    ],
)
def test_a_hef_runs_where_hailort_would_take_it(tmp_path, arch, verdicts):
    path = write(tmp_path / "model", h.hef(arch=arch))
    assert [judged(path, chip)["verdict"] for chip in CHIPS] == verdicts.split()


def test_the_advice(tmp_path):
    result = judged(write(tmp_path / "a.hef", h.hef(arch=h.HAILO8)), "hailo8l")
    assert result["reason"] == "It was compiled for hailo8, and the chip is hailo8l."
    assert result["remedy"] == "Compile it again with --hw-arch hailo8l."
    assert "faster" in judged(write(tmp_path / "b.hef", h.hef()), "hailo8")["note"]


@pytest.mark.parametrize(
    ("arch", "verdict"), [(h.HAILO8L, "native"), (h.HAILO8, "unknown"), (h.HAILO10H, "no")]
)
def test_a_module_that_was_not_asked_may_be_an_8_or_an_8l(machine, tmp_path, arch, verdict):
    hailo_module(machine, "0000:01:00.0", 0)
    hailo_library(machine)
    (file,) = check("--root", machine.root, write(tmp_path / "a.hef", h.hef(arch=arch)))["files"]
    assert [result["verdict"] for result in file["results"]] == [verdict]


def test_a_hef_chooses_its_module(modules, tmp_path):
    path = write(tmp_path / "a.hef", h.hef(arch=h.HAILO8))
    assert modules({"arch": 2}, {}).select(f"runs={path}", live=True) == ["pci:0000:02:00.0"]


def test_damage_is_never_called_native(tmp_path):
    rng = random.Random(5)
    for n in range(200):
        write(tmp_path / f"noise{n}.hef", h.wrap(b"\x0a" + rng.randbytes(rng.randrange(24))))
    files = check(tmp_path, "--arch", "hailo8", validate=False)["files"]
    assert len(files) == 200 and {file["results"][0]["verdict"] for file in files} == {"unknown"}
