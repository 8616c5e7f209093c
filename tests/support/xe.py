"""Intel's real drivers and SYCL runtime, from Debian unstable and PyPI, over the fake xe."""

import platform
from dataclasses import replace
from typing import NamedTuple

from support.intel import A750, B580, CASES, LUNAR_LAKE, MAX, METEOR_LAKE, Intel
from support.machine import parse_listing
from support.paths import ACCEL_LS, BUILD, DOWNLOADS, SIMULATORS, require, sanitizer_flags

UNSTABLE = DOWNLOADS / "intel-unstable"
LIBRARIES = UNSTABLE / "usr/lib/x86_64-linux-gnu"
SYCL = DOWNLOADS / "sycl"
SYCL_LIST = BUILD / "tests" / "sycl_list"
GRAPHICS_IP = {
    A750: (12, 55, 8),
    MAX: (12, 60, 7),
    METEOR_LAKE: (12, 71, 4),
    B580: (20, 1, 0),
    LUNAR_LAKE: (20, 4, 4),
}
# Unstable's libraries need its C library, and that needs its own dynamic loader.
UNDER_UNSTABLE = f"""
mount --bind {LIBRARIES}/ld-linux-x86-64.so.2 /lib64/ld-linux-x86-64.so.2
export LD_LIBRARY_PATH={LIBRARIES}:{SYCL}/lib LD_PRELOAD={SIMULATORS}/xe/libfake-xe.so
exec "$@"
"""
DRIVER_SETTINGS = {
    "NEO_CACHE_PERSISTENT": 0,
    "NEOReadDebugKeys": 1,
    "EnableDirectSubmission": 0,  # the fake takes batches by ioctl, and watches no ring
    # Fills and copies go to the copy engine, but for those of over 8 KiB within a card.
    "ForceCopyOperationOffloadForComputeCmdList": 2,
    "EnableBlitterForEnqueueOperations": 1,
    "OverrideFillCopyOffloadThresholdKb": 1 << 20,
}


class SyclGpu(NamedTuple):
    backend: str
    platform: int
    integrated: bool
    uuid: str


class Xe:
    """Adds GPUs to a Machine, and runs programs there with the real drivers."""

    def __init__(self, machine):
        require(platform.machine() == "x86_64", "x86-64")
        require(LIBRARIES.is_dir() and SYCL_LIST.exists(), "the set-up of make test-vendors")
        require(not sanitizer_flags(), "a build without sanitizers")
        self.machine = machine
        self.intel = Intel(machine).install()
        self.sections = []
        self.icds = machine.directory / "icds"
        self.icds.mkdir()
        (self.icds / "intel.icd").write_text(f"{LIBRARIES}/intel-opencl/libigdrcl.so\n")
        machine.env |= DRIVER_SETTINGS | {"OCL_ICD_VENDORS": self.icds}

    def gpu(self, model, tiles=1, used=0):
        number = len(self.sections)
        node = f"renderD{128 + number}"
        directory = self.intel.gpu(replace(model, driver="xe"), tiles=tiles, listed=False)
        address = directory.rsplit("/", 1)[1]
        self.machine.link(f"dev/dri/by-path/pci-{address}-render", f"dev/dri/{node}")
        self.machine.link(f"sys/dev/char/226:{128 + number}", f"{directory}/drm/{node}")
        for name in f"card{number}", node:
            self.machine.link(f"sys/class/drm/{name}", f"{directory}/drm/{name}")
            self.machine.link(f"{directory}/drm/{name}/device", directory)
        settings = dict(zip(("major", "minor", "revision"), GRAPHICS_IP[model], strict=True))
        settings |= {"device_id": model.device_id, "tiles": tiles, "used": used}
        settings["pci_revision"] = 0x2F if model is MAX else 0  # 0 never works as one device
        self.sections.append(
            ("gpu", settings | {"memory": 0 if model.integrated else model.memory})
        )
        self.machine.profile("xe", self.sections)
        return self

    def gpus(self, *models):
        for model in models:
            self.gpu(model, tiles=2 if model is MAX else 1)
        return self

    def run(self, command, env=None, **options):
        return self.machine.run_live(["sh", "-c", UNDER_UNSTABLE, "sh", *command], env, **options)

    def case(self, *words, env=None, **options):
        """Runs one of tests/programs/level_zero, and returns its lines as lists of fields."""
        lines = self.run([CASES, *words], env, **options).stdout.splitlines()
        return [line.split("\t") for line in lines]

    def by_id(self, *arguments, env=None, prefix=()):
        """The GPUs under short names: "03:00.0" or "03:00.0/1"."""
        listing = parse_listing(self.run([*prefix, ACCEL_LS, "--json", *arguments], env).stdout)
        return {
            device["id"].removeprefix("pci:0000:"): device
            for device in listing["devices"]
            if device["kind"] == "gpu"
        }

    def sycl_gpus(self, env=None, prefix=()):
        """What a SYCL program sees; None if the runtime refuses its settings."""
        result = self.run([*prefix, SYCL_LIST], env, status=None)
        assert result.returncode in (0, 3), result.stderr
        rows = [line.split()[1:] for line in result.stdout.splitlines() if line.startswith("gpu ")]
        gpus = [SyclGpu(row[0], int(row[1]), row[2] == "1", row[3]) for row in rows]
        return None if result.returncode else gpus
