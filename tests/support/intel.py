"""Intel GPUs and NPUs: their kernel files, and the profile of the test driver that runs them."""

from dataclasses import dataclass
from pathlib import Path

from support.paths import BUILD, DOWNLOADS, SIMULATORS, require

GIB = 1 << 30
LOADER = "libze_loader.so.1"
GPU_DRIVER = "libze_intel_gpu.so.1"
NPU_DRIVER = "libze_intel_npu.so.1"
CURRENT_LOADER_DIRECTORY = DOWNLOADS / "level-zero" / "lib"
REAL_DRIVER = DOWNLOADS / "intel-gpu-driver"
CASES = BUILD / "tests" / "level_zero_cases"


@dataclass(frozen=True)
class Model:
    """Sizes are those of one tile."""

    name: str
    device_id: int
    family: str
    driver: str
    memory: int
    units: int
    integrated: bool = False


B580 = Model("Intel(R) Arc(TM) B580 Graphics", 0xE20B, "bmg", "xe", 12 * GIB, 160)
A750 = Model("Intel(R) Arc(TM) A750 Graphics", 0x56A1, "dg2", "i915", 8 * GIB, 448)
MAX = Model("Intel(R) Data Center GPU Max 1550", 0x0BD5, "pvc", "i915", 64 * GIB, 512)
METEOR_LAKE = Model("Intel(R) Arc(TM) Graphics", 0x7D55, "mtl", "i915", 28 * GIB, 128, True)
LUNAR_LAKE = Model("Intel(R) Arc(TM) Graphics", 0x64A0, "lnl", "xe", 28 * GIB, 64, True)
UHD_630 = Model("Intel(R) UHD Graphics 630", 0x3E92, "cfl", "i915", 12 * GIB, 24, True)
NPU = Model("Intel(R) AI Boost", 0x7D1D, "npu", "intel_vpu", 0, 0, True)


class Intel:
    """Adds Intel's devices to a Machine, and runs them under the real loader."""

    def __init__(self, machine):
        self.machine = machine
        self.sections = {"gpu": [], "npu": []}
        self.node_count = 0
        self.has_current_loader = False

    def install(self, *libraries):
        """Completes the root, with the libraries named or else with all that are needed."""
        self.machine.complete()
        for name in libraries or (LOADER, GPU_DRIVER, NPU_DRIVER):
            self.machine.library(name)
        return self

    def gpu(self, model, address=None, tiles=1, shown=True, node=0o666, listed=True, **settings):
        """Adds a GPU and returns its directory.

        shown: sysfs has its tiles. node: the mode of its render node, or None for none.
        listed: the test driver has it. settings: more keys for the driver's profile.
        """
        number = self.node_count
        self.node_count += 1
        address = address or ("0000:00:02.0" if model.integrated else f"0000:{number + 3:02x}:00.0")
        directory = self.machine.pci(address, 0x8086, model.device_id, 0x030000, model.driver)
        self.machine.mkdir(f"{directory}/drm/card{number}")
        self.machine.mkdir(f"{directory}/drm/renderD{128 + number}")
        if node is not None:
            self.machine.node(f"dri/renderD{128 + number}", node)
        for tile in range(tiles if shown else 0):
            xe = model.driver == "xe"
            self.machine.mkdir(
                f"{directory}/tile{tile}" if xe else f"{directory}/drm/card{number}/gt/gt{tile}"
            )
        if listed:
            self.card("gpu", model, address, tiles=tiles, **settings)
        return directory

    def npu(self, node=0o666, **settings):
        directory = self.machine.pci("0000:00:0b.0", 0x8086, NPU.device_id, 0x120000, NPU.driver)
        self.machine.mkdir(f"{directory}/accel/accel0")
        if node is not None:
            self.machine.node("accel/accel0", node)
        self.card("npu", NPU, "0000:00:0b.0", **settings)
        return directory

    def card(self, kind, model, address, **settings):
        """Gives the test driver a card, whether or not the kernel's files show it."""
        facts = {"pci": address, "flat": int(model.family == "pvc")}
        for key in ("name", "device_id", "family", "memory", "units"):
            facts[key] = getattr(model, key)
        self.sections[kind].append(
            ("card", facts | {"integrated": int(model.integrated)} | settings)
        )

    def process(self, **settings):
        self.sections["gpu"].append(("process", settings))

    def use_current_loader(self):
        require((CURRENT_LOADER_DIRECTORY / LOADER).exists(), "conda-forge's level-zero")
        self.machine.add_library_path(CURRENT_LOADER_DIRECTORY)
        self.has_current_loader = True

    def simulate(self, order=("gpu", "npu"), only=None, **settings):
        """Has the loader run and validate the test driver.

        settings: its [driver] section. only: the same for one kind, as {"gpu": {"api": 6}}.
        """
        drivers = []
        for kind in order:
            driver = {"api": 13, "version": 0x01036681, "npu": int(kind == "npu")} | settings
            driver |= (only or {}).get(kind, {})
            self.machine.profile(f"ze_{kind}", [("driver", driver), *self.sections[kind]])
            library = Path(SIMULATORS, "level_zero", f"libze_sim_{kind}.so.1")
            require(library.exists(), "the Level Zero headers")
            if self.sections[kind] or (kind == "gpu" and not self.sections["npu"]):
                drivers.append(str(library))
        self.machine.env |= {
            "ZE_ENABLE_ALT_DRIVERS": ",".join(drivers),
            "ZE_ENABLE_VALIDATION_LAYER": "1",
            "ZE_ENABLE_PARAMETER_VALIDATION": "1",
        }

    def run(self, command, env=None, **options):
        """Runs a program with every check that its loader has.

        Only the current loader has a leak checker. Its check of handles' lifetimes takes every
        immediate command list for a closed one, so that stays off.
        """
        check = "ZEL_ENABLE_BASIC_LEAK_CHECKER"
        checks = {check if self.has_current_loader else "ZE_ENABLE_HANDLE_LIFETIME": "1"}
        # The current loader never frees its dispatch tables.
        suppressions = self.machine.directory / "leaks"
        suppressions.write_text("leak:ze*Get*ProcAddrTable\n")
        checks["LSAN_OPTIONS"] = f"suppressions={suppressions}:print_suppressions=0"
        result = self.machine.run_live(command, checks | (env or {}), **options)
        assert "LEAK" not in result.stderr, result.stderr
        return result

    def case(self, *words, env=None, **options):
        """Runs one of tests/programs/level_zero, and returns its lines as lists of fields."""
        require(CASES.exists(), "the Level Zero loader")
        result = self.run([CASES, *words], env, **options)
        if self.has_current_loader:
            assert "Check balance" in result.stderr
        return [line.split("\t") for line in result.stdout.splitlines()]

    def devices(self, *arguments, **options):
        listed = self.machine.devices(*arguments, **options)
        return [device for device in listed if device["backend"] == "level_zero"]

    def by_id(self, *arguments, **options):
        """The devices under short names: "03:00.0" or "03:00.0/1"."""
        listed = self.devices(*arguments, **options)
        return {device["id"].removeprefix("pci:0000:"): device for device in listed}

    def column(self, field, *arguments, **options):
        return {name: device[field] for name, device in self.by_id(*arguments, **options).items()}

    def codes(self, *arguments, **options):
        reasons = self.column("reason", *arguments, **options)
        return {name: reason and reason["code"] for name, reason in reasons.items()}


def build_mask_case(intel, case, shown=True):
    tiles = int(case.machine["tiles"])
    for number in range(int(case.machine["n"])):
        model = MAX if tiles > 1 else B580
        integrated = case.machine.get("integrated") == str(number)
        intel.gpu(METEOR_LAKE if integrated else model, tiles=tiles, shown=shown)
