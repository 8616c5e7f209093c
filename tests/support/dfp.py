"""Writes MemryX DFP files, laid out as MxAccl and libmemx read them.

The first block of "weights" is text for tests/sim/memryx, so that it needs no reader of the format.
"""

import struct
from typing import NamedTuple

GBF80, RAW, BF16, FLOAT32, GBF80_PADDED = 0, 2, 4, 5, 6


class Port(NamedTuple):
    name: str
    format: int
    shape: tuple[int, int, int, int]  # height, width, depth, channels
    dummies: tuple[int, ...] = ()
    range: tuple[float, float] | None = None  # shift, scale
    number: int | None = None  # its position unless given
    keys: dict | None = None  # more for its dictionary in version 6


IN = Port("in", FLOAT32, (2, 2, 1, 3))
OUT = Port("out", FLOAT32, (1, 1, 1, 12))


def folded(raw_shape, *steps, add=(), remove=(), **keys):
    """A port's keys in version 6.1. A step is "reshape" or "transpose", and its numbers."""
    kinds, arguments = [kind for kind, _ in steps], [numbers for _, numbers in steps]
    shifts = {"+": add, "-": remove, "folded_optype": kinds, "folded_opshape": arguments}
    return unfolded(raw_shape) | {"shape_shift_info": shifts} | keys


def unfolded(raw_shape):
    """A port's keys in version 6.0."""
    return {"raw_shape": {str(axis): size for axis, size in enumerate(raw_shape)}}


def counted(code, data):
    return struct.pack("<" + code, len(data)) + data


def mxpack(value):
    """The type of a value, and its bytes."""
    if isinstance(value, dict):
        entries = [(key.encode().ljust(64, b"\0"), *mxpack(item)) for key, item in value.items()]
        packed = b"".join(key + bytes([kind]) + data for key, kind, data in entries)
        return 0x01, struct.pack("<I", len(value)) + packed
    if isinstance(value, (list, tuple)):
        items = [mxpack(item) for item in value]
        # A list has one type, which is signed if any item is. MemryX gives an empty one float32.
        head = struct.pack("<BI", max((kind for kind, _ in items), default=0x50), len(items))
        return 0x02, head + b"".join(data for _, data in items)
    if isinstance(value, str):
        return 0x60, counted("I", value.encode() + b"\0")
    if isinstance(value, bytes):
        return 0x03, counted("Q", value)
    if isinstance(value, int) and value < 0:
        return 0x31, struct.pack("<i", value)
    kind, code = {bool: (0x70, "?"), int: (0x30, "I"), float: (0x50, "f")}[type(value)]
    return kind, struct.pack("<" + code, value)


def numbered(ports):
    return [
        port if port is None or port.number is not None else port._replace(number=position)
        for position, port in enumerate(ports)
    ]


def shape_with_dummies(port):
    return (*port.shape[:3], port.shape[3] + len(port.dummies))


def block(data):
    """Its length, the address in the chip, the weights, and a checksum."""
    return struct.pack("<II", len(data) + 8, 0x31000000) + data + bytes(4)


def section(parts):
    """The weights or the register settings, from each chip's."""
    chips = [
        struct.pack("<I", n) + counted("I", part) + b"\xff" * 4 for n, part in enumerate(parts)
    ]
    return counted("I", struct.pack("<4I", 31, 0, 0, len(parts)) + b"".join(chips))


def program(inputs, outputs, chips, offset):
    lines = [f"SIMULATED {chips} {offset}"]
    for side, ports in (("in", inputs), ("out", outputs)):
        for port in filter(None, ports):
            numbers = (port.number, port.format, *port.shape, len(port.dummies), *port.dummies)
            lines.append(" ".join([side, *map(str, numbers)]))
    text = "\n".join(lines).encode() + b"\0"
    weights = struct.pack("<I", 3) + block(text) + bytes(8) + block(b"last")  # the second is empty
    registers = struct.pack("<II", 0x30000010, 1)
    return counted("Q", section([weights] * chips) + b"\x01" + section([registers] * chips))


def port_v5(port, position, is_input):
    if port is None:
        return bytes([position])
    data = bytes([0x80 | port.number, 0, 0, 0]) + counted("H", port.name.encode())
    data += bytes([port.format])
    if is_input:
        data += struct.pack("<?ff", bool(port.range), *(port.range or (0, 1)))
        return data + struct.pack("<3HI", *port.shape)
    data += struct.pack("<3HI?", *port.shape, bool(port.dummies))
    if port.dummies:
        count = len(port.dummies)
        data += struct.pack(f"<3HIH{count}H", *shape_with_dummies(port), count, *port.dummies)
    return data


def port_v6(port, position, is_input):
    if port is None:
        return {"port": position, "active": False}
    info = {"port": port.number, "active": True, "port_set": 0, "mpu_id": 0, "model_index": 0}
    info |= {"layer_name": port.name, "packing_format": {"as_int": port.format}}
    info |= {"mxa_shape": port.shape} | (port.keys or {})
    if is_input:
        shift, scale = map(float, port.range or (0, 1))
        return info | {"range_convert": dict(enabled=bool(port.range), shift=shift, scale=scale)}
    hpoc = dict(enabled=bool(port.dummies), shape=shape_with_dummies(port), channels=port.dummies)
    return info | {"hpoc": hpoc}


def dfp(inputs=(IN,), outputs=(OUT,), version=6, chips=4, generation=4, offset=0, **keys):
    """A file whose output k has, at position i, value i + k of all its inputs (around again if they
    are fewer), plus offset. None is an inactive port. keys go in the dictionary of version 6."""
    inputs, outputs = numbered(inputs), numbered(outputs)
    hardware = program(inputs, outputs, chips, offset)
    if version == 5:
        data = counted("B", b"today") + counted("I", b"net") + counted("B", b"1.0.0")
        data += counted("I", b"-v")
        data += struct.pack("<BBHBB", 0x30 | generation, chips, 600, len(inputs), len(outputs))
        data += b"".join(port_v5(port, i, True) for i, port in enumerate(inputs))
        data += b"".join(port_v5(port, i, False) for i, port in enumerate(outputs))
        return struct.pack("<Q", 5) + counted("Q", data) + hardware
    top = {
        "models": ["net"],
        "compile_timestamp": "today",
        "compiler_version": "2.0.0",
        "sim_meta": {"intgen": generation, "num_mpus": chips},
        "num_inports": len(inputs),
        "num_outports": len(outputs),
        "inport_info": [port_v6(port, i, True) for i, port in enumerate(inputs)],
        "outport_info": [port_v6(port, i, False) for i, port in enumerate(outputs)],
        "hw_dfp": hardware,
    }
    return struct.pack("<QB", version, 1) + mxpack(top | keys)[1]
