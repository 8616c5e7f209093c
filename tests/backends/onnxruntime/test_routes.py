"""Which devices get a route, from the providers' files alone."""

import pytest

from support.amd import AmdMachine
from support.nvidia import T4, add_cards

SITE = "venv/lib/python3.12/site-packages"
CAPI = f"{SITE}/onnxruntime/capi"
VENV = {"VIRTUAL_ENV": "/venv"}


def install(machine, *providers, directory=CAPI):
    machine.library("libonnxruntime.so.1.32.0", directory=CAPI)
    machine.library("libonnxruntime_providers_shared.so", directory=CAPI)
    for name in providers:
        machine.library(f"libonnxruntime_providers_{name}.so", directory=directory)


def routes(machine, env=VENV, **options):
    devices = machine.devices(env=env, **options)
    return {d["id"]: r for d in devices for r in d["routes"] if r["backend"] == "onnxruntime"}


def test_each_card_is_reached_by_its_own_vendors_provider(machine):
    cards = add_cards(machine, [T4] * 2)
    AmdMachine(machine).gpu("0000:c3:00.0")
    install(machine)
    assert routes(machine) == {}
    install(machine, "cuda", "tensorrt")
    assert list(routes(machine)) == [card.id for card in cards]
    install(machine, "migraphx")
    assert list(routes(machine)) == [*(card.id for card in cards), "pci:0000:c3:00.0"]
    machine.assert_snapshot_replays(env=VENV)


def test_a_route_is_hidden_with_its_card_and_has_a_number_of_its_own(machine):
    first, second = add_cards(machine, [T4] * 2)
    install(machine, "cuda")
    found = routes(machine, VENV | {"CUDA_VISIBLE_DEVICES": second.uuid})
    assert (found[first.id]["state"], found[second.id]["state"]) == ("hidden", "ready")
    chosen = [machine.select(f"onnxruntime:{number}", env=VENV) for number in range(3)]
    assert chosen == [["cpu:0"], [first.id], [second.id]]


def test_a_provider_that_is_not_beside_the_runtime_does_not_count(machine):
    add_cards(machine, [T4])
    install(machine, "cuda", directory="usr/lib")
    assert routes(machine) == {}


def test_qnn_reaches_a_snapdragons_npu(machine):
    machine.complete()
    for name in ("fastrpc-adsp", "fastrpc-cdsp", "fastrpc-cdsp-secure"):
        machine.write(f"sys/class/misc/{name}/dev", "10:120")
        machine.node(name)
    install(machine, "qnn", directory=f"{SITE}/onnxruntime_qnn")
    (npu,) = machine.devices()
    assert (npu["vendor"], npu["properties"]["node"]) == ("qualcomm", "/dev/fastrpc-cdsp")
    assert routes(machine)[npu["id"]]["state"] == "ready"
    assert machine.select("npu onnxruntime", env=VENV) == [npu["id"]]


def test_a_route_is_no_better_than_the_vendors_library(machine):
    AmdMachine(machine, library=None).gpu("0000:c3:00.0")
    install(machine, "migraphx")
    assert routes(machine)["pci:0000:c3:00.0"]["reason"]["code"] == "library-missing"


@pytest.fixture
def broken(machine):
    """Variables under which a live run finds a runtime and its CUDA provider that cannot load."""
    install(machine, "cuda")
    return {"VIRTUAL_ENV": machine.path("venv")}


def test_a_provider_that_fails_leaves_a_route_that_says_what_to_install(machine, broken):
    (card,) = add_cards(machine, [T4])
    reason = routes(machine, broken, live=True)[card.id]["reason"]
    assert reason["code"] == "provider-failed" and "not a shared library" in reason["message"]
    assert "onnxruntime-gpu" in reason["remedy"]
    assert machine.select("gpu", env=broken, live=True) == [card.id]


def test_a_provider_is_not_asked_where_it_could_reach_nothing(machine, broken):
    assert machine.backend("onnxruntime", env=broken, live=True)["probe"] == "not-run"
