"""CUDA_VISIBLE_DEVICES and CUDA_DEVICE_ORDER."""

import pytest

from support import nvidia
from support.machine import code_of
from support.mask_cases import mask_cases
from support.nvidia import A100, H100, Card, add_cards, build_mask_case, column, mixed_server

MASK = "CUDA_VISIBLE_DEVICES"
BY_BUS = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID"}


def assert_counts(devices, expected):
    counted = [d for d in devices if d["device_index"] is not None]
    counted.sort(key=lambda device: device["device_index"])
    names = [
        "/".join([str(d["group_id"]), *d["id"].partition("/")[2].split(".")]).rstrip("/")
        for d in counted
    ]
    assert names == ([] if expected in ("NONE", "ERROR") else expected.split(","))
    assert column(counted, "device_index") == list(range(len(counted)))
    for device in devices:
        assert (device["state"] == "hidden") == (device not in counted)


@pytest.mark.parametrize("case", mask_cases("nvidia"))
def test_the_scan_meets_the_table_or_admits_that_it_cannot(machine, case):
    build_mask_case(machine, case, libraries=())
    devices = machine.devices(env=case.env)
    mask = case.env.get(MASK, "")
    if "fastest" in case.machine and case.env != BY_BUS:
        assert {(d["state"], d["device_index"]) for d in devices} == {("ready", None)}
    elif mask.startswith("MIG-") and not mask.startswith("MIG-GPU-"):
        assert {(code_of(d), d["device_index"]) for d in devices} == {("needs-probe", None)}
    else:
        assert_counts(devices, case.expected)


@pytest.mark.parametrize("case", mask_cases("nvidia"))
def test_the_probe_meets_the_table(machine, case):
    build_mask_case(machine, case, libraries=["cuda", "nvml"])
    assert_counts(machine.devices(env=case.env, live=True), case.expected)


@pytest.mark.parametrize("case", [c for c in mask_cases("nvidia") if "mig" in c.values[0].machine])
def test_nvml_alone_meets_the_table_s_mig_rows(machine, case):
    build_mask_case(machine, case, libraries=["nvml"])
    assert_counts(machine.devices(env=case.env, live=True), case.expected)


@pytest.mark.parametrize(
    ("mask", "code"),
    [
        (None, None),
        ("5,4,3,2,1,0", None),
        ("0,1,2,3,4,5,6", None),
        ("4", "needs-probe"),
        ("0,1,2,3,4", "needs-probe"),
        ("-1", "masked"),
        ("", "masked"),
        ("6", "masked"),
        ("1,1", "masked"),
    ],
)
def test_on_mixed_cards_the_scan_says_what_it_can_without_the_order(machine, mask, code):
    mixed_server(machine, libraries=())
    devices = machine.devices(env={} if mask is None else {MASK: mask})
    assert [(code_of(d), d["device_index"]) for d in devices] == [(code, None)] * 6
    assert column(devices, "group_id") == list(range(6))
    assert column(devices, "unmasked_index") == [None] * 6


def test_uuids_need_no_order(machine):
    cards = mixed_server(machine, libraries=())
    devices = machine.devices(env={MASK: f"{cards[5].uuid},{cards[1].uuid[:12]}"})
    assert column(devices, "device_index") == [None, 1, None, None, None, 0]


def test_bus_order_numbers_mixed_cards(machine):
    mixed_server(machine, libraries=())
    env = BY_BUS | {MASK: "4"}
    devices = machine.devices(env=env)
    assert column(devices, "device_index") == [None] * 4 + [0, None]
    assert column(devices, "unmasked_index") == list(range(6))
    assert devices[0]["reason"]["message"] == f"hidden by {MASK}=4"
    assert machine.backend("cuda", env=env)["mask"] == f"{MASK}=4 CUDA_DEVICE_ORDER=PCI_BUS_ID"
    machine.assert_snapshot_replays(env)


def test_bus_order_compares_domains_as_numbers(machine):
    add_cards(machine, [Card(A100, "f000:00:00.0"), Card(H100, "10000:00:00.0")], libraries=())
    assert column(machine.devices(env=BY_BUS), "device_index") == [0, 1]


def test_a_uuid_that_could_be_an_unidentified_card_s_leaves_the_rest_in_doubt(machine):
    cards = add_cards(machine, [A100] * 4, libraries=())
    nvidia.write_information(machine, cards[1], **{"GPU UUID": "GPU-????????"})
    devices = machine.devices(env={MASK: ",".join(card.uuid for card in cards[:3])})
    assert [code_of(d) for d in devices] == [None, "needs-probe", "needs-probe", "masked"]
    assert column(devices, "device_index") == [0, None, None, None]


@pytest.mark.parametrize("value", ["void", "none", "1"])
def test_nvidia_visible_devices_is_no_mask(machine, value):
    add_cards(machine, [A100] * 2, libraries=())
    devices = machine.devices(env={"NVIDIA_VISIBLE_DEVICES": value})
    assert column(devices, "device_index") == [0, 1]


@pytest.mark.parametrize("mask", ["9" * 40, "," * 5000, "GPU-", "MIG-", "MIG-GPU-//", "%s%n", " "])
def test_nonsense_hides_everything(machine, mask):
    add_cards(machine, [A100] * 2, libraries=())
    assert column(machine.devices(env={MASK: mask}), "state") == ["hidden"] * 2
