"""Vulkan drivers for a Machine: real lavapipe, as itself or disguised, behind the real loader."""

import json
import platform
import shutil
from array import array
from dataclasses import dataclass
from pathlib import Path

import pytest

from support.machine import run
from support.paths import BUILD, DOWNLOADS, SIMULATORS, SOURCE, require

INTEGRATED, DISCRETE = 1, 2
DISGUISE = SIMULATORS / "vulkan" / "libsimvk.so"
KERNELS = SOURCE / "backends/vulkan/compute/test_kernels.comp"


@dataclass(frozen=True)
class Mesa:
    """A prefix with lavapipe, a loader and the validation layer."""

    prefix: Path
    libraries: Path

    @property
    def lavapipe(self):
        return self.libraries / "libvulkan_lvp.so"


SYSTEM = Mesa(Path("/usr"), Path(f"/usr/lib/{platform.machine()}-linux-gnu"))
CONDA = Mesa(DOWNLOADS / "vulkan", DOWNLOADS / "vulkan" / "lib")
RELEASES = [
    pytest.param(SYSTEM, id="system"),
    pytest.param(CONDA, id="conda-forge", marks=pytest.mark.integration),
]


def manifest(machine, name, library=None):
    """The path of a manifest that the machine's runs read. It is written if it has a library."""
    directory = machine.sim_dir / "icd.d"
    directory.mkdir(exist_ok=True)
    machine.env["VK_DRIVER_FILES"] = directory
    path = directory / f"{name}.json"
    if library:
        driver = {"library_path": str(library), "api_version": "1.3.230"}
        path.write_text(json.dumps({"file_format_version": "1.0.0", "ICD": driver}))
    return path


def use(machine, mesa):
    require(DISGUISE.exists(), "the Vulkan headers")
    require(mesa.lavapipe.exists(), f"lavapipe ({mesa.lavapipe})")
    if mesa != SYSTEM and not (loader := machine.sim_dir / "loader").exists():
        loader.mkdir()
        for name in ("libvulkan.so.1", "libVkLayer_khronos_validation.so"):
            (loader / name).symlink_to(mesa.libraries / name)
        machine.add_library_path(loader)
    machine.env["XDG_CACHE_HOME"] = machine.sim_dir / "cache"
    # Mesa and LLVM never free some of their tables.
    leaks = machine.sim_dir / "vulkan-leaks"
    leaks.write_text("leak:libvulkan_lvp\nleak:libLLVM\n")
    machine.env["LSAN_OPTIONS"] = f"suppressions={leaks}:print_suppressions=0"


def install_lavapipe(machine, copies=1, mesa=SYSTEM):
    use(machine, mesa)
    for copy in range(copies):
        manifest(machine, f"lvp{copy}", mesa.lavapipe)
    return machine


def install_gpu(machine, driver, mesa=SYSTEM, *, uuid=None, **keys):
    """Installs a driver with one GPU, which is lavapipe in disguise; see sim/vulkan/disguise.c."""
    use(machine, mesa)
    manifest(machine, driver, shutil.copy(DISGUISE, machine.sim_dir / f"{driver}.so"))
    digits = uuid.removeprefix("GPU-").replace("-", "") if uuid else "0" * 32
    device = {"library": mesa.lavapipe, "name": "Acme GPU", "type": DISCRETE, "uuid": digits}
    device["driver_uuid"] = driver.encode().hex().ljust(32, "0")[:32]
    machine.profile(driver, [("device", device | keys)])
    return machine


def render_node(machine, directory, minor=128):
    """Gives the device in a directory of sysfs a render node."""
    name = f"renderD{minor}"
    machine.write(f"{directory}/drm/{name}/dev", f"226:{minor}")
    machine.link(f"{directory}/drm/{name}/device", directory)
    machine.link(f"sys/class/drm/{name}", f"{directory}/drm/{name}")
    machine.link(f"sys/dev/char/226:{minor}", f"{directory}/drm/{name}")
    machine.node(f"dri/{name}")


def validate(machine, mesa=SYSTEM):
    """Turns on the validation layer and its synchronisation checks. At an error or a warning it
    prints the message and ends the program with SIGTRAP."""
    layers = mesa.prefix / "share/vulkan/explicit_layer.d"
    require((layers / "VkLayer_khronos_validation.json").exists(), "the validation layer")
    settings = {"debug_action": "VK_DBG_LAYER_ACTION_LOG_MSG,VK_DBG_LAYER_ACTION_BREAK"}
    settings["report_flags"] = "error,warn"
    if mesa == SYSTEM:
        settings["enables"] = "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT"
    else:
        settings["validate_sync"] = "true"
    path = machine.sim_dir / "vk_layer_settings.txt"
    path.write_text("".join(f"khronos_validation.{k} = {v}\n" for k, v in settings.items()))
    machine.env |= {"VK_LAYER_PATH": layers, "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation"}
    machine.env["VK_LAYER_SETTINGS_PATH"] = path
    # The loader unloads the layer, whose globals then leak from code that has no name to suppress.
    machine.env["LSAN_OPTIONS"] = "detect_leaks=0"
    return machine


def compile_glsl(source, output, *options, entry="main", target="vulkan1.2"):
    """Compiles a file, or text, of GLSL."""
    require(shutil.which("glslangValidator"), "glslang")
    if isinstance(source, str):
        output.with_suffix(".comp").write_text(source)
        source = output.with_suffix(".comp")
    names = ["-e", entry, "--source-entrypoint", "main"]
    run(["glslangValidator", "-g0", "--target-env", target, *names, *options, "-o", output, source])
    return output


def build_test_kernels(directory):
    """The words that test_kernels.c must hold."""
    parts = [
        compile_glsl(KERNELS, directory / name, f"-D{name.upper()}", entry=f"accel_test_{name}")
        for name in ("empty", "saxpy", "index", "reverse")
    ]
    run(["spirv-link", "--target-env", "vulkan1.2", *parts, "-o", directory / "linked.spv"])
    return array("I", (directory / "linked.spv").read_bytes()).tolist()


def use_device(machine, selector, *steps):
    """Runs tests/programs/vulkan with steps that are each a story, or a list that says what to
    launch. Gives a (status, text) pair for each line that it prints."""
    words = [word for step in steps for word in ("+", *([step] if isinstance(step, str) else step))]
    result = machine.run_live([BUILD / "tests/vulkan_user", selector, *words[1:]])
    return [tuple(line.split("\t", 1)) for line in result.stdout.splitlines()]
