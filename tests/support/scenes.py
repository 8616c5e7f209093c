"""The machines on which the manual's samples run. Each fills in a Machine, whose directory is the
reader's working directory."""

import os
import shutil
import tarfile

import pytest

from support import llama, onnx
from support.cards import axelera
from support.dfp import FLOAT32, Port, dfp
from support.doctor import set_link
from support.hef import hef
from support.images import cuda_library, write
from support.machine import run
from support.memryx import Memryx
from support.npus import coral_module, hailo_module
from support.nvidia import A100, add_cards
from support.opencl import install_pocl
from support.paths import BUILD, DOWNLOADS, SIMULATORS, SOURCE, require, sanitizer_flags, shared
from support.tflite import tflite

RESNET = dfp([Port("image", FLOAT32, (224, 224, 1, 3))], [Port("fc", FLOAT32, (1, 1, 1, 1000))])


def server(machine, cards=4):
    """A100s, two MemryX modules, and the files that the manual speaks of."""
    add_cards(machine, [A100] * cards)
    Memryx(machine, {}, {})
    del machine.env["ACCEL_BACKENDS"]
    here = machine.directory
    shutil.copytree(SOURCE / "tests/manual/stand_ins", here, dirs_exist_ok=True)
    (here / "build").symlink_to(BUILD)
    for name in ("net", "yolo"):
        write(here / f"{name}.dfp", dfp())
    for name in ("resnet", "models/resnet"):
        write(here / f"{name}.dfp", RESNET)
    for name in ("libkernels.so", ".venv/lib/python3/site-packages/kernels/ops.so"):
        write(here / name, cuda_library("sm_80 sm_90"))


def one_gpu(machine):
    server(machine, cards=1)


def with_onnx_runtime(machine):
    """It has no provider for the GPUs."""
    require(onnx.CLASSIFIER.exists() and onnx.EMBEDDER.exists(), "the classifier and the embedder")
    server(machine)
    (machine.directory / "resnet18.onnx").symlink_to(onnx.CLASSIFIER / "resnet18.onnx")
    (machine.directory / "embedder.onnx").symlink_to(onnx.EMBEDDER / "minilm.onnx")
    machine.env["VIRTUAL_ENV"] = onnx.VENV


def with_pocl(machine):
    server(install_pocl(machine))


def with_axelera(machine):
    axelera(machine, [0])


def two_hailos(machine):
    modules = [{"address": f"0000:0{n}:00.0", "driver": "4.23.0", "arch": 1} for n in (1, 2)]
    for n, module in enumerate(modules):  # holders are found by the node's name, in any test
        hailo_module(machine, module["address"], os.getpid() * 8 + n)
    machine.profile("hailo", [("module", module) for module in modules])
    machine.add_library_path(SIMULATORS / "hailo4.23")
    write(machine.directory / "yolov8s.hef", hef())


def two_corals(machine):
    for n in range(2):
        coral_module(machine, f"0000:0{n + 1}:00.0", n)
    machine.profile("coral", [("device", {"path": f"/dev/apex_{n}"}) for n in range(2)])
    machine.add_library_path(SIMULATORS / "edgetpu")
    write(machine.directory / "mobilenet_edgetpu.tflite", tflite())


def laptop(machine):
    with tarfile.open(shared("machines/laptop-intel-radeon-w6600m.tar.gz")) as archive:
        archive.extractall(machine.directory / "capture")
    machine.env["ACCEL_ROOT"] = machine.directory / "capture"


def half_upgraded(machine):
    """The library is of a later driver than the kernel module."""
    (card,) = add_cards(machine.complete(), [A100], driver="530.30.02", libraries=())
    set_link(machine, card.directory, 16, 16, speed="2.5")
    shutil.rmtree(machine.path("usr/lib/x86_64-linux-gnu"))
    machine.library("libcuda.so.1", "libcuda.so.535.54.03", directory="usr/lib")
    machine.library("libnvidia-ml.so.1", "libnvidia-ml.so.535.54.03", directory="usr/lib")
    machine.env["ACCEL_ROOT"] = machine.root


def faiss_wheel(machine):
    wheels = list(DOWNLOADS.glob("faiss-gpu/*.whl"))
    require(wheels, "the faiss-gpu 1.7.2 wheel")
    (machine.directory / wheels[0].name).symlink_to(wheels[0])


def needs_plain_build():
    if sanitizer_flags():
        pytest.skip("a build with sanitizers is not for installing")


def installed(machine):
    """accel is installed, and the reader has its examples and a plugin of their own."""
    needs_plain_build()
    one_gpu(machine)
    here = machine.directory
    # Naming the component spares the install_manifest.txt of a real installation.
    install = ["cmake", "--install", BUILD, "--prefix", "/usr", "--component", "Unspecified"]
    run(install, {"DESTDIR": here})
    machine.env["PATH"] = f"{here}/usr/bin:{os.environ['PATH']}"
    machine.env["PKG_CONFIG_PATH"] = next(here.glob("usr/**/libaccel.pc")).parent
    (here / "examples").symlink_to(SOURCE / "examples")
    shutil.copy(SOURCE / "examples" / "pick.c", here / "program.c")


def checkout(machine):
    needs_plain_build()
    built = shutil.ignore_patterns("build*", ".*", "hardware-report")
    shutil.copytree(SOURCE, machine.directory, symlinks=True, ignore=built, dirs_exist_ok=True)
    machine.env["CMAKE_BUILD_PARALLEL_LEVEL"] = len(os.sched_getaffinity(0))


def other_runtimes(machine):
    """The examples that CMake builds where it finds llama.cpp and ONNX Runtime."""
    require(llama.LLAMA.exists() and onnx.HEADERS.exists(), "llama.cpp and ONNX Runtime")
    examples = machine.directory / "build" / "examples"
    examples.mkdir(parents=True)
    run(llama.compile_command(examples / "llama", *llama.EXAMPLE.glob("*.c")))
    llama.write_model(machine.directory / "model.gguf")
    run(onnx.compile_example(examples / "onnxruntime"))
    write(machine.directory / "model.onnx", onnx.doubler())
