"""The source keeps to the layers of docs/architecture.md."""

import re
from pathlib import Path

import pytest

from support.machine import run
from support.paths import BUILD, SOURCE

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
    names = {path.name for path in module.iterdir()}
    assert {"plugin.c", "backend.h"} <= names and names & {"scan.c", "attach.c"}
    for path in sources(module):
        for name in re.findall(r'^#include "(.*)"', path.read_text(), re.M):
            header = (path.parent / name).resolve()
            assert header.exists() and module.resolve() in header.parents, f"{path}: {name}"


def core_order():
    """The folders of core/, lowest first, from the picture in the manual."""
    page = (SOURCE / "docs" / "architecture.md").read_text()
    picture = re.search(r"## The layers of the core.*?```text\n(.*?)```", page, re.S)[1]
    return re.findall(r"^(\w+)/", picture, re.M)[::-1]


def against_the_order(uses):
    order = core_order()
    return sorted(
        f"{path} uses {name} of {folder}/"
        for path, name, folder in uses
        if order.index(folder) > order.index(path.parts[0])
    )


def core_files(pattern):
    return sorted(path.relative_to(SOURCE / "core") for path in (SOURCE / "core").rglob(pattern))


def includes():
    for path in core_files("*.[ch]"):
        for name in re.findall(r'^#include "(.*)"', (SOURCE / "core" / path).read_text(), re.M):
            yield path, name, name.split("/")[0]


def calls():
    """From the compiled objects, so that a call through a public header counts too."""
    objects = {
        str(found): path
        for path in core_files("*.c")
        for found in (BUILD / "core" / "CMakeFiles").glob(f"*.dir/{path}.o")
    }
    assert set(objects.values()) == set(core_files("*.c"))
    listed = re.findall(r"^(.*): (\w+) (\w)", run(["nm", "-AgP", *objects]).stdout, re.M)
    homes = {name: objects[file].parts[0] for file, name, kind in listed if kind != "U"}
    return [
        (objects[file], name, homes[name])
        for file, name, kind in listed
        if kind == "U" and name in homes
    ]


def test_every_file_of_the_core_is_in_a_layer():
    assert {path.parts[0] for path in core_files("*.[ch]")} == set(core_order())


def test_a_layer_includes_only_those_below_it():
    assert against_the_order(includes()) == []


def test_a_layer_calls_only_those_below_it():
    found = calls()
    assert (Path("acquire/acquire.c"), "ax_try_select", "select") in found
    assert against_the_order(found) == []


def test_a_use_against_the_order_would_be_found():
    uses = [(Path("select/a.c"), "up", "device"), (Path("select/a.c"), "down", "base")]
    assert against_the_order(uses) == ["select/a.c uses up of device/"]
