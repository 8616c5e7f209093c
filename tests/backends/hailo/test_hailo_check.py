"""accel-check's verdicts on HEF files."""

import random

import pytest

from support import hef as h
from support.images import check, judged, write
from support.npus import hailo_library, hailo_module
from support.paths import shared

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


@pytest.mark.parametrize(
    ("version", "extensions", "verdicts"),
    [
        (1, [26, 29], "native native native native native"),
        (2, [26], "no native native native native"),
        (3, [26, 32], "no no native native native"),
        (1, [26, 30], "no no native native native"),
        (0, [13], "native native no no no"),
        (1, [26, 8], "no no no native no"),
        (1, [26, 35], "no no no native no"),
        (1, [26, 1000], "no no no native no"),
    ],
)
def test_each_release_takes_its_own_versions_and_extensions(
    tmp_path, version, extensions, verdicts
):
    """4.30 is newer than the rules, and so may know any extension. The default is 4.23."""
    path = write(tmp_path / "a.hef", h.hef(version=version, extensions=extensions))
    releases = ["4.19", "4.20.1", "4.21.0", "4.30", None]
    assert [judged(path, "hailo8", v)["verdict"] for v in releases] == verdicts.split()


def test_a_module_is_judged_with_its_drivers_release(machine, tmp_path):
    hailo_module(machine, "0000:01:00.0", 0, "4.20.0")
    path = write(tmp_path / "a.hef", h.hef(version=3))
    (result,) = check("--root", machine.root, path)["files"][0]["results"]
    assert result["reason"] == "It needs HailoRT 4.21 or later, not 4.20."
    assert result["remedy"].startswith("Upgrade HailoRT and its driver, or compile")


def nested_groups(depth):
    return h.field(7, h.field(1, nested_groups(depth - 1))) if depth else b""


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (h.hef(weights_at=(63, 1)), "points past its end"),
        (h.hef(weights_at=(2**64 - 1, 2)), "points past its end"),
        (h.hef(version=3, weights_at=(60, 1)), "points past its end"),
        (h.hef(more=h.field(7, h.number(1, 0) + h.number(2, 64))), "points past its end"),
        (h.hef(version=3)[:28] + b"\0\0\1\0" + h.hef(version=3)[32:], "impossible size"),
        (h.wrap(h.hef(version=0)[32:]), "weights are not where"),
        (h.hef(extensions=[26, 32]), "weights are not where"),
        (h.hef(groups=0), "no network"),
        (h.hef(more=h.field(2, b"")), "no network"),
        (h.hef(more=h.field(2, nested_groups(50))), "network is damaged"),
    ],
    ids=range(10),
)
def test_all_that_hailort_would_follow_is_checked(tmp_path, data, words):
    result = judged(write(tmp_path / "a.hef", data), "hailo8")
    assert result["verdict"] == "unknown" and words in result["problem"]


def test_a_file_from_hailos_compiler():
    path = shared("models/arcface_mobilefacenet.hef")
    assert [judged(path, chip)["verdict"] for chip in CHIPS] == ["native", "no", "no", "no"]


def test_damage_is_never_called_native(tmp_path):
    rng = random.Random(5)
    for n in range(200):
        write(tmp_path / f"noise{n}.hef", h.wrap(b"\x0a" + rng.randbytes(rng.randrange(24))))
    files = check(tmp_path, "--arch", "hailo8", validate=False)["files"]
    assert len(files) == 200 and {file["results"][0]["verdict"] for file in files} == {"unknown"}
