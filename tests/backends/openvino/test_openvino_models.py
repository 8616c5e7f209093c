"""Models on the real OpenVINO, on the CPU."""

import json
import re
import struct
from typing import TYPE_CHECKING

import pytest

from support import onnx
from support.machine import WITHOUT_NETWORK, run
from support.models import Tensor, floats, run_model, run_models
from support.onnx import CLASSIFIER, EMBEDDER, doubler, external, onnx_model
from support.openvino import HEADERS, VENV, ir_adder
from support.paths import BUILD, SOURCE, require
from support.tflite import DEQUANTIZE, QUANTIZE, Port, tflite

if TYPE_CHECKING:
    import os

    import numpy as np

    import libaccel
    from support.inside import raises

pytestmark = pytest.mark.integration

RESNET = CLASSIFIER / "resnet18.onnx"
REFERENCE = """
import sys, numpy, onnxruntime
image = numpy.random.default_rng(0).standard_normal((1, 3, 224, 224), numpy.float32)
(scores,) = onnxruntime.InferenceSession(sys.argv[1]).run(None, {"image": image})
numpy.savez(sys.argv[2], image=image, scores=scores)
"""
# The package's converter, which it imports if it can, reports its use.
SAVE_AS_IR = """
import sys
sys.modules["openvino.tools"] = sys.modules["openvino_telemetry"] = None
import openvino
model = openvino.Core().read_model(sys.argv[1])
model.set_rt_info('cat & "dog"', ["model_info", "labels"])
openvino.save_model(model, sys.argv[2], compress_to_fp16=False)
"""


def save(directory, content, name="net.onnx"):
    (directory / name).write_bytes(content)
    return directory / name


def test_the_declarations_match_the_vendors_header(tmp_path, env):
    source = tmp_path / "check.c"
    source.write_text("""
        #include <openvino/c/openvino.h>
        #include "library.h"
        #define FUNCTION(result, name, parameters) \\
            _Static_assert(_Generic(&ov_##name, result (*) parameters: 1), #name);
        #define CONSTANT(name, value) _Static_assert(name == value, #name);
        #define FIELD(type, name) _Static_assert( \\
            offsetof(ov_##type, name) == offsetof(our_##type, name) && \\
            sizeof ((ov_##type *)0)->name == sizeof ((our_##type *)0)->name && \\
            sizeof(ov_##type) == sizeof(our_##type), #name);
        VINO_FUNCTIONS(FUNCTION)
        VINO_CONSTANTS(CONSTANT)
        VINO_TYPES(our_)
        FIELD(version_t, buildNumber) FIELD(dimension_t, min) FIELD(dimension_t, max)
        FIELD(shape_t, rank) FIELD(shape_t, dims)
        FIELD(partial_shape_t, rank) FIELD(partial_shape_t, dims)
        _Static_assert(sizeof(ov_status_e) == 4 && sizeof(ov_element_type_e) == 4, "enums");
    """)
    run(["cc", "-fsyntax-only", f"-I{HEADERS}", f"-I{SOURCE}/plugins/openvino", source])


def test_a_classifier_agrees_with_onnx_runtime_as_onnx_and_as_ir(tmp_path, in_python):
    require(RESNET.exists(), "the classifier")
    reference, paths = tmp_path / "reference.npz", [str(RESNET), str(tmp_path / "resnet18.xml")]
    run([*WITHOUT_NETWORK, onnx.VENV / "bin" / "python", "-c", REFERENCE, RESNET, reference])
    run([*WITHOUT_NETWORK, VENV / "bin" / "python", "-c", SAVE_AS_IR, *paths], {"HOME": tmp_path})

    @in_python()
    def _():
        known = np.load(reference)
        for path, is_cached in (paths[0], False), (paths[0], True), (paths[1], False):
            model = libaccel.load(path)
            (scores,) = model.run(known["image"])
            assert np.abs(scores - known["scores"]).max() < 1e-4
            placement = model.placement
            assert (placement.runtime, placement.precision) == ("openvino", None)
            assert placement.from_cache == is_cached
        assert model.metadata["labels"] == 'cat & "dog"'
        # On a processor with no 16-bit arithmetic there is nothing less to use.
        reduced = libaccel.load(paths[0], precision="reduced")
        error = np.abs(reduced.run(known["image"])[0] - known["scores"]).max()
        assert (error > 1e-4) == (reduced.placement.precision is not None) and error < 0.5


def test_an_embedder_agrees_at_three_lengths_with_one_load(in_python):
    require(EMBEDDER.exists(), "the embedder")
    folder = EMBEDDER

    @in_python()
    def _():
        for is_cached in False, True:
            model = libaccel.load(f"{folder}/minilm.onnx")
            cases = [dict(np.load(f"{folder}/{name}.npz")) for name in ("short", "long", "medium")]
            expected = [case.pop("last_hidden_state") for case in cases]
            results = [model.run(case)[0] for case in cases]
            assert model.placement.from_cache == is_cached
            for ours, theirs in zip(results, expected, strict=True):
                assert ours.shape == theirs.shape and np.abs(ours - theirs).max() < 1e-4
        with raises(libaccel.Error, "input_ids.*sequence_length"):
            model.run({name: value[0] for name, value in cases[0].items()})


@pytest.mark.parametrize("shape", [[3], ["n"]])
def test_results_are_the_callers_to_keep_and_to_change(tmp_path, in_python, shape):
    outputs = [("y", "float32", shape), ("x", "float32", shape), ("size", "int64", [1])]
    nodes = [("Neg", "x", "y"), ("Shape", "x", "size")]
    path = save(tmp_path, onnx_model(nodes, [("x", "float32", shape)], outputs))

    @in_python()
    def _():
        model = libaccel.load(path)
        x = np.zeros(3, np.float32)
        for result in model.run(x):
            result[...] = 99
        kept = []
        for n in range(10):
            x[:] = n
            kept.append(model.run(x))
            assert model.run(kept[-1][0])[0].tolist() == [n] * 3
        del model
        for n, results in enumerate(kept):
            assert [each.tolist() for each in results] == [[-n] * 3, [n] * 3, [3]]


def test_shapes_types_and_names(tmp_path, in_python):
    nodes = [("NonZero", "z", "found"), ("Identity", "found", "places"), ("Not", "a", "flipped")]
    nodes += [("Size", "z", "count")]
    inputs = [("z", "int64", ["n"]), ("a", "bool", []), ("unused", "int32", [1])]
    outputs = [("places", "int64", [1, "k"]), ("flipped", "bool", []), ("count", "int64", [])]
    path = save(tmp_path, onnx_model(nodes, inputs, outputs))

    @in_python()
    def _():
        model = libaccel.load(path)
        assert [tensor.name for tensor in model.inputs] == ["z", "a", "unused"]
        assert [tensor.name for tensor in model.outputs] == ["places", "flipped", "count"]

        def results(values):
            named = {"a": np.array(True), "unused": np.zeros(1, np.int32)}
            return model.run(named | {"z": np.array(values, np.int64)})

        for values, places in ([0, 5, -(2**31)], [1, 2]), ([0, 0], []), ([], []), ([7], [0]):
            found, flipped, count = results(values)
            assert found.tolist() == [places] and found.dtype == np.int64
            assert (flipped.shape, flipped.item(), count.item()) == ((), False, len(values))
        with raises(libaccel.Error, '32 bits, and "z"'):
            results([2**32])


def test_float64_is_not_narrowed_unasked(tmp_path, in_python):
    path = save(tmp_path, doubler([1], "float64"))

    @in_python()
    def _():
        model = libaccel.load(path, precision="reduced")
        assert model.run(np.array([0.5]))[0].tolist() == [1] and model.placement.precision
        with raises(libaccel.Error, '"x" in float32.*reduced precision'):
            libaccel.load(path)


@pytest.mark.parametrize("how", [{}, {"single": 1}, {"memory": 1}])
@pytest.mark.parametrize("batch", [1, "batch"])
def test_each_way_in(tmp_path, env, how, batch):
    frames = [floats([n, 1, 2, 3]) for n in range(20)]
    path = save(tmp_path, doubler([batch, 4]))
    outcome = run_model(path, frames, select="cpu", env=env, **how)
    assert [frame.outputs for frame in outcome.frames] == [[[2 * n, 2, 4, 6]] for n in range(20)]


def test_a_frame_that_fails_leaves_the_model_usable(tmp_path, in_python):
    inputs = [("a", "float32", ["n"]), ("b", "float32", ["m"])]
    path = save(tmp_path, onnx_model([("Add", "a b", "y")], inputs, [("y", "float32", ["n"])]))

    @in_python()
    def _():
        model = libaccel.load(path)
        two, three = np.ones(2, np.float32), np.ones(3, np.float32)
        with raises(libaccel.Error, "OpenVINO says"):
            model.run(two, three)
        assert model.run(three, three)[0].tolist() == [2, 2, 2]


def test_tensorflow_lite_keeps_its_order_names_and_scales(tmp_path, env):
    ports = [Port("z", (1, 2), "int8", 0.5, -3), Port("real", (1, 2), "float32", 0)]
    ports += [Port("coarse", (1, 2), "uint8", 2.0, 100), Port("a", (1, 3), "uint8", 0.25, 8)]
    ports += [Port("b", (1, 3), "float32", 0)]
    nodes = [(QUANTIZE, [1], [2]), (DEQUANTIZE, [3], [4])]
    whole = tflite(ports, 0, nodes, (DEQUANTIZE, [0], [1]), inputs=(3, 0), outputs=(4, 2))
    paths = [
        save(tmp_path, whole[:size], f"{size}.tflite") for size in range(9, len(whole) - 16, 37)
    ]
    frames = [[floats([1, 2, -1.5]), floats([4, -6])]]
    paths.append(save(tmp_path, whole, "net.tflite"))
    *cut, outcome = run_models(paths, frames, select="cpu", env=env)
    assert {each.errors[0].status for each in cut} == {"bad-format"}
    assert outcome.inputs[1] == Tensor("z", "int8", "plain", (1, 2), 0.5, -3)
    assert outcome.frames[0].outputs == [[1, 2, -1.5], [4, -6]]
    from_memory = run_model(paths[-1], frames, select="cpu", env=env, memory=1)
    assert "by its path" in from_memory.errors[0].message


def test_the_runtimes_refusal_is_a_clear_error(tmp_path, env):
    unknown = onnx_model([("Frob", "x", "y")], [("x", "float32", [4])], [("y", "float32", [4])])
    text = onnx_model([("Identity", "x", "y")], [("x", "string", [4])], [("y", "string", [4])])
    short = ir_adder(tmp_path)
    (tmp_path / "adder.bin").write_bytes(b"1234")
    paths = [
        save(tmp_path, model, f"{n}.onnx") for n, model in enumerate([unknown, text, doubler()])
    ]
    *bad, good = run_models([short, *paths], [floats([1] * 4)], select="cpu", env=env)
    errors = [outcome.errors[0] for outcome in bad]
    assert [error.status for error in errors] == ["bad-format", "unsupported", "unsupported"]
    assert "weights" in errors[0].message and "Frob" in errors[1].message
    assert '"x"' in errors[2].message and "Exception from" not in str(errors)
    assert good.frames[0].outputs == [[2] * 4] and good.stderr == ""


def test_settings(tmp_path, env):
    path = save(tmp_path, doubler(["batch", 3, "height", "width"]))

    def load(setting):
        return run_model(path, select="cpu", env=env, settings=[f"openvino.{setting}"])

    for text, shape in ("2 x 3 x 5 X 6", (2, 3, 5, 6)), ("1x3x7x7", (1, 3, 7, 7)):
        assert load(f"shape={text}").inputs == [Tensor("x", "float32", "nchw", shape)]
    for setting in "shape=1x4x5x6", "shape=1x3", "shape=1x3x5x6,1", "threads=0", "layout=a":
        (error,) = load(setting).errors
        assert error.status == "invalid-argument" and setting.split("=")[0] in error.message


def test_a_damaged_or_stale_entry_of_the_cache_is_rebuilt(tmp_path, in_python):
    path, weights, cache = ir_adder(tmp_path), tmp_path / "adder.bin", tmp_path / "cache"

    @in_python()
    def _():
        from pathlib import Path

        def load(**options):
            model = libaccel.load(path, **options)
            return model.run(np.ones(2, np.float32))[0].tolist(), model.placement.from_cache

        assert load(cache=False) == ([11, 21], False) and not list(Path(cache).rglob("*.blob"))
        assert [load(), load()] == [([11, 21], False), ([11, 21], True)]
        (entry,) = Path(cache).rglob("*.blob*")
        whole = entry.read_bytes()
        other = whole.replace(np.float32(20).tobytes(), np.float32(30).tobytes())
        for damaged in other, whole[:-1], whole[:100], b"":
            assert damaged != whole
            entry.write_bytes(damaged)
            assert [load(), load()] == [([11, 21], False), ([11, 21], True)]
        before = os.stat(weights)
        np.array([1, 2], np.float32).tofile(weights)
        os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert [load(), load()] == [([2, 3], False), ([2, 3], True)]
        with open(entry.with_name("old.blob"), "wb") as old:
            old.truncate(11 << 30)
        os.utime(old.name, (0, 0))
        entry.unlink()
        assert load() == ([2, 3], False) and list(entry.parent.iterdir()) == [entry]


def test_external_weights_past_2_gib(tmp_path, in_python):
    offset = 3 << 30
    tensors = [[(name, "float32", [4])] for name in "xy"]
    model = onnx_model([("Add", "x w", "y")], *tensors, [external("w", 4, "weights.data", offset)])
    path, weights = save(tmp_path, model), tmp_path / "weights.data"
    with weights.open("wb") as file:
        file.seek(offset)
        file.write(struct.pack("<4f", 1, 2, 3, 4))

    @in_python()
    def _():
        import resource

        assert libaccel.load(path).run(np.ones(4, np.float32))[0].tolist() == [2, 3, 4, 5]
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < 1 << 20
        os.truncate(weights, offset + 8)
        with raises(libaccel.Error, "weights.data"):
            libaccel.load(path)
        os.unlink(weights)
        with raises((libaccel.Error, OSError), "weights.data: No such file"):
            libaccel.load(path)


def test_nothing_leaves_the_machine_and_nothing_but_the_model_is_stored(tmp_path, env):
    home, trace = tmp_path / "home", tmp_path / "trace"
    home.mkdir()
    del env["XDG_CACHE_HOME"]
    calls = "%network,?open,openat,?creat,?mkdir,mkdirat"
    command = [BUILD / "bin" / "accel-bench", save(tmp_path, doubler()), "--frames=3"]
    tracer = ["strace", "-f", "--seccomp-bpf", "-o", trace, "-e", f"trace={calls}"]
    run([*WITHOUT_NETWORK, *tracer, *command], env | {"HOME": home})
    text = trace.read_text()
    assert "cpu_plugin.so" in text and "AF_INET" not in text and "machine-id" not in text
    written = re.findall(r'"(/[^"]*)", [\w|]*O_(?:CREAT|WRONLY)', text)
    assert written and all(".blob" in name or "/locks-" in name for name in written)
    assert [path.suffix for path in home.rglob("*") if path.is_file()] == [".blob"]


def test_bench_compares_it_with_onnx_runtime(tmp_path, env):
    require(RESNET.exists() and EMBEDDER.exists(), "the classifier and the embedder")
    env |= {"ACCEL_BACKENDS": "openvino,onnxruntime", "CONDA_PREFIX": onnx.VENV}

    def bench(model, *options, status=0):
        return run([BUILD / "bin" / "accel-bench", model, "--frames=1", *options], env, status)

    report = json.loads(
        bench(EMBEDDER / "minilm.onnx", "--json", "--size=sequence_length=9").stdout
    )
    assert [each["backend"] for each in report["runs"]] == ["onnxruntime", "openvino"]
    first, second = (each["devices"][0] for each in report["runs"])
    assert first["reference"] and second["agrees"] and 0 < second["difference"] < 1e-4
    strict = bench(RESNET, "--tolerance=1e-12", status=1)
    assert re.search(r"onnxruntime .* reference\n.* openvino .* DIFFERS", strict.stdout)
    assert "openvino on cpu:0 disagrees with onnxruntime" in strict.stderr
    small = save(tmp_path, doubler(["batch", "n"]))
    for options in ["--runtime=openvino"], ["--select=openvino"]:
        assert "on openvino: loaded" in bench(small, *options).stdout
    assert "leaves open: batch, n" in bench(small, "--size=m=2", status=2).stderr
    tensors = [("x", "int64", [1])], [("y", "int64", [1])]
    assert bench(save(tmp_path, onnx_model([("Neg", "x", "y")], *tensors))).stderr == ""


def test_it_keeps_the_rules_for_models(tmp_path, env):
    command = [BUILD / "bin" / "accel-conform", "--json", "--model", ir_adder(tmp_path)]
    checks = json.loads(run(command, env).stdout)["checks"]
    assert {check["result"] for check in checks if re.fullmatch("M[1-7]", check["rule"])} == {
        "passed"
    }
