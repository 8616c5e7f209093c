"""Tensors have the model's own shape and order. NumPy defines the steps, as it does for MemryX."""

import random

import numpy as np
import pytest

from support.dfp import BF16, FLOAT32, GBF80_PADDED, RAW, Port, dfp, folded, unfolded
from support.memryx import Memryx
from support.models import NHWC, floats

CHIP = (2, 4, 1, 3)
VALUES = np.arange(24)
PLAIN_PORT = Port("plain", FLOAT32, CHIP)
NCHW_IN = folded(["None", 3, 2, 4], ("transpose", [0, 2, 3, 1]), add=[3], remove=[0])
NCHW_OUT = folded(["None", 3, 2, 4], ("transpose", [0, 3, 1, 2]), add=[0], remove=[3])
IN_PLANES = VALUES.reshape(8, 3).T.ravel().tolist()
IN_PIXELS = VALUES.reshape(3, 8).T.ravel().tolist()


@pytest.fixture
def one(machine):
    return Memryx(machine, {})


def both_ways(memryx, in_keys, out_keys, code=FLOAT32, **options):
    """Sends VALUES through an input with these keys, and through such an output."""
    port = Port("shaped", code, CHIP)
    files = [
        dfp([port._replace(keys=in_keys)], [PLAIN_PORT]),
        dfp([PLAIN_PORT], [port._replace(keys=out_keys)]),
    ]
    into, out_of = memryx.run_each(files, [floats(VALUES)], **options)
    assert not into.errors and not out_of.errors
    tensors = into.inputs[0], out_of.outputs[0]
    return [(t.shape, t.layout) for t in tensors], [o.frames[0].outputs[0] for o in (into, out_of)]


@pytest.mark.parametrize("code", [FLOAT32, BF16, GBF80_PADDED, RAW])
def test_a_model_with_channels_first(one, code):
    tensors, values = both_ways(one, NCHW_IN, NCHW_OUT, code)
    assert tensors == [((1, 3, 2, 4), "nchw")] * 2
    assert values == [IN_PIXELS, IN_PLANES]


def test_a_caller_with_channels_last_can_say_so(one):
    _, values = both_ways(one, NCHW_IN, NCHW_OUT, input_layout=NHWC, output_layout=NHWC)
    assert values == [VALUES.tolist()] * 2


def test_the_shape_setting(one):
    tensors, values = both_ways(one, NCHW_IN, NCHW_OUT, settings=["memryx.shape=chip"])
    assert (tensors, values) == ([((1, 2, 4, 3), "nhwc")] * 2, [VALUES.tolist()] * 2)
    assert "model or chip" in one.run(settings=["memryx.shape=raw"]).errors[0].message


@pytest.mark.parametrize(
    ("raw_shape", "shape", "layout"),
    [
        (["NONE", 3, 2, 4], (1, 3, 2, 4), "nchw"),
        ([3, 2, 4], (3, 2, 4), "plain"),
        (["NONE", 2, 4, 3], (1, 2, 4, 3), "nhwc"),
        ([1, 4, 3, 2], (1, 2, 4, 3), "nhwc"),  # nothing tells its order, so it keeps the chips'
    ],
)
def test_version_6_0_has_only_the_shape(one, raw_shape, shape, layout):
    tensors, values = both_ways(one, unfolded(raw_shape), unfolded(raw_shape))
    assert tensors == [(shape, layout)] * 2
    assert values == ([VALUES.tolist()] * 2 if layout == "nhwc" else [IN_PIXELS, IN_PLANES])


def test_a_frame_is_one_item_of_a_batch(one):
    keys = folded([5, 24], ("reshape", [5, 24]), batch=5)
    assert both_ways(one, keys, keys)[0] == [((1, 24), "plain")] * 2


def random_shape(rng):
    shape = [1] * rng.randint(1, 5)
    for factor in (2, 2, 2, 3):
        shape[rng.randrange(len(shape))] *= factor
    return shape


def random_steps(rng, array):
    steps = []
    for _ in range(rng.randint(0, 4)):
        if rng.random() < 0.6:
            axes = [axis - rng.choice([0, array.ndim]) for axis in range(array.ndim)]
            steps.append(("transpose", rng.sample(axes, len(axes))))
        else:
            shape = random_shape(rng)
            place = rng.randrange(len(shape))
            shape[place] = rng.choice([-1, shape[place]])
            steps.append(("reshape", shape))
        array = getattr(array, steps[-1][0])(steps[-1][1])
    return steps, array


def test_any_chain_of_steps_gives_what_numpy_gives(one):
    rng = random.Random(6)
    files, expected = [], []
    for _ in range(60):
        raw_shape = random_shape(rng)
        in_steps, on_chip = random_steps(rng, VALUES.reshape(raw_shape))
        add = rng.sample(range(6), 2)
        wide = np.expand_dims(on_chip.reshape(CHIP), add)
        remove = [axis for axis, size in enumerate(wide.shape) if size == 1 and rng.random() < 0.5]
        out_steps, result = random_steps(rng, wide.squeeze(tuple(remove)))
        source = PLAIN_PORT._replace(keys=folded(raw_shape, *in_steps))
        sink = PLAIN_PORT._replace(keys=folded(result.shape, *out_steps, add=add, remove=remove))
        files.append(dfp([source], [sink]))
        expected.append((tuple(raw_shape), result.shape, result.ravel().tolist()))
    outcomes = one.run_each(files, [floats(VALUES)])
    assert [
        (o.inputs[0].shape, o.outputs[0].shape, o.frames[0].outputs[0]) for o in outcomes
    ] == expected
