"""Order and ZE_AFFINITY_MASK: as the scan works them out, and as a driver applies them."""

import re

import pytest

from support.intel import (
    A750,
    B580,
    GPU_DRIVER,
    LOADER,
    MAX,
    METEOR_LAKE,
    NPU_DRIVER,
    UHD_630,
    build_mask_case,
)
from support.machine import code_of
from support.mask_cases import mask_cases

MASK = "ZE_AFFINITY_MASK"
HIERARCHY = "ZE_FLAT_DEVICE_HIERARCHY"
BY_ADDRESS = "ZE_ENABLE_PCI_ID_DEVICE_ORDER"


def in_table_notation(devices):
    cards = sorted({device["pci"] for device in devices})
    visible = [device for device in devices if device["device_index"] is not None]
    visible.sort(key=lambda device: device["device_index"])
    assert [device["device_index"] for device in visible] == list(range(len(visible)))
    for device in devices:
        assert code_of(device) == (None if device in visible else "masked")
    words = []
    for device in visible:
        word = str(cards.index(device["pci"]))
        if device["partition"] is not None:
            word += f".{device['partition']}"
        if tiles := device["properties"].get("visible_tiles"):
            word += f"[{tiles.replace(',', '+')}]"
        words.append(word)
    if words:
        return ",".join(words)
    return "ERROR" if "aborts" in devices[0]["reason"]["message"] else "NONE"


@pytest.mark.parametrize("case", mask_cases("intel"))
def test_table_by_scan(intel, case):
    build_mask_case(intel, case)
    assert in_table_notation(intel.devices(env=case.env)) == case.expected


@pytest.mark.parametrize("case", mask_cases("intel"))
def test_table_by_probe(live, case):
    build_mask_case(live, case)
    live.simulate()
    assert in_table_notation(live.devices(env=case.env, live=True)) == case.expected
    assert "zeInit" in live.machine.calls() or "zeInitDrivers" in live.machine.calls()


@pytest.mark.parametrize("case", mask_cases("intel"))
def test_table_by_probe_where_sysfs_shows_no_tiles(live, case):
    build_mask_case(live, case, shown=False)
    live.simulate()
    found = in_table_notation(live.devices(env=case.env, live=True))
    assert re.sub(r"\[.*?]", "", found) == re.sub(r"\[.*?]", "", case.expected)


@pytest.mark.parametrize(
    "mask, expected",
    [
        ("1,", "1"),
        ("1.", "1"),
        ("010,+1", "1"),
        ("4294967296", "0"),
        ("5.x,0.9.9.9,1", "1"),
        ("0,,1", "ERROR"),
        (" ", "ERROR"),
        ("0.x", "ERROR"),
        ("0.0.0.0", "ERROR"),
        ("99999999999999999999999", "ERROR"),
    ],
)
def test_corners_of_the_grammar(intel, mask, expected):
    intel.gpu(B580)
    intel.gpu(B580)
    assert in_table_notation(intel.devices(env={MASK: mask})) == expected


def test_a_mask_changes_no_group_and_spares_the_npu(intel):
    intel.gpu(METEOR_LAKE)
    intel.gpu(B580)
    intel.npu()
    unmasked = {"04:00.0": 0, "00:02.0": 1, "00:0b.0": 2}
    assert intel.column("device_index") == unmasked
    env = {MASK: "1"}
    assert intel.column("group_id", env=env) == unmasked
    assert intel.column("unmasked_index", env=env) == unmasked
    assert intel.column("device_index", env=env) == {"04:00.0": None, "00:02.0": 0, "00:0b.0": 1}
    assert intel.column("reason", env=env)["04:00.0"]["message"] == f"hidden by {MASK}=1"
    assert intel.machine.backend("level_zero", env=env)["mask"] == f"{MASK}=1"
    assert intel.codes(env={MASK: "none"}) == {
        "04:00.0": "masked",
        "00:02.0": "masked",
        "00:0b.0": None,
    }
    intel.machine.assert_snapshot_replays(env)


def test_the_mask_counts_only_cards_that_open(intel):
    intel.install().gpu(B580, node=None)
    intel.gpu(B580)
    intel.gpu(B580)
    expected = {"03:00.0": "node-missing", "04:00.0": "masked", "05:00.0": None}
    assert intel.codes(env={MASK: "1"}) == expected


def test_a_tile_under_flat_gets_advice(intel):
    intel.gpu(MAX, tiles=2)
    assert f"{HIERARCHY}=COMPOSITE" in intel.devices(env={MASK: "0.1"})[0]["reason"]["remedy"]


def test_the_order_of_two_discrete_families_is_left_to_the_runtime(intel):
    intel.gpu(A750)
    intel.gpu(B580)
    intel.gpu(METEOR_LAKE)
    assert intel.column("device_index") == {"03:00.0": None, "04:00.0": None, "00:02.0": 2}
    assert intel.column("group_id") == {"03:00.0": 0, "04:00.0": 1, "00:02.0": 2}
    assert set(intel.codes().values()) == {None}
    assert intel.column("device_index", env={MASK: "1"})["04:00.0"] == 0


def test_variables_that_reorder_drivers(intel):
    intel.gpu(METEOR_LAKE)
    intel.gpu(B580)
    assert intel.column("group_id", env={BY_ADDRESS: "1"}) == {"00:02.0": 0, "04:00.0": 1}
    assert intel.column("group_id", env={BY_ADDRESS: "true"}) == {"00:02.0": 1, "04:00.0": 0}
    for env in ({BY_ADDRESS: "1"}, {"ZEL_DRIVERS_ORDER": "1,0"}):
        assert set(intel.column("device_index", env=env).values()) == {None}


def test_a_missing_gpu_driver_leaves_the_npus_number_open(intel):
    intel.install(LOADER, NPU_DRIVER).gpu(METEOR_LAKE)
    intel.npu()
    assert intel.column("device_index") == {"00:02.0": 0, "00:0b.0": None}


def test_the_legacy_driver_applies_the_mask_to_its_own_gpus(intel):
    intel.install(LOADER, GPU_DRIVER).gpu(UHD_630)
    intel.gpu(B580)
    assert intel.codes(env={MASK: "0"}) == {"00:02.0": "masked", "04:00.0": None}
    intel.machine.library("libze_intel_gpu_legacy1.so.1")
    assert intel.codes(env={MASK: "0"}) == {"00:02.0": None, "04:00.0": None}
