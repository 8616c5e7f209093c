"""OpenCL drivers for a Machine: the simulated ICD and the real PoCL, behind the real loader."""

import struct
from pathlib import Path

import pytest

from support.paths import BUILD, DOWNLOADS, SIMULATORS, require

CPU, GPU, ACCELERATOR = 2, 4, 8
POCL_ICD = Path("/etc/OpenCL/vendors/pocl.icd")
CONDA_ICD = DOWNLOADS / "pocl" / "etc" / "OpenCL" / "vendors" / "pocl.icd"
RELEASES = [
    pytest.param(POCL_ICD, id="system"),
    pytest.param(CONDA_ICD, id="conda-forge", marks=pytest.mark.integration),
]


def _fields(address):
    return [int(part, 16) for part in address.replace(".", ":").split(":")]


def device(name="Acme GPU", *, uuid=None, pci=None, nvidia_pci=None, amd_pci=None, **keys):
    """A device's profile. Each kind of identity brings its extension; None makes a query fail."""
    settings = {
        "type": GPU,
        "name": name,
        "vendor": "Acme",
        "vendor_id": 0x1234,
        "version": "OpenCL 3.0 Acme ",
        "driver_version": "1.2.3",
        "available": 1,
        "compute_units": 24,
        "memory": 8 << 30,
        "local_memory": 48 << 10,
        "unified": 0,
        "alignment_bits": 4096,
        "group_size": 256,
        "item_sizes": struct.pack("3N", 256, 256, 64).hex(),
    }
    extensions = ["cl_khr_fp64"]
    if uuid:
        extensions.append("cl_khr_device_uuid")
        settings["uuid"] = uuid.removeprefix("GPU-").replace("-", "")
    if pci:
        extensions.append("cl_khr_pci_bus_info")
        settings["pci_bus_info"] = struct.pack("=4I", *_fields(pci)).hex()
    if nvidia_pci:
        extensions.append("cl_nv_device_attribute_query")
        domain, bus, slot, function = _fields(nvidia_pci)
        settings |= {"nv_domain": domain, "nv_bus": bus, "nv_slot": slot << 3 | function}
    if amd_pci:
        extensions.append("cl_amd_device_attribute_query")
        settings["amd_topology"] = struct.pack("=I17x3B", 1, *_fields(amd_pci)[1:]).hex()
    settings |= {"extensions": " ".join(extensions)} | keys
    return {key: value for key, value in settings.items() if value is not None}


def vendors_directory(machine):
    """The directory of .icd files that the machine's live runs use."""
    directory = machine.sim_dir / "icds"
    directory.mkdir(exist_ok=True)
    machine.env["OCL_ICD_VENDORS"] = directory
    return directory


def install_icd(machine, *platforms, name="Platform"):
    """Installs the simulated driver. A platform is a list of devices, or an error code."""
    library = SIMULATORS / "opencl" / "libsimcl.so"
    require(library.exists(), "the OpenCL headers")
    (vendors_directory(machine) / "sim.icd").write_text(f"{library}\n")
    sections = []
    for number, platform in enumerate(platforms):
        error = platform if isinstance(platform, int) else 0
        sections.append(("platform", {"name": f"{name} {number}", "error": error}))
        if not error:
            sections += [("device", settings | {"platform": number}) for settings in platform]
    machine.profile("opencl", sections)
    return machine


def install_pocl(machine, icd=POCL_ICD):
    require(icd.exists(), f"PoCL ({icd})")
    (vendors_directory(machine) / "pocl.icd").write_text(icd.read_text())
    machine.env["POCL_CACHE_DIR"] = machine.sim_dir / "pocl-cache"
    # PoCL asks hwloc for cores and memory, and aborts on a /sys that has neither.
    machine.env["HWLOC_SYNTHETIC"] = "node:1(memory=8GB) core:2 pu:1"
    # Its compiler never frees LLVM's passes.
    leaks = machine.sim_dir / "pocl-leaks"
    leaks.write_text("leak:libpocl\nleak:libLLVM\nleak:libclang-cpp\n")
    machine.env["LSAN_OPTIONS"] = f"suppressions={leaks}:print_suppressions=0"
    return machine


def steps(machine, *words, **options):
    """Runs tests/programs/opencl/steps.c, and gives a (status, text) pair for each step."""
    result = machine.run_live([BUILD / "tests" / "opencl_steps", *words], **options)
    return [tuple(line.split("\t", 1)) for line in result.stdout.splitlines()]
