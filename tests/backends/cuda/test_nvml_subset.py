"""The declarations that stand in for nvml.h, against NVIDIA's own."""

import re

import pytest

from support.machine import run
from support.paths import BUILD, SOURCE, require

BACKEND = SOURCE / "backends" / "cuda"
USERS = [
    str(source.relative_to(BACKEND))
    for source in sorted(BACKEND.rglob("*.c"))
    if re.search(r"\bnvml[A-Z]|\bnvml_api", source.read_text())
]


def include_flag(name):
    cache = (BUILD / "CMakeCache.txt").read_text()
    found = re.search(rf"^ACCEL_{name}_INCLUDE_DIR:PATH=(/.*)", cache, re.M)
    require(found, f"{name}'s header")
    return ["-isystem", found[1]]


@pytest.mark.parametrize("source", USERS)
def test_the_machine_code_is_the_same_with_either(source):
    command = ["cc", "-std=c11", "-D_GNU_SOURCE", "-O1", "-Werror", "-S", "-o-", BACKEND / source]
    command += ["-I", SOURCE / "include", "-I", SOURCE / "sdk/include", *include_flag("CUDA")]
    theirs = run([*command, "-DHAVE_NVML_H", *include_flag("NVML")]).stdout
    assert "cuda_" in theirs
    assert run(command).stdout == theirs
