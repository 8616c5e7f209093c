"""The rarer terms of a selector, and the facts that a refusal gives for them."""

import pytest

from support import nvidia
from support.acme import NPU, add_card, buses


@pytest.fixture
def server(machine):
    add_card(machine, 1, numa=0, util=5, arch="a_90")
    add_card(machine, 2, "bolt", numa=1, util=90, arch="b_95")
    add_card(machine, 3, "bolt", kind=NPU)
    return machine


@pytest.mark.parametrize(
    ("selector", "expected"),
    [("kind=NPU", [3]), ("kind=gpu driver=bolt", [2]), ("gpu driver!=bolt", [1])],
)
def test_kinds_and_drivers(server, selector, expected):
    assert buses(server.select(selector)) == expected


def test_a_whole_card_is_no_partition(machine):
    slices = [{"gi": 1, "ci": 0}, {"gi": 2, "ci": 0}]
    cards = [nvidia.Card(nvidia.A100, instances=slices), nvidia.A100]
    split, whole = nvidia.add_cards(machine, cards)
    assert machine.select("cuda partition=1", live=True) == [f"{split.id}/2.0"]
    assert machine.select("cuda !partition>=0", live=True) == [whole.id]


@pytest.mark.parametrize(
    ("selector", "status", "words"),
    [
        ("gpu util<5", 1, "90% busy"),
        ("gpu numa=2", 1, "NUMA node 1"),
        ("gpu arch>a_90", 1, "b_95 cannot be compared with arch>a_90"),
        ("kind=tpu", 2, 'unknown kind "tpu"'),
        ("acme:0-", 2, "the end of the range"),
    ],
)
def test_a_refusal_gives_the_fact(server, selector, status, words):
    assert words in server.ls("--select", selector, status=status).stderr
