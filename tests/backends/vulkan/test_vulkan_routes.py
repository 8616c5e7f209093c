"""One card is one entry, whoever offers it, and Vulkan is no way round its vendor's mask."""

import json

import pytest

from support.amd import RX6900XT, AmdMachine
from support.doctor import rebind
from support.intel import B580, Intel
from support.nvidia import A100, add_cards
from support.paths import ACCEL_LS, BUILD
from support.vulkan import INTEGRATED, install_gpu, install_lavapipe, render_node

A, B = "0000:03:00.0", "0000:c3:00.0"
UUID = "12345678-1234-1234-1234-123456789abc"


def routes(machine, *arguments, **options):
    return {
        entry["id"]: [f"{route['backend']}:{route['device_index']}" for route in entry["routes"]]
        for entry in machine.devices(*arguments, live=True, **options)
    }


@pytest.mark.parametrize("identity", ["uuid", "pci", "render"])
def test_cards_are_joined_by_identity_not_by_name_or_position(machine, identity):
    cards = add_cards(machine, [A100] * 2)
    for driver, minor, card in zip("za", (129, 128), cards, strict=True):
        render_node(machine, card.directory, minor)
        value = {"uuid": card.uuid, "pci": card.pci, "render": minor}[identity]
        install_gpu(machine, driver, name=A100["name"], **{identity: value})
    install_lavapipe(machine)
    first, second = sorted(cards, key=lambda card: card.uuid if identity == "uuid" else card.pci)
    listed = routes(machine)
    assert listed.pop("vulkan:0") == ["vulkan:0"]
    assert {id: ways[1:] for id, ways in listed.items()} == {
        first.id: ["vulkan:1"],
        second.id: ["vulkan:2"],
    }


def test_two_drivers_are_two_routes_of_one_card(machine):
    amd = AmdMachine(machine)
    amd.gpu(A)
    amd.simulate()
    machine.pci(B, 0x1234, 1, 0x030000, "acme")
    for driver, address in {"amd": A, "radeon": A, "acme": B, "open_acme": B}.items():
        install_gpu(machine, driver, pci=address)
    assert routes(machine) == {
        f"pci:{A}": ["hip:0", "vulkan:0", "vulkan:1"],
        f"pci:{B}": ["vulkan:2", "vulkan:3"],
    }
    machine.assert_snapshot_replays(live=True)


def test_two_cards_with_one_uuid_stay_two(machine):
    install_gpu(machine, "one", pci=A, uuid=UUID)
    install_gpu(machine, "two", pci=B, uuid=UUID)
    listed = machine.devices(live=True)
    assert [(d["id"], d["uuid"]) for d in listed] == [(f"pci:{A}", None), (f"pci:{B}", None)]


def test_the_gpu_of_a_board_is_known_by_its_node(machine):
    render_node(machine, machine.platform("fb000000.gpu", "arm,mali-valhall-csf", driver="panthor"))
    install_gpu(machine, "panfrost", render=128, type=INTEGRATED, vendor=0x13B5, name="Mali-G610")
    (device,) = machine.devices(live=True)
    assert (device["id"], device["driver"]) == ("platform:fb000000.gpu", "panthor")
    assert [node["path"] for node in device["nodes"]] == ["/dev/dri/renderD128"]
    assert machine.select("gpu arm", live=True) == [device["id"]]


def amd_cards(machine, **options):
    amd = AmdMachine(machine, **options)
    for address in (A, B):
        amd.gpu(address, RX6900XT)
    return amd


def amd_without_runtime(machine):
    amd_cards(machine, library=None)
    (machine.sim_dir / "libamdhip64.so.5").write_text("not a library")
    machine.add_library_path(machine.sim_dir)


def amd_without_kfd(machine):
    amd_cards(machine).simulate()
    machine.path("dev/kfd").unlink()


def nvidia_under_nouveau(machine):
    for address in (A, B):
        machine.pci(address, 0x10DE, 0x2684, 0x030000, "nouveau")
    machine.complete()


def intel_without_runtime(machine):
    intel = Intel(machine)
    for address in (A, B):
        intel.gpu(B580, address)


STRANDED = {
    amd_without_runtime: "HIP_VISIBLE_DEVICES",
    amd_without_kfd: "ROCR_VISIBLE_DEVICES",
    nvidia_under_nouveau: "CUDA_VISIBLE_DEVICES",
    intel_without_runtime: "ZE_AFFINITY_MASK",
}


def offer_both(machine):
    install_gpu(machine, "one", pci=A)
    install_gpu(machine, "two", pci=B)


@pytest.mark.parametrize("build", STRANDED)
def test_a_card_that_only_vulkan_drives_is_usable_also_in_a_job(machine, build):
    build(machine)
    offer_both(machine)
    assert machine.select("vulkan", live=True) == [f"pci:{A}", f"pci:{B}"]
    job = [ACCEL_LS, "--select", "vulkan", "--json"]
    for selector in (f"pci:{B}", "vulkan:1"):
        launched = machine.run_live([BUILD / "bin/accel-run", "--select", selector, "--", *job])
        assert [d["id"] for d in json.loads(launched.stdout)["devices"]] == [f"pci:{B}"]


@pytest.mark.parametrize(("build", "mask"), STRANDED.items())
def test_such_a_card_still_obeys_its_vendors_mask(machine, build, mask):
    build(machine)
    offer_both(machine)
    chosen = machine.ls("-s", "vulkan", "--json", env={mask: 1}, live=True, status=None)
    assert chosen.returncode in (0, 1) and f"pci:{A}" not in chosen.stdout
    machine.ls("--select", "vulkan", env={mask: -1}, live=True, status=1)


def test_a_masked_card_is_not_chosen_through_vulkan(machine):
    amd_cards(machine).simulate()
    offer_both(machine)
    machine.env["HIP_VISIBLE_DEVICES"] = 1
    assert machine.select("vulkan", live=True) == [f"pci:{B}"]
    assert "HIP_VISIBLE_DEVICES=1" in machine.ls("-s", "vulkan:0", live=True, status=1).stderr


@pytest.mark.parametrize("driver", ["nvidia", "nouveau"])
def test_no_driver_is_loaded_while_a_gpu_sleeps(machine, driver):
    (card,) = add_cards(machine, [A100])
    rebind(machine, card.directory, driver)
    render_node(machine, card.directory)
    machine.write(f"{card.directory}/power/runtime_status", "suspended")
    install_gpu(machine, driver, pci=card.pci)
    backend = machine.backend("vulkan", live=True)
    assert (backend["probe"], machine.calls()) == ("asleep", [])
    assert card.pci in backend["message"]
    assert routes(machine, "--wake")[card.id][1:] == ["vulkan:0"]
