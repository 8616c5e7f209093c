"""Models on simulated modules. The simulator fails a test that misuses libmemx."""

import json
import math
import random
import shutil

import pytest

from support.dfp import BF16, FLOAT32, GBF80, GBF80_PADDED, IN, OUT, RAW, Port, dfp
from support.memryx import Memryx
from support.models import UINT8, floats
from support.paths import BUILD

FORMATS = [FLOAT32, BF16, GBF80, GBF80_PADDED, RAW]
FRAMES = [[float(n + i) for i in range(12)] for n in range(40)]
PACKED = [floats(frame) for frame in FRAMES]


@pytest.fixture
def one(machine):
    return Memryx(machine, {})


def results(outcome):
    assert not outcome.errors
    return [frame.outputs[0] for frame in outcome.frames]


def values_for(ports, seed):
    """Whole numbers, which every format holds exactly."""
    rng = random.Random(seed)
    return [
        [rng.randint(0 if port.format == RAW else -100, 100) for _ in range(math.prod(port.shape))]
        for port in ports
    ]


def expected_outputs(values, outputs):
    flat = sum(values, [])
    return [
        [
            max(value, 0) if port.format == RAW else value
            for value in (flat[(i + k) % len(flat)] for i in range(math.prod(port.shape)))
        ]
        for k, port in enumerate(outputs)
        if port
    ]


def check_round_trip(memryx, inputs, outputs, **keys):
    values = [values_for(list(filter(None, inputs)), seed) for seed in range(3)]
    outcome = memryx.run(dfp(inputs, outputs, **keys), [list(map(floats, v)) for v in values])
    assert not outcome.errors
    assert [frame.outputs for frame in outcome.frames] == [
        expected_outputs(frame, outputs) for frame in values
    ]
    return outcome


@pytest.mark.parametrize("version", [5, 6])
@pytest.mark.parametrize("shape", [(3, 7, 1, 3), (2, 3, 3, 16), (3, 5, 1, 21), (1, 1, 1, 1)])
def test_every_format_goes_in_and_comes_out(one, version, shape):
    inputs = [None, *(Port(f"in{code}", code, shape) for code in FORMATS)]
    long = (5 * shape[0], *shape[1:])  # each output shows all the inputs
    outputs = [*(Port(f"out{code}", code, long) for code in FORMATS), None]
    outcome = check_round_trip(one, inputs, outputs, version=version)
    dense = (1, *shape) if shape[2] > 1 else (1, *shape[:2], shape[3])
    assert [(t.name, t.type, t.layout, t.shape, t.packing) for t in outcome.inputs] == [
        ("in5", "float32", "nhwc", dense, ""),
        ("in4", "float32", "nhwc", dense, "bf16"),
        ("in0", "float32", "nhwc", dense, "gbf80"),
        ("in6", "float32", "nhwc", dense, "gbf80-padded"),
        ("in2", "uint8", "nhwc", dense, ""),
    ]


@pytest.mark.parametrize("version", [5, 6])
def test_the_dummies_of_high_precision_channels_are_dropped(one, version):
    dummies = (0, 3, 4, 5, 6, 7, 9, 10, 18)
    outputs = [Port("out", code, (3, 3, 1, 10), dummies) for code in (GBF80, GBF80_PADDED, FLOAT32)]
    outcome = check_round_trip(one, [IN._replace(shape=(9, 9, 1, 1))], outputs, version=version)
    assert [tensor.name for tensor in outcome.outputs] == ["out", "out#1", "out#2"]


@pytest.mark.parametrize("version", [5, 6])
def test_an_input_with_a_range_never_reaches_the_library(one, version):
    ports = [IN._replace(format=code, range=(1, 127.5)) for code in FORMATS]
    for outcome in one.run_each([dfp([port], version=version) for port in ports]):
        (error,) = outcome.errors
        assert error.status == "unsupported" and "range conversion" in error.message
    assert "memx_open" not in one.machine.calls()


def test_a_cameras_bytes_reach_a_gbf80_input(one):
    outcome = one.run(dfp([IN._replace(format=GBF80)]), [bytes(range(12))], input_type=UINT8)
    assert results(outcome) == [list(range(12))]


def test_one_model_runs_on_every_module_in_order(machine):
    memryx = Memryx(machine, *({"period_us": period} for period in (3000, 3000, 6000)))
    outcome = memryx.run(frames=PACKED)
    assert results(outcome) == FRAMES
    assert {frame.device for frame in outcome.frames} == {0, 1, 2}


@pytest.mark.parametrize("chips", [1, 2, 3, 4, 8, 12, 16])
def test_the_chips_are_grouped_as_the_model_needs(machine, chips):
    assert results(Memryx(machine, {"chips": 16}).run(dfp(chips=chips), PACKED[:1])) == FRAMES[:1]


@pytest.mark.parametrize(("chips", "copies"), [(4, 2), (2, 1)])
def test_a_balanced_model_gets_a_copy_on_each_pair_of_chips(machine, chips, copies):
    memryx = Memryx(machine, {"chips": chips, "period_us": 200})
    assert results(memryx.run(dfp(chips=2, use_multigroup_loadbalance=True), PACKED)) == FRAMES
    assert machine.calls().count("memx_download_model") == copies


def test_each_model_in_turn_is_really_downloaded(one):
    files = [dfp(offset=1), dfp().replace(b"SIMULATED", b"elsewhere"), dfp(offset=2, chips=2)]
    first, refused, last = one.run_each(files, [floats([0] * 12)], memory=1)
    assert (results(first), results(last)) == ([[1] * 12], [[2] * 12])
    assert "libmemx could not read it (memx_download_model" in refused.errors[0].message


def test_a_bad_file_is_refused_before_the_library_sees_it(one):
    cases = {
        dfp()[:-1]: ("bad-format", "cut short"),
        dfp(version=5)[:-1]: ("bad-format", "cut short"),
        dfp(hw_dfp=b""): ("bad-format", "no program"),
        b"\x01HEF" + bytes(99): ("bad-format", "MemryX DFP"),
        dfp(chips=8): ("incompatible", "needs 8 chips, and the module has 4"),
        dfp(generation=3): ("incompatible", "another chip"),
    }
    for number, outcome in enumerate(one.run_each(cases)):
        (error,) = outcome.errors
        status, words = list(cases.values())[number]
        assert error.status == status
        assert words in error.message and f"net{number}.dfp" in error.message
    assert "memx_open" not in one.machine.calls()
    assert results(one.run_each([*cases, dfp()], PACKED[:1])[-1]) == FRAMES[:1]


def test_no_damaged_length_reaches_the_library(one):
    whole = dfp(chips=2)
    text = whole.index(b"SIMULATED")
    words = [text - 4 * n for n in (2, 3, 4, 5, 6)]  # back to the count of chips
    words += [len(whole) - 4 * n for n in (4, 5, 9, 10, 11)]  # the same for the registers
    changes = [(at + byte, value) for at in words for byte, value in ((0, 7), (1, 0xF0), (3, 0x10))]
    files = [whole[:at] + bytes([value]) + whole[at + 1 :] for at, value in changes]
    refused = [outcome.errors[0] for outcome in one.run_each(files) if outcome.errors]
    assert len(refused) == len(files) - 6  # libmemx reads only the low byte of a chip's number
    assert all(
        error.status == "bad-format" and "damaged in its" in error.message for error in refused
    )


def test_a_frame_of_the_wrong_size_never_reaches_the_library(one):
    outcome = one.run(frames=[PACKED[0][:-4], PACKED[1]])
    assert [error.step for error in outcome.errors] == ["submit"]
    assert one.machine.calls().count("memx_stream_ifmap") == 1


@pytest.mark.parametrize("has_features", [True, False])
def test_the_library_counts_the_chips_when_sysfs_cannot(machine, has_features):
    memryx = Memryx(machine, {"chips": 2, "celsius": []})
    shutil.rmtree(machine.path("sys/memx0"))
    if not has_features:
        machine.plant("memx_get_feature", "error 2")
        machine.plant("memx_set_feature", "error 2")
    large, small = memryx.run_each([dfp(), dfp(chips=2)], PACKED[:1])
    assert "needs 4 chips, and the module has 2" in large.errors[0].message
    assert results(small) == FRAMES[:1]


def test_a_port_that_the_library_misreads_is_refused(one):
    (error,) = one.run(dfp().replace(b"out 0 5 1 1 1 12", b"out 0 5 1 1 1 13")).errors
    assert "took its port 0 for 1x1x1x13" in error.message


@pytest.mark.parametrize(
    "function", ["config_mpu_group", "set_ofmap_queue_size", "download_model", "set_stream_enable"]
)
def test_a_failed_step_is_named_and_undone(one, function):
    one.machine.plant(f"memx_{function}", "error 0x77")
    for outcome in one.run_each([dfp(), dfp()]):
        assert f"memx_{function} returned 0x77" in outcome.errors[0].message


def test_weights_that_the_firmware_did_not_take_fail_the_load(machine):
    (error,) = Memryx(machine, {"takes_weights": 0}).run().errors
    assert error.step == "load" and "did not take the weights" in error.message


def test_a_stalled_modules_frames_are_run_elsewhere(machine):
    memryx = Memryx(machine, {"stall_after": 1}, {"period_us": 2000})
    outcome = memryx.run(frames=PACKED, frame_timeout_ms=1000)
    assert results(outcome) == FRAMES
    assert machine.calls().count("memx_set_abort_read") == 1


def test_a_stalled_module_is_lost_at_the_timeout(machine):
    outcome = Memryx(machine, {"stall_after": 1}).run(frames=PACKED, frame_timeout_ms=300)
    assert "gave no result on port 0 for 300 ms" in outcome.errors[0].message


def test_a_module_that_takes_no_input_holds_up_no_release_and_no_exit(machine):
    memryx = Memryx(machine, {"stall_after": 1, "blocks": 1}, {"period_us": 2000})
    outcome = memryx.run(frames=PACKED, frame_timeout_ms=500)
    assert results(outcome) == FRAMES
    assert machine.calls().count("memx_close") == 1  # the sound module's


def test_a_module_that_fails_returns_its_frames_as_failed(one):
    one.machine.plant("memx_stream_ofmap", "error 0x1300001e")
    outcome = one.run(frames=PACKED[:1])
    assert "memx_stream_ofmap returned 0x1300001e" in outcome.errors[0].message


@pytest.mark.parametrize("depth", ["1", "32", "0", "33", "deep"])
def test_the_depth_setting(one, depth):
    outcome = one.run(frames=PACKED, settings=[f"memryx.depth={depth}"])
    if depth in ("1", "32"):
        assert results(outcome) == FRAMES
    else:
        assert "from 1 to 32" in outcome.errors[0].message


def test_the_examples(machine):
    memryx = Memryx(machine, {"period_us": 2000}, {"period_us": 2000})
    models = memryx.model(name="a"), memryx.model(dfp(chips=2, version=5), "b")
    ids = ["pci:0000:5e:00.0", "pci:0000:5f:00.0"]

    def example(name, *arguments):
        return machine.run_live([BUILD / "examples" / name, *arguments]).stdout.splitlines()

    assert example("count_npus")[-1] == "2 found, 2 ready"
    lines = example("stream_model", models[0].with_suffix(""))
    assert set(lines) == {f"grey on {device}: class 0" for device in ids}
    assert sorted(example("two_models", *models)) == [
        f"{model} ran 50 frames on {device}" for model, device in zip(models, ids, strict=True)
    ]


def test_accel_bench_runs_on_the_modules_that_it_is_given(machine):
    memryx = Memryx(machine, *[{"period_us": 2000}] * 3)
    bench = [BUILD / "bin" / "accel-bench", memryx.model(), "--frames", "40", "--device_ids"]
    report = json.loads(machine.run_live([*bench, "2,0", "--json"]).stdout)
    assert {device["id"] for device in report["devices"]} == {
        "pci:0000:60:00.0",
        "pci:0000:5e:00.0",
    }
    assert sum(device["frames"] for device in report["devices"]) == 40
    assert 0 < report["total"]["frames_per_s"] <= 2 * 500 * 1.1
    for ids, named in (("0,7", "7"), ("1,1", "1")):
        result = machine.run_live([*bench, ids], status=None)
        assert result.returncode != 0 and named in result.stderr


@pytest.mark.parametrize("keys", [{"version": 5}, {"chips": 2, "use_multigroup_loadbalance": True}])
def test_accel_conform_passes(machine, keys):
    memryx = Memryx(machine, {"period_us": 100}, {"period_us": 100})
    model = memryx.model(dfp([IN._replace(format=GBF80)], [OUT._replace(format=BF16)], **keys))
    conform = [BUILD / "bin" / "accel-conform", "--select", "memryx", "--model", model, "--json"]
    report = json.loads(machine.run_live(conform).stdout)
    passed = [check["rule"] for check in report["checks"] if check["result"] == "passed"]
    assert all(passed.count(f"M{rule}") == 2 for rule in range(1, 8))
