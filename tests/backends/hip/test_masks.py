"""The mask chain and the architecture override, as the scan predicts them."""

import shutil

import pytest

from support.amd import (
    KFD,
    RX6900XT,
    AmdMachine,
    assert_fields,
    build_mask_case,
    by_id,
    expected_addresses,
    in_hip_order,
)
from support.machine import code_of
from support.mask_cases import mask_cases

A, B = "0000:03:00.0", "0000:43:00.0"


def two_cards(amd):
    return amd.gpu(A, RX6900XT, unique_id=0xA << 60), amd.gpu(B, RX6900XT, unique_id=0xB << 60)


@pytest.mark.parametrize("case", mask_cases("amd"))
def test_the_table(machine, case):
    amd = build_mask_case(machine, case)
    devices = machine.devices(env=case.env)
    assert in_hip_order(devices) == expected_addresses(amd, case)
    for device in devices:
        assert (device["state"] == "ready") == (device["device_index"] is not None)
    reachable = [node.pci for node in amd.nodes if node.number not in amd.unreachable]
    groups = {d["pci"]: d["group_id"] for d in devices if d["group_id"] is not None}
    assert groups == {pci: group for group, pci in enumerate(reachable)}


def test_the_reason_names_the_mask_that_hid_the_card(machine, amd):
    two_cards(amd)
    env = {"ROCR_VISIBLE_DEVICES": "1", "CUDA_VISIBLE_DEVICES": "1"}
    devices = by_id(machine.devices(env=env))
    assert devices["03:00.0"]["reason"]["message"] == "hidden by ROCR_VISIBLE_DEVICES=1"
    assert devices["43:00.0"]["reason"]["message"].startswith("hidden by CUDA_VISIBLE_DEVICES=1,")
    assert_fields(devices["43:00.0"], state="hidden", unmasked_index=1)
    mask = machine.backend("hip", env=env)["mask"]
    assert mask == "ROCR_VISIBLE_DEVICES=1 CUDA_VISIBLE_DEVICES=1"
    assert machine.backend("hip")["mask"] is None
    machine.assert_snapshot_replays(env)


def test_masks_count_partitions(machine, amd):
    amd.partitions(A, 4)
    amd.partitions(B, 4)
    devices = machine.devices(env={"ROCR_VISIBLE_DEVICES": "6,0x1"})
    assert in_hip_order(devices, "id") == [f"pci:{B}/2", f"pci:{A}/1"]


@pytest.mark.parametrize(
    ("version", "value", "expected"),
    [
        ("5.4.50403", "", [A, B]),
        ("5.5.50500", "", []),
        ("5", "", []),
        ("6", '""', [A, B]),
        ("5", "GPU-b", []),
        ("6.1.60102", "GPU-b", []),
        ("6.2.60200", "GPU-b", [B]),
        ("6", "GPU-b", [B]),
        ("7.0.70000", "GPU-b", [B]),
    ],
)
def test_the_installed_release_sets_the_grammar(machine, version, value, expected):
    two_cards(AmdMachine(machine, f"libamdhip64.so.{version}"))
    assert in_hip_order(machine.devices(env={"HIP_VISIBLE_DEVICES": value})) == expected


@pytest.mark.parametrize(
    ("value", "codes"),
    [
        ("1,0", [None, None]),
        ("-1", ["masked", "masked"]),
        ("0", ["needs-probe", "needs-probe"]),
        ("GPU-b", ["masked", None]),
    ],
)
def test_without_kfd_the_order_is_not_guessed(machine, amd, value, codes):
    two_cards(amd)
    for node in amd.nodes:
        machine.write(f"{node.card}/unique_id", f"{node.properties['unique_id']:016x}")
    shutil.rmtree(machine.path(KFD))
    devices = machine.devices(env={"ROCR_VISIBLE_DEVICES": value})
    assert {d["pci"]: code_of(d) for d in devices} == dict(zip((A, B), codes, strict=True))
    assert in_hip_order(devices) == []


def test_an_override_changes_the_architecture(machine, amd):
    two_cards(amd)
    env = {"HSA_OVERRIDE_GFX_VERSION": "11.0.0", "HSA_OVERRIDE_GFX_VERSION_2": "9.0.10"}
    devices = machine.devices(env=env)
    assert in_hip_order(devices, "arch") == ["gfx1100", "gfx90a"]
    assert [d["properties"]["hardware_arch"] for d in devices] == ["gfx1030"] * 2
    machine.assert_snapshot_replays(env)


def test_an_override_counts_only_the_nodes_within_reach(machine, amd):
    amd.deny(two_cards(amd)[0])
    devices = machine.devices(env={"HSA_OVERRIDE_GFX_VERSION_1": "11.0.0"})
    assert in_hip_order(devices, "arch") == ["gfx1100"]


@pytest.mark.parametrize("value", ["", "10.3", "10.3.0 ", "64.0.0"])
def test_one_malformed_override_fails_every_card(machine, amd, value):
    two_cards(amd)
    devices = machine.devices(env={"HSA_OVERRIDE_GFX_VERSION_2": value})
    assert [code_of(d) for d in devices] == ["bad-override"] * 2
    assert f"HSA_OVERRIDE_GFX_VERSION_2={value}" in devices[0]["reason"]["message"]
