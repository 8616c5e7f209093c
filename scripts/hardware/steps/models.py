"""One model on every device and runtime that can run it."""

from __future__ import annotations

import json
import random
import struct

from . import Check, expect, require, run, step

CHANNELS, SIZE = 8, 32


def varint(value: int) -> bytes:
    return bytes([value & 0x7F | 0x80]) + varint(value >> 7) if value > 0x7F else bytes([value])


def message(*fields: tuple[int, int | str | bytes]) -> bytes:
    """Protobuf, with the numbers of onnx.proto."""
    data = b""
    for number, value in fields:
        if isinstance(value, int):
            data += varint(number * 8) + varint(value)
        else:
            content = value.encode() if isinstance(value, str) else value
            data += varint(number * 8 + 2) + varint(len(content)) + content
    return data


def port(name: str, *shape: int) -> bytes:
    sizes = message(*((1, message((1, size))) for size in shape))
    return message((1, name), (2, message((1, message((1, 1), (2, sizes))))))


def convolution() -> bytes:
    """A layer of seeded weights, so that the check needs no download."""
    shape, count, source = (CHANNELS, 3, 3, 3), CHANNELS * 27, random.Random(0)
    values = struct.pack(f"<{count}f", *(source.uniform(-0.01, 0.01) for _ in range(count)))
    graph = message(
        (1, message((1, "image"), (1, "weights"), (2, "sums"), (4, "Conv"))),
        (1, message((1, "sums"), (2, "features"), (4, "Relu"))),
        (2, "layer"),
        (5, message(*((1, size) for size in shape), (2, 1), (8, "weights"), (9, values))),
        (11, port("image", 1, 3, SIZE, SIZE)),
        (12, port("features", 1, CHANNELS, SIZE - 2, SIZE - 2)),
    )
    return message((1, 8), (7, graph), (8, message((2, 17))))


@step("a model on every device and runtime", 120)
def model(check: Check) -> None:
    routes = {
        (device["id"], route["backend"])
        for device in check.listed()
        for route in device["routes"]
        if route["backend"] in ("onnxruntime", "openvino") and route["state"] == "ready"
    }
    require(routes or check.model, "ONNX Runtime or OpenVINO, or --model")
    path = check.model or check.scratch / "layer.onnx"
    if not check.model:
        path.write_bytes(convolution())
    bench = (check.tool("accel-bench"), path, "--json", f"--seconds={0 if check.quick else 1}")
    ran = set()
    # Some devices cannot compute in a model's own precision, and refuse it.
    for precision in (), ("--reduced",):
        env = {"XDG_CACHE_HOME": str(check.scratch)}
        result = run(*bench, *precision, env=env, capture=True)
        for each in json.loads(result.stdout)["runs"]:
            for device in each["devices"]:
                ran.add((device["id"], each["backend"]))
                print(f"{device['placement']}: {device['frames_per_s']} frames/s,", end=" ")
                print("the reference" if device["reference"] else f"off by {device['difference']}")
    if not check.model:
        expect(routes <= ran, f"it to run on each of {sorted(routes)}")
