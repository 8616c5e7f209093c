"""The probe, against the simulated libcuda and NVML. Any misuse of either fails the test."""

import shutil

import pytest

from support import nvidia
from support.machine import code_of, parse_listing, run
from support.nvidia import (
    A100,
    GB10,
    H100,
    MIB,
    ORIN,
    P400,
    PROC,
    RTX_3080,
    T4,
    VENDOR,
    Card,
    add_cards,
    column,
    mixed_server,
)
from support.paths import ACCEL_LS

MASK = "CUDA_VISIBLE_DEVICES"


def probe(machine, *arguments, **env):
    return machine.devices(*arguments, env=env, live=True)


def codes(devices):
    return [code_of(device) for device in devices]


def test_a_snapshot_remembers_the_order_for_other_masks(machine):
    mixed_server(machine)
    assert column(probe(machine), "device_index") == [2, 3, 4, 5, 0, 1]
    machine.root = machine.assert_snapshot_replays(live=True)
    devices = machine.devices(env={MASK: "1,2"})
    assert column(devices, "device_index") == [1, None, None, None, None, 0]
    devices = machine.devices(env={"CUDA_DEVICE_ORDER": "PCI_BUS_ID"})
    assert column(devices, "device_index") == list(range(6))


def test_cuda_corrects_the_assumed_order_of_identical_cards(machine):
    add_cards(machine, [A100, A100 | {"speed": 9}])
    devices = probe(machine, **{MASK: "0"})
    assert codes(devices) == ["masked", None]
    assert column(devices, "unmasked_index") == [None, 0]


def test_the_driver_api_alone(machine):
    add_cards(machine, [T4, H100], libraries=["cuda"])
    shutil.rmtree(machine.path(PROC))
    devices = probe(machine)
    assert column(devices, "device_index") == [1, 0]
    assert column(devices, "uuid") == [nvidia.make_uuid("GPU", n) for n in range(2)]
    assert (devices[0]["memory_total"], devices[0]["memory_free"]) == ((15360 - 388) * MIB, None)
    assert "libnvidia-ml.so.1" in machine.backend("cuda", live=True)["message"]


def test_nvml_alone(machine):
    add_cards(machine, [T4, H100], libraries=["nvml"])
    devices = probe(machine)
    assert codes(devices) == ["library-missing"] * 2
    assert column(devices, "device_index") == [None, None]
    assert (devices[1]["memory_total"], devices[1]["runtime_version"]) == (81559 * MIB, "12.2")


def test_no_library_is_loaded_without_hardware_or_for_a_sleeping_card(machine):
    nvidia.use_simulators(machine)
    assert probe(machine) == []
    (card,) = add_cards(machine, [RTX_3080])
    machine.write(f"{card.directory}/power/runtime_status", "suspended")
    assert (codes(probe(machine)), machine.calls()) == ([None], [])
    assert probe(machine, "--wake")[0]["uuid"] == card.uuid


def test_a_replay_under_another_mask_can_be_recorded_again(machine, tmp_path):
    nvidia.mixed_server(machine)
    first = machine.assert_snapshot_replays({"CUDA_VISIBLE_DEVICES": "0"}, live=True)
    env = {"CUDA_VISIBLE_DEVICES": "1", "CUDA_DEVICE_ORDER": "PCI_BUS_ID"}
    run([ACCEL_LS, "--root", first, "--snapshot", tmp_path / "again"], env)
    listing = parse_listing(run([ACCEL_LS, "--json", "--root", tmp_path / "again"]).stdout)
    cards = [device for device in listing["devices"] if device["backend"] == "cuda"]
    assert nvidia.column(cards, "device_index") == [None, 0] + [None] * 4
    assert cards[1]["memory_total"] is not None


def test_nvml_holds_the_cards_from_the_first_question_to_the_last_and_no_longer(machine):
    add_cards(machine, [T4])
    probe(machine)
    calls = machine.calls()
    starts = calls.count("nvmlInit_v2")
    assert calls.count("nvmlShutdown") == starts > 0
    assert calls[-starts:] == ["nvmlShutdown"] * starts


@pytest.mark.parametrize(
    ("result", "code", "advice"),
    [
        (34, "library-stub", "LD_LIBRARY_PATH"),
        (100, "init-failed", "dmesg"),
        (304, "init-failed", "seccomp"),
        (802, "system-not-ready", "nvidia-fabricmanager"),
        (803, "version-mismatch", "reboot"),
        (804, "version-mismatch", "compat"),
        (805, "init-failed", "nvidia-cuda-mps-control"),
        (999, "init-failed", "nvidia_uvm"),
        (12345, "init-failed", "dmesg"),
    ],
)
def test_each_failure_of_cuinit_has_a_remedy(machine, result, code, advice):
    add_cards(machine, [T4])
    machine.plant("cuInit", f"error {result}")
    (device,) = probe(machine)
    assert (code_of(device), device["group_id"], device["device_index"]) == (code, 0, None)
    assert advice in device["reason"]["remedy"]


@pytest.mark.parametrize(("result", "code"), [(100, "init-failed"), (803, "version-mismatch")])
def test_the_mask_is_not_blamed_for_a_failure(machine, result, code):
    add_cards(machine, [T4, T4])
    machine.plant("cuInit", f"error {result}")
    assert codes(probe(machine, **{MASK: "1"})) == ["masked", code]


def test_the_mask_is_not_blamed_for_a_card_that_it_names(machine):
    cards = add_cards(machine, [T4, T4 | {"uncounted": 1}, T4])
    assert codes(probe(machine)) == [None, "not-counted", None]
    mask = f"{cards[0].uuid},{cards[1].uuid}"
    assert codes(probe(machine, **{MASK: mask})) == [None, "not-counted", "masked"]


@pytest.mark.parametrize(("result", "env"), [(999, {}), (100, {MASK: "0"})])
def test_the_probe_settles_whether_missing_nodes_get_made(machine, result, env):
    add_cards(machine, [T4])
    machine.path("dev/nvidia-uvm").unlink()
    assert codes(probe(machine, **env)) == [None]
    machine.plant("cuInit", f"error {result}")
    (device,) = probe(machine, **env)
    assert code_of(device) == "node-missing"
    assert "/dev/nvidia-uvm" in device["reason"]["message"]


def test_a_library_that_will_not_load(machine):
    add_cards(machine, [T4], libraries=())
    machine.write("opt/libcuda.so.1", "not a library")
    machine.add_library_path(machine.path("opt"))
    assert codes(probe(machine)) == ["library-broken"]


@pytest.mark.parametrize(
    ("error", "code"),
    [(15, "device-lost"), (16, "device-lost"), (4, "node-permission"), (999, "device-error")],
)
def test_one_bad_card_among_healthy_ones(machine, error, code):
    add_cards(machine, [A100, A100 | {"nvml_error": error}, A100])
    devices = probe(machine)
    assert codes(devices) == [None, code, None]
    assert column(devices, "group_id") == [0, 1, 2]
    assert column(devices, "device_index") == [0, None, 1]


@pytest.mark.parametrize(("width", "code"), [(63, "device-lost"), (16, "device-error")])
def test_the_bus_tells_whether_an_unknown_error_is_a_lost_card(machine, width, code):
    _, bad = add_cards(machine, [A100, A100 | {"nvml_error": 999}])
    machine.write(f"{bad.directory}/current_link_width", width)
    assert codes(probe(machine)) == [None, code]
    machine.assert_snapshot_replays(live=True)


@pytest.mark.parametrize(
    "function",
    [
        "nvmlInit_v2",
        "nvmlDeviceGetCount_v2",
        "nvmlDeviceGetHandleByIndex_v2",
        "nvmlDeviceGetUUID",
        "nvmlDeviceGetPciInfo_v3",
        "nvmlDeviceGetMemoryInfo",
        "cuDeviceGetUuid_v2",
        "cuDeviceGetPCIBusId",
        "cuDeviceGetName",
        "cuDeviceGetAttribute",
    ],
)
def test_one_failing_query_leaves_the_cards_usable(machine, function):
    cards = add_cards(machine, [T4, H100])
    machine.plant(function, "error 999")
    assert [(d["id"], d["arch"], d["state"], d["device_index"]) for d in probe(machine)] == [
        (cards[0].id, "sm_75", "ready", 1),
        (cards[1].id, "sm_90", "ready", 0),
    ]


def test_the_probe_tells_which_cards_a_container_without_procfs_has(machine):
    cards = add_cards(machine, [T4, T4])
    shutil.rmtree(machine.path(PROC))
    machine.path("dev/nvidia0").unlink()
    nvidia.write_profile(machine, cards[1:])
    assert {d["id"]: (code_of(d), d["group_id"], d["device_index"]) for d in probe(machine)} == {
        cards[0].id: ("node-missing", None, None),
        cards[1].id: (None, 0, 0),
    }


@pytest.mark.parametrize(
    ("mode", "processes", "code"),
    [
        (0, [{"pid": 4000001}], None),
        (3, [], None),
        (3, [{"pid": 4000001}], "in-use"),
        (3, [{"pid": 4000001, "name": "/usr/bin/nvidia-cuda-mps-server"}], None),
        (2, [], "compute-prohibited"),
    ],
)
def test_compute_modes(machine, mode, processes, code):
    add_cards(machine, [Card(T4 | {"compute_mode": mode}, processes=processes)])
    (device,) = probe(machine)
    assert (code_of(device), device["device_index"]) == (code, 0)


def test_telemetry_and_unsupported_values(machine):
    processes = [{"pid": 4000001, "used": 1005}, {"pid": 4000002}]
    add_cards(machine, [Card(RTX_3080, processes=processes), P400])
    busy, small = probe(machine)
    assert (busy["utilization"], busy["temperature"], busy["power"]) == (65, 27, 142.33)
    assert [(h["pid"], h["memory"]) for h in busy["holders"]] == [
        (4000001, 1005 * MIB),
        (4000002, None),
    ]
    assert (small["power"], small["process_count"]) == (None, 0)

    machine.plant("nvmlDeviceGetTemperatureV", "error 13")
    machine.plant("nvmlDeviceGetUtilizationRates", "error 3")
    machine.plant("nvmlDeviceGetComputeRunningProcesses_v2", "error 3")
    busy, _ = probe(machine)
    assert (busy["temperature"], busy["utilization"], busy["process_count"]) == (27, None, None)


@pytest.mark.parametrize("driver", ["535.54.03", "535.104.05", "580.142"])
def test_a_long_list_of_processes_in_each_record_size(machine, driver):
    pids = list(range(4000000, 4000100))
    add_cards(machine, [Card(T4, processes=[{"pid": pid} for pid in pids])], driver)
    (device,) = probe(machine)
    assert (device["process_count"], column(device["holders"], "pid")) == (100, pids)


def test_unified_memory_comes_from_the_host(machine):
    add_cards(machine, [Card(GB10 | {"total": 64}, pci="000f:01:00.0")])
    (device,) = probe(machine)
    assert (device["integrated"], device["memory_source"]) == (True, "/proc/meminfo")
    assert 0 < device["memory_free"] <= device["memory_total"] == 64 * MIB


def test_jetson_s_uuid_has_no_prefix(machine):
    nvidia.add_jetson(machine)
    uuid = nvidia.make_uuid("GPU", 0).removeprefix("GPU-")
    nvidia.write_profile(machine, [Card(ORIN, pci="0000:00:00.0", uuid=uuid)], "540.4.0")
    nvidia.use_simulators(machine)
    (device,) = probe(machine)
    assert (device["id"], device["pci"], device["uuid"]) == ("platform:17000000.gpu", None, uuid)
    assert (device["state"], device["device_index"], device["compute_units"]) == ("ready", 0, 16)


def test_the_probe_counts_wsl2_s_cards(machine):
    machine.node("dxg")
    cards = nvidia.complete_cards([T4, RTX_3080])
    nvidia.write_profile(machine, cards)
    nvidia.use_simulators(machine)
    devices = probe(machine)
    assert [(d["id"], d["pci"], d["state"]) for d in devices] == [
        (f"uuid:{card.uuid}", None, "ready") for card in cards
    ]
    assert (column(devices, "group_id"), column(devices, "device_index")) == ([0, 1], [1, 0])
    assert column(devices, "process_count") == [None, None]
    machine.assert_snapshot_replays(live=True)


def wire(machine, far_ends):
    """The links that are listed for A100s that have these far ends: a card's place, or text."""
    cards = add_cards(machine, [A100] * len(far_ends))
    for card, ends in zip(cards, far_ends, strict=True):
        words = [cards[end].pci if isinstance(end, int) else end for end in ends]
        card.figures = A100 | {"links": " ".join(words)}
    nvidia.write_profile(machine, cards)
    places = {card.pci: place for place, card in enumerate(cards)}
    return [
        {places[link["peer"]]: link["count"] for link in d["links"] if link["type"] == "nvlink"}
        for d in probe(machine)
    ]


def test_direct_nvlinks(machine):
    assert wire(machine, [[2] * 4, [], [0] * 4]) == [{2: 4}, {}, {0: 4}]


def test_nvlinks_through_switches(machine):
    far_ends = [["switch"] * 12, ["switch"] * 12, ["switch"] * 10, []]
    assert wire(machine, far_ends) == [{1: 12, 2: 10}, {0: 12, 2: 10}, {0: 10, 1: 10}, {}]


def test_an_older_driver_s_switches_are_known_by_their_address(machine):
    machine.pci("0000:c0:00.0", VENDOR, 0x1AF1, 0x068000, driver="nvidia-nvswitch")
    machine.plant("nvmlDeviceGetNvLinkRemoteDeviceType", "error 13")
    assert wire(machine, [["0000:c0:00.0"] * 6] * 2) == [{1: 6}, {0: 6}]
