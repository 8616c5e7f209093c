"""The whole project, cross-built, with its unit tests run under an emulator."""

import re
import shutil

import pytest

from support.machine import run
from support.paths import DOWNLOADS, SOURCE, require

CMOCKA = DOWNLOADS / "cmocka-arm64" / "usr" / "lib" / "aarch64-linux-gnu"
EMULATOR = "qemu-aarch64 -L /usr/aarch64-linux-gnu"


@pytest.mark.integration
def test_the_unit_tests_pass_on_aarch64(tmp_path):
    require(shutil.which("qemu-aarch64") and CMOCKA.exists(), "the aarch64 tools")
    settings = {
        "CMAKE_TOOLCHAIN_FILE": SOURCE / "cmake" / "aarch64.cmake",
        "CMAKE_BUILD_TYPE": "None",
        "CMAKE_C_FLAGS": "-O1",
        "ACCEL_BUILD_TESTS": "ON",
        "ACCEL_WERROR": "ON",
        "cmocka_DIR": CMOCKA / "cmake" / "cmocka",
    }
    flags = [f"-D{name}={value}" for name, value in settings.items()]
    run(["cmake", "-S", SOURCE, "-B", tmp_path, *flags], timeout=300)
    run(["cmake", "--build", tmp_path, "-j2"], timeout=1200)

    # The kernel here cannot start an aarch64 program by itself.
    helper = tmp_path / "lib" / "accel" / "accel-probe"
    helper.rename(f"{helper}.aarch64")
    helper.write_text(f'#!/bin/sh\nexec /usr/bin/{EMULATOR} {helper}.aarch64 "$@"\n')
    helper.chmod(0o755)
    ctest = ["ctest", "--output-on-failure", "--no-tests=error", "-j2"]
    output = run(ctest, {"ACCEL_TEST_EMULATED": 1}, cwd=tmp_path, timeout=1200).stdout
    assert int(re.search(r"100% tests passed, 0 tests failed out of (\d+)", output)[1]) >= 8
