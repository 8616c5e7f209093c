"""Values whose shapes change from call to call, on a simulated runtime."""

import threading
from typing import TYPE_CHECKING

import pytest

from support.inside import raises
from support.models import OWN_TYPE, floats, run_model, shapely, shapely_model
from support.paths import BUILD
from support.python import Python

if TYPE_CHECKING:  # these are for the functions that @python runs
    import numpy as np

    import libaccel

ON_CPU = shapely(shapely_ROUTES="c")
MODEL_VALUES = BUILD / "tests" / "model_values"


def test_shapes_change_with_no_reload(machine, tmp_path):
    path = shapely_model(tmp_path)

    @Python(machine)(ON_CPU, live=True)
    def _():
        def check(outputs, x, y):
            for output, wanted in zip(outputs, (2 * x, y, x[x > 0], x.sum()), strict=True):
                assert output.shape == wanted.shape and np.array_equal(output, wanted)
                assert output.flags.writeable and not np.shares_memory(output, y)

        model = libaccel.load(path)
        x, y = model.inputs
        assert (x.shape, x.open_dimensions, y.any_rank) == ((1, 3), ("batch", None), True)
        cases = [
            (np.arange(3 * n, dtype="float32").reshape(n, 3) - 2, np.full(shape, n, "float32"))
            for n, shape in [(1, ()), (700, (2, 1, 4)), (0, (0,)), (2, (5, 0)), (1, (9000,))]
        ]
        results = [model.run(x, y) for x, y in cases]
        results += [model.run({"y": y, "x": x}) for x, y in cases]
        results += model.map(cases)
        results += model.map({"y": y, "x": x} for x, y in cases)
        model.stream().submit(*cases[1])  # and never received
        model.close()
        for outputs, case in zip(results, cases * 4, strict=True):
            check(outputs, *case)


def test_threads_and_a_stream_share_one_device(machine, tmp_path):
    path = shapely_model(tmp_path)

    @Python(machine)(ON_CPU, live=True)
    def _():
        def work(n):
            x = np.full((n, 3), n, "float32")
            results = model.map([(x, x)] * 300) if n == 1 else (model.run(x, x) for _ in range(300))
            right.append(sum(outputs[3] == 3 * n * n for outputs in results))

        model, right = libaccel.load(path), []
        threads = [threading.Thread(target=work, args=(n,)) for n in (1, 2, 30, 400)]
        for call in (threading.Thread.start, threading.Thread.join):
            list(map(call, threads))
        assert right == [300] * 4 and model.frames == [1200]


def test_every_type_keeps_its_bits(machine, tmp_path):
    names = {9: "bool", 11: "float64", 12: "uint32", 13: "uint64", 6: "int64", 7: "float16"}
    paths = {name: str(shapely_model(tmp_path, number)) for number, name in names.items()}
    brain = shapely_model(tmp_path, 10)

    @Python(machine)(ON_CPU, live=True)
    def _():
        x = np.ones((1, 3), "float32")
        for name, path in paths.items():
            y = np.array([0, 1, np.iinfo(name).max if "int" in name else 0.1], name)
            same = libaccel.load(path).run(x, y)[1]
            assert same.dtype == name and same.tobytes() == y.tobytes()
        same = libaccel.load(brain).run(x, np.float32([1 + 2**-8, 1 + 3 * 2**-8, -3]))[1]
        assert same.astype("float32").tolist() == [1, 1 + 2**-6, -3]


def test_wrong_values_are_refused_by_name(machine, tmp_path):
    path = shapely_model(tmp_path, 6)

    @Python(machine)(ON_CPU, live=True)
    def _():
        model = libaccel.load(path)
        x, y = np.ones((2, 3), "float32"), np.int64([1])
        for call in (model.run, model.stream().submit):
            for wrong in (x.T, x[None], x.ravel()):
                model.run(x, y)
                with raises(libaccel.ArrayShapeError, r'"x" must have the shape \(batch, 3\), not'):
                    call(wrong, y)
            with raises(libaccel.ArrayTypeError, '"y" takes int64, not float32'):
                call(x, x)
            with raises(libaccel.InvalidArgumentError, 'no input "xx"; its inputs are: x, y'):
                call({"xx": x, "y": y})
            with raises(libaccel.InvalidArgumentError, 'no array for "y"'):
                call({"x": x})
            with raises(libaccel.InvalidArgumentError, "9 dimensions; the limit is 8"):
                call(x, np.ones((1,) * 9, "int64"))
        with raises(libaccel.DeviceError, "cannot double that"):
            model.run(x * np.nan, y)
        assert model.run(x[0], y)[0].tolist() == [[2, 2, 2]]


def test_values_in_c(machine, tmp_path):
    path = shapely_model(tmp_path, 6)
    lines = machine.run_live([MODEL_VALUES, path], ON_CPU).stdout.splitlines()
    x, listed = f'input "x" (batch x 3 float32) of {path}', "; its inputs are: x, y"
    assert lines == [
        "twice 2x3 24, same scalar 8, positive 4 16, sum scalar 4",
        f'{path} has no input "X" (did you mean x?){listed}',
        f'{path} was given "y" twice{listed}',
        f"{path} takes a name with every value, or with none{listed}",
        f'{path} was given no value for "x"{listed}',
        f"{x} cannot have the shape 2x2",
        f"{x} cannot have the shape 2",
        f"{x} cannot have the shape -2x3",
        f"{x} cannot be given as int32",
        f"{x} takes 12 bytes as 1x3 float32, but its value has 24",
        f"{x} has a NULL buffer",
    ]


@pytest.mark.parametrize("single", [0, 1])
def test_frames_have_a_batch_of_one(tmp_path, single):
    def run(path, *frames, **options):
        return run_model(path, frames, env=ON_CPU, select="cpu", single=single, **options)

    path = shapely_model(tmp_path, 0, "FIXED")
    y = floats([7, 8, 9])
    outcome = run(path, *([floats(x), y] for x in ([1, -2, 0], [1, 2, 3], [-1, -1, -1])))
    assert [tensor.shape for tensor in outcome.outputs] == [(1, 3), (3,), (1,), ()]
    assert [frame.outputs for frame in outcome.frames if frame.outputs] == [
        [[2, -4, 0], [7, 8, 9], [1], [-1]],
        [[-2, -2, -2], [7, 8, 9], [], [-3]],
    ]
    (error,) = outcome.errors
    assert "came out as 3, which does not fit its buffer" in error.message
    (error,) = run(shapely_model(tmp_path), [y, y], input_type=OWN_TYPE).errors
    assert "has no fixed size, so give it as an accel_value" in error.message


@pytest.mark.parametrize(
    ("number", "wanted"),
    [(9, [0, 1, 1]), (10, [0, -2.5, 2**70]), (11, [0, -2.5, 2**70]), (12, [0, 0, 2**32])]
    + [(13, [0, 0, 2**64])],
)
def test_frames_convert_to_the_wider_types(tmp_path, number, wanted):
    frame = [floats([0, 0, 0]), floats([0, -2.5, 2**70])]
    outcome = run_model(shapely_model(tmp_path, number, "FIXED"), [frame], env=ON_CPU, select="cpu")
    assert outcome.frames[0].outputs[1] == wanted
