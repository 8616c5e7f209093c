"""What the plugin does before OpenVINO is loaded: its routes, and its checks of a file."""

import pytest

from support.intel import A750, METEOR_LAKE, Intel
from support.models import run_model, run_models
from support.nvidia import A100, add_cards
from support.onnx import doubler
from support.openvino import IR, ir_adder
from support.tflite import tflite

WHEEL = "venv/lib/python3.12/site-packages/openvino/libs"


def install(machine, directory="usr/lib", release="2651"):
    for name in f"libopenvino.so.{release}", f"libopenvino_c.so.{release}", "libtbb.so.12":
        machine.library(name, directory=directory)
    return machine


def routes(machine, **options):
    return {
        device["id"]: route["device_index"]
        for device in machine.listing(**options)["devices"]
        for route in device["routes"]
        if route["backend"] == "openvino"
    }


@pytest.mark.parametrize(
    ("directory", "release", "env"),
    [
        ("usr/lib", "2026.1.0", {}),
        (WHEEL, "2651", {"VIRTUAL_ENV": "/venv"}),
        ("conda/lib", "2530", {"CONDA_PREFIX": "/conda"}),
        ("opt/intel/lib", "2600", {"LD_LIBRARY_PATH": "/opt/intel/lib"}),
    ],
)
def test_any_release_is_found_where_it_is_put(machine, directory, release, env):
    assert routes(machine.complete(), env=env) == {}
    assert "pip install openvino" in machine.backend("openvino")["message"]
    assert routes(install(machine, directory, release), env=env) == {"cpu:0": 0}
    library = machine.backend("openvino", env=env)["library"]
    assert library == f"/{directory}/libopenvino_c.so.{release}"
    machine.assert_snapshot_replays(env=env)


def test_only_intels_devices_get_a_route(machine):
    intel = Intel(machine).install()
    intel.gpu(A750, "0000:c3:00.0")
    intel.gpu(METEOR_LAKE)
    intel.npu()
    add_cards(machine, [A100])
    found = routes(install(machine))
    assert set(found) == {"cpu:0", "pci:0000:c3:00.0", "pci:0000:00:02.0", "pci:0000:00:0b.0"}
    for name, number in found.items():
        assert machine.select(f"openvino:{number}") == [name]
    machine.assert_snapshot_replays()


@pytest.fixture
def unloadable(tmp_path):
    """Variables under which any attempt to load OpenVINO fails, and says so."""
    for name in "libopenvino.so.2651", "libopenvino_c.so.2651", "libtbb.so.12":
        (tmp_path / name).write_text("not a library")
    return {"LD_LIBRARY_PATH": tmp_path, "ACCEL_BACKENDS": "openvino"}


def test_without_an_intel_device_a_listing_starts_no_helper(machine, unloadable):
    backend = machine.backend("openvino", env=unloadable, live=True)
    assert backend["library"] and backend["probe"] == "not-run"


def test_a_library_that_will_not_load_fails_the_route_alone(machine, unloadable):
    Intel(machine).gpu(A750)
    env = unloadable | {"ACCEL_BACKENDS": "openvino,level_zero"}
    (gpu,) = machine.devices(env=env, live=True)
    own, ours = gpu["routes"]
    assert "not a shared library" in ours["reason"]["message"]
    assert own["reason"] != ours["reason"]
    machine.assert_snapshot_replays(env=env, live=True)


def refusal(path, env, **options):
    (error,) = run_model(path, select="cpu", env=env, **options).errors
    assert "cannot load OpenVINO" not in error.message
    return error


@pytest.mark.parametrize("whole", [doubler(), IR.strip().encode()])
def test_every_truncation_is_refused_before_the_runtime_loads(tmp_path, unloadable, whole):
    paths = [tmp_path / f"cut{length}" for length in range(0, len(whole), len(whole) // 50)]
    for path in paths:
        path.write_bytes(whole[: int(path.name[3:])])
    *cut, intact = run_models([*paths, ir_adder(tmp_path)], select="cpu", env=unloadable)
    assert {outcome.errors[0].status for outcome in cut} == {"bad-format"}
    assert "cannot load OpenVINO" in intact.errors[0].message


def test_missing_weights_are_named(tmp_path, unloadable):
    path = ir_adder(tmp_path)
    assert "by its path" in refusal(path, unloadable, memory=1).message
    (tmp_path / "adder.bin").unlink()
    assert f"{tmp_path}/adder.bin: No such file" in refusal(path, unloadable).message


def test_a_model_with_state_is_refused(tmp_path, unloadable):
    path = ir_adder(tmp_path)
    path.write_text(IR.replace('"Add"', '"ReadValue"'))
    assert "keeps state" in refusal(path, unloadable).message


def test_a_model_for_the_edge_tpu_is_refused(tmp_path, unloadable):
    (tmp_path / "net.tflite").write_bytes(tflite())
    error = refusal(tmp_path / "net.tflite", unloadable)
    assert error.status == "incompatible" and "Edge TPU" in error.message
