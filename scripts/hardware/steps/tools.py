"""Building accel, and running its own tools on every device."""

import os
import shutil

from . import SOURCE, Check, expect, output, require, run, step


@step("build", 180, is_needed=True)
def build(check: Check) -> None:
    require(not check.is_built, "no new build")
    is_new = not (check.build / "CMakeCache.txt").exists()
    generator = ["-GNinja"] if is_new and shutil.which("ninja") else []
    run("cmake", "-S", SOURCE, "-B", check.build, *generator, "-DACCEL_BUILD_BENCHMARKS=ON")
    print(output("cmake", "--build", check.build, "-j", len(os.sched_getaffinity(0)))[-2000:])


@step("listing and snapshot", 130, is_needed=True)
def listing(check: Check) -> None:
    accel_ls, snapshot = check.tool("accel-ls"), check.folder / "snapshot"
    run(accel_ls, "--version")
    run("uname", "-srm")
    devices = output(accel_ls, "--wake", "--json", "--snapshot", snapshot)
    (check.folder / "devices.json").write_text(devices)
    run(accel_ls, "--wide", "--root", snapshot)
    run(accel_ls, "--backends", "--root", snapshot)


@step("accel-doctor", 45)
def doctor(check: Check) -> None:
    status = run(check.tool("accel-doctor"), "--wake", statuses=(0, 1)).returncode
    states = {device["state"] for device in check.listed()}
    if "failed" in states:
        expect(status == 1, "an error, since a device has failed")
    elif states <= {"ready", "busy"}:
        expect(status == 0, "no error, since every device works")


@step("accel-conform", 120)
def conform(check: Check) -> None:
    run(check.tool("accel-conform"), "--no-shared")
