"""The examples, and independent use of modules, on simulated devices."""

import shlex

from support.machine import run
from support.models import MODEL_RUN, floats, run_model, sleepy, sleepy_model
from support.paths import BUILD

EXAMPLES = BUILD / "examples"


def test_count_npus():
    env = sleepy([0] * 3) | {"ACCEL_VISIBLE_DEVICES": "sleepy:0,sleepy:2"}
    lines = run([EXAMPLES / "count_npus"], env).stdout.splitlines()
    assert "hidden by ACCEL_VISIBLE_DEVICES" in lines[1]
    assert lines[3:] == ["3 found, 2 ready"]


def test_stream_model_uses_every_module(tmp_path):
    sleepy_model(tmp_path)
    lines = run([EXAMPLES / "stream_model", tmp_path / "net"], sleepy([2000] * 3, 2)).stdout
    assert len(lines.splitlines()) == 64
    assert set(lines.splitlines()) == {f"grey on sleepy:{n}: class 0" for n in range(3)}


def test_stream_model_reads_images_and_names_a_bad_one(tmp_path):
    good, short = tmp_path / "good.ppm", tmp_path / "short.ppm"
    good.write_bytes(b"P6\n2 2\n255\n" + bytes([10] * 7 + [200] + [10] * 4))
    short.write_bytes(good.read_bytes()[:-1])
    command = [EXAMPLES / "stream_model", sleepy_model(tmp_path), short, good]
    result = run(command, sleepy([0]), status=1)
    assert result.stdout == f"{good} on sleepy:0: class 7\n"
    assert str(short) in result.stderr


def test_two_models_from_two_threads(tmp_path):
    models = [sleepy_model(tmp_path, name) for name in "ab"]
    lines = run([EXAMPLES / "two_models", *models], sleepy([100, 100], 2)).stdout.splitlines()
    assert sorted(lines) == [f"{models[n]} ran 50 frames on sleepy:{n}" for n in range(2)]
    assert "sleepy:0" in run([EXAMPLES / "two_models", *models], sleepy([0]), status=1).stderr


def test_two_models_from_two_processes(tmp_path):
    first, second = (sleepy_model(tmp_path, f"net{n}", id=n) for n in range(2))
    other = shlex.join([str(MODEL_RUN), "select=sleepy:1", f"model={second}"])
    outcome = run_model(
        first,
        [floats(range(12))],
        env=sleepy([0, 0]),
        select="sleepy:0",
        keep=1,
        then=f"{other} >&2",
    )
    assert outcome.devices == [("sleepy:0", 1, "")]
    assert "device\tsleepy:1" in outcome.stderr and "error" not in outcome.stderr
