"""Nothing that a program or plugin of the first release relies on has changed."""

import re
import shutil

import pytest

from support.machine import parse_listing, run
from support.paths import ACCEL_LS, BUILD, SOURCE, require, sanitizer_flags

FIRST = SOURCE / "tests" / "abi" / "first.inc"
CURRENT = sorted((SOURCE / "include").rglob("*.h"))
KIT = SOURCE / "sdk" / "include"
INLINE_KIT = ["accel/plugin/runtime.h", "accel/plugin/spirv.h"]
VERSIONS = re.compile(r"ACCEL_(VERSION_|PLUGIN_ABI_MINOR)")

pytestmark = pytest.mark.skipif(bool(sanitizer_flags()), reason="the ABI is that of a plain build")


@pytest.fixture
def first_headers(tmp_path):
    """An include directory in which every header is the first release's."""
    for header in CURRENT:
        copy = tmp_path / "first" / header.relative_to(SOURCE / "include")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(f'#include "{FIRST}"\n')
    return tmp_path / "first"


def recorded_expressions():
    """Each constant, and the offset and size of each field, as a C expression."""
    text = FIRST.read_text()
    names = re.findall(r"^ +(ACCEL_\w+) =", text, re.M)
    names += re.findall(r"^#define (ACCEL_\w+) +\(?-?\d", text, re.M)
    yield from (name for name in names if not VERSIONS.match(name))
    for name, body in re.findall(r"struct (accel_\w+) \{(.*?)\n\}", text, re.S):
        for field in body.split(";")[:-1]:
            match = re.search(r"\(\*(\w+)\)", field) or re.search(r"(\w+)(\[\w*\])*$", field)
            yield f"offsetof(struct {name}, {match[1]})"
            yield f"sizeof ((struct {name} *)0)->{match[1]}"


def evaluate(folder, expressions, include):
    lines = [f"#include <{header.relative_to(SOURCE / 'include')}>" for header in CURRENT]
    if include == SOURCE / "include":
        lines += [f"#include <{header}>" for header in INLINE_KIT]
    lines += ["#include <stdio.h>", "int main(void) {"]
    lines += [f'printf("%lld\\n", (long long)({expression}));' for expression in expressions]
    (folder / "values.c").write_text("\n".join([*lines, "}"]))
    run(["gcc", f"-I{include}", f"-I{KIT}", folder / "values.c", "-o", folder / "values"])
    return dict(zip(expressions, run([folder / "values"]).stdout.split(), strict=True))


def test_constants_and_offsets_are_as_recorded(tmp_path, first_headers):
    expressions = list(recorded_expressions())
    assert len(expressions) > 500
    recorded = evaluate(tmp_path, expressions, first_headers)
    assert evaluate(tmp_path, expressions, SOURCE / "include") == recorded


def test_no_struct_has_hidden_padding(tmp_path):
    """A field that was added in it later could not be told by struct_size."""
    (tmp_path / "all.c").write_text("".join(f'#include "{header}"\n' for header in CURRENT))
    command = ["gcc", "-fsyntax-only", "-Werror=padded", f"-I{SOURCE / 'include'}"]
    run([*command, tmp_path / "all.c"])
    with (tmp_path / "all.c").open("a") as source:
        source.write("struct padded { void *pointer; uint32_t number; };\n")
    assert "padded" in run([*command, tmp_path / "all.c"], status=1).stderr


def test_abidiff_finds_no_break():
    require(shutil.which("abidiff"), "abigail-tools")
    run([SOURCE / "scripts" / "abi.sh", "check", BUILD], timeout=300)


def test_abidiff_would_find_one(tmp_path):
    for part in ("scripts", "include", "tests/abi"):
        shutil.copytree(SOURCE / part, tmp_path / part)
    record = tmp_path / "tests/abi/libaccel.abi"
    record.write_text(record.read_text().replace("accel_queue_wait", "accel_queue_drain"))
    result = run([tmp_path / "scripts" / "abi.sh", "check", BUILD], status=None, timeout=300)
    assert result.returncode != 0
    assert "accel_queue_drain" in result.stdout


def test_a_plugin_of_the_first_release_loads(tmp_path, first_headers):
    skeleton = SOURCE / "examples" / "plugin"
    module = tmp_path / "accel-skeleton.so"
    run(
        [
            "gcc",
            "-shared",
            "-fPIC",
            f"-I{first_headers}",
            FIRST.with_name("first_plugin.c"),
            "-o",
            module,
        ]
    )
    command = [ACCEL_LS, "--json", "--root", skeleton / "machine", "--select", "skeleton"]
    devices = parse_listing(run(command, {"ACCEL_PLUGIN_PATH": module}).stdout)["devices"]
    assert [(d["device_index"], d["memory_total"]) for d in devices] == [(0, 1 << 32), (1, 1 << 32)]


def test_a_program_of_the_first_release_runs(tmp_path, first_headers):
    link = [f"-L{BUILD}/lib", "-laccel", f"-Wl,-rpath,{BUILD}/lib"]
    program, kernel = tmp_path / "program", tmp_path / "kernel.so"
    run(["gcc", f"-I{first_headers}", FIRST.with_name("first_program.c"), *link, "-o", program])
    source = SOURCE / "examples" / "saxpy" / "kernel.c"
    run(["gcc", f"-I{first_headers}", "-shared", "-fPIC", source, "-o", kernel])
    assert run([program, kernel]).stdout == "10\n"
