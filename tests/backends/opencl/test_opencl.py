"""The probe, through the real ICD loader, on the simulated driver."""

import pytest

from support.machine import code_of
from support.npus import files_in
from support.opencl import ACCELERATOR, CPU, device, install_icd, vendors_directory

A, B = "0000:3b:00.0", "0001:c1:00.0"
UUID = "8932f937-d72c-4106-c12f-20bd9faed9f6"
OTHER_UUID = "00000000-0000-0000-0000-000000000001"
OUT_OF_HOST_MEMORY = -6


def listed(machine, *fields, **options):
    devices = machine.devices(live=True, **options)
    devices.sort(key=lambda entry: entry["device_index"])
    return [tuple(entry[field] for field in fields) for entry in devices]


def test_a_device_is_described(machine):
    install_icd(machine, [device("  Acme 9000 ")])
    (entry,) = machine.devices(live=True)
    expected = {
        "id": "opencl:0",
        "backend": "opencl",
        "kind": "gpu",
        "name": "Acme 9000",
        "vendor": None,
        "state": "ready",
        "device_index": 0,
        "group_id": None,
        "memory_total": 8 << 30,
        "memory_free": None,
        "integrated": False,
        "compute_units": 24,
        "shared_memory_per_block": 48 << 10,
        "driver_version": "1.2.3",
        "runtime_version": "OpenCL 3.0 Acme",
        "properties": {"platform": "Platform 0", "platform_index": "0", "index_in_platform": "0"},
    }
    assert {key: entry[key] for key in expected} == expected
    recorded = files_in(machine.assert_snapshot_replays(live=True))
    assert str(machine.sim_dir) not in recorded


def test_kinds_and_vendors(machine):
    cpu = device(type=CPU, vendor="AuthenticAMD", vendor_id=0x8086)
    other_cpu = device(type=CPU | 1, vendor="Cavium", vendor_id=0x8086)
    mesa = device(vendor="Mesa", vendor_id=0x1002)
    install_icd(machine, [cpu, other_cpu, mesa, device(type=ACCELERATOR, vendor="Intel(R) Corp")])
    assert listed(machine, "kind", "vendor") == [
        ("cpu", "amd"),
        ("cpu", None),
        ("gpu", "amd"),
        ("npu", "intel"),
    ]


def test_vendor_queries_give_the_architecture(machine):
    nvidia = device("RTX", nvidia_pci=A, nv_major=8, nv_minor=9, nv_warp_size=32)
    amd = device("gfx90a:sramecc+:xnack-", amd_pci=B, amd_board="MI210", amd_wavefront=64)
    install_icd(machine, [nvidia, amd])
    assert listed(machine, "name", "arch", "warp_size") == [
        ("RTX", "sm_89", 32),
        ("MI210", "gfx90a", 64),
    ]


@pytest.mark.parametrize(
    ("identity", "vendor_id", "expected"),
    [
        ({"pci": B}, 0x1234, f"pci:{B}"),
        ({"pci": "0000:00:00.0"}, 0x1234, "opencl:0"),
        ({"pci": "0000:100:00.0"}, 0x1234, "opencl:0"),
        ({"pci": B, "pci_bus_info": "01"}, 0x1234, "opencl:0"),
        ({"nvidia_pci": "0002:c1:03.1"}, 0x10DE, "pci:0002:c1:03.1"),
        ({"nvidia_pci": B, "nv_domain": None}, 0x10DE, f"pci:{B}"),
        ({"amd_pci": B}, 0x1002, f"pci:{B}"),
        ({"amd_pci": B}, 0x1234, "opencl:0"),
        ({"uuid": UUID}, 0x1234, f"uuid:{UUID}"),
        ({"uuid": "0" * 32}, 0x1234, "opencl:0"),
        ({"uuid": UUID, "extensions": "cl_khr_device_uuid_v2"}, 0x1234, "opencl:0"),
    ],
)
def test_identity(machine, identity, vendor_id, expected):
    machine.pci(B, vendor_id, 1, 0x030000, "theirs")
    install_icd(machine, [device(**identity)])
    assert listed(machine, "id", env={"ACCEL_BACKENDS": "opencl"}) == [(expected,)]


def test_an_address_without_a_domain_is_not_guessed(machine):
    for address in ("0001:00:00.0", "0002:00:00.0"):
        machine.pci(address, 0x1002, 0x740F, 0x038000)
    install_icd(machine, [device(amd_pci="0002:00:00.0")])
    assert listed(machine, "pci", env={"ACCEL_BACKENDS": "opencl"}) == [(None,)]


def test_what_two_devices_share_is_no_identity(machine):
    install_icd(
        machine,
        [
            *[device(uuid=UUID)] * 2,
            device(uuid=UUID, pci=A),
            device(pci=B),
            device(pci=B, uuid=OTHER_UUID),
        ],
    )
    assert listed(machine, "id", "uuid", "pci") == [
        ("opencl:0", None, None),
        ("opencl:1", None, None),
        (f"pci:{A}", None, A),
        ("opencl:3", None, None),
        (f"uuid:{OTHER_UUID}", OTHER_UUID, None),
    ]


def test_one_card_on_two_platforms_is_never_merged_with_itself(machine):
    install_icd(machine, [device(pci=A)], [device(pci=A)])
    assert listed(machine, "id", "pci") == [("opencl:0", A), ("opencl:1", A)]


@pytest.mark.parametrize("cards", [[], [A], [A, B]])
def test_a_device_with_no_identity_keeps_its_id_when_a_mask_takes_cards_away(machine, cards):
    install_icd(machine, [device(pci=address) for address in cards], [device(type=CPU)])
    assert listed(machine, "id") == [("opencl:0",), *[(f"pci:{address}",) for address in cards]]


def test_a_failing_platform_costs_only_itself(machine):
    install_icd(machine, OUT_OF_HOST_MEMORY, [], [device("first"), device("second")])
    assert listed(machine, "id", "name") == [("opencl:0", "first"), ("opencl:1", "second")]
    message = machine.backend("opencl", live=True)["message"]
    assert "Platform 0" in message
    assert "-6" in message
    assert "Platform 1" not in message


def test_a_failing_query_costs_only_its_field(machine):
    mute = dict.fromkeys(
        ["vendor", "extensions", "available", "unified", "version", "local_memory"]
    )
    install_icd(machine, [device(None, compute_units=0, memory=2**64 - 1, **mute), device()])
    fields = ("state", "compute_units", "memory_total", "integrated", "driver_version")
    assert listed(machine, *fields) == [
        ("ready", None, None, None, "1.2.3"),
        ("ready", 24, 8 << 30, False, "1.2.3"),
    ]


def test_a_device_of_no_type_keeps_its_place_in_the_count(machine):
    install_icd(machine, [device(type=None), device()])
    assert listed(machine, "id") == [("opencl:1",)]
    assert "device 0 of platform 0" in machine.backend("opencl", live=True)["message"]


def test_an_unavailable_device_is_failed(machine):
    install_icd(machine, [device(available=0), device()])
    assert [code_of(entry) for entry in machine.devices(live=True)] == ["device-lost", None]


@pytest.mark.parametrize(
    ("function", "action", "result"),
    [
        ("clIcdGetPlatformIDsKHR", "crash", "crash"),
        ("clIcdGetPlatformIDsKHR", "exit 0", "crash"),
        ("clIcdGetPlatformIDsKHR", "hang", "timeout"),
    ],
)
def test_a_driver_that_dies_or_hangs_costs_only_opencl(machine, function, action, result):
    install_icd(machine, [device()]).plant(function, action)
    deadline = 1 if action == "hang" else 30
    listing = machine.listing(live=True, env={"ACCEL_PROBE_TIMEOUT": deadline})
    assert [entry["id"] for entry in listing["devices"]] == ["cpu:0"]
    assert {b["name"]: b["probe"] for b in listing["backends"]}["opencl"] == result


@pytest.mark.parametrize("action", ["crash", "hang"])
def test_a_device_that_does_not_answer_leaves_the_others_their_numbers(machine, action):
    install_icd(machine, [device("First"), device(faulty="extensions"), device("Last")])
    machine.plant("faulty_call", action)
    env = {"ACCEL_PROBE_TIMEOUT": 4 if action == "hang" else 30}
    listing = machine.listing(live=True, env=env)
    found = [(d["id"], d["name"], d["state"]) for d in listing["devices"] if d["kind"] == "gpu"]
    assert found == [("opencl:0", "First", "ready"), ("opencl:2", "Last", "ready")]
    (backend,) = [b for b in listing["backends"] if b["name"] == "opencl"]
    assert backend["message"] == "device 1 of platform 0 hung or crashed the probe"


def test_a_platform_of_silent_devices_takes_no_number_from_an_anonymous_one(machine):
    install_icd(machine, [device(pci=A, faulty="type")], [device("Sound")])
    machine.plant("faulty_call", "crash")
    machine.env["OCL_ICD_PLATFORM_SORT"] = "none"
    assert listed(machine, "id", "name") == [("opencl:0", "Sound")]


def test_a_device_that_crashes_after_telling_its_identity_fails_alone(machine):
    install_icd(machine, [device(pci=A, faulty="memory"), device(pci=B)])
    machine.plant("faulty_call", "crash")
    failed, sound = machine.devices(live=True)
    assert (failed["pci"], code_of(failed)) == (A, "probe-crash")
    assert (sound["pci"], sound["state"]) == (B, "ready")


def test_a_talkative_driver_does_not_reach_the_listing(machine):
    install_icd(machine, [device()]).plant("clGetDeviceIDs", "print")
    assert listed(machine, "id") == [("opencl:0",)]


def test_a_scan_loads_no_driver(machine):
    assert install_icd(machine, [device()]).devices("--no-probe", live=True) == []
    assert machine.calls() == []


def test_no_helper_starts_without_a_driver(machine):
    directory = vendors_directory(machine)
    (directory / "README").touch()
    assert machine.backend("opencl", live=True)["probe"] == "not-run"
    (directory / "gone.icd").write_text("libgone.so\n")
    backend = machine.backend("opencl", live=True)
    assert (backend["probe"], backend["device_count"]) == ("done", 0)
    assert "no installed OpenCL driver" in backend["message"]


def test_the_loaders_other_ways_to_name_a_driver(machine):
    directory = vendors_directory(install_icd(machine, [device()]))
    for env in (
        {"OCL_ICD_VENDORS": directory / "sim.icd"},
        {"OCL_ICD_VENDORS": "sim.icd", "OPENCL_VENDOR_PATH": directory},
        {"OCL_ICD_VENDORS": "", "OPENCL_VENDOR_PATH": directory},
    ):
        assert listed(machine, "name", env=env) == [("Acme GPU",)]
