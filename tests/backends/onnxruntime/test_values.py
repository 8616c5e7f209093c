"""Shapes, types, metadata and large files, on the real runtime's CPU provider."""

import os
import struct
from typing import TYPE_CHECKING

import pytest

from support.inside import raises
from support.onnx import EMBEDDER, TYPES, VENV, biased, doubler, external, field, onnx_model, pairs
from support.paths import require
from support.python import Python

if TYPE_CHECKING:
    import numpy as np

    import libaccel

pytestmark = pytest.mark.integration

GIB = 1 << 30


@pytest.fixture
def python(machine):
    """It has PyPI's runtime, and is not activated."""
    interpreter = Python(machine, VENV / "bin" / "python")
    return interpreter({"ACCEL_ROOT": "/", "ACCEL_BACKENDS": "onnxruntime"})


@pytest.fixture
def save(tmp_path):
    def write(model, name="net.onnx"):
        (tmp_path / name).write_bytes(model)
        return tmp_path / name

    return write


def test_an_embedder_runs_at_three_lengths_with_one_load(python):
    require(EMBEDDER.exists(), "the embedder")
    folder = EMBEDDER

    @python
    def _():
        model = libaccel.load(f"{folder}/minilm.onnx")
        for name in ("short", "long", "medium", "short"):
            inputs = dict(np.load(f"{folder}/{name}.npz"))
            expected = inputs.pop("last_hidden_state")
            (hidden,) = model.run(inputs)
            assert hidden.shape == expected.shape and abs(hidden - expected).max() < 1e-4
        placement = model.placement
        assert placement.provider == "CPU" and placement.cpu_node_count == placement.node_count > 99


def test_outputs_have_their_true_shapes_and_outlive_the_model(python, save):
    nodes = [("NonZero", "x", "where"), ("Size", "x", "size"), ("Neg", "any", "negative")]
    inputs = [("x", "float32", ["n"]), ("any", "float32", None)]
    outputs = [("where", "int64", [1, "m"]), ("size", "int64", []), ("negative", "float32", None)]
    path = save(onnx_model(nodes, inputs, outputs))

    @python
    def _():
        cases = [([0, 5, 0, 5], ()), ([0, 0], (2, 0, 3)), ([], (3,)), ([1] * 9999, (1,) * 8)]
        with libaccel.load(path) as model:
            kept = [model.run(np.float32(x), np.ones(shape, "float32")) for x, shape in cases]
        for (x, shape), (where, size, negative) in zip(cases, kept, strict=True):
            assert np.array_equal(where, np.nonzero(x))
            assert (size.shape, size) == ((), len(x))
            assert np.array_equal(negative, -np.ones(shape))


def test_one_buffer_can_come_back_with_another_shape(python, save):
    tensors = [("x", "float32", ["h", "w"])], [("y", "float32", ["w", "h"])]
    path = save(onnx_model([("Transpose", "x", "y")], *tensors))

    @python
    def _():
        model = libaccel.load(path)
        data = np.arange(6, dtype="float32")
        for shape in ((2, 3), (3, 2), (6, 1)):
            assert np.array_equal(model.run(data.reshape(shape))[0], data.reshape(shape).T)


def test_nothing_is_run_during_a_load(python, save):
    tensors = [(name, "int32", ["batch", "n"]) for name in "abc"]
    path = save(onnx_model([("Mod", "a b", "c")], tensors[:2], tensors[2:]))  # zeros would trap

    @python
    def _():
        (rest,) = libaccel.load(path).run(np.int32([[7, 9]]), np.int32([[4, 5]]))
        assert rest.tolist() == [[3, 4]]


def test_every_type(python, save):
    names = [name for name in TYPES if name != "string"]
    nodes = [("Transpose", name, f"{name}_out") for name in names]
    inputs = [(name, name, [2, 3]) for name in names]
    path = save(onnx_model(nodes, inputs, [(f"{name}_out", name, [3, 2]) for name in names]))

    @python
    def _():
        import ml_dtypes  # noqa: F401 (it gives NumPy bfloat16)

        model = libaccel.load(path)
        assert [tensor.type for tensor in model.inputs] == names
        arrays = [np.arange(6).reshape(2, 3).astype(name) for name in names]
        for given, got in zip(arrays, model.run(*arrays), strict=True):
            assert got.dtype == given.dtype and np.array_equal(got, given.T)


def test_no_thread_leaves_the_processors_that_the_process_was_given(python, save):
    path = save(doubler())

    @python
    def _():
        import contextlib

        given = {min(os.sched_getaffinity(0))}
        os.sched_setaffinity(0, given)
        before = set(os.listdir("/proc/self/task"))
        model = libaccel.load(path)
        model.run(np.ones((1, 4), "float32"))
        for thread in set(os.listdir("/proc/self/task")) - before:
            with contextlib.suppress(ProcessLookupError):
                assert os.sched_getaffinity(int(thread)) == given


def test_metadata(python, save):
    own = {"names": "{0: 'chat', 1: 'café'}\n", "empty": ""}
    model = onnx_model([("Neg", "x", "y")], [("x", "float32", [1])], [("y", "float32", [1])])
    path = save(model + field(2, "exporter") + pairs(14, own))

    @python
    def _():
        assert libaccel.load(path).metadata == {"producer": "exporter"} | own


def test_weights_past_2_gib_are_not_read(python, save, tmp_path):
    count = 3 * GIB // 4
    with open(tmp_path / "table.bin", "wb") as table:  # sparse
        table.seek(2 * GIB + 4 * (count - 1))
        table.write(struct.pack("<f", 42))
    tensors = [("at", "int64", ["n"])], [("y", "float32", ["n"])]
    weight = external("table", count, "table.bin", offset=2 * GIB)
    path = save(onnx_model([("Gather", "table at", "y")], *tensors, [weight]))

    @python
    def _():
        import resource

        assert libaccel.load(path).run(np.int64([0, count - 1]))[0].tolist() == [0, 42]
        assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < 1 << 20  # KiB


def test_weights_that_are_cut_short_are_an_error(python, save):
    path = save(biased())
    save(bytes(15), "bias.bin")

    @python
    def _():
        with raises(libaccel.Error, "net.onnx.*bias"):
            libaccel.load(path)
