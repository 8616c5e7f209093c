"""Listing PoCL's device through the helper, against a program that loads the driver itself."""

from collections.abc import Iterator
from pathlib import Path

from harness import ACCEL_LS, Missing, Row, need_path, need_program, run, side_by_side
from support.opencl import POCL_ICD


def rows(scratch: Path) -> Iterator[Row]:
    env = {"OCL_ICD_VENDORS": need_path(POCL_ICD), "POCL_CACHE_DIR": scratch}
    if "opencl:0" not in run([ACCEL_LS], env).stdout:
        raise Missing("an opencl backend that lists PoCL's device")
    ours, peer = side_by_side([ACCEL_LS], [need_program("clinfo"), "-l"], env=env)
    yield Row("accel-ls with PoCL", ours, peer, "clinfo -l", "s", "real", at_most=1.2)
