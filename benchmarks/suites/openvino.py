"""Models through accel, against OpenVINO's C API called directly in the same process."""

from collections.abc import Iterator
from pathlib import Path

from harness import BUILD, SOURCE, Row, Variables, need_path, need_program, run
from support.onnx import CLASSIFIER, EMBEDDER, doubler
from support.openvino import HEADERS, library_options

PEER = "OpenVINO directly"


def rows(scratch: Path) -> Iterator[Row]:
    need_path(HEADERS)
    program, tiny = scratch / "openvino", scratch / "add.onnx"
    tiny.write_bytes(doubler())
    ours = [f"-I{SOURCE}/include", f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-laccel"]
    source = SOURCE / "benchmarks" / "model" / "openvino.c"
    run([need_program("cc"), "-O2", source, "-o", program, *ours, *library_options()])

    env: Variables = {"ACCEL_BACKENDS": "openvino", "XDG_CACHE_HOME": scratch / "openvino-cache"}
    for name, model, turns, runs, target in (
        ("ResNet-18", CLASSIFIER / "resnet18.onnx", 101, 1, 0.98),
        ("MiniLM at 32 tokens", EMBEDDER / "minilm.onnx", 201, 1, 0.98),
        ("one Add of 4 floats", tiny, 201, 200, 0.95),
    ):
        lines = run([program, need_path(model), str(turns), str(runs)], env).stdout.splitlines()
        (second, first), (mine, direct) = (map(float, line.split()[1:]) for line in lines)
        yield Row(name, 1 / mine, 1 / direct, PEER, "runs/s", "real", at_least=target)
        if model != tiny:
            yield Row(f"{name}, a second load", second, first, "the first", "s", "real")
