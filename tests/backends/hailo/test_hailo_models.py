"""Models on a simulated HailoRT."""

import json
import struct

import pytest

from support import hef as h
from support.hef import Stream, hef
from support.models import OWN_TYPE, Tensor, floats, run_model, run_models
from support.paths import BUILD

FRAMES = [[(7 * n + i) % 200 for i in range(12)] for n in range(24)]
RELEASES = pytest.mark.parametrize("driver", ["4.19.0", "4.23.0"])


def save(machine, data, name="net.hef"):
    path = machine.directory / name
    path.write_bytes(data)
    return path


def run_on(machine, data, frames=None, **options):
    frames = [floats(frame) for frame in FRAMES] if frames is None else frames
    return run_model(save(machine, data), frames, runner=machine.run_live, **options)


def refusal(machine, data, **options):
    """Why a file is refused. A sound one must load straight after it."""
    paths = [save(machine, data, "bad.hef"), save(machine, hef())]
    bad, good = run_models(paths, [floats(FRAMES[0])], runner=machine.run_live, **options)
    assert good.frames[0].outputs == [FRAMES[0]]
    (error,) = bad.errors
    assert error.step == "load" and "bad.hef" in error.message
    return error.status, error.message


def test_one_model_over_an_8_and_two_8ls_keeps_its_order(modules):
    machine = modules(*({"arch": arch, "frame_us": 9000 * arch} for arch in (1, 2, 2)))
    outcome = run_on(machine, hef())
    assert [(f.tag, f.outputs) for f in outcome.frames] == [(n, [x]) for n, x in enumerate(FRAMES)]
    assert all(device.frames for device in outcome.devices)


@RELEASES
def test_streams_are_described_in_the_models_own_order(modules, driver):
    inputs = [Stream("in2", (1, 1, 2), h.NC, zero_point=0.5), Stream("in1", (1, 2, 2), scale=0.5)]
    outputs = [
        Stream("conv10", (1, 1, 4), h.FCR, zero_point=3, scale=0.25),
        Stream("conv9", (1, 2, 2), h.NCHW, h.UINT16),
        Stream("each", (1, 2, 2), scale=0),
        Stream("argmax", (2, 2, 1), h.NHW, zero_point=0.5, scale=9),
    ]
    frame = [floats([9.5, 19.5]), floats([0.5, 1, 1.5, 2])]
    outcome = run_on(modules({"driver": driver}), hef(inputs, outputs), [frame])
    assert outcome.inputs == [
        Tensor("in2", "float32", "plain", (1, 2)),
        Tensor("in1", "uint8", "nhwc", (1, 1, 2, 2), 0.5),
    ]
    assert outcome.outputs == [
        Tensor("conv10", "uint8", "nhwc", (1, 1, 1, 4), 0.25, 3),
        Tensor("conv9", "uint16", "nchw", (1, 2, 1, 2), 1),
        Tensor("each", "float32", "nhwc", (1, 1, 2, 2)),
        Tensor("argmax", "uint8", "nhwc", (1, 2, 2, 1)),
    ]
    # The inputs add up to 11, 22, 13 and 24.
    expected = [[2, 4.75, 2.5, 5.25], [12, 23, 14, 25], [13, 48, 15, 52], [14, 25, 16, 27]]
    assert outcome.frames[0].outputs == expected


def test_a_video_frame_passes_as_it_is(modules):
    data = hef([Stream("camera", (1, 4, 3), h.NV12)])
    outcome = run_on(modules({}), data, [bytes(range(12))], input_type=OWN_TYPE, memory=1, single=1)
    assert outcome.inputs == [Tensor("camera", "uint8", "plain", (1, 1, 4, 3), 1, packing="NV12")]
    assert outcome.frames[0].outputs == [list(range(12))]


DETECTOR = hef(outputs=[Stream("nms", (3, 2, 0), h.NMS, h.FLOAT32)])
COUNTS = [floats(counts * 4) for counts in ([2, 2, 2], [0, 0, 0], [1, 0, 2])]


def boxes(*counts):
    return [(c / 16, 0.125, 1, 0.75, 0.5**n, c) for c, k in enumerate(counts) for n in range(k)]


@RELEASES
def test_detections(modules, driver):
    outcome = run_on(modules({"driver": driver}), DETECTOR, COUNTS)
    assert outcome.outputs == [Tensor("nms", "detection", "plain", (6,), 0, 0, 3, "", True)]
    assert [f.outputs[0] for f in outcome.frames] == [boxes(2, 2, 2), [], boxes(1, 0, 2)]


def test_thresholds_reach_the_library(modules):
    machine = modules({})
    settings = ["hailo.score_threshold=0.75", "hailo.iou_threshold=.5", "hailo.depth=1"]
    outcome = run_on(machine, DETECTOR, COUNTS, settings=settings)
    assert [f.outputs[0] for f in outcome.frames] == [boxes(1, 1, 1), [], boxes(1, 0, 1)]
    assert "hailo_vstream_set_nms_iou_threshold" in machine.calls()


@pytest.mark.parametrize("false_boxes", [1, -9])
def test_impossible_counts_overrun_nothing(modules, false_boxes):
    outcome = run_on(modules({"false_boxes": false_boxes}), DETECTOR, COUNTS[:1])
    assert "more boxes than fit" in outcome.devices[0].failure


@pytest.mark.parametrize(
    "setting",
    ["depth=0", "depth=33", "score_threshold=0,5", "iou_threshold=nan", "iou_threshold=1"],
)
def test_a_bad_setting_is_named(modules, setting):
    (error,) = run_on(modules({}), hef(), settings=[f"hailo.{setting}"]).errors
    assert error.status == "invalid-argument" and setting.split("=")[0] in error.message


@pytest.mark.parametrize("version", range(4))
def test_a_file_of_any_other_length_is_refused_before_any_vendor_call(modules, version):
    machine, whole = modules({}), hef(version=version)
    cuts = [whole[:n] for n in range(1, len(whole))] + [whole + b"\0"]
    paths = [save(machine, data, f"{n}.hef") for n, data in enumerate(cuts)]
    outcomes = run_models(paths, runner=machine.run_live)
    assert [outcome.errors[0].status for outcome in outcomes] == ["bad-format"] * len(cuts)
    assert f"has {len(whole) - 1} bytes" in outcomes[-2].errors[0].message
    assert machine.calls() == []
    assert run_on(machine, whole).frames[3].outputs == [FRAMES[3]]


HUGE = hef(version=3)[:20] + b"\xff" * 8 + hef(version=3)[28:]
MASKS = hef(outputs=[Stream("seg", (1, 1, 0), h.NMS_WITH_MASKS)])
REFUSED = {
    "version 9": (hef()[:4] + struct.pack(">I", 9) + hef()[8:], "bad-format"),
    "impossible size": (HUGE, "bad-format"),
    "network is damaged": (h.wrap(b"\x0a\x7f"), "bad-format"),
    "which chip": (h.wrap(b""), "bad-format"),
    "HAILO_HEF_FILE_CORRUPTED": (hef()[:-1] + b"?", "bad-format"),
    "for hailo8, and the chip is hailo8l": (hef(arch=h.HAILO8), "incompatible"),
    "for hailo10h": (hef(arch=h.HAILO10H), "incompatible"),
    "an unknown chip": (hef(arch=77), "incompatible"),
    "2 network groups": (hef(groups=2), "unsupported"),
    "a mask for each box": (MASKS, "unsupported"),
}


@pytest.mark.parametrize("words", REFUSED)
def test_a_bad_file_leaves_the_module_usable(modules, words):
    data, status = REFUSED[words]
    got, message = refusal(modules({"arch": 2}), data)
    assert got == status and words in message


@pytest.mark.parametrize(
    ("driver", "data", "status", "words"),
    [
        ("4.19.0", hef(version=3), "incompatible", "needs HailoRT 4.21 or later, not 4.19"),
        ("4.23.0", hef(extensions=[]), "incompatible", "too old for HailoRT 4.23"),
        ("4.23.0", hef(weights_at=(60, 4)), "bad-format", "points past its end"),
        ("4.23.0", hef(groups=2), "unsupported", "2 network groups"),
    ],
    ids=["new", "old", "damaged", "two groups"],
)
def test_hailort_never_gets_a_file_that_cannot_run(modules, driver, data, status, words):
    machine = modules({"driver": driver})
    (error,) = run_on(machine, data).errors
    assert error.status == status and words in error.message
    assert "hailo_create_hef_buffer" not in machine.calls()


def test_an_old_release_runs_an_old_file(modules):
    outcome = run_on(modules({"driver": "4.19.0"}), hef(version=0, extensions=[]))
    assert [frame.outputs[0] for frame in outcome.frames] == FRAMES


def test_the_10h_is_refused_with_the_reason(modules):
    machine = modules({"driver": "5.2.0", "arch": 6})
    (error,) = run_on(machine, hef(arch=h.HAILO10H)).errors
    assert error.status == "unsupported" and "C++ API" in error.message
    assert machine.calls() == []


@pytest.mark.parametrize(
    "function",
    ["identify", "create_vdevice", "configure_vdevice", "create_output_vstreams"]
    + ["get_output_vstream_info", "make_input_vstream_params", "hef_get_all_vstream_infos"],
)
def test_a_failed_load_releases_what_it_made(modules, function):
    machine = modules({})
    machine.plant(f"hailo_{function}", "error 18")
    (error,) = run_on(machine, hef()).errors
    assert "HAILO_FW_CONTROL_FAILURE" in error.message
    calls = [call for call in machine.calls() if call != f"hailo_{function}"]
    for made, released in [("device_by_id", "device"), ("hef_buffer", "hef"), ("vdevice",) * 2]:
        assert calls.count(f"hailo_create_{made}") == calls.count(f"hailo_release_{released}")


@pytest.mark.parametrize("is_visible", [True, False])
def test_a_module_that_another_process_has_claimed(modules, is_visible):
    machine = modules({})
    node = machine.devices()[0]["properties"]["node"]
    hold = f'exec 4>"$SIM_DIR/claim-0000:01:00.0" 3<>{node if is_visible else "/dev/null"}; flock 4'
    script = f'{hold}; echo $$ >&2; "$@" 3>&-; true'
    outcome = run_model(
        save(machine, hef()),
        runner=lambda command, env: machine.run_live(["sh", "-c", script, "sh", *command], env),
    )
    (error,) = outcome.errors
    words = f"pid {int(outcome.stderr)} (sh)" if is_visible else f"fuser -v {node}"
    assert error.status == "busy" and words in error.message


def test_the_frames_of_a_module_that_stops_are_run_on_the_other(modules):
    machine = modules({"die_after": 1}, {"frame_us": 1000})
    outcome = run_on(machine, hef(), frame_timeout_ms=300)
    assert [frame.outputs[0] for frame in outcome.frames] == FRAMES
    assert outcome.devices[0].frames <= 1 < outcome.devices[1].frames


def test_a_module_that_stops_is_lost_at_the_timeout(modules):
    machine = modules({"die_after": 1})
    outcome = run_on(machine, hef(), frame_timeout_ms=300)
    assert 'reading "net/fc1" failed with HAILO_TIMEOUT' in outcome.errors[0].message
    assert "hailo_shutdown_network_group" in machine.calls()


def test_the_examples(modules):
    machine, examples = modules({"frame_us": 3000}, {"frame_us": 3000}), BUILD / "examples"
    first, second = save(machine, hef()), save(machine, hef(model_id=1), "other.hef")
    assert "2 found, 2 ready" in machine.run_live([examples / "count_npus"]).stdout
    lines = machine.run_live([examples / "stream_model", first.with_suffix("")]).stdout.splitlines()
    assert set(lines) == {f"grey on pci:0000:0{n}:00.0: class 0" for n in (1, 2)}
    lines = machine.run_live([examples / "two_models", first, second]).stdout.splitlines()
    assert sorted(lines) == [
        f"{first} ran 50 frames on pci:0000:01:00.0",
        f"{second} ran 50 frames on pci:0000:02:00.0",
    ]


def test_bench_on_chosen_modules(modules):
    machine = modules(*[{"frame_us": 2000}] * 3)
    command = [BUILD / "bin" / "accel-bench", save(machine, hef()), "--json", "--frames=40"]
    report = json.loads(machine.run_live([*command, "--device_ids=2,0"]).stdout)
    assert [device["id"] for device in report["devices"]] == [f"pci:0000:0{n}:00.0" for n in (3, 1)]
    assert report["total"]["frames"] == 40 and report["total"]["latency_us"]["p50"] >= 2000


@pytest.mark.parametrize("data", [hef(), DETECTOR], ids=["classifier", "detector"])
def test_conform(modules, data):
    machine = modules({"frame_us": 200})
    command = [BUILD / "bin" / "accel-conform", "--json", "--model", save(machine, data)]
    checks = json.loads(machine.run_live(command).stdout)["checks"]
    assert {c["rule"] for c in checks if c["result"] == "passed"} >= {f"M{n}" for n in range(1, 8)}
