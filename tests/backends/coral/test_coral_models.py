"""Models on a simulated libedgetpu, under our interpreter and the real TensorFlow Lite."""

import json
import random

import pytest

from support import tflite as t
from support.images import check, judged, write
from support.machine import code_of
from support.models import OWN_TYPE, Tensor, floats, run_model, run_models
from support.paths import BUILD
from support.tflite import Port, tflite, wheel

FRAMES = [[(5 * n + i) % 200 for i in range(12)] for n in range(24)]
PLAIN = tflite(first=("other", [0], [1]))
USB = {"type": 1}
REAL = pytest.param("real", marks=pytest.mark.integration)
BOTH = pytest.mark.parametrize("interpreter", ["own", REAL])
ONLY_REAL = pytest.mark.parametrize("interpreter", [REAL])


def run_on(machine, data, frames=None, **options):
    path = write(machine.directory / "net.tflite", data)
    frames = [floats(frame) for frame in FRAMES] if frames is None else frames
    return run_model(path, frames, runner=machine.run_live, **options)


def test_the_probe_opens_nothing_and_notices_a_device_that_libedgetpu_lacks(devices):
    machine = devices({}, {"path": "/dev/apex_9"}, USB)
    listed = [(code_of(d), d["runtime_version"]) for d in machine.devices(live=True)]
    assert listed == [(None, "14"), ("device-lost", "14"), (None, "14")]
    assert "edgetpu_create_delegate" not in machine.calls()
    machine.assert_snapshot_replays(live=True)


@BOTH
def test_one_model_over_pcie_and_usb_keeps_its_order(devices):
    machine = devices({"frame_us": 9000}, {"frame_us": 18000}, USB | {"frame_us": 9000})
    outcome = run_on(machine, tflite(model_id=3))
    assert [f.outputs for f in outcome.frames] == [[[x + 3 for x in frame]] for frame in FRAMES]
    assert len(outcome.devices) == 3 and all(device.frames for device in outcome.devices)
    assert "ERROR" not in outcome.stderr


@BOTH
def test_quantisation(devices):
    ports = Port("in", (1, 1, 2, 2), "uint8", 0.5, 10), Port("out", (1, 4), "int8", 0.25, -2)
    outcome = run_on(devices({}), tflite(ports), [floats([-5, 0, 1, 122.5])], memory=1, single=1)
    assert outcome.inputs == [Tensor("in", "uint8", "nhwc", (1, 1, 2, 2), 0.5, 10)]
    assert outcome.outputs == [Tensor("out", "int8", "plain", (1, 4), 0.25, -2)]
    assert outcome.frames[0].outputs == [[0.5, 3, 3.5, 0.25]]


@BOTH
def test_every_type(devices, tmp_path):
    models = {name: tflite([t.IMAGE, Port("out", (2,), name, 0)]) for name in t.TYPES}
    paths = [write(tmp_path / name, data) for name, data in models.items()]
    outcomes = dict(zip(models, run_models(paths, runner=devices({}).run_live), strict=True))
    assert '"out" has a type' in outcomes.pop("bool").errors[0].message
    assert [outcome.outputs[0].type for outcome in outcomes.values()] == list(outcomes)


@BOTH
@pytest.mark.parametrize("bus", [{}, USB], ids=["pcie", "usb"])
def test_two_models_share_a_device(devices, tmp_path, bus):
    paths = [write(tmp_path / f"{n}.tflite", tflite(model_id=n)) for n in (1, 2)]
    outcomes = run_models(paths, [floats([7] * 12)], runner=devices(bus).run_live, keep=1)
    assert [outcome.frames[0].outputs for outcome in outcomes] == [[[8] * 12], [[9] * 12]]


@BOTH
def test_the_frames_of_a_device_that_fails_are_run_on_the_other(devices):
    outcome = run_on(devices({"die_after": 0}, {"frame_us": 1000}), tflite(), await_loss=1)
    assert outcome.errors == []
    assert [frame.outputs[0] for frame in outcome.frames] == FRAMES
    assert "The device is gone" in outcome.devices[0].failure


@ONLY_REAL
def test_operators_on_the_cpu_run_and_their_failure_costs_one_frame(devices):
    ports = [t.IMAGE, Port("tpu", (12,), "uint8", 0.5, 1), Port("real", (12,), "float32", 0)]
    ports += [Port("which", (1,), "int32", 0), Port("chosen", (1,), "float32", 0)]
    nodes = [(t.DEQUANTIZE, [1], [2]), (t.GATHER, [2, 3], [4])]
    data = tflite(ports, nodes=nodes, inputs=[0, 3], outputs=[4, 1])
    frames = [[bytes(range(12)), n.to_bytes(4, "little")] for n in (5, 99, 11)]
    outcome = run_on(devices({}), data, frames, input_type=OWN_TYPE)
    assert [frame.outputs[:1] for frame in outcome.frames] == [[[2]], [], [[5]]]
    assert "(GATHER) failed" in outcome.errors[0].message and not outcome.devices[0].failure


@ONLY_REAL
def test_an_operator_that_tensorflow_lite_lacks_is_named(devices):
    data = tflite([t.IMAGE, t.SCORES, Port("x", (1,))], nodes=[(t.CUSTOM - 1, [1], [2])])
    outcome = run_on(devices({}), data)
    assert outcome.errors[0].status == "unsupported" and "CALL" in outcome.errors[0].message
    assert "ERROR" not in outcome.stderr


@ONLY_REAL
def test_files_from_the_real_converter(devices, tmp_path):
    models = sorted((wheel() / "models").glob("*.tflite"))
    whole = models[0].read_bytes()
    cuts = [write(tmp_path / f"{n}.tflite", whole[:-n]) for n in range(4, len(whole), 499)]
    outcomes = run_models(models + cuts, runner=devices({}).run_live)
    statuses = [outcome.errors[0].status for outcome in outcomes]
    assert statuses == ["incompatible"] * len(models) + ["bad-format"] * len(cuts)


def test_a_bad_file_is_refused_before_any_vendor_call(devices, tmp_path):
    machine, whole = devices({}), tflite()
    paths = [write(tmp_path / f"{n}.tflite", whole[:n]) for n in range(1, len(whole))]
    paths.append(write(tmp_path / "plain.tflite", PLAIN))
    *cut, plain = (outcome.errors[0] for outcome in run_models(paths, runner=machine.run_live))
    assert [error.status for error in cut] == ["bad-format"] * (len(whole) - 1)
    assert plain.status == "incompatible" and "edgetpu_compiler" in plain.message
    assert machine.calls() == []


def test_accel_check(tmp_path):
    rng, whole = random.Random(8), tflite()
    good = write(tmp_path / "good", whole)
    assert [judged(good, arch)["verdict"] for arch in ("EdgeTPU", "hailo8")] == ["native", "no"]
    assert judged(write(tmp_path / "cut", whole[:-1]), "edgetpu")["verdict"] == "unknown"
    plain = write(tmp_path / "plain", PLAIN)
    assert "not compiled for edgetpu" in judged(plain, "edgetpu")["reason"]
    assert [judged(plain, arch)["verdict"] for arch in ("edgetpu", "sm_80")] == ["no", "unknown"]
    for n in range(300):
        at = rng.randrange(8, len(whole))
        write(tmp_path / f"{n}.tflite", whole[:at] + rng.randbytes(2) + whole[at + 2 :])
    files = check(tmp_path, "--arch", "edgetpu", validate=False)["files"]
    assert {result["verdict"] for f in files for result in f["results"]} >= {"native", "unknown"}


@BOTH
@pytest.mark.parametrize(
    ("function", "status", "words"),
    [
        ("edgetpu_list_devices", "device-lost", "does not find it"),
        ("edgetpu_create_delegate", "device", "could not open /dev/apex_0"),
        ("edgetpu_prepare", "bad-format", "Package verification failed"),
    ],
)
def test_a_failed_load_says_why_and_releases_what_it_made(devices, function, status, words):
    machine = devices({})
    machine.plant(function, "error 1")
    (error,) = run_on(machine, tflite()).errors
    assert error.status == status and words in error.message
    calls = [call for call in machine.calls() if call != function]
    assert calls.count("edgetpu_create_delegate") == calls.count("edgetpu_free_delegate")


def test_a_device_that_is_taken_just_before_the_load_names_its_owner(devices):
    (error,) = run_on(devices({"taken_by": 4321}), tflite()).errors
    assert (error.step, error.status) == ("load", "busy") and "process 4321" in error.message


def test_a_usb_device_that_is_taken_after_the_scan_is_not_reset(devices):
    machine = devices(USB | {"taken_by": 4321})
    (error,) = run_on(machine, tflite()).errors
    assert error.status == "busy" and "a process has it open" in error.message
    assert "edgetpu_create_delegate" not in machine.calls()


def test_performance(devices):
    machine = devices(USB)
    assert run_on(machine, tflite(), settings=["coral.performance=LOW"]).errors == []
    assert "Low" in machine.calls()
    (error,) = run_on(machine, tflite(), settings=["coral.performance=9"]).errors
    assert error.status == "invalid-argument" and "low, medium" in error.message


@BOTH
def test_the_examples_and_tools(devices, tmp_path):
    machine, examples = devices({"frame_us": 3000}, USB | {"frame_us": 3000}), BUILD / "examples"
    ids = ["pci:0000:01:00.0", "usb:2-1"]
    paths = [write(tmp_path / f"{n}.tflite", tflite(model_id=n)) for n in range(2)]

    def output(*command):
        return machine.run_live(command).stdout

    assert "2 found, 2 ready" in output(examples / "count_npus")
    lines = output(examples / "stream_model", tmp_path / "0").splitlines()
    assert set(lines) == {f"grey on {name}: class 0" for name in ids}
    lines = output(examples / "two_models", *paths).splitlines()
    assert sorted(lines) == [
        f"{path} ran 50 frames on {name}" for path, name in zip(paths, ids, strict=True)
    ]
    bench = [BUILD / "bin" / "accel-bench", paths[0], "--json", "--frames=20", "--device_ids=1,0"]
    report = json.loads(output(*bench))
    assert [device["id"] for device in report["devices"]] == ids[::-1]
    assert report["total"]["frames"] == 20 and report["total"]["latency_us"]["p50"] >= 3000
    checks = json.loads(output(BUILD / "bin" / "accel-conform", "--json", "--model", paths[1]))
    passed = {c["rule"] for c in checks["checks"] if c["result"] == "passed"}
    assert passed >= {f"M{n}" for n in (*range(1, 8), 15)}
