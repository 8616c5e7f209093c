"""accel-bench MODEL and accel-conform --model, on simulated devices."""

import json
import re

import pytest

from support.machine import run
from support.models import sleepy, sleepy_model
from support.paths import BUILD

BENCH = BUILD / "bin" / "accel-bench"
CONFORM = BUILD / "bin" / "accel-conform"


def bench(model, *arguments, env=None, **options):
    return run([BENCH, model, *arguments], env or sleepy([3000] * 4, 2), **options)


def figures(*arguments, **options):
    return json.loads(bench(*arguments, "--json", **options).stdout)


@pytest.mark.parametrize("ids", ["2,0", " 2 , 0 ", "2 0"])
def test_bench_times_the_named_modules(tmp_path, ids):
    report = figures(sleepy_model(tmp_path), "--device_ids", ids, "--frames", 40)
    assert [device["group_id"] for device in report["devices"]] == [2, 0]
    total = report["total"]
    assert sum(device["frames"] for device in report["devices"]) == total["frames"] == 40
    assert total["frames_per_s"] == pytest.approx(40e9 / report["run_ns"], abs=0.01)
    times = total["latency_us"]
    assert 2990 <= times["p50"] <= times["p90"] <= times["p99"] <= times["max"]
    assert times["max"] <= total["latency_from_submission_us"]["max"] <= report["run_ns"] / 1000


def test_bench_prints_a_row_for_each_module_and_the_total(tmp_path):
    lines = bench(sleepy_model(tmp_path, "a\x1bb"), "--seconds", 0.05).stdout.splitlines()
    assert "a\\x1bb.sleepy on sleepy" in lines[0]
    names = [line.split()[0] for line in lines[1:7]]
    assert names == ["DEVICE", "sleepy:0", "sleepy:1", "sleepy:2", "sleepy:3", "total"]


def test_bench_compares_each_module_with_the_first(tmp_path):
    report = figures(sleepy_model(tmp_path), "--frames", 1, "--runtime", "Sleepy")
    (only,) = report["runs"]
    assert only["devices"] == report["devices"] and report["refused"] == []
    assert [device["reference"] for device in only["devices"]].count(True) == 1
    verdicts = {(d["agrees"], d["difference"]) for d in only["devices"] if not d["reference"]}
    assert verdicts - {(None, None)} == {(True, 0)}
    assert "this file are: sleepy" in bench(sleepy_model(tmp_path), "--runtime=x", status=2).stderr
    assert "leaves open: none" in bench(sleepy_model(tmp_path), "--size=3", status=2).stderr


def test_bench_takes_a_selector_and_settings(tmp_path):
    model = sleepy_model(tmp_path)
    report = figures(model, "--select", "npu !sleepy:1", "--frames", 1, "--in-flight", 1)
    assert [device["group_id"] for device in report["devices"]] == [0, 2, 3]
    assert report["in_flight"] == 1
    assert 'no setting "x"' in bench(model, "--set", "sleepy.x=1", status=2).stderr
    assert "does not reach" in bench(model, "--select", "cpu", status=1).stderr


@pytest.mark.parametrize(
    ("ids", "words"),
    [
        ("0,7", "names 7, but no sleepy device has that group_id; the ids here are 0, 1, 2, 3"),
        ("1,0-2", "names 1 twice"),
        ("0,,1", "such as 0,1"),
        ("-1", "such as 0,1"),
        ("1x", "such as 0,1"),
        ("", "such as 0,1"),
        ("99999999999999999999", "such as 0,1"),
        ("3-1", "backwards"),
        ("0-2000000000", "at most"),
    ],
)
def test_bench_refuses_a_bad_id_before_loading(tmp_path, ids, words):
    env = sleepy([0] * 4) | {"ACCEL_LOG": "info"}
    result = bench(sleepy_model(tmp_path), f"--device_ids={ids}", env=env, status=2)
    assert words in result.stderr and "sleepy loads" not in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("content", [None, "", "SLEEPY cut", "junk", "SLEEPY chips=8 END"])
def test_a_bad_model_is_bad_input(tmp_path, content):
    path = tmp_path / "net.sleepy"
    if content is not None:
        path.write_text(content)
    assert str(path) in bench(path, status=2).stderr


def test_bench_names_a_hidden_module(tmp_path):
    env = sleepy([0, 0]) | {"ACCEL_VISIBLE_DEVICES": "sleepy:0"}
    result = bench(sleepy_model(tmp_path), "--device_ids", "0,1", env=env, status=1)
    assert "group_id 1" in result.stderr and "ACCEL_VISIBLE_DEVICES" in result.stderr


@pytest.mark.parametrize(("die", "frames"), [("1,0", 30), ("1,1", 0)])
def test_bench_fails_when_a_module_is_lost(tmp_path, die, frames):
    env = sleepy([100, 20_000], 2, die=die)
    report = figures(sleepy_model(tmp_path), "--frames", 30, env=env, status=1)
    assert "fell off the bus" in report["devices"][0]["error"]
    assert report["devices"][0]["latency_us"]["p50"] is None
    assert report["total"]["frames"] == frames


def test_bench_reports_a_loss_that_has_healed(tmp_path):
    env = sleepy([2000, 20_000], 2, die="100,0")
    report = figures(sleepy_model(tmp_path), "--frames", 180, env=env, status=1)
    assert "fell off the bus" in report["devices"][0]["error"]


def test_bench_fails_when_a_module_stalls_in_a_short_run(tmp_path):
    env = sleepy([1000, 1000], 2, stall_ms="0,3600000")
    works, stalled = figures(sleepy_model(tmp_path), "--frames", 30, env=env, status=1)["devices"]
    assert (works["frames"], works["error"]) == (30, None)
    assert stalled["error"].startswith("sleepy:1 ")


def test_ids_narrow_a_selection_when_there_is_no_model():
    report = figures("--device_ids=1,3", "--seconds=0")
    assert [device["id"] for device in report["devices"]] == ["sleepy:1", "sleepy:3"]
    assert "names 9" in bench("--device_ids=1,9", status=2).stderr
    assert "name one with" in bench("--device_ids=0", "--select=npu,cpu", status=2).stderr


def test_model_options_need_a_model(tmp_path):
    assert "need a MODEL" in run([BENCH, "--frames", "1"], status=2).stderr
    both = bench(sleepy_model(tmp_path), "--device_ids", "0", "--select", "npu", status=2)
    assert "not both" in both.stderr


def verdicts(*arguments, env, status=0):
    checks = json.loads(run([CONFORM, "--json", *arguments], env, status).stdout)["checks"]
    return {c["rule"]: c["result"] for c in checks if re.fullmatch("M[1-7]", c["rule"])}


ALL_PASS = {f"M{n}": "passed" for n in range(1, 8)}


@pytest.mark.parametrize("depth", [0, 3])
def test_conform_passes_a_sound_plugin(tmp_path, depth):
    assert verdicts("--model", sleepy_model(tmp_path), env=sleepy([100], depth)) == ALL_PASS


@pytest.mark.parametrize(
    ("fault", "rule"),
    [("names", "M1"), ("check", "M2"), ("short", "M3"), ("stale", "M4"), ("swap", "M5")]
    + [("leak", "M6"), ("second", "M7")],
)
def test_conform_catches_a_broken_plugin(tmp_path, fault, rule):
    env = sleepy([5000], 3 if fault == "swap" else 0) | {"SLEEPY_BREAK": fault}
    assert verdicts("--model", sleepy_model(tmp_path, id=1), env=env, status=1)[rule] == "failed"


def test_conform_without_a_model_or_without_a_device(tmp_path):
    assert set(verdicts("--select", "npu", env=sleepy([0])).values()) == {"skipped"}
    result = run([CONFORM, "--model", sleepy_model(tmp_path)], sleepy([]), status=1)
    assert "nothing was tested" in result.stderr
    assert "missing" in run([CONFORM, "--model", tmp_path / "missing"], status=2).stderr
