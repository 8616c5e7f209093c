"""A card that another backend has is a second route of that entry, and obeys its mask."""

import pytest

from support.amd import AmdMachine
from support.intel import B580, MAX, Intel
from support.machine import code_of
from support.nvidia import A100, add_cards
from support.opencl import CPU, device, install_icd

A, B = "0000:c3:00.0", "0000:03:00.0"


def routes(machine, **options):
    return {
        entry["id"]: [f"{route['backend']}:{route['device_index']}" for route in entry["routes"]]
        for entry in machine.devices(live=True, **options)
    }


@pytest.mark.parametrize(
    "identity",
    [
        lambda card: {"uuid": card.uuid},
        lambda card: {"pci": card.pci},
        lambda card: {"nvidia_pci": card.pci, "nv_domain": None},
    ],
    ids=["uuid", "address", "address-without-domain"],
)
def test_cards_are_joined_by_identity_not_by_name_or_position(machine, identity):
    first, second = add_cards(machine, [A100] * 2)
    cards = [device(A100["name"], **identity(card)) for card in (second, first)]
    install_icd(machine, cards, [device(A100["name"], type=CPU)])
    assert routes(machine) == {
        first.id: ["cuda:0", "opencl:2"],
        second.id: ["cuda:1", "opencl:1"],
        "opencl:0": ["opencl:0"],
    }


def test_a_route_is_selected_by_its_own_number_and_changes_no_field(machine):
    first, second = add_cards(machine, [A100] * 2)
    before = machine.devices(live=True)
    install_icd(machine, [device(uuid=card.uuid) for card in (second, first)])
    after = machine.devices(live=True)
    assert [entry | {"routes": None} for entry in after] == [
        entry | {"routes": None} for entry in before
    ]
    assert machine.select("opencl:0", live=True) == [second.id]
    assert machine.select("gpu", live=True) == [first.id, second.id]
    assert machine.backend("opencl", live=True)["device_count"] == 2
    machine.assert_snapshot_replays(live=True)


def test_a_driver_that_ignores_the_mask_does_not_bring_a_card_back(machine):
    amd = AmdMachine(machine)
    amd.gpu(A)
    amd.gpu(B)
    amd.simulate()
    install_icd(machine, [device(pci=A), device(pci=B)])
    machine.env["HIP_VISIBLE_DEVICES"] = 1
    listed = machine.devices(live=True)
    assert [(entry["pci"], code_of(entry)) for entry in listed] == [(A, "masked"), (B, None)]
    assert machine.select("opencl", live=True) == [f"pci:{B}"]
    refusal = machine.ls("--select", "opencl:0", live=True, status=1)
    assert "HIP_VISIBLE_DEVICES=1" in refusal.stderr


def test_a_driver_that_obeys_the_mask_leaves_the_hidden_card_no_route(machine):
    first, second = add_cards(machine, [A100] * 2)
    install_icd(machine, [device(uuid=second.uuid)])
    assert routes(machine, env={"CUDA_VISIBLE_DEVICES": 1}) == {
        first.id: ["cuda:None"],
        second.id: ["cuda:0", "opencl:0"],
    }


def test_two_platforms_are_two_routes_of_one_card(machine):
    amd = AmdMachine(machine)
    amd.gpu(A)
    amd.simulate()
    install_icd(machine, [device(amd_pci=A)], [device(pci=A)])
    assert routes(machine) == {f"pci:{A}": ["hip:0", "opencl:0", "opencl:1"]}


@pytest.mark.parametrize("shown", [[0, 1, 2, 3], [0], [3, 1]])
def test_amd_partitions_are_told_by_the_function(machine, shown):
    amd = AmdMachine(machine)
    amd.partitions(A, 4, current_compute_partition="QPX")
    amd.gpu(B, current_compute_partition="SPX")
    amd.simulate()
    addresses = [f"{A[:-1]}{partition}" for partition in shown]
    install_icd(machine, [device(amd_pci=address) for address in (*addresses, B)])
    expected = {f"pci:{A}/{partition}": [f"hip:{partition}"] for partition in range(4)}
    for index, partition in enumerate(shown):
        expected[f"pci:{A}/{partition}"].append(f"opencl:{index}")
    assert routes(machine) == expected | {f"pci:{B}": ["hip:4", f"opencl:{len(shown)}"]}


def test_tiles_are_joined_by_uuid_and_never_listed_twice(machine):
    intel = Intel(machine).install()
    intel.gpu(MAX, A, tiles=2)
    intel.simulate()
    tiles = intel.devices(live=True)
    install_icd(machine, [device(pci=A, uuid=tile["uuid"]) for tile in reversed(tiles)])
    assert routes(machine) == {
        f"pci:{A}/0": ["level_zero:0", "opencl:1"],
        f"pci:{A}/1": ["level_zero:1", "opencl:0"],
    }
    install_icd(machine, [device(pci=A, uuid=digit * 32) for digit in "12"])
    assert routes(machine) == {f"pci:{A}/0": ["level_zero:0"], f"pci:{A}/1": ["level_zero:1"]}


def test_a_card_whose_own_runtime_is_missing_still_has_its_route(machine):
    Intel(machine).gpu(B580, A)
    install_icd(machine, [device(pci=A)])
    assert routes(machine)[f"pci:{A}"][1:] == ["opencl:0"]
    assert machine.select("opencl", live=True) == [f"pci:{A}"]


def test_no_driver_is_loaded_while_a_gpu_sleeps(machine):
    (card,) = add_cards(machine, [A100])
    machine.write(f"{card.directory}/power/runtime_status", "suspended")
    install_icd(machine, [device(uuid=card.uuid)])
    assert machine.backend("opencl", live=True)["probe"] == "asleep"
    assert machine.calls() == []
    assert machine.backend("opencl", "--wake", live=True)["device_count"] == 1


def test_a_crashing_driver_costs_a_card_only_its_route(machine):
    (card,) = add_cards(machine, [A100])
    install_icd(machine, [device(uuid=card.uuid)]).plant("clGetDeviceIDs", "crash")
    (entry,) = machine.devices(live=True)
    assert (entry["state"], len(entry["routes"])) == ("ready", 1)
