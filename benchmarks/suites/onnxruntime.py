"""ONNX models through accel, against ONNX Runtime's C API called directly in the same process."""

from collections.abc import Iterator
from pathlib import Path

from harness import BUILD, SOURCE, Row, need_path, need_program, run
from support.onnx import CLASSIFIER, CONDA, HEADERS, doubler

PEER = "ONNX Runtime directly"


def rows(scratch: Path) -> Iterator[Row]:
    program = scratch / "onnx"
    folders = [f"-I{SOURCE}/include", f"-I{need_path(HEADERS)}"]
    folders += [f"-L{BUILD}/lib", f"-L{CONDA}/lib", f"-Wl,-rpath,{BUILD}/lib:{CONDA}/lib"]
    source = SOURCE / "benchmarks" / "model" / "onnx.c"
    run([need_program("cc"), "-O2", *folders, source, "-o", program, "-laccel", "-lonnxruntime"])

    def rates(model: Path, rounds: int, frames: int) -> list[float]:
        result = run([program, model, str(rounds), str(frames)], {"ACCEL_BACKENDS": "onnxruntime"})
        return [1 / float(word) for word in result.stdout.split()]

    measured = rates(need_path(CLASSIFIER / "resnet18.onnx"), 45, 3)
    for unit, (direct, *ours) in ("frames/s", measured[:3]), ("frames/CPU-s", measured[3:]):
        for how, rate in zip(("accel_model_run", "a stream"), ours, strict=True):
            yield Row(f"ResNet-18, {how}", rate, direct, PEER, unit, "real", at_least=0.98)

    tiny = scratch / "tiny.onnx"
    tiny.write_bytes(doubler())
    direct, single, *_ = rates(tiny, 45, 1000)
    yield Row("one Add of 4 floats, accel_model_run", single, direct, PEER, "frames/s", "real")
