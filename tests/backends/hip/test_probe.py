"""The probe, against the simulator."""

import shutil
from dataclasses import replace

import pytest

from support.amd import (
    GIB,
    KFD,
    PHOENIX,
    RX6900XT,
    assert_fields,
    build_mask_case,
    by_id,
    expected_addresses,
    in_hip_order,
)
from support.machine import code_of
from support.mask_cases import mask_cases
from support.paths import SIMULATORS

A, B, C = "0000:c3:00.0", "0000:03:00.0", "0000:83:00.0"
VERSIONS = {6: "6.3.42134", 7: "7.0.42134"}


@pytest.mark.parametrize("major", VERSIONS)
def test_hip_fills_in_what_the_kernel_left_out(machine, amd, major):
    node = amd.gpu("0002:c3:01.0", mem_info_vram_used=GIB)
    node.profile["memory"] = 60 * GIB
    unknown = ("gfx_target_version", "simd_per_cu", "wave_front_size", "lds_size_in_kb")
    amd.change(node, unique_id=None, **dict.fromkeys(unknown))
    amd.simulate(major)
    machine.plant("hipDeviceGetPCIBusId", "error 1")  # so the address comes from the struct too
    (gpu,) = machine.devices(live=True)
    assert_fields(gpu, state="ready", device_index=0, runtime_version=VERSIONS[major])
    assert_fields(gpu, name="AMD Instinct MI210", arch="gfx90a", uuid="GPU-f00d00000002c308")
    assert_fields(gpu, compute_units=104, warp_size=64, shared_memory_per_block=65536)
    assert_fields(gpu, memory_total=60 * GIB, memory_free=59 * GIB, memory_source="hip")
    assert gpu["properties"]["target_id"] == "gfx90a:sramecc+:xnack-"
    machine.assert_snapshot_replays(live=True)


def test_hip_does_not_spoil_what_the_kernel_knows_better(machine, amd):
    amd.gpu(A, PHOENIX, unique_id=0, product_name="Radeon 780M").profile["integrated"] = 0
    amd.simulate()
    (apu,) = machine.devices(live=True)
    assert_fields(apu, name="Radeon 780M", compute_units=12, integrated=True, uuid=None)
    assert apu["properties"]["multiprocessor_count"] == "6"


def test_hip_can_tell_that_a_gpu_is_integrated(machine, amd):
    amd.gpu(A, replace(PHOENIX, device_id=0x1FFF, gfx_version=130500))
    amd.simulate(7)
    assert machine.devices("--no-probe", live=True)[0]["integrated"] is False
    assert machine.devices(live=True)[0]["integrated"] is True


@pytest.mark.parametrize("case", mask_cases("amd"))
def test_the_mask_table(machine, case):
    amd = build_mask_case(machine, case)
    amd.simulate()
    devices = machine.devices(env=case.env, live=True)
    assert "hipInit" in machine.calls()
    assert in_hip_order(devices) == expected_addresses(amd, case)
    assert {code_of(d) for d in devices} <= {None, "masked", "node-missing", "bad-override"}


@pytest.mark.parametrize("major", VERSIONS)
def test_partitions_with_one_uuid_are_joined_to_their_own_entries(machine, amd, major):
    for node in amd.partitions(A, 4) + amd.partitions(B, 4):
        node.profile["name"] = f"node {node.number}"
    amd.simulate(major)
    env = {"ROCR_VISIBLE_DEVICES": "6,3,4,1", "HIP_VISIBLE_DEVICES": "1,0,2"}
    devices = machine.devices(env=env, live=True)
    assert len(devices) == 8
    assert in_hip_order(devices, "id") == [f"pci:{A}/3", f"pci:{B}/2", f"pci:{B}/0"]
    assert in_hip_order(devices, "name") == ["node 4", "node 7", "node 5"]
    machine.assert_snapshot_replays(env, live=True)


def test_a_gpu_that_rocr_drops_shifts_the_others(machine, amd):
    amd.gpu(A, PHOENIX).profile["unknown_isa"] = 1
    amd.gpu(B)
    amd.gpu(C)
    amd.simulate()
    devices = by_id(machine.devices(live=True))
    assert code_of(devices["c3:00.0"]) == "runtime-refused"
    assert_fields(devices["03:00.0"], device_index=0, unmasked_index=0, group_id=1)

    devices = by_id(machine.devices(env={"HIP_VISIBLE_DEVICES": "1"}, live=True))
    assert code_of(devices["03:00.0"]) == "masked"
    assert_fields(devices["83:00.0"], device_index=0, state="ready")


def test_hip_settles_what_an_unreadable_topology_cannot(machine, amd):
    amd.partitions(A, 2)
    amd.gpu(B)
    amd.simulate()
    shutil.rmtree(machine.path(KFD))
    assert [code_of(d) for d in machine.devices("--no-probe", live=True)] == ["needs-probe"] * 2
    devices = machine.devices(live=True)
    assert in_hip_order(devices, "id") == [f"pci:{A}/0", f"pci:{A}/1", f"pci:{B}"]
    assert in_hip_order(devices, "memory_total") == [96 * GIB, 96 * GIB, 64 * GIB]
    assert in_hip_order(devices, "group_id") == [0, 0, 1]
    assert all(d["state"] == "ready" and d["memory_free"] != 0 for d in devices)


def test_hip_reports_the_override(machine, amd):
    amd.gpu(A, RX6900XT)
    amd.simulate()
    (gpu,) = machine.devices(env={"HSA_OVERRIDE_GFX_VERSION": "11.0.0"}, live=True)
    assert (gpu["arch"], gpu["properties"]["hardware_arch"]) == ("gfx1100", "gfx1030")


@pytest.mark.parametrize(
    ("function", "action", "code", "words"),
    [
        ("hipInit", "error 100", "runtime-refused", "hipErrorNoDevice"),
        ("hipInit", "error 101", "runtime-refused", "hipErrorInvalidDevice"),
        ("hipInit", "error 35", "version-mismatch", "too old"),
        ("hipInit", "error 2", "init-failed", "hipErrorOutOfMemory"),
        ("hipGetDeviceCount", "error 999", "init-failed", "999"),
        ("hipInit", "crash", "probe-crash", ""),
    ],
)
def test_a_runtime_that_does_not_start(machine, amd, function, action, code, words):
    amd.gpu(A)
    amd.card(B, driver="vfio-pci")
    amd.simulate()
    machine.plant(function, action)
    devices = by_id(machine.devices(live=True))
    assert (code_of(devices["c3:00.0"]), code_of(devices["03:00.0"])) == (code, "driver-other")
    assert words in devices["c3:00.0"]["reason"]["message"]
    assert_fields(devices["c3:00.0"], arch="gfx90a", group_id=0)
    machine.assert_snapshot_replays(live=True)


@pytest.mark.parametrize("call", ["GetDevicePropertiesR0600", "DeviceGetUuid", "RuntimeGetVersion"])
def test_one_failing_query_leaves_the_scans_answers(machine, amd, call):
    amd.gpu(A)
    amd.simulate()
    machine.plant(f"hip{call}", "error 1")
    (gpu,) = machine.devices(live=True)
    assert f"hip{call}" in machine.calls()
    assert_fields(gpu, state="ready", device_index=0, arch="gfx90a", uuid="GPU-f00d00000000c300")


def test_the_copy_in_the_process_outranks_a_newer_one(machine, amd, tmp_path):
    amd.gpu(A)
    amd.simulate(7)
    bundled = shutil.copy(SIMULATORS / "hip6" / "libamdhip64.so.6", tmp_path / "libamdhip64.so")
    machine.env |= {"LD_PRELOAD": bundled, "ASAN_OPTIONS": "verify_asan_link_order=0"}
    (gpu,) = machine.devices(live=True)
    assert (gpu["runtime_version"], gpu["properties"]["library_version"]) == (VERSIONS[6], "6")


def test_a_library_that_does_not_load(machine, amd, tmp_path):
    amd.gpu(A)
    (tmp_path / "libamdhip64.so.7").write_text("truncated")
    machine.add_library_path(tmp_path)
    (gpu,) = machine.devices(live=True)
    assert code_of(gpu) == "library-missing"
    assert "cannot be loaded" in gpu["reason"]["message"]
    assert machine.backend("hip", live=True)["message"] == gpu["reason"]["message"]


def test_a_runtime_that_hangs_leaves_the_scans_answers(machine, amd):
    amd.gpu(A)
    amd.simulate()
    machine.plant("hipInit", "hang")
    (gpu,) = machine.devices(env={"ACCEL_PROBE_TIMEOUT": "0.3"}, live=True)
    assert (code_of(gpu), gpu["arch"], gpu["group_id"]) == ("probe-timeout", "gfx90a", 0)


def test_a_sleeping_card_is_probed_only_when_it_is_chosen(machine, amd):
    amd.gpu(A, **{"power/runtime_status": "suspended"})
    amd.simulate()
    assert_fields(machine.devices(live=True)[0], state="ready", device_index=0)
    assert machine.calls() == []
    assert machine.select("hip free>=1G", live=True) == [f"pci:{A}"]


def test_hip_is_not_started_without_a_usable_gpu(machine, amd):
    amd.card(A, driver="vfio-pci")
    amd.simulate()
    assert machine.backend("hip", live=True)["device_count"] == 1
    assert machine.calls() == []


@pytest.mark.parametrize("wsl", [True, False])
def test_under_wsl_only_hip_knows_of_the_gpus(machine, amd, wsl):
    amd.gpu(A, RX6900XT, unique_id=0xAB)
    amd.gpu(B, PHOENIX, unique_id=0).profile["integrated"] = 0  # as librocdxg says of every GPU
    amd.simulate(7)
    for name in ("sys", "dev"):
        shutil.rmtree(machine.path(name))
    machine.mkdir("sys/bus/pci/devices")
    if not wsl:
        assert (machine.devices(live=True), machine.calls()) == ([], [])
        return
    machine.node("dxg")
    assert "WSL2" in machine.backend("hip", "--no-probe", live=True)["message"]
    card, apu = machine.devices(live=True)
    assert_fields(card, id="uuid:GPU-00000000000000ab", pci=None, state="ready", arch="gfx1030")
    assert_fields(card, memory_total=16 * GIB, memory_free=None, group_id=0, device_index=0)
    assert_fields(apu, name=PHOENIX.name, integrated=True, group_id=1, device_index=1)
    assert card["properties"]["platform"] == "wsl2"
    assert machine.select("hip", "-n", "1", live=True) == [card["id"]]
    machine.assert_snapshot_replays(live=True)
