"""Damaged, unreadable and oversized input is unknown, with the cause, and stops nothing else."""

import os
import random
import re
import struct
import zipfile
import zlib

import pytest

from support import images
from support.dfp import dfp
from support.hef import hef
from support.images import by_name, check, cuda_library, elf, fatbin, judged, write, zipped

LIBRARY = cuda_library("sm_80 compute_80@8.0", needed=["libcudart.so.12"], runpath="$ORIGIN")
BUNDLE = images.bundle("gfx90a gfx942")
# Name: its bytes, and a target that it runs on.
SAMPLES = {
    "a.so": (LIBRARY, "sm_80"),
    "a.fatbin": (fatbin("sm_80 compute_80@8.0"), "sm_80"),
    "lz4.fatbin": (fatbin("sm_80", images.lz4), "sm_80"),
    "zstd.fatbin": (fatbin("sm_80", images.zstd), "sm_80"),
    "a.cubin": (images.cubin(80), "sm_80"),
    "a.hsaco": (BUNDLE, "gfx90a"),
    "v1.hsaco": (images.compressed_bundle(BUNDLE, 1, zlib.compress), "gfx90a"),
    "v3.hsaco": (images.compressed_bundle(BUNDLE, 3), "gfx90a"),
    "object.hsaco": (elf({".text": b"x"}, machine=224, abi=3, flags=0x53F), "gfx90a"),
    "a.spv": (images.spirv(), "pvc"),
    "zebin.so": (images.zebin("12.60.7"), "pvc"),
    "v5.dfp": (dfp(version=5), "mx3:4"),
    "v6.dfp": (dfp(), "mx3:4"),
    "v0.hef": (hef(version=0), "hailo8"),
    "v3.hef": (hef(version=3), "hailo8"),
    "a-1.whl": (zipped({"a.so": LIBRARY}), "sm_80"),
}


def verdicts(directory, arch):
    return check(directory, "--arch", arch, "--no-follow", validate=False)["files"]


@pytest.mark.parametrize("name", SAMPLES)
def test_every_truncation_is_unknown_with_an_offset(tmp_path, name):
    data, arch = SAMPLES[name]
    for length in range(len(data) + 1):
        write(tmp_path / f"{length:05}{name}", data[:length])
    *cut, whole = verdicts(tmp_path, arch)
    assert len(cut) == len(data) and whole["verdict"] in ("native", "jit")
    # Version 5 allows a description with no weights after it, so one cut is itself a DFP.
    weightless = [file for file in cut if "no weights" in (file["note"] or "")]
    assert len(weightless) == (name == "v5.dfp")
    for file in [file for file in cut if file not in weightless]:
        assert file["verdict"] == "unknown" and re.search(r"offset \d+", file["reason"]), file


def test_random_damage_never_stops_the_rest(tmp_path):
    generator = random.Random(8)
    samples = [data for data, _ in SAMPLES.values()]
    samples += [
        images.static_library({"a.o": LIBRARY}),
        elf({".hip_fatbin": BUNDLE, ".data": fatbin("sm_80")}),
    ]
    for number in range(1500):
        data = bytearray(generator.choice(samples))
        for _ in range(generator.randint(1, 3)):
            at = generator.randrange(4, len(data))
            patch = generator.choice([b"\0" * 4, b"\xff" * 4, b"\xff" * 8, generator.randbytes(1)])
            data[at : at + len(patch)] = patch
        write(tmp_path / f"{number}.zip", data)
    write(tmp_path / "whole.so", LIBRARY)
    for arch in ("gfx90a", "pvc", "sm_80"):
        files = verdicts(tmp_path, arch)
        assert sum(file["verdict"] == "unknown" for file in files) > 500
    assert files[-1]["verdict"] == "native"


def patched(data, at, patch):
    return data[:at] + patch + data[at + len(patch) :]


HUGE = b"\xf0" + b"\xff" * 7
GOOD = fatbin("sm_80")
TWO = GOOD + GOOD


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (patched(TWO, len(GOOD) + 8, HUGE), f"offset {len(GOOD)}: a fatbin container reaches"),
        (patched(TWO, len(GOOD), b"junk"), f"offset {len(GOOD)}: a fatbin container should"),
        (patched(GOOD, 20, bytes(4)), "offset 16: a fatbin entry's header has an impossible"),
        (patched(GOOD, 24, HUGE), "offset 16: a fatbin entry reaches"),
        (patched(GOOD, 44, HUGE[:4]), "impossible architecture"),
        (patched(GOOD, 80, bytes(4)), "offset 80: a fatbin entry does not start as a cubin"),
        (patched(fatbin("sm_80", images.lz4), 80, b"\0\0\0"), "offset 80: compressed code"),
        (elf({".nv_fatbin": bytes(64)}), "offset 64: a fatbin container should"),
        (elf({".rodata": patched(TWO, len(GOOD) + 8, HUGE)}), "past the end of .rodata"),
        (patched(LIBRARY, 40, HUGE), "section table lies past the end"),
        (patched(LIBRARY, len(LIBRARY) - 32, HUGE), "reaches past the end of the file"),
        (patched(BUNDLE, 24, HUGE), "offset 24: a bundle has an impossible number"),
        (patched(BUNDLE, 32, HUGE), "offset 32: a bundle entry reaches"),
        (patched(images.compressed_bundle(BUNDLE, 1), 8, HUGE[:4]), "past the limit of 1 GiB"),
        (images.static_library({"k.o": LIBRARY[:-9]}), "of k.o"),
        (images.static_library({"k.o": LIBRARY})[:-9], "archive is truncated"),
        (b".version 8.0\n.target sm_80\n.entry k() { // }\n ret;", "brackets"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_cause_is_named(tmp_path, data, words):
    result = judged(write(tmp_path / "a", data), "sm_80")
    assert result["verdict"] == "unknown" and words in result["reason"]


def test_a_member_with_a_wrong_checksum_is_unknown(tmp_path):
    wheel = zipped({"bad.so": LIBRARY, "good.so": LIBRARY}, zipfile.ZIP_STORED)
    path = write(tmp_path / "a.whl", wheel.replace(b"intermediate", b"intermediat?", 1))
    files = by_name(check(path, "--arch", "sm_80"))
    assert "CRC" in files["bad.so"]["reason"] and files["good.so"]["verdict"] == "native"


def test_links_and_special_files(tmp_path):
    write(tmp_path / "a/good.so", LIBRARY)
    write(tmp_path / "a/secret.so", LIBRARY).chmod(0)
    write(tmp_path / "a/script.so", b"INPUT(libm.so.6)\n")
    (tmp_path / "a/shut").mkdir(mode=0)
    for name, target in {"loop": "loop", "up": "..", "dangling": "gone", "0.so": "good.so"}.items():
        (tmp_path / "a" / name).symlink_to(target)
    os.mkfifo(tmp_path / "a/pipe")
    reasons = {
        name: file["reason"] for name, file in by_name(check(tmp_path, "--arch", "sm_80")).items()
    }
    assert reasons == {
        "good.so": "It has machine code for sm_80.",
        "loop": "It cannot be read: its symbolic links form a loop.",
        "secret.so": "It cannot be read: Permission denied.",
        "shut": "It cannot be read: Permission denied.",
    }
    assert "a/up is a link that loops back" in images.check_text("-l", tmp_path).stderr
    assert "neither a regular file" in judged(tmp_path / "a/pipe", "sm_80")["reason"]
    assert "loop" in judged(tmp_path / "a/loop", "sm_80")["reason"]


def test_the_limit_on_nesting(tmp_path):
    data = zipped({"a.so": LIBRARY})
    for _ in range(3):
        data = zipped({"in.zip": data})
    assert judged(write(tmp_path / "4.zip", data), "sm_80")["verdict"] == "native"
    deeper = write(tmp_path / "5.zip", zipped({"in.zip": data}))
    assert "nested past the limit of 4" in judged(deeper, "sm_80")["reason"]


def test_the_limit_on_unpacked_size_needs_no_unpacking(tmp_path):
    wheel = zipped({"a.so": LIBRARY})
    claims = wheel.replace(struct.pack("<I", len(LIBRARY)), struct.pack("<I", 3 << 30))
    assert (
        "past the limit of 1024 MiB" in judged(write(tmp_path / "a.whl", claims), "sm_80")["reason"]
    )


def test_the_limit_on_depth(tmp_path):
    write(tmp_path.joinpath(*"d" * 130, "a.so"), LIBRARY)
    assert "limit of 128 levels" in judged(tmp_path, "sm_80")["reason"]
