"""Loading models, and what is refused."""

import os

import pytest

from support.models import Tensor, floats, run_model, run_models, sleepy, sleepy_model
from support.onnx import doubler

FRAME = floats(range(12))


@pytest.mark.parametrize("memory", [0, 1])
def test_tensors_are_described(tmp_path, memory):
    model = sleepy_model(tmp_path, type=1, scale=0.5, zero=3, shape="1x4x6x3")
    outcome = run_model(model, env=sleepy([0, 0]), memory=memory)
    assert outcome.inputs == [Tensor("image", "uint8", "nhwc", (1, 4, 6, 3), 0.5, 3)]
    assert outcome.outputs[1] == Tensor("boxes", "detection", "plain", (3,), 0, 0, 100, "", True)


def sparse(path):
    with path.open("wb") as file:
        file.write(b"SLEEPY")
        file.truncate((2 << 30) + 1)


BAD_FILES = {
    "missing": (lambda path: None, "io", "No such file"),
    "directory": (lambda path: path.mkdir(), "io", "a directory"),
    "fifo": (os.mkfifo, "io", "not a regular file"),
    "empty": (lambda path: path.touch(), "bad-format", "is empty"),
    "huge": (sparse, "invalid-argument", "limit is 2048 MiB"),
    "cut": (lambda path: path.write_text("SLEEPY id=1 EN"), "bad-format", "cut short"),
    "page": (lambda path: path.write_text("<!DOCTYPE html>"), "bad-format", "a web page"),
    "foreign": (lambda path: path.write_bytes(doubler()), "bad-format", "in the ONNX format"),
    "chips": (lambda path: path.write_text("SLEEPY chips=4 END"), "incompatible", "on sleepy:3"),
}


@pytest.mark.parametrize("case", BAD_FILES)
def test_a_bad_file_is_refused_before_any_device_is_touched(tmp_path, case):
    make, status, words = BAD_FILES[case]
    path = tmp_path / "bad.sleepy"
    make(path)
    env = sleepy([0] * 4) | {"ACCEL_BACKENDS": "sleepy,onnxruntime", "ACCEL_LOG": "info"}
    bad, good = run_models([path, sleepy_model(tmp_path)], [FRAME], env=env)
    (error,) = bad.errors
    assert (error.step, error.status) == ("load", status)
    assert str(path) in error.message and words in error.message
    assert bad.stderr.count("sleepy loads") == 4  # all for the good model
    assert good.frames[0].outputs[0] == list(range(12))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"shape": "1x0x2x3"}, "no size"),
        ({"shape": "1x65536x65536x3"}, "2 GiB"),
        ({"shape": "12"}, "layout"),
        ({"type": 99}, "type"),
        ({"type": 8}, "no fixed size"),
        ({"scale": "nan"}, "scale"),
        ({"type": 1, "scale": 1, "zero": 2**30}, "zero point"),
    ],
)
def test_a_senseless_tensor_fails_the_load(tmp_path, keys, words):
    models = [sleepy_model(tmp_path, "bad", **keys), sleepy_model(tmp_path)]
    bad, good = run_models(models, env=sleepy([0]))
    assert 'input "image"' in bad.errors[0].message and words in bad.errors[0].message
    assert good.inputs


def test_a_failure_on_one_device_unloads_the_others(tmp_path):
    env = sleepy([0, 0, 0]) | {"SLEEPY_BREAK": "load"}
    for outcome in run_models([sleepy_model(tmp_path)] * 2, env=env):
        assert outcome.errors[0].message.endswith("on sleepy:1: the download failed")


def test_a_model_for_an_absent_npu_on_the_cpu(tmp_path):
    (error,) = run_model(sleepy_model(tmp_path), env=sleepy([]), select="npu else cpu").errors
    assert "needs the sleepy backend, which does not reach cpu:0" in error.message


def test_settings(tmp_path):
    def load(*settings):
        return run_model(sleepy_model(tmp_path), env=sleepy([0]), settings=settings)

    assert load("hailo.key=1", " Sleepy.INPUT_NAME = a\x1bb").inputs[0].name == "a\\x1bb"
    assert 'no setting "name"; it has input_name' in load("sleepy.name=x").errors[0].message
    assert "did you mean input_name?" in load("sleepy.inputname=x").errors[0].message
    (error,) = load("slepy.input_name=x").errors
    assert error.status == "invalid-argument"
    assert "there is no such backend; did you mean sleepy?" in error.message
    assert "BACKEND.KEY=VALUE" in load("threads=1.5").errors[0].message


@pytest.mark.parametrize("single", [0, 1])
def test_a_frame_of_the_wrong_size_is_refused_and_the_next_runs(tmp_path, single):
    model = sleepy_model(tmp_path)
    outcome = run_model(model, [FRAME[:-4], FRAME + FRAME, FRAME], env=sleepy([0]), single=single)
    assert [error.message for error in outcome.errors] == [
        f'input "image" (1x2x2x3 float32) of {model} takes 48 bytes as float32, but its buffer '
        f"has {size}"
        for size in (44, 96)
    ]
    assert outcome.devices[0].frames == 1
