"""NVIDIA's own clients against the simulators, and NVIDIA's own libraries against the backend."""

import ctypes
import json
import re

import pytest

from support.machine import code_of, run
from support.nvidia import A100, MIB, T4, Card, add_cards, column, mixed_server
from support.paths import DOWNLOADS, SIMULATORS, SOURCE, require

pytestmark = pytest.mark.integration

CLIENTS = DOWNLOADS / "nvidia-clients" / "bin"
COMPAT = DOWNLOADS / "cuda-compat" / "cuda-compat"
STUBS = DOWNLOADS / "cuda-stubs" / "lib" / "stubs"

NVML_CLIENT = """
import json
from pynvml import *

def describe(card, handle):
    memory = nvmlDeviceGetMemoryInfo(handle, version=nvmlMemory_v2)
    processes = nvmlDeviceGetComputeRunningProcesses(handle)
    return dict(
        group_id=nvmlDeviceGetIndex(card), pci=nvmlDeviceGetPciInfo(card).busId[4:].lower(),
        name=nvmlDeviceGetName(handle), uuid=nvmlDeviceGetUUID(handle),
        memory_total=memory.total, memory_free=memory.free, process_count=len(processes),
        temperature=nvmlDeviceGetTemperatureV(card, NVML_TEMPERATURE_GPU),
    )

def units(card):
    if nvmlDeviceGetMigMode(card)[0] == NVML_DEVICE_MIG_DISABLE:
        yield card
    for slot in range(nvmlDeviceGetMaxMigDeviceCount(card)):
        try:
            yield nvmlDeviceGetMigDeviceHandleByIndex(card, slot)
        except NVMLError_NotFound:
            pass

nvmlInit()
cards = map(nvmlDeviceGetHandleByIndex, range(nvmlDeviceGetCount()))
print(json.dumps([describe(card, unit) for card in cards for unit in units(card)]))
nvmlShutdown()
"""

CUDA_CLIENT = """
import json, uuid
from cuda.bindings import driver

def call(function, *arguments):
    result, *values = function(*arguments)
    assert result == driver.CUresult.CUDA_SUCCESS, result
    return values[0] if values else None

def text(function, device):
    return call(function, 96, device).split(b"\\0")[0].decode()

def describe(ordinal):
    device = call(driver.cuDeviceGet, ordinal)
    units = driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT
    return dict(
        device_index=ordinal, name=text(driver.cuDeviceGetName, device),
        pci=text(driver.cuDeviceGetPCIBusId, device).lower(),
        uuid=f"GPU-{uuid.UUID(bytes=call(driver.cuDeviceGetUuid, device).bytes)}",
        compute_units=call(driver.cuDeviceGetAttribute, units, device),
    )

call(driver.cuInit, 0)
print(json.dumps([describe(ordinal) for ordinal in range(call(driver.cuDeviceGetCount))]))
"""


def ask(machine, program, *arguments, env=None):
    require((CLIENTS / program).exists(), "NVIDIA's Python clients")
    return json.loads(machine.run_live([CLIENTS / program, *arguments], env).stdout)


def assert_agree(theirs, ours):
    assert theirs
    assert theirs == [{key: device[key] for key in theirs[0]} for device in ours]


def test_nvidia_ml_py_sees_the_same_cards_and_instances(machine):
    divided = Card(A100, instances=[{"gi": 3, "ci": 0}, {"gi": 4, "ci": 0}])
    working = Card(A100, processes=[{"pid": 4000001, "used": 50}, {"pid": 4000002}])
    add_cards(machine, [divided, working], driver="580.142")
    assert_agree(ask(machine, "python", "-c", NVML_CLIENT), machine.devices(live=True))


@pytest.mark.parametrize("env", [{}, {"CUDA_VISIBLE_DEVICES": "3,0"}])
def test_cuda_bindings_count_as_we_do(machine, env):
    mixed_server(machine)
    ours = [d for d in machine.devices(env=env, live=True) if d["device_index"] is not None]
    ours.sort(key=lambda device: device["device_index"])
    assert_agree(ask(machine, "python", "-c", CUDA_CLIENT, env=env), ours)


def test_gpustat_sees_the_same_cards(machine):
    mixed_server(machine)
    theirs = [
        {
            "group_id": gpu["index"],
            "uuid": gpu["uuid"],
            "name": gpu["name"],
            "memory_total": gpu["memory.total"] * MIB,
            "temperature": gpu["temperature.gpu"],
            "utilization": gpu["utilization.gpu"],
        }
        for gpu in ask(machine, "gpustat", "--json")["gpus"]
    ]
    assert_agree(theirs, machine.devices(live=True))


@pytest.mark.parametrize(
    ("calls", "complaint"),
    [
        ("cuda.cuDeviceGet(byref(c_int()), 0)", "without a successful cuInit"),
        ("nvml.nvmlDeviceGetCount_v2(byref(c_int()))", "without nvmlInit"),
        (
            "nvml.nvmlInit_v2(); h = c_void_p(); nvml.nvmlDeviceGetHandleByIndex_v2(0, byref(h));"
            "nvml.nvmlDeviceGetMemoryInfo_v2(h, create_string_buffer(40))",
            "struct version",
        ),
    ],
)
def test_the_simulators_object_to_misuse(machine, calls, complaint):
    add_cards(machine, [T4])
    load = "from ctypes import *; cuda = CDLL('libcuda.so.1'); nvml = CDLL('libnvidia-ml.so.1')"
    with pytest.raises(AssertionError, match=complaint):
        machine.run_live(["/usr/bin/python3", "-c", f"{load}; {calls}"])
    assert complaint in (machine.sim_dir / "violations").read_text()


def real_libcuda():
    require((COMPAT / "libcuda.so.1").exists(), "conda-forge's cuda-compat")
    return COMPAT / "libcuda.so.1"


def exports(library):
    listed = run(["nm", "--dynamic", "--defined-only", "--format=just-symbols", library]).stdout
    return {name for name in listed.split() if re.match("(cu|nvml)[A-Z]", name)}


def symbols_that_we_load(prefix="cu"):
    table = (SOURCE / "backends" / "cuda" / "library.h").read_text()
    symbols = re.findall(rf"X\(\w+, ({prefix}\w+),", table)
    assert symbols
    return symbols


def test_the_simulator_exports_nothing_that_the_real_library_lacks():
    simulated = exports(SIMULATORS / "cuda" / "libcuda.so.1")
    assert set(symbols_that_we_load()) <= simulated <= exports(real_libcuda())


def test_we_load_the_version_of_each_symbol_that_its_declaration_means():
    library = ctypes.CDLL(real_libcuda())  # with no cuInit, it opens no device
    # Later releases give these two names to functions with one more parameter.
    releases = {"cuCtxGetDevice": 11040, "cuStreamGetCtx": 11040}
    releases["cuGraphAddKernelNode"] = 11040  # its second version only reads more of its struct
    for symbol in symbols_that_we_load():
        address = resolve(library, symbol, releases.get(symbol, 13000))
        assert address == ctypes.cast(library[symbol], ctypes.c_void_p).value, symbol


def resolve(library, symbol, release):
    address = ctypes.c_void_p()
    base_name = re.sub(r"_v\d$", "", symbol).encode()
    flags = ctypes.c_uint64(0)
    assert library.cuGetProcAddress_v2(base_name, ctypes.byref(address), release, flags, None) == 0
    return address.value


def test_cuda_11_4_had_every_symbol_that_we_cannot_do_without():
    library = ctypes.CDLL(real_libcuda())
    later = {
        symbol
        for symbol in symbols_that_we_load()
        if resolve(library, symbol, 11040) != ctypes.cast(library[symbol], ctypes.c_void_p).value
    }
    assert later == {"cuEventElapsedTime_v2", "cuFuncGetParamInfo"}
    assert not later & exports(SIMULATORS / "cuda-11.4" / "libcuda.so.1")


def test_the_real_library_finds_no_device(machine):
    add_cards(machine, [T4], libraries=())
    machine.add_library_path(real_libcuda().parent)
    machine.env["CUDA_MPS_PIPE_DIRECTORY"] = machine.sim_dir
    (device,) = machine.devices(live=True)
    assert (code_of(device), device["device_index"]) == ("init-failed", None)
    assert "CUDA_ERROR_NO_DEVICE" in device["reason"]["message"]
    assert device["runtime_version"].startswith("13.")


def install_stub(machine, name):
    require((STUBS / name).exists(), "the CUDA toolkit's stubs")
    machine.write(f"opt/{name}.1", (STUBS / name).read_bytes())
    machine.add_library_path(machine.path("opt"))


def test_the_banner_of_nvml_s_stub_stays_out_of_the_listing(machine):
    add_cards(machine, [T4], libraries=["cuda"])
    install_stub(machine, "libnvidia-ml.so")
    (device,) = machine.devices(live=True)
    assert (device["state"], device["device_index"], device["memory_free"]) == ("ready", 0, None)
    assert "nvmlInit failed with error 9" in machine.backend("cuda", live=True)["message"]


def test_every_nvml_symbol_that_we_load_or_simulate_is_real():
    require(STUBS.exists(), "the CUDA toolkit's stubs")
    simulated = exports(SIMULATORS / "nvml" / "libnvidia-ml.so.1")
    assert set(symbols_that_we_load("nvml")) <= simulated <= exports(STUBS / "libnvidia-ml.so")


def test_the_real_stub_is_known_even_outside_its_directory(machine):
    add_cards(machine, [T4], libraries=())
    install_stub(machine, "libcuda.so")
    assert column(machine.devices("--no-probe", live=True), "state") == ["ready"]
    (device,) = machine.devices(live=True)
    assert (code_of(device), device["runtime_version"]) == ("library-stub", None)
    assert str(machine.path("opt/libcuda.so.1")) in device["reason"]["message"]
