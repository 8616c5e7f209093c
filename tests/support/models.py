"""Runs models through the public API, with tests/programs/model_run."""

import struct
import tempfile
from dataclasses import dataclass, field
from typing import NamedTuple

from support.machine import run
from support.paths import BUILD

MODEL_RUN = BUILD / "tests" / "model_run"
SLEEPY = BUILD / "tests" / "plugins" / "sleepy"
FLOAT32, UINT8, INT8, UINT16, INT16, INT32, INT64, FLOAT16 = range(8)
OWN_TYPE = -1
PLAIN, NHWC, NCHW = range(3)
CODES = {"float32": "f", "uint8": "B", "int8": "b", "uint16": "H", "int16": "h"}
CODES |= {"int32": "i", "int64": "q", "float16": "e", "detection": "5fi"}


class Tensor(NamedTuple):
    name: str
    type: str
    layout: str
    shape: tuple
    scale: float = 0.0
    zero_point: int = 0
    class_count: int = 0
    packing: str = ""
    variable: bool = False


class Frame(NamedTuple):
    tag: int
    device: int  # its position; -1 from accel_model_run
    outputs: list  # of numbers or of detections, for each output; empty if the frame failed


class Error(NamedTuple):
    step: str  # context, acquire, load, stream, submit or frame
    status: str
    message: str


class Device(NamedTuple):
    id: str
    frames: int
    failure: str


@dataclass
class Outcome:
    inputs: list = field(default_factory=list)
    outputs: list = field(default_factory=list)
    frames: list = field(default_factory=list)
    devices: list = field(default_factory=list)
    errors: list = field(default_factory=list)
    stderr: str = ""


def floats(values):
    values = list(values)
    return struct.pack(f"<{len(values)}f", *values)


def decode(word):
    name, digits = word.split(":")
    items = struct.iter_unpack("<" + CODES[name], bytes.fromhex(digits))
    return [item if name == "detection" else item[0] for item in items]


def parse(result):
    outcomes = [Outcome(stderr=result.stderr)]
    for kind, *words in (line.split("\t") for line in result.stdout.splitlines()):
        last = outcomes[-1]
        if kind == "model":
            outcomes.append(Outcome(stderr=result.stderr))
        elif kind == "error":
            last.errors.append(Error(*words))
        elif kind == "frame":
            last.frames.append(Frame(int(words[0]), int(words[1]), list(map(decode, words[2:]))))
        elif kind == "device":
            last.devices.append(Device(words[0], int(words[1]), words[2]))
        elif kind in ("input", "output"):
            rest = float(words[3]), int(words[4]), int(words[5]), words[6], words[7] == "1"
            tensor = Tensor(*words[:3], tuple(map(int, words[8:])), *rest)
            (last.inputs if kind == "input" else last.outputs).append(tensor)
    return outcomes[1:] or outcomes


def run_models(paths, frames=(), runner=run, env=None, settings=(), **options):
    """Acquires devices once, runs the frames through each model in turn, and returns an Outcome
    for each; or only one, if nothing could be acquired.

    A frame is bytes, or a list of bytes with one for each input. runner is machine.run_live for a
    vendor's simulator. The options, with their defaults:

        select="npu", count=-1     the devices
        wait_ms=0                  how long to wait for them
        single=0                   1 for accel_model_run in place of a stream
        capacity=0                 the stream's
        input_type=FLOAT32         or UINT8, or OWN_TYPE
        input_layout, output_layout
        raw=0                      1 to read outputs in their own types
        mean="", std=""            numbers, separated by blanks
        memory=0                   1 to load from memory
        frame_timeout_ms=0
        await_loss=0               1 to wait, after the frames, until the first device is lost
        ignore_daemon=0
        keep=0                     1 to leave each model loaded until the end
        then=None                  a shell command to run at the end, with the devices still held
    """
    with tempfile.NamedTemporaryFile() as file:
        for frame in frames:
            for data in [frame] if isinstance(frame, bytes) else frame:
                file.write(struct.pack("<Q", len(data)) + data)
        file.flush()
        words = [f"{key}={value}" for key, value in options.items()]
        words += [f"set={setting}" for setting in settings] + [f"model={path}" for path in paths]
        return parse(runner([MODEL_RUN, f"frames={file.name}", *words], env=env))


def run_model(path, frames=(), **options):
    return run_models([path], frames, **options)[0]


def sleepy(periods_us, depth=0, **variables):
    """The variables that give a process the devices of tests/plugins/sleepy."""
    env = {"ACCEL_PLUGIN_PATH": SLEEPY, "ACCEL_BACKENDS": "sleepy", "SLEEPY_DEPTH": depth}
    env["SLEEPY_US"] = ",".join(map(str, periods_us))
    return env | {f"SLEEPY_{name.upper()}": value for name, value in variables.items()}


def sleepy_model(directory, name="net", **keys):
    path = directory / f"{name}.sleepy"
    path.write_text(" ".join(["SLEEPY", *(f"{key}={value}" for key, value in keys.items()), "END"]))
    return path


def shapely(modules=0, **variables):
    """The same for the runtimes of tests/plugins/shapely, with so many of sleepy's devices."""
    env = sleepy([0] * modules) | variables
    env["ACCEL_PLUGIN_PATH"] = f"{SLEEPY}:{SLEEPY.with_name('shapely')}"
    return env | {"ACCEL_BACKENDS": "sleepy,shapely,rival"}


def shapely_model(directory, type_number=FLOAT32, word=""):
    path = directory / f"net{type_number}{word}.shapely"
    path.write_text(f"SHAPELY{type_number:x} {word} END")
    return path
