"""The library as a thing to link, install and move."""

import re
import shutil

import pytest

from support import nvidia
from support.machine import parse_listing, run
from support.paths import BUILD, SOURCE, sanitizer_flags

LIBRARY = BUILD / "lib" / "libaccel.so"
MODULES = sorted((BUILD / "lib" / "accel").glob("accel-*.so"))
HEADERS = sorted((SOURCE / "include").rglob("*.h"))
SYSTEM = re.compile(r"lib(c|dl|pthread|[a-z]*san)\.so|ld-linux")
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror", f"-I{SOURCE / 'include'}"]


def dynamic(path, tag):
    return re.findall(rf"\({tag}\).*\[(.*)\]", run(["readelf", "-d", path]).stdout)


def exports(path):
    lines = run(["nm", "-D", "--defined-only", path]).stdout.splitlines()
    return {line.split()[2].split("@")[0] for line in lines if line.split()[1] != "A"}


def test_the_exports_are_what_the_headers_declare():
    text = "".join(header.read_text() for header in HEADERS)
    declared = set(re.findall(r"^ACCEL_API[^(;]*?\b(accel_\w+)\(", text, re.M))
    assert exports(LIBRARY) == declared - {"accel_plugin_entry"}


def test_the_library_has_a_soname_and_needs_only_libc():
    assert dynamic(LIBRARY, "SONAME") == ["libaccel.so.0"]
    assert [name for name in dynamic(LIBRARY, "NEEDED") if not SYSTEM.match(name)] == []


def test_the_static_library_keeps_to_its_prefixes():
    lines = run(["nm", "-g", "--defined-only", BUILD / "lib" / "libaccel.a"]).stdout
    names = re.findall(r"^\w+ \w (?:__odr_asan\.)?(.*)", lines, re.M)
    assert names
    assert [name for name in names if not name.startswith(("accel_", "ax_"))] == []


def test_a_module_exports_one_function_and_does_not_link_the_library():
    assert MODULES
    for module in MODULES:
        assert exports(module) == {"accel_plugin_entry"}, module
        assert not any("accel" in name for name in dynamic(module, "NEEDED")), module


def test_no_tool_searches_the_working_directory():
    for tool in (BUILD / "bin").iterdir():
        (path,) = dynamic(tool, "R(?:UN)?PATH")
        assert all(entry.startswith("$ORIGIN/") for entry in path.split(":")), tool


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize(
    ("language", "standard"), [("c", "c99"), ("c++", "c++11"), ("c++", "c++17")]
)
def test_each_header_compiles_alone(tmp_path, compiler, language, standard):
    users = [tmp_path / f"{number}.c" for number in range(len(HEADERS))]
    for user, header in zip(users, HEADERS, strict=True):
        user.write_text(f'#include "{header}"\ntypedef int not_empty;\n')
    run([compiler, "-x", language, f"-std={standard}", "-fsyntax-only", *STRICT, *users])


@pytest.mark.parametrize("compiler", [["gcc", "-std=c99"], ["g++", "-x", "c++"]])
def test_a_static_program_opens_the_cpu(tmp_path, compiler):
    source = [SOURCE / "examples" / "pick.c", "-x", "none", BUILD / "lib" / "libaccel.a"]
    program = tmp_path / "pick"
    run([*compiler, *STRICT, *sanitizer_flags(), *source, "-pthread", "-ldl", "-o", program])
    assert run([program, "cpu"]).stdout.startswith("opened cpu:0")


def test_an_installed_tree_works_after_moving(machine, tmp_path):
    # Naming the component spares the install_manifest.txt of a real installation.
    install = ["cmake", "--install", BUILD, "--prefix", "/usr", "--component", "Unspecified"]
    run(install, {"DESTDIR": tmp_path / "first"})
    moved = shutil.move(tmp_path / "first" / "usr", tmp_path / "a new place")
    nvidia.add_cards(machine, [nvidia.T4])
    command = [moved / "bin" / "accel-ls", "--json"]
    listing = parse_listing(machine.run_live(command).stdout)
    assert listing["devices"][0]["compute_units"] == 40
    assert all(b["path"].startswith(str(moved)) for b in listing["backends"] if b["path"])
    assert (moved / "include" / "accel" / "accel.h").exists()
    if (BUILD / "lib" / "accel" / "vulkan").exists():
        job = [moved / "bin" / "accel-run", "printenv", "XDG_DATA_DIRS"]
        assert machine.run_live(job).stdout.startswith(str(moved))

    next(moved.rglob("accel-probe")).unlink()
    result = machine.run_live(command)
    assert "accel-probe cannot run: No such file" in result.stderr
    assert parse_listing(result.stdout)["devices"][0]["state"] == "ready"
