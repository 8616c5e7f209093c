"""Routes: their states, their findings, and their part in choosing and handing over."""

import json
from typing import TYPE_CHECKING

import pytest

from support.acme import PLUGINS, add_card, buses
from support.inside import raises
from support.paths import BUILD
from support.python import Python

if TYPE_CHECKING:  # this is for the function that Python runs
    import libaccel


def add_cards(machine, *cards):
    for bus, facts in enumerate(cards, 1):
        add_card(machine, bus, **facts)
    machine.complete()
    machine.env["ACCEL_PLUGIN_PATH"] = f"{PLUGINS / 'acme'}:{PLUGINS / 'routes'}"
    machine.env["ACCEL_BACKENDS"] = "acme,wide,runner"


def routes(machine, **env):
    """Each card's routes, as the code of their reasons."""
    return [
        {route["backend"]: route["reason"] and route["reason"]["code"] for route in card["routes"]}
        for card in machine.devices(live=True, env=env)
    ]


@pytest.fixture
def pair(machine):
    """The second card is refused by wide, and the first by runner."""
    add_cards(machine, {"arch": "a_1"}, {"arch": "a_2"})
    machine.env["WIDE_REFUSES"] = "0000:02:00.0"
    return machine


def test_a_failed_route_stays_and_costs_no_other(pair):
    assert routes(pair) == [
        {"acme": None, "wide": None, "runner": "library-missing"},
        {"acme": None, "wide": "wide-refused", "runner": None},
    ]
    second = pair.devices(live=True)[1]
    assert second["state"] == "ready"
    assert [(r["device_index"], r["state"]) for r in second["routes"]] == [
        (1, "ready"),
        (0, "failed"),
        (11, "ready"),
    ]
    pair.assert_snapshot_replays(live=True)


def test_the_table_tells_of_a_failed_route(pair):
    table = pair.ls(live=True).stdout
    assert "acme:1 through wide: its driver is too old.\n  Update the driver." in table
    assert table.count("through") == 2


def test_a_failed_route_is_not_chosen(pair):
    assert buses(pair.select("wide", live=True)) == [1]
    assert sorted(buses(pair.select("acme", live=True))) == [1, 2]
    refusal = pair.ls("--select", "wide:0", live=True, status=1).stderr
    assert "its driver is too old" in refusal


def test_a_card_without_its_own_runtime_is_ready_through_another(machine):
    add_cards(machine, {"fault": "version-mismatch"}, {})
    assert routes(machine)[0] == {"acme": "version-mismatch", "wide": None, "runner": None}
    assert "acme:0 is ready through wide." in machine.ls(live=True).stdout


def test_only_a_route_that_was_probed_can_do_without_the_vendors_driver(machine):
    add_cards(machine, {"bound": False})
    assert routes(machine) == [{"acme": "driver-unbound", "wide": None, "runner": "driver-unbound"}]


def test_what_keeps_a_card_from_this_process_holds_on_every_route(machine):
    add_cards(machine, {"fault": "in-use"}, {})
    assert routes(machine, ACCEL_VISIBLE_DEVICES="pci:0000:01:00.0") == [
        dict.fromkeys(("acme", "wide", "runner"), "in-use"),
        dict.fromkeys(("acme", "wide", "runner"), "masked"),
    ]


def test_a_route_keeps_its_findings_and_leaves_the_layers_alone(pair):
    text = pair.run_live([BUILD / "bin" / "accel-doctor", "--json"], status=None).stdout
    found = {
        (finding["device"], finding["backend"], finding["code"], finding["severity"])
        for finding in json.loads(text)["findings"]
        if finding["backend"] in ("wide", "runner")
    }
    assert found == {
        ("pci:0000:01:00.0", "runner", "library-missing", "warning"),
        ("pci:0000:02:00.0", "wide", "wide-refused", "warning"),
        ("pci:0000:02:00.0", "wide", "wide-slow", "note"),
    }
    assert "not the device's own layer" not in text


def granted(machine, *arguments):
    command = [BUILD / "bin" / "accel-run", *arguments, "--", "printenv"]
    lines = machine.run_live([*command, "WIDE_GRANTED", "RUNNER_GRANTED"]).stdout
    return lines.splitlines()


def test_a_routes_plugin_hands_over_its_own_entries(machine):
    add_cards(machine, {}, {}, {})
    assert granted(machine, "--select", "acme:2,0") == ["wide:0,wide:2", "12,10"]
    assert granted(machine, "--select", "cpu") == ["", ""]


def test_a_card_is_handed_over_although_its_own_backend_does_not_count_it(machine):
    add_cards(machine, {"bound": False})
    assert granted(machine, "--select", "gpu")[0] == "wide:0"


def test_acquiring_names_the_route_to_open(pair):
    @Python(pair)(live=True)
    def _():
        with libaccel.acquire("acme:0", route="wide") as device:
            assert (device.info.pci, device.route.backend, device.route.device_index) == (
                "0000:01:00.0",
                "wide",
                1,
            )
        with libaccel.acquire("wide:0", route="ACME") as device:
            assert (device.info.pci, device.route.backend) == ("0000:02:00.0", "acme")
        with libaccel.acquire("gpu", route="wide") as device:
            assert device.info.pci == "0000:01:00.0"
        with raises(libaccel.NoMatchError, "its driver is too old"):
            libaccel.acquire("acme:1", route="wide")
        with raises(libaccel.NoMatchError, "does not reach it"):
            libaccel.acquire("cpu", route="wide")
        with raises(libaccel.Error, "did you mean wide"):
            libaccel.acquire("gpu", route="wied")
