"""The properties themselves are in tests/programs/memryx_convert."""

import platform
import shutil
from pathlib import Path

import pytest

from support.machine import run
from support.paths import BUILD, SOURCE, require


def test_this_processors_converter_gives_the_scalar_bits():
    has_avx2 = "avx2" in Path("/proc/cpuinfo").read_text().split()
    expected = "neon" if platform.machine() == "aarch64" else "avx2" if has_avx2 else "scalar"
    assert run([BUILD / "tests" / "memryx_convert"]).stdout == f"{expected}\n"


@pytest.mark.integration
@pytest.mark.parametrize(
    ("arch", "options", "expected"),
    [("aarch64", [], "neon"), ("x86_64", ["-cpu", "Nehalem"], "scalar")],
)
def test_another_processors_converter(tmp_path, arch, options, expected):
    compiler, qemu = f"{arch}-linux-gnu-gcc", f"qemu-{arch}"
    require(shutil.which(compiler) and shutil.which(qemu), f"{compiler} and {qemu}")
    folder = SOURCE / "plugins" / "memryx" / "convert"
    sources = [*folder.glob("*.c"), SOURCE / "tests" / "programs" / "memryx_convert" / "main.c"]
    flags = ["-std=c11", "-D_GNU_SOURCE", "-O2", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    program = tmp_path / "convert"
    run([compiler, *flags, "-static", "-I", folder, *sources, "-lm", "-o", program], timeout=300)
    assert run([qemu, *options, program], timeout=300).stdout == f"{expected}\n"
