"""HEF files with a real header and chip, whose network only tests/sim/hailo can read."""

import hashlib
import struct
import zlib
from typing import NamedTuple

HAILO8, HAILO8R, HAILO8L, HAILO10H, HAILO15H = 1, 2, 3, 5, 103
UINT8, UINT16, FLOAT32 = 1, 2, 3
NET_FLOW, PERIPH_CALCULATION = 13, 26
NHWC, FCR, NHW, NC, NCHW, NV12, NMS_WITH_MASKS, NMS = 1, 3, 5, 6, 11, 13, 20, 22


class Stream(NamedTuple):
    name: str
    shape: tuple  # height, width, features; for NMS: classes, boxes in each, 0
    order: int = NHWC
    type: int = UINT8
    zero_point: float = 0
    scale: float = 1


IMAGE = Stream("net/input_layer1", (2, 2, 3))
SCORES = Stream("net/fc1", (1, 1, 12), NC)


def _varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def number(tag, value):
    return _varint(tag << 3) + _varint(value)


def field(tag, content):
    return _varint(tag << 3 | 2) + _varint(len(content)) + content


def wrap(description, version=1, weights=b"weights" * 9):
    start = struct.pack(">4sII", b"\x01HEF", version, len(description))
    if version == 0:
        return start + bytes(4) + hashlib.md5(description).digest() + description
    body = description + weights
    rest = {
        1: struct.pack(">IQ4x", zlib.crc32(body), len(weights)),
        2: struct.pack(">8xQ16x", len(weights)),
        3: struct.pack(">8xQIQ16x", len(weights) - 5, 3, 5),
    }
    return start + rest[version] + body


def hef(
    inputs=(IMAGE,),
    outputs=(SCORES,),
    arch=HAILO8L,
    version=1,
    model_id=0,
    groups=1,
    extensions=(NET_FLOW, PERIPH_CALCULATION),
    weights_at=(0, 55),
    more=b"",
):
    """weights_at is the offset and size that an action gives; more is added to the description."""
    lines = [f"network {arch} {model_id} {groups}"]
    for direction, streams in enumerate([inputs, outputs]):
        for s in streams:
            words = [direction, s.name, s.type, s.order, *s.shape, s.zero_point, s.scale]
            lines.append("stream " + " ".join(map(str, words)))
    header = (number(1, arch) if arch else b"") + field(3, b"3.33.0") + number(4, 1)
    place = number(1, weights_at[0]) + number(2, weights_at[1])
    group = field(16, place) if version else field(3, field(1, b"weights"))
    for tag in (2, 2, 3, 4, 8, 2):  # action, operation, context, core op, op, group
        group = field(tag, group)
    required = b"".join(field(5, number(1, n)) for n in extensions)
    text = field(3, "\n".join([*lines, "end"]).encode())
    return wrap(field(1, header) + group * groups + text + required + more, version)
