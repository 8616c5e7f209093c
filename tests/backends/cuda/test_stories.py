"""What a user of NVIDIA cards does with accel-ls, from start to end."""

import pytest

from support import npus
from support.amd import PHOENIX, AmdMachine
from support.machine import code_of
from support.nvidia import MIB, RTX_3080, T4, Card, add_cards, column, mixed_server

MASK = "CUDA_VISIBLE_DEVICES"
ONLY_CARD_4 = {"CUDA_DEVICE_ORDER": "PCI_BUS_ID", MASK: "4"}


def test_asking_for_a_number_that_the_mask_has_changed(machine):
    cards = mixed_server(machine, libraries=())
    refusal = machine.ls("--select", "cuda:4", env=ONLY_CARD_4, status=1).stderr
    for words in f"{MASK}=4", "cuda:0", "group=4":
        assert words in refusal
    for selector in "cuda:0", "cuda group=4", cards[4].uuid[:12], cards[4].pci:
        assert machine.select(selector, env=ONLY_CARD_4) == [cards[4].id]


@pytest.mark.parametrize("live", [False, True])
def test_a_name_finds_the_card_whatever_the_order(machine, live):
    cards = mixed_server(machine)
    assert machine.select("name~h100", live=live) == [cards[4].id, cards[5].id]
    assert machine.select("name~h100", env=ONLY_CARD_4, live=live) == [cards[4].id]


def test_a_number_on_mixed_cards_is_asked_of_cuda_and_never_guessed(machine):
    cards = mixed_server(machine)
    refusal = machine.ls("--no-probe", "--select", "cuda:0", live=True, status=1).stderr
    assert ("probe" in refusal, machine.calls()) == (True, [])
    assert machine.select("cuda:0,2", live=True) == [cards[4].id, cards[0].id]
    assert machine.select("name~h100", env={MASK: "1,2"}, live=True) == [cards[5].id]


def test_a_laptop_s_discrete_card_wins_over_more_shared_memory(machine):
    (card,) = add_cards(machine, [RTX_3080], libraries=())
    AmdMachine(machine).gpu("0000:c4:00.0", PHOENIX, mem_info_gtt_total=32 << 30)
    chosen = machine.listing("--select", "gpu")["devices"]
    assert [(d["vendor"], d["integrated"]) for d in chosen] == [("nvidia", False), ("amd", True)]
    assert machine.select("gpu", "-n", "1") == [card.id]


def test_choosing_by_what_is_free(machine):
    working = Card(T4 | {"used": 100, "utilization": 90}, processes=[{"pid": 4000001}])
    working, full, empty = add_cards(machine, [working, T4 | {"used": 7000}, T4])
    assert machine.select("cuda", live=True) == [empty.id, full.id, working.id]
    assert machine.select("cuda free>=8G", live=True) == [empty.id, working.id]
    assert machine.select("cuda idle", live=True) == [empty.id, full.id]
    assert machine.select("cuda util>50", live=True) == [working.id]


def test_cuda_0_of_the_mixed_server_is_an_h100(machine):
    cards = mixed_server(machine)
    devices = machine.devices(env={MASK: "0"}, live=True)
    assert [code_of(d) for d in devices] == ["masked"] * 4 + [None, "masked"]
    expected = {
        "id": cards[4].id,
        "name": "NVIDIA H100 80GB HBM3",
        "group_id": 4,
        "device_index": 0,
        "unmasked_index": 0,
        "compute_units": 132,
        "warp_size": 32,
        "shared_memory_per_block": 49152,
        "memory_total": 81559 * MIB,
        "memory_free": (81559 - 551) * MIB,
        "runtime_version": "12.2",
    }
    assert {key: devices[4][key] for key in expected} == expected
    assert devices[0]["memory_total"] == 81920 * MIB
    machine.assert_snapshot_replays({MASK: "0"}, live=True)


@pytest.mark.parametrize(
    ("action", "seconds", "code"), [("hang", 1, "probe-timeout"), ("crash", 50, "probe-crash")]
)
def test_a_driver_that_hangs_or_crashes_costs_only_its_own_answers(machine, action, seconds, code):
    cards = mixed_server(machine)
    npus.memryx_module(machine, "0000:c1:00.0", 0)
    others = machine.devices(env={MASK: "0"}, live=True)[6:]
    assert column(others, "vendor") == ["memryx"]
    machine.plant("cuInit", action)
    devices = machine.devices(env={MASK: "0", "ACCEL_PROBE_TIMEOUT": seconds}, live=True)
    assert [(d["id"], code_of(d)) for d in devices[:6]] == [(card.id, code) for card in cards]
    assert devices[6:] == others
