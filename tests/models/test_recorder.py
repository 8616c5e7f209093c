"""The recorder example."""

import os
import re
import subprocess
import threading
import time

import pytest

from support.camera import HAILO, MEMRYX, network
from support.images import write
from support.machine import environment
from support.onnx import CONDA, onnx_model
from support.paths import BUILD, require

RECORDER = BUILD / "examples" / "recorder"
RESULT = re.compile(r"camera (\d) frame (\d+): \S*/(\w+) ([\d.]+) on (\S+)")


def brightness(number):
    return number * 51 % 255


def picture(number):
    return bytes([brightness(number)] * 90)


def models(directory):
    network(directory, "detector", scale=1 / 255)
    network(directory, "faces", shape=(7, 8, 3), count=168, scale=1 / 255)
    return [directory / "detector", directory / "faces"]


def results_in(lines):
    """The numbers of the frames of each model and camera, which must be right and in order."""
    found = {}
    for camera, number, model, score, _ in (m.groups() for m in map(RESULT.match, lines) if m):
        assert float(score) == pytest.approx(brightness(int(number)) / 255, abs=0.006)
        found.setdefault((model, int(camera)), []).append(int(number))
    assert all(numbers == sorted(set(numbers)) for numbers in found.values())
    return found


def test_it_runs_both_models_on_the_files_of_two_cameras(box, tmp_path):
    film = write(tmp_path / "film.rgb", b"".join(map(picture, range(100))))
    cut = write(tmp_path / "cut.rgb", film.read_bytes()[:-1])
    result = box.run_live([RECORDER, *models(tmp_path), film, cut])
    found = results_in(result.stdout.splitlines())
    for camera, count in enumerate([100, 99]):
        assert found["detector", camera] == list(range(count))
        assert found["faces", camera] == [n for n in range(count) if brightness(n) > 127]
    assert "camera 1: it ends in mid-frame" in result.stderr
    assert "nothing.hef" in box.run_live([RECORDER, "nothing", "nothing", film], status=1).stderr


@pytest.mark.integration
def test_it_survives_losing_and_regaining_each_module_beside_the_real_cpu(box, tmp_path):
    require(CONDA.is_dir(), str(CONDA))
    box.add_library_path(CONDA / "lib")
    box.env["ACCEL_BACKENDS"] += ",onnxruntime"
    for name, shape in (("detector", [1, 3, 5, 6]), ("faces", [1, 3, 7, 8])):
        tensors = [("x", "float32", shape)], [("y", "float32", [1, 3 * shape[2] * shape[3]])]
        write(tmp_path / f"{name}.onnx", onnx_model([("Flatten", "x", "y")], *tensors))
    pipes = [os.pipe() for _ in range(3)]
    ends = [end for end, _ in pipes]
    command = [
        *box.live_prefix(),
        RECORDER,
        *models(tmp_path),
        *(f"/proc/self/fd/{n}" for n in ends),
    ]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "pass_fds": ends}
    recorder = subprocess.Popen(list(map(str, command)), env=environment({}), **options)
    lines, stop = [], threading.Event()

    def film():
        deadline = time.monotonic() + 200
        for number in range(0, 10**9, 4):
            if stop.wait(0.01) or time.monotonic() > deadline:
                break
            for _, camera in pipes:
                os.write(camera, b"".join(picture(number + n) for n in range(4)))
        for _, camera in pipes:
            os.close(camera)

    def read_until(*patterns):
        for line in recorder.stdout:
            lines.append(line)
            patterns = [pattern for pattern in patterns if not re.search(pattern, line)]
            if not patterns:
                return
        pytest.fail(f"it ended before {patterns}: {recorder.stderr.read()}")

    cameras = threading.Thread(target=film)
    cameras.start()
    try:
        read_until(*(f"detector .* on {device}" for device in (HAILO, MEMRYX, "cpu:0")))
        for simulator, device in (("hailo", HAILO), ("memx", MEMRYX)):
            box.down_file(simulator).touch()
            read_until(f"detector: {device} was lost")
            read_until("detector .* on ", "faces .* on ")
            box.down_file(simulator).unlink()
            read_until(f"detector: {device} is back")
            read_until(f"detector .* on {device}")
    finally:
        stop.set()
        lines += recorder.stdout.readlines()
        cameras.join()
        errors = recorder.communicate()[1]
        for end in ends:
            os.close(end)
    assert recorder.returncode == 0, errors
    assert not (box.sim_dir / "violations").exists()
    assert not [line for line in lines if "failed:" in line]
    found = results_in(lines)
    counts = re.findall(r"camera (\d) gave (\d+) frames, of which (\d+)", errors)
    assert sorted((int(n), int(gave) - int(dropped)) for n, gave, dropped in counts) == [
        (n, len(found["detector", n])) for n in range(3)
    ]
