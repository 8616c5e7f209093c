"""What the plugin does before ONNX Runtime is loaded: its route, and its checks of a file."""

import struct
import sys
from typing import TYPE_CHECKING

import pytest

from support.machine import run
from support.models import run_model, run_models
from support.onnx import biased, doubler
from support.paths import ACCEL_LS
from support.python import Python

if TYPE_CHECKING:
    import libaccel


def routes(machine, **options):
    (cpu,) = machine.listing(**options)["devices"]
    return [(route["backend"], route["device_index"]) for route in cpu["routes"]]


def test_the_library_gives_the_cpu_a_route(machine):
    machine.complete().library("libonnxruntime.so.1")
    assert routes(machine) == [("cpu", 0), ("onnxruntime", 0)]
    assert machine.select("onnxruntime") == machine.select("onnxruntime cpu:0") == ["cpu:0"]
    machine.assert_snapshot_replays()


def old_cache(count):
    """What came first in the cache before glibc 2.32. The rest is aligned to 8 bytes."""
    table = b"ld.so-1.7.0\0" + struct.pack("<I", count) + bytes(12 * count)
    return table + bytes(-len(table) % 8)


@pytest.mark.parametrize("before", [b"", old_cache(2), old_cache(3)])
def test_a_library_that_only_the_loaders_cache_knows_is_found(machine, before):
    machine.complete().library("libonnxruntime.so.1", directory="opt/ort")
    path, name = b"/opt/ort/libonnxruntime.so.1\0", b"libonnxruntime.so.1\0"
    header = b"glibc-ld.so.cache1.1" + struct.pack("<II20x", 1, len(path + name))
    entry = struct.pack("<III12x", 0x303, 72 + len(path), 72)
    machine.write("etc/ld.so.cache", before + header + entry + path + name)
    assert machine.backend("onnxruntime")["library"] == "/opt/ort/libonnxruntime.so.1"


def test_a_wheel_in_the_active_environment_is_found(machine):
    wheel = "venv/lib/python3.12/site-packages/onnxruntime/capi"
    machine.complete().library("libonnxruntime.so.1.20.1", directory=wheel)
    machine.library("libonnxruntime_providers_shared.so", directory=wheel)
    assert routes(machine) == [("cpu", 0)]
    assert routes(machine, env={"VIRTUAL_ENV": "/venv"}) == [("cpu", 0), ("onnxruntime", 0)]
    assert routes(machine, env={"CONDA_PREFIX": "/venv"}) == [("cpu", 0), ("onnxruntime", 0)]
    machine.assert_snapshot_replays(env={"VIRTUAL_ENV": "/venv"})


def test_a_wheel_that_is_installed_outside_any_environment_is_found(machine):
    site = "home/ada/.local/lib/python3.12/site-packages"
    machine.complete()
    for name in ("libonnxruntime.so.1.20.1", "libonnxruntime_providers_shared.so"):
        machine.library(name, directory=f"{site}/onnxruntime/capi")
    assert routes(machine, env={"PYTHONPATH": f".::{site}"}) == [("cpu", 0)]
    assert ("onnxruntime", 0) in routes(machine, env={"PYTHONPATH": f"/src:/{site}:"})

    @Python(machine)()
    def _():
        sys.path.append(f"/{site}")
        assert libaccel.select("onnxruntime")[0].id == "cpu:0"


def test_without_the_library_the_backend_says_what_to_install(machine):
    assert routes(machine) == [("cpu", 0)]
    assert "pip install onnxruntime" in machine.complete().backend("onnxruntime")["message"]


@pytest.fixture
def unloadable(tmp_path):
    """Variables under which any attempt to load ONNX Runtime fails, and says so."""
    (tmp_path / "libonnxruntime.so.1").write_text("not a library")
    return {"LD_LIBRARY_PATH": tmp_path, "ACCEL_BACKENDS": "onnxruntime"}


def test_a_listing_neither_probes_nor_loads_it(unloadable):
    output = run([ACCEL_LS, "--backends", "--json"], unloadable).stdout
    assert "libonnxruntime.so.1" in output
    assert '"done"' not in output and "not a shared library" not in output


def test_every_truncation_is_refused_before_the_runtime_loads(tmp_path, unloadable):
    whole = doubler()
    paths = [tmp_path / f"cut{length}.onnx" for length in range(len(whole) + 1)]
    for length, path in enumerate(paths):
        path.write_bytes(whole[:length])
    *cut, intact = run_models(paths, select="cpu", env=unloadable)
    for path, outcome in zip(paths[:-1], cut, strict=True):
        (error,) = outcome.errors
        assert error.status == "bad-format" and str(path) in error.message
    assert "cannot load ONNX Runtime" in intact.errors[0].message


def test_a_git_lfs_pointer_is_called_one(tmp_path, unloadable):
    path = tmp_path / "net.onnx"
    path.write_text("version https://git-lfs.github.com/spec/v1\n")
    (error,) = run_model(path, select="cpu", env=unloadable).errors
    assert "not in the ONNX format" in error.message and "git lfs pull" in error.message


def test_missing_weights_are_named_before_the_runtime_loads(tmp_path, unloadable):
    path = tmp_path / "net.onnx"
    path.write_bytes(biased())
    (error,) = run_model(path, select="cpu", env=unloadable).errors
    assert error.status == "bad-format" and f"{tmp_path}/bias.bin: No such file" in error.message
    (tmp_path / "bias.bin").write_bytes(bytes(16))
    (error,) = run_model(path, select="cpu", env=unloadable, memory=1).errors
    assert "must be loaded by its path" in error.message
