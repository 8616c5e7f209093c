"""accel-conform passes the skeleton, and catches each mistake that is planted in a copy of it."""

import json
import shutil
import struct

import pytest

from support.machine import have_namespaces, run
from support.paths import BUILD, SOURCE, require, sanitizer_flags

SKELETON = SOURCE / "examples" / "plugin"
MISTAKES = {
    "ignores its mask": (
        "plugin.c",
        "accel_number_by_mask(host, &mask)",
        "accel_number_by_group(host)",
    ),
    "hands over the first": (
        "plugin.c",
        "return accel_hand_over_by_mask(host, grant, &mask)",
        'grant->set_variable(grant, mask.variable, grant->entry_count ? "0" : ""); return 0',
    ),
    "opens the first": ("model.c", "index_in_runtime(&own->vendor, info)", "0"),
    "returns zeros": ("model.c", "frame->inputs[0], frame", "(uint8_t[4]){0}, frame"),
    "shifts its weights": ("model.c", "data + HEADER_BYTES", "data + HEADER_BYTES - 1"),
}


def conform(folder, *arguments, mistake=None, status=0):
    """The rules that did not pass on each device. The plugin is on ACCEL_PLUGIN_PATH too."""
    require(have_namespaces(), "mount namespaces")
    copy = shutil.copytree(SKELETON, folder / "plugin", symlinks=True)
    if mistake:
        name, right, wrong = MISTAKES[mistake]
        assert right in (copy / name).read_text()
        (copy / name).write_text((copy / name).read_text().replace(right, wrong))
    shutil.copytree(BUILD / "examples.build/plugin/vendor", copy / "build/vendor")
    module = copy / "build" / "accel-skeleton.so"
    headers = [f"-I{SOURCE}/include", f"-I{SOURCE}/sdk/include"]
    sources = [*copy.glob("*.c"), BUILD / "lib" / "libaccel-sdk.a"]
    run(
        [
            "gcc",
            "-shared",
            "-fPIC",
            "-fvisibility=hidden",
            *sanitizer_flags(),
            *headers,
            *sources,
            "-o",
            module,
        ]
    )
    (copy / "in").write_bytes(bytes([1, 0, 0, 10]))
    (copy / "out").write_bytes(struct.pack("2f", 41, 14))
    command = [BUILD / "bin" / "accel-conform", "--json", "--plugin", module, "--model", "net.skel"]
    text = run(
        ["sh", "try.sh", *command, *arguments], {"ACCEL_BACKENDS": "skeleton"}, status, cwd=copy
    ).stdout
    results = {}
    for check in json.loads(text)["checks"]:
        results.setdefault(check["result"], set()).add(check["rule"])
    return results


def test_the_skeleton_passes(tmp_path):
    results = conform(tmp_path, "--input", "in", "--expect", "out")
    assert {"D8", "H1", "H2", "N1", "M4", "M14", "M15"} <= results["passed"]
    assert results["skipped"] == {"O2", "O3", "M8", "M9", "M10", "M11", "M12", "M13"}


@pytest.mark.parametrize(
    ("mistake", "rules"),
    [
        ("ignores its mask", {"H1", "H2"}),
        ("hands over the first", {"H2"}),
        ("opens the first", {"N1", "M15"}),
        ("returns zeros", {"M4"}),
    ],
)
def test_a_mistake_fails_its_rules(tmp_path, mistake, rules):
    assert conform(tmp_path, mistake=mistake, status=1)["failed"] == rules


def test_wrong_values_fail_only_against_the_expected_ones(tmp_path):
    mistake = "shifts its weights"
    assert "M14" in conform(tmp_path / "a", mistake=mistake)["skipped"]
    frame = ["--input", "in", "--expect", "out", "--rules", "M14"]
    assert conform(tmp_path / "b", *frame, mistake=mistake, status=1) == {"failed": {"M14"}}
    assert conform(tmp_path / "c", *frame, "--tolerance", "50", mistake=mistake) == {
        "passed": {"M14"}
    }
