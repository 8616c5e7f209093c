"""TensorFlow Lite files whose first node is for the Edge TPU of tests/sim/coral."""

import math
import struct
from typing import NamedTuple

# Name: its number in the schema, its number in the C API, and its size.
TYPES = {"float32": (0, 1, 4), "float16": (1, 10, 2), "int32": (2, 2, 4), "uint8": (3, 3, 1)}
TYPES |= {"int64": (4, 4, 8), "bool": (6, 6, 1), "int16": (7, 7, 2), "int8": (9, 9, 1)}
TYPES |= {"uint16": (16, 17, 2)}
DEQUANTIZE, CUSTOM, GATHER = 6, 32, 36


class Port(NamedTuple):
    name: str
    shape: tuple
    type: str = "uint8"
    scale: float = 1.0
    zero_point: int = 0


IMAGE, SCORES = Port("image", (1, 2, 2, 3)), Port("scores", (1, 12))


def _append(out, value):
    """Writes a table (dict by field number), a vector of tables (list), text, or numbers as
    (struct code, values), each after what points to it. Returns where it starts."""
    out += bytes(-len(out) % 8 + 4)  # so that a vector's items are aligned to 8
    start, children = len(out), []
    if isinstance(value, dict):
        count = max(value, default=-1) + 1
        places = [4 + 4 * n if n in value else 0 for n in range(count + count % 2)]
        out += struct.pack(f"<{2 + len(places)}H", 4 + 2 * len(places), 4 + 4 * count, *places)
        start, children = len(out), [value.get(n, 0) for n in range(count)]
        out += struct.pack("<i", 4 + 2 * len(places))
    elif isinstance(value, list):
        out += struct.pack("<I", len(value))
        children = value
    elif isinstance(value, str):
        out += struct.pack("<I", len(value)) + value.encode() + b"\0"
    else:
        out += struct.pack(f"<I{len(value[1])}{value[0]}", len(value[1]), *value[1])
    first = len(out)
    out += bytes(4 * len(children))
    for place, child in zip(range(first, len(out), 4), children, strict=True):
        word = child if isinstance(child, int) else _append(out, child) - place
        struct.pack_into("<I", out, place, word)
    return start


def _tensor(port):
    quantization = {2: ("f", [port.scale]), 3: ("q", [port.zero_point])} if port.scale else {}
    return {0: ("i", port.shape), 1: TYPES[port.type][0], 3: port.name, 4: quantization}


def tflite(ports=(IMAGE, SCORES), model_id=0, custom="edgetpu-custom-op", **graph):
    """The custom node goes from the first port to the second. Only the real library runs more:
    nodes=[(code, inputs, outputs)], with the model's inputs= and outputs=, all by position."""
    codes = [{0: CUSTOM, 1: custom, 3: CUSTOM}]
    nodes = [{1: ("i", [0]), 2: ("i", [1]), 5: ("B", [model_id, *range(40)])}]
    for code, inputs, outputs in graph.get("nodes", []):
        nodes.append({0: len(codes), 1: ("i", inputs), 2: ("i", outputs)})
        codes.append({0: code, 3: code})
    summary = [f"summary {model_id}"]
    for port in ports:
        _, number, size = TYPES[port.type]
        words = [port.name, number, port.scale, port.zero_point, size * math.prod(port.shape)]
        summary.append(" ".join(map(str, [*words, *port.shape, ";"])))
    ends = {1: ("i", graph.get("inputs", [0])), 2: ("i", graph.get("outputs", [1]))}
    subgraph = {0: [_tensor(port) for port in ports], 3: nodes} | ends
    out = bytearray(b"....TFL3")
    root = _append(out, {0: 3, 1: codes, 2: [subgraph], 3: "\n".join(summary), 4: [{}]})
    struct.pack_into("<I", out, 0, root)
    return bytes(out)
