"""Which of OpenVINO's devices is asked: through relabel.cpp, and on Intel's real OpenCL driver."""

from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from support.intel import A750, B580, METEOR_LAKE, Intel
from support.machine import run
from support.models import run_model
from support.onnx import doubler
from support.openvino import HEADERS, library_options
from support.paths import require
from support.xe import Xe

if TYPE_CHECKING:
    import numpy as np

    import libaccel
    from support.inside import raises

FIRST, SECOND, NPU = "pci:0000:03:00.0", "pci:0000:1a:00.0", "pci:0000:00:0b.0"


def address(bus, slot=0):
    return f"{{domain: 0 bus: {bus} device: {slot:#x} function: 0}}"


@pytest.fixture(scope="module")
def relabel(tmp_path_factory):
    require(HEADERS.exists(), "OpenVINO")
    folder = tmp_path_factory.mktemp("relabel")
    source, core = Path(__file__).with_name("relabel.cpp"), folder / "libopenvino.so.9999"
    run(["cc", "-shared", "-x", "c", "/dev/null", "-o", core])  # loaded before the real one
    libraries = ["-Wl,--no-as-needed", core, *library_options()]
    run(["c++", "-shared", "-fPIC", source, *libraries, "-o", folder / "libopenvino_c.so.9999"])
    return folder


@pytest.fixture
def laptop(machine, env, relabel):
    """Two equal cards, which OpenVINO lists in reverse and after another vendor's; and an NPU."""
    intel = Intel(machine)
    for name in FIRST, SECOND:
        intel.gpu(A750, name.removeprefix("pci:"))
    intel.npu()
    intel.simulate()
    env |= {"ACCEL_BACKENDS": "level_zero,openvino", "LD_LIBRARY_PATH": relabel}
    env |= {"SIM_GPU_AVAILABLE_DEVICES": "0 1 2", "SIM_NPU_AVAILABLE_DEVICES": "3720"}
    env |= {f"SIM_GPU_{n}_DEVICE_PCI_INFO": address(bus) for n, bus in enumerate([1, 0x1A, 3])}
    env |= {"SIM_NPU_3720_DEVICE_PCI_INFO": address(0, 0xB)}
    return machine


def faults(devices):
    """What is wrong with each device's route through OpenVINO."""
    return {
        device["id"]: route["reason"] and route["reason"]["code"]
        for device in devices
        for route in device["routes"]
        if route["backend"] == "openvino"
    }


def asked(machine):
    return (machine.sim_dir / "asked").read_text().splitlines()


@pytest.mark.integration
def test_a_model_goes_to_the_card_with_that_address(laptop, tmp_path, in_python):
    path, cards = tmp_path / "net.onnx", {FIRST: "GPU.2", SECOND: "GPU.1"}
    path.write_bytes(doubler([2]))

    @in_python(laptop.run_live)
    def _():
        for card, name in cards.items():
            model = libaccel.load(path, select=card)
            assert (model.placement.device.id, model.placement.provider) == (card, name)
            assert model.run(np.ones(2, np.float32))[0].tolist() == [2, 2]

    assert asked(laptop) == ["GPU.2 ACCURACY", "GPU.2 compile", "GPU.1 ACCURACY", "GPU.1 compile"]


@pytest.mark.integration
def test_a_card_that_is_not_listed_is_never_given_anothers_place(laptop, tmp_path, env):
    env["SIM_GPU_2_DEVICE_PCI_INFO"] = address(0)
    expected = {FIRST: "runtime-refused", SECOND: None, NPU: None}
    assert faults(laptop.devices(env=env, live=True)) == expected
    laptop.assert_snapshot_replays(env=env, live=True)
    (tmp_path / "net.onnx").write_bytes(doubler())
    (error,) = run_model(
        tmp_path / "net.onnx", runner=laptop.run_live, env=env, select=FIRST
    ).errors
    assert "lists no GPU with its address" in error.message and "intel-opencl-icd" in error.message


@pytest.mark.integration
def test_a_crash_among_the_gpus_spares_the_npu(laptop, env):
    devices = laptop.devices(env=env | {"SIM_GPU_AVAILABLE_DEVICES": "crash"}, live=True)
    assert faults(devices) == {FIRST: "probe-crash", SECOND: "probe-crash", NPU: None}
    assert {device["state"] for device in devices} == {"ready"}


@pytest.mark.integration
def test_the_npu_needs_leave_to_use_float16_and_fixed_shapes(laptop, tmp_path, in_python):
    path = tmp_path / "net.onnx"
    path.write_bytes(doubler(["n"]))

    @in_python(laptop.run_live)
    def _():
        model = libaccel.load(path, select="npu else cpu")
        assert model.placement.provider == "CPU" and "allow reduced precision" in model.explanation
        with raises(libaccel.Error, "openvino.shape"):
            libaccel.load(path, select="npu", precision="reduced")
        fixed = {"openvino.shape": "2"}
        model = libaccel.load(path, select="npu", precision="reduced", settings=fixed)
        assert (model.placement.provider, model.placement.precision) == ("NPU.3720", "float16")

    assert [line for line in asked(laptop) if "NPU" in line] == ["NPU.3720 compile"]


@pytest.mark.vendors
def test_the_real_gpu_plugin_names_the_real_drivers_cards(machine, tmp_path, env):
    xe = Xe(machine).gpus(B580, B580, METEOR_LAKE)
    env["ACCEL_BACKENDS"] = "level_zero,openvino"
    devices = xe.by_id(env=env).values()
    assert list(faults(devices).values()) == [None] * 3
    no_driver = xe.by_id(env=env | {"OCL_ICD_VENDORS": tmp_path / "none"}).values()
    assert list(faults(no_driver).values()) == ["runtime-refused"] * 3
    (tmp_path / "net.onnx").write_bytes(doubler())
    outcome = run_model(tmp_path / "net.onnx", runner=xe.run, env=env, select="pci:0000:04:00.0")
    assert outcome.errors == [] and outcome.inputs[0].shape == (1, 4)
