"""The source keeps to the layers of docs/architecture.md."""

import re

import pytest

from support.paths import SOURCE

MODULES = sorted(
    listed.parent
    for parent in ("backends", "plugins")
    for listed in (SOURCE / parent).glob("*/CMakeLists.txt")
)
# What vendors call their drivers, libraries and formats. Their modules supply the other names.
TRADE_WORDS = {"amdgpu", "cubin", "edgetpu", "fatbin", "kfd", "memx", "mig", "nvml", "ptx", "rocm"}


def sources(folder):
    return sorted([*folder.rglob("*.[ch]"), *folder.rglob("CMakeLists.txt")])


def vendor_names():
    names = {module.name for module in MODULES} - {"cpu", "generic"}
    for module in MODULES:
        listed = re.search(r"vendors\W.*\{(.*)NULL\}", (module / "plugin.c").read_text())
        names.update(re.findall(r'"(\w+)"', listed[1]) if listed else [])
    return names | TRADE_WORDS


def vendors_in(text):
    names = "|".join(name.replace("_", ".?") for name in vendor_names())
    return re.findall(rf"(?<![a-z])(?:lib)?({names})(?![a-z])", text.lower())


def test_vendor_names_would_be_found():
    text = "libcuda.so ROCM_PATH, Level Zero, NVIDIA's; amd_chip; but not ship or migrate"
    assert vendors_in(text) == ["cuda", "rocm", "level zero", "nvidia", "amd"]


@pytest.mark.parametrize("folder", ["core", "tools", "unpack"])
def test_no_vendor_is_named(folder):
    found = {path: vendors_in(path.read_text()) for path in sources(SOURCE / folder)}
    assert found
    assert {path: names for path, names in found.items() if names} == {}


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.name)
def test_a_module_has_the_usual_files_and_includes_only_its_own(module):
    assert {"plugin.c", "backend.h", "scan.c"} <= {path.name for path in module.iterdir()}
    for path in sources(module):
        for name in re.findall(r'^#include "(.*)"', path.read_text(), re.M):
            header = (path.parent / name).resolve()
            assert header.exists() and module.resolve() in header.parents, f"{path}: {name}"
