"""Whoever starts a program, or owns its working directory, does not choose the code it runs."""

import os
import shutil
import sys

import pytest

from support import nvidia
from support.acme import PLUGINS
from support.amd import AmdMachine
from support.npus import files_in
from support.paths import ACCEL_LS, BUILD, SIMULATORS, sanitizer_flags

HOST = BUILD / "tests" / "host"
# With a real group other than its effective one, a program starts as a setgid one does.
AS_IF_SETGID = ["setpriv", "--rgid=65534", "--keep-groups"]
WHEEL = "lib/python3.11/site-packages/onnxruntime/capi"


def plant_libraries(directory):
    """Fills a directory with things to load, wherever a careless search would look."""
    for place in directory, directory / "lib", directory / "accel", directory / WHEEL:
        place.mkdir(parents=True, exist_ok=True)
        shutil.copy(PLUGINS / "acme" / "accel-acme.so", place)
        for name in "libcuda.so.1", "libamdhip64.so.7", "libonnxruntime.so.1":
            shutil.copy(SIMULATORS / "cuda" / "libcuda.so.1", place / name)
    return directory


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can start a privileged program")
@pytest.mark.skipif(bool(sanitizer_flags()), reason="sanitizers do not run with privilege")
def test_a_privileged_host_ignores_every_variable_but_the_masks(machine):
    nvidia.add_cards(machine, [nvidia.T4], libraries=())
    planted = plant_libraries(machine.directory / "planted")
    variables = {
        "ACCEL_PLUGIN_PATH": planted,
        "ACCEL_ROOT": planted,
        "ACCEL_BACKENDS": "hip",
        "ACCEL_LOCK_DIR": planted,
        "ACCEL_DEVICES": "cpu",
        "ACCEL_PROBE_TIMEOUT": "soon",
        "ACCEL_LOG": "debug",
        "LD_LIBRARY_PATH": planted,
        "VIRTUAL_ENV": planted,
        "CONDA_PREFIX": planted,
    }

    def output(env, *before):
        result = machine.run_live([*before, f"{HOST}-static"], env)
        return result.stdout + result.stderr

    plain = output({})
    assert [name for name in variables if output({name: variables[name]}) == plain] == []
    privileged = output({}, *AS_IF_SETGID)
    assert "locks\t/run/lock/accel" in privileged
    assert output(variables | {"ROCM_PATH": planted}, *AS_IF_SETGID) == privileged
    assert output({"ACCEL_VISIBLE_DEVICES": ""}, *AS_IF_SETGID) != privileged


@pytest.mark.parametrize("relative", [".", "", "lib"])
def test_nothing_comes_from_the_working_directory(machine, relative):
    nvidia.add_cards(machine, [nvidia.T4], libraries=())
    AmdMachine(machine).gpu("0000:03:00.0")
    planted = plant_libraries(machine.directory / "planted")
    env = dict.fromkeys(["ROCM_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"], relative)
    env |= {"LD_LIBRARY_PATH": f"{relative}:", "ACCEL_PLUGIN_PATH": ":"}
    env |= {"ACCEL_BACKENDS": "cuda,hip,onnxruntime,acme"}
    listed = machine.run_live([HOST], env, cwd=planted).stdout
    assert listed == machine.run_live([HOST], env, cwd=machine.sim_dir).stdout
    assert "accel-cuda.so" in listed and str(planted) not in listed


def test_a_move_to_another_directory_changes_nothing(machine):
    """The loader knows a library by the relative name that it was found under."""
    nvidia.add_cards(machine, [nvidia.T4], libraries=())
    planted = plant_libraries(machine.directory / "planted")
    plant_libraries(planted / "lib")
    shutil.copy(BUILD / "lib" / "libaccel.so.0", planted / "lib")
    vendors = "tests/sim/cuda/libcuda.so.1"
    plant_libraries((planted / vendors).parent)
    command = [HOST, planted, vendors]
    listed = machine.run_live(command, {"LD_LIBRARY_PATH": "lib"}, cwd=BUILD).stdout
    assert f"cuda\t{BUILD}/lib/accel/accel-cuda.so\t{BUILD / vendors}\t" in listed
    assert str(planted) not in listed


def test_a_snapshot_of_a_live_machine_holds_nothing_personal(machine):
    process = {"pid": 4121, "used": 100, "name": "/home/alice/venv/bin/python"}
    nvidia.add_cards(machine, [nvidia.Card(nvidia.T4, processes=[process])])
    amd = AmdMachine(machine)
    amd.gpu("0000:03:00.0", serial_number="c0ffee")
    amd.simulate()
    home = plant_libraries(machine.directory / "home" / "alice")
    (home / "lib" / "libamdhip64.so.7").unlink()
    env = dict.fromkeys(["HOME", "ROCM_PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "TMPDIR"], home)
    env |= dict.fromkeys(["OCL_ICD_VENDORS", "ACCEL_PLUGIN_PATH", "ZE_ENABLE_ALT_DRIVERS"], home)
    env |= {"ACCEL_LOCK_DIR": home / "locks", "USER": "alice", "API_TOKEN": "hunter2"}
    rename = (
        "import os, socket, sys; socket.sethostname('lab7'); os.execv(sys.argv[1], sys.argv[1:])"
    )
    named = ["unshare", "--uts", sys.executable, "-c", rename]
    machine.run_live([*named, ACCEL_LS, "--snapshot", machine.directory / "out"], env)
    text = files_in(machine.directory / "out")
    assert "/home/user/" in text and "4121" in text
    secrets = "alice", "lab7", "c0ffee", "hunter2"
    assert [line for line in text.splitlines() if any(word in line for word in secrets)] == []
