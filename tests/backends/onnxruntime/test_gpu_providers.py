"""CUDA, TensorRT and MIGraphX cannot execute without a card. These cases show what each is asked
for, and that its refusal is reported."""

import re
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from support.amd import AmdMachine
from support.inside import raises
from support.machine import run
from support.nvidia import H100, T4, add_cards
from support.onnx import GPU_VENV, HEADERS, VENV, doubler
from support.paths import require
from support.python import Python

if TYPE_CHECKING:
    import numpy as np

    import libaccel

pytestmark = pytest.mark.integration

CAPI = "lib/*/site-packages/onnxruntime/capi"
# NVIDIA's runtime, as far as a provider gets when each card is taken. The rest of it does nothing.
CUDART = """
#include <stdio.h>
int cudaGetDeviceCount(int *count) { *count = 3; return 0; }
int cudaSetDevice(int device) { printf("cudaSetDevice %d\\n", device); fflush(stdout); return 46; }
const char *cudaGetErrorString(int error) { return "the device is busy or unavailable"; }
"""


def make_library(path, source="", needs=()):
    path.parent.mkdir(parents=True, exist_ok=True)
    link = [f"-Wl,-soname,{path.name},--default-symver,--no-as-needed", *needs, "-o", path]
    run(["cc", "-shared", "-fPIC", "-xc", "-", "-xnone", *link], input=source)


@pytest.fixture
def small(tmp_path):
    (tmp_path / "net.onnx").write_bytes(doubler())
    return tmp_path / "net.onnx"


@pytest.fixture
def python(machine):
    machine.env |= {"ACCEL_BACKENDS": "onnxruntime,cuda,hip", "ORT_DISABLE_TELEMETRY": 1}
    machine.env["XDG_CACHE_HOME"] = machine.sim_dir / "cache"
    return Python(machine, VENV / "bin" / "python")


@pytest.fixture
def recorded(machine, python, small):
    """Loads through recorder.c, and returns what the providers were told."""
    require(HEADERS.exists(), "ONNX Runtime")
    folder = machine.directory / "recorder"
    folder.mkdir()
    source = Path(__file__).with_name("recorder.c")
    run(["cc", "-shared", "-fPIC", f"-I{HEADERS}", source, "-o", folder / "libonnxruntime.so.1"])
    for name in ("cuda", "tensorrt", "migraphx"):
        (folder / f"libonnxruntime_providers_{name}.so").touch()
    make_library(folder / "libcudnn.so.9")
    machine.add_library_path(folder)
    (machine.env["REAL_RUNTIME"],) = VENV.glob(f"{CAPI}/libonnxruntime.so.*")

    def attempt(selector, refusal="left all of the model to the CPU", **options):
        path = small

        def program():
            with raises(libaccel.Error, refusal):
                libaccel.load(path, select=selector, **options)

        lines = python(live=True)(program).stdout.splitlines()
        return {(provider, key): value for provider, key, value in map(str.split, lines)}

    return attempt


def test_cuda_gets_the_cards_number_and_no_tf32_unless_that_is_allowed(machine, recorded):
    slow, _, _ = add_cards(machine, [T4, H100, H100])  # CUDA counts the fastest first
    assert recorded(slow.id) == {("CUDA", "device_id"): "2", ("CUDA", "use_tf32"): "0"}
    assert recorded(slow.id, precision="reduced")["CUDA", "use_tf32"] == "1"


def test_tensorrt_is_used_when_it_is_named_and_precision_may_be_reduced(machine, recorded):
    _, card = add_cards(machine, [T4, T4])
    settings = {"onnxruntime.provider": "TensorRT"}
    assert recorded(card.id, "allow reduced precision", settings=settings) == {}
    told = recorded(card.id, settings=settings, precision="reduced")
    assert told["TensorRT", "device_id"] == told["CUDA", "device_id"] == "1"
    assert Path(told["TensorRT", "trt_engine_cache_path"]).is_relative_to(machine.sim_dir / "cache")


def test_migraphx_gets_hips_number_and_a_cache_that_is_emptied_after_a_failure(machine, recorded):
    amd = AmdMachine(machine)
    amd.gpu("0000:c3:00.0")
    amd.gpu("0000:03:00.0")
    amd.simulate()
    told = recorded("pci:0000:03:00.0")
    assert (told["MIGraphX", "device_id"], told["MIGraphX", "migraphx_fp16_enable"]) == ("1", "0")
    damaged = Path(told["MIGraphX", "migraphx_model_cache_dir"], "program.mxr")
    damaged.touch()
    unused = damaged.parent.with_name("MIGraphX-0")
    unused.mkdir()
    with open(unused / "program.mxr", "wb") as sparse:
        sparse.truncate(11 << 30)
    assert recorded("pci:0000:03:00.0") == told and not damaged.exists()
    assert list(unused.parent.iterdir()) == [damaged.parent]


def test_a_server_with_no_gpu_provider_runs_on_the_cpu_and_says_why(machine, python, small):
    add_cards(machine, [H100] * 8)

    @python(live=True)
    def _():
        model = libaccel.load(small)
        assert model.run(np.float32([[1, 2, 3, 4]]))[0].tolist() == [[2, 4, 6, 8]]
        assert model.placement.provider == "CPU" and "onnxruntime-gpu" in model.explanation


def stub_cuda_libraries(provider, folder, needs):
    """Makes each CUDA library that the provider links, with the functions that it takes from it."""
    wanted = run(["nm", "-D", "--undefined-only", provider]).stdout
    needed = re.findall(r"\[(libcu(?!da\.)\S+)\]", run(["readelf", "-d", provider]).stdout)
    for library in needed:
        names = re.findall(rf"(\w+)@{re.escape(library)}", wanted)
        own = CUDART if library.startswith("libcudart") else ""
        names += re.findall(r"U (cu[A-Z]\w+)$", wanted, re.M) if own else []  # the driver's
        source = own + "".join(f"int {n}() {{ return 0; }}\n" for n in names if f"{n}(" not in own)
        make_library(folder / library, source, needs)


@pytest.fixture
def real_cuda(machine, python):
    """The real CUDA provider, over stubs that need a library where only pip would put one."""
    require(GPU_VENV.exists(), "onnxruntime-gpu")
    (provider,) = GPU_VENV.glob(f"{CAPI}/libonnxruntime_providers_cuda.so")
    wheels = machine.directory / "conda" / "lib/python3.12/site-packages/nvidia"
    make_library(wheels / "cudnn/lib/libcudnn.so.9")
    make_library(wheels / "cu13/lib/libcuwheel.so.13")
    stubs = machine.directory / "stubs"  # before any toolkit that this machine has
    stub_cuda_libraries(provider, stubs, [wheels / "cu13/lib/libcuwheel.so.13"])
    machine.add_library_path(stubs)
    machine.env |= {"CONDA_PREFIX": machine.directory / "conda", "VIRTUAL_ENV": GPU_VENV}
    python.interpreter = GPU_VENV / "bin" / "python"
    return wheels


def test_the_real_cuda_provider_asks_for_the_chosen_card(machine, python, small, real_cuda):
    selector = add_cards(machine, [T4, H100, H100])[0].id + " else cpu"

    def program():
        model = libaccel.load(small, select=selector)
        assert model.placement.provider == "CPU"
        assert "says: CUDA failure 46: the device is busy" in model.explanation

    assert set(python(live=True)(program).stdout.splitlines()) == {"cudaSetDevice 2"}


def test_the_real_cuda_provider_without_its_libraries_fails_the_route(machine, real_cuda):
    add_cards(machine, [T4])
    shutil.rmtree(real_cuda)
    (card,) = machine.devices(live=True)
    (route,) = (route for route in card["routes"] if route["backend"] == "onnxruntime")
    assert card["state"] == "ready" and route["reason"]["code"] == "provider-failed"
    assert re.search("CUDA provider .* libcuwheel.so.13: cannot open", route["reason"]["message"])
    assert "onnxruntime-gpu[cuda,cudnn]" in route["reason"]["remedy"]
