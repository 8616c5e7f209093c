"""The caller's types and layouts against a tensor's own, with Python as the reference."""

import math
import random
import struct

import pytest

from support import models as m
from support.models import floats, run_model, sleepy, sleepy_model

RANGES = {m.UINT8: (0, 255), m.INT8: (-128, 127), m.UINT16: (0, 65535), m.INT16: (-32768, 32767)}


def single(value):
    return struct.unpack("f", struct.pack("f", value))[0]


@pytest.fixture
def echo(tmp_path):
    def through(frame, keys, **options):
        outcome = run_model(sleepy_model(tmp_path, **keys), [frame], env=sleepy([0]), **options)
        return outcome.errors[0].message if outcome.errors else outcome.frames[0].outputs[0]

    return through


@pytest.mark.parametrize("stored", RANGES)
@pytest.mark.parametrize("run_once", [0, 1])
def test_floats_are_quantised_and_come_back(echo, stored, run_once):
    (low, high), scale, zero = RANGES[stored], single(0.1), 7
    rng = random.Random(stored)
    values = [single(rng.uniform(low - 50, high + 50) * scale) for _ in range(600)]
    values += [0.04999999, 0.049999997, 0.05, -0.05, 0.25, -0.25, 1e30, -1e30]
    steps = [single(single(value) / scale) for value in values]
    expected = [min(high, max(low, int(s + math.copysign(0.5, s)) + zero)) for s in steps]
    values += [math.inf, -math.inf, math.nan]
    expected += [high, low, zero]
    keys = {"type": stored, "scale": 0.1, "zero": zero, "layout": m.PLAIN, "shape": len(values)}
    assert echo(floats(values), keys, raw=1, single=run_once) == expected
    real = [single((q - zero) * scale) for q in expected]
    assert echo(floats(values), keys, single=run_once) == real


@pytest.mark.parametrize(("stored", "top"), [(m.INT32, 2**31), (m.INT64, 2**63)])
def test_floats_round_and_saturate_into_wide_integers(echo, stored, top):
    values = floats([1.25, -1.25, 0.2, top * 3 / 8, top / 2, -math.inf, math.nan])
    keys = {"type": stored, "scale": 0.5, "zero": 7, "layout": m.PLAIN, "shape": 7}
    assert echo(values, keys, raw=1) == [10, 4, 7, top * 3 // 4 + 7, top - 1, -top, 7]
    assert echo(values, keys)[:3] == [1.5, -1.5, 0]


def test_a_half_float_keeps_nan(echo):
    keys = {"type": m.FLOAT16, "layout": m.PLAIN, "shape": 1}
    assert math.isnan(*echo(floats([math.nan]), keys))


def test_every_half_float_both_ways(echo):
    patterns = [n for n in range(65536) if n & 0x7FFF <= 0x7C00]
    data = struct.pack(f"{len(patterns)}H", *patterns)
    exact = list(struct.unpack(f"{len(patterns)}e", data))
    keys = {"type": m.FLOAT16, "layout": m.PLAIN}
    assert echo(data, keys | {"shape": len(exact)}, input_type=m.OWN_TYPE) == exact
    ties = [(a + b) / 2 for a, b in zip(exact[:0x7BFF], exact[1:0x7C00], strict=True)]
    values = [single(t * nudge) for t in ties for nudge in (1, -1.000001, 0.999999)]
    expected = list(struct.unpack(f"{len(values)}e", struct.pack(f"{len(values)}e", *values)))
    keys["shape"] = len(values) + 2
    assert echo(floats([*values, 65519, 65520]), keys, raw=1) == [*expected, 65504, math.inf]


@pytest.mark.parametrize(("stored", "shift"), [(m.FLOAT32, 0), (m.UINT8, 0), (m.INT8, -128)])
def test_a_cameras_bytes_go_in_as_they_are(echo, stored, shift):
    keys = {"type": stored, "scale": 0.5 if stored else 0, "shape": "1x16x16x1"}
    assert echo(bytes(range(256)), keys, input_type=m.UINT8, raw=1) == [
        n + shift for n in range(256)
    ]


def test_pixels_are_normalised_and_made_planar(echo):
    pixels = random.Random(1).randbytes(2 * 20 * 15 * 3)
    mean, std = (1, 100, 200), (2, 1, 64)
    expected = [
        (pixels[(n * 300 + p) * 3 + c] - mean[c]) / std[c]
        for n in range(2)
        for c in range(3)
        for p in range(300)
    ]
    keys = {"layout": m.NCHW, "shape": "2x3x20x15"}
    how = {"input_type": m.UINT8, "input_layout": m.NHWC}
    assert echo(pixels, keys, mean="1 100 200", std="2 0 64", **how) == expected
    assert echo(pixels, keys, output_layout=m.NHWC, **how) == list(pixels)


def test_wide_integers_are_rearranged_exactly(echo):
    values = [2**60 + n for n in range(6)]
    keys = {"type": m.INT64, "shape": "1x3x2"}
    how = {"input_type": m.OWN_TYPE, "input_layout": m.NCHW, "raw": 1}
    assert echo(struct.pack("6q", *values), keys, **how) == [values[i] for i in (0, 3, 1, 4, 2, 5)]


def test_conversions_that_make_no_sense_are_refused(echo):
    plain = {"layout": m.PLAIN, "shape": 4}
    assert "cannot be given as int16" in echo(bytes(8), plain, input_type=m.INT16)
    assert "no known layout" in echo(bytes(16), plain, input_layout=m.NHWC)
    assert "1 to 4 channels" in echo(bytes(5), {"shape": "1x1x5"}, input_type=m.UINT8, mean=1)
    assert "1 to 4 channels" in echo(bytes(4), plain, input_type=m.UINT8, mean=1)
    assert "9, which is no layout" in echo(bytes(16), plain, input_layout=9)
    assert "must be finite" in echo(bytes(16), plain, std="nan")


def test_a_detection_list_has_its_own_length(tmp_path):
    model = sleepy_model(tmp_path, id=17, type=m.UINT8)
    frames = [bytes([n] * 12) for n in (3, 0, 1)]
    outcome = run_model(model, frames, env=sleepy([0], 2), input_type=m.UINT8, capacity=1)
    box = (0, 0, 1, 1, 0.5, 17)
    assert [frame.outputs[1] for frame in outcome.frames] == [[box] * 3, [], [box]]
