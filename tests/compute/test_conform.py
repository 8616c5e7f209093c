"""accel-conform passes a sound plugin, and fails each planted fault under the right rule."""

import json
import re

import pytest

from support.machine import run
from support.paths import BUILD, SOURCE

CONFORM = BUILD / "bin" / "accel-conform"
FLAWED = BUILD / "tests" / "plugins" / "flawed" / "accel-flawed.so"


def conform(*arguments, flaw="", status=0):
    env = {"FLAW": flaw, "ACCEL_BACKENDS": "flawed"}
    if flaw in ("query-lies", "after-does-nothing"):  # these plant races
        env["TSAN_OPTIONS"] = "report_bugs=0"
    return run([CONFORM, *arguments], env, status, 300)


def checks(*arguments, **options):
    return json.loads(conform("--json", *arguments, **options).stdout)["checks"]


def test_the_cpu_passes():
    found = [check for check in checks("--select", "cpu") if check["device"] == "cpu:0"]
    assert {check["result"] for check in found if check["rule"][0] in "OBQKIRL"} == {"passed"}


def test_a_sound_plugin_passes_and_only_it_is_checked():
    found = checks("--plugin", FLAWED)
    assert {check["device"] for check in found} == {None, "platform:flawed0", "platform:flawed1"}
    assert {check["result"] for check in found if check["rule"][0] in "DOBQKIRL"} == {"passed"}


def test_a_plugin_of_the_first_release_gets_lists_and_the_rest_from_the_host():
    rules = "R1,R2,R3,R4,R5,L1,L2,L3,L4"
    found = checks("--plugin", FLAWED, "--rules", rules, flaw="is-of-the-first-release")
    unmet = {(c["rule"], c["message"]) for c in found if c["result"] != "passed"}
    assert len(found) == 18
    assert unmet == {("R4", "it takes no null buffers")}


def test_a_list_that_the_vendor_refuses_is_issued_singly():
    found = checks("--plugin", FLAWED, "--rules", "L1,L2", flaw="list-fails")
    assert [check["result"] for check in found] == ["passed"] * 4


def test_a_plugin_with_no_module_table_still_loads_from_a_set():
    found = checks("--plugin", FLAWED, "--rules", "I1,I2,I3", flaw="names-no-format")
    assert {check["result"] for check in found} == {"passed"}


def test_every_rule_is_in_the_guide():
    guide = "".join(page.read_text() for page in (SOURCE / "docs").glob("plugin*.md"))
    for check in checks("--select", "cpu"):
        assert re.search(rf"\b{check['rule']}\b", guide), check["rule"]


@pytest.mark.parametrize(
    ("flaw", "rule", "words"),
    [
        ("lacks-launch", "D1", "lacks a required function"),
        ("scan-crashes", "D1", "crashed"),
        ("scan-prints", "D1", "printed"),
        ("scan-keeps-a-descriptor", "D1", "descriptor"),
        ("ids-differ-in-case", "D2", "also selects"),
        ("same-index", "D3", "same device_index"),
        ("no-remedy", "D4", "Broken Card"),
        ("too-much-free", "D5", "more memory free"),
        ("scans-differ", "D6", "differs between two scans"),
        ("shuns-snapshots", "D7", "its snapshot"),
        ("probe-exits", "D8", "flawed"),
        ("does-not-open", "O1", "it is asleep"),
        ("open-keeps-a-descriptor", "O2", "descriptor"),
        ("no-alignment", "O3", "power of two"),
        ("no-host-pointer", "B1", "no host pointer"),
        ("write-ignores-offset", "B2", "byte 0 of"),
        ("fills-bytes", "B3", "not 0x22"),
        ("pins-a-copy", "B4", "the caller's own memory"),
        ("fails-silently", "B5", "without host->fail()"),
        ("peer-ignores-offset", "B6", "a copy with platform:flawed"),
        ("copies-out-of-order", "Q1", "chain of copies"),
        ("query-lies", "Q2", "before the work was done"),
        ("after-does-nothing", "Q3", "chain of copies"),
        ("wrong-unit", "Q4", "ns for 8 and 16 fills"),
        ("wraps-elsewhere", "Q5", "a wrapped buffer"),
        ("finds-any-kernel", "K1", "is said to take 0 arguments"),
        ("keeps-old-arguments", "K2", "two launches"),
        ("view-ignores-offset", "K3", "view"),
        ("drops-a-dimension", "K4", "positions"),
        ("less-shared-memory", "K5", "too much shared memory"),
        ("takes-any-image", "K6", "random bytes gave ok"),
        ("is-lost", "K7", "fell off the bus"),
        ("needs-the-first-thread", "K8", "no context on this thread"),
        ("misnames-format", "I1", "other, which is not among"),
        ("claims-any-image", "I2", "random bytes"),
        ("always-caches", "I3", "ACCEL_MODULE_NO_CACHE"),
        ("copies-out-of-order", "R1", "a pool's buffer"),
        ("rows-ignore-stride", "R2", "strided copies"),
        ("query-lies", "R3", "before the work was done"),
        ("refuses-null", "R4", "a pointer is null"),
        ("drops-a-block", "R5", "the backend's choice"),
        ("list-drops-steps", "L1", "three runs"),
        ("list-drops-steps", "L2", "with changes between"),
        ("list-drops-steps", "L3", "were released"),
        ("list-drops-steps", "L4", "several threads"),
        ("list-fails", "L5", "no room for a graph"),
    ],
)
def test_a_planted_fault_fails_its_rule(flaw, rule, words):
    found = checks("--plugin", FLAWED, "--rules", rule, flaw=flaw, status=1)
    failed = [check for check in found if check["result"] == "failed"]
    assert failed[0]["rule"] == rule
    assert words in failed[0]["message"]


def test_a_hang_fails_one_rule_and_the_next_still_runs():
    arguments = ["--plugin", FLAWED, "--select", "flawed:0", "--rules", "b3, B5", "--timeout", "3"]
    text = conform("-v", *arguments, flaw="fill-hangs", status=1).stdout
    assert re.search(r"FAILED +B3 .*\n +it hung for 3 s", text)
    assert re.search(r"passed +B5", text)


def test_nothing_tested_is_a_failure():
    assert "nothing was tested" in conform("--plugin", FLAWED, flaw="no-devices", status=1).stderr
    assert "nothing was tested" in conform("--select", "npu", status=1).stderr


def test_a_file_that_is_no_plugin_fails_the_first_rule(tmp_path):
    (tmp_path / "junk.so").write_text("junk")
    assert "FAILED  D1" in conform("--plugin", tmp_path / "junk.so", status=1).stdout


def test_another_root_gets_the_discovery_rules_only(machine):
    found = checks("--plugin", FLAWED, "--root", machine.root)
    assert {check["rule"][0] for check in found} == {"D", "H"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--plugin", "/no/such.so"], "No such file"),
        (["--plugin", "/"], "a module's file"),
        (["--select", "gpuu"], "gpu"),
        (["--root", "/no/such"], "/no/such"),
        (["--rules", "Z9"], "Z9"),
        (["cpu"], "--select"),
        (["--expect", "/dev/null"], "--input"),
        (["--input", "/dev/null"], "--model"),
        (["--tolerance", "1,5"], "0.01"),
    ],
)
def test_bad_usage(arguments, words):
    assert words in conform(*arguments, status=2).stderr
