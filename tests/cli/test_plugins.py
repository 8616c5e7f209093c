"""Finding, refusing and replacing plugins."""

import os

import pytest

from support.acme import PLUGINS, add_card
from support.machine import code_of


def test_other_minor_versions_work(machine):
    devices = machine.devices(env={"ACCEL_PLUGIN_PATH": PLUGINS / "versions"})
    # The older table ends before its slot for numbering.
    numbers = {device["id"]: device["device_index"] for device in devices}
    assert numbers == {"platform:newer": 0, "platform:older": None}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("future", "built for plugin ABI version 2."),
        ("declines", "it declined: it needs a licence file"),
        ("nameless", "its name is not a word"),
        ("blind", "no scan function"),
        ("stranger", "does not export accel_plugin_entry"),
    ],
)
def test_an_unfit_plugin_is_skipped_with_its_cause(machine, name, cause):
    machine.env["ACCEL_PLUGIN_PATH"] = PLUGINS / "versions"
    backend = machine.backend(name)
    assert backend["state"] == "skipped"
    assert cause in backend["message"]
    assert cause in machine.ls("--backends", "--wide").stdout


def test_a_file_that_is_no_plugin_is_skipped_and_replaces_nothing(machine, tmp_path):
    good = (PLUGINS / "acme" / "accel-acme.so").read_bytes()
    directory = tmp_path / "plugins"
    directory.mkdir()
    (directory / "accel-hip.so").write_text("junk")
    (directory / "accel-cut.so").write_bytes(good[:2000])
    (directory / "accel-other.so").write_bytes(good[:18] + b"\xf3\x00" + good[20:])
    (directory / "README").write_text("not even tried")
    os.mkfifo(directory / "accel-pipe.so")
    listed = machine.listing(env={"ACCEL_PLUGIN_PATH": f"{directory}::/nowhere"})["backends"]
    assert {b["name"]: b["message"] for b in listed if b["state"] == "skipped"} == {
        "hip": "it is not a shared library",
        "cut": "it is truncated",
        "other": "it was built for another processor",
        "pipe": "it is not a regular file",
        "/nowhere": "the plugin directory cannot be read: No such file or directory",
    }
    assert "hip" in [b["name"] for b in listed if b["state"] != "skipped"]


def test_a_plugin_on_the_path_replaces_ours(machine):
    machine.env |= {"ACCEL_PLUGIN_PATH": PLUGINS / "override", "ACME_COUNT": 1}
    listing = machine.listing()
    theirs, ours = [backend for backend in listing["backends"] if backend["name"] == "hip"]
    assert listing["devices"][0]["id"] == "platform:hip0"
    assert (ours["state"], ours["message"]) == ("disabled", f"replaced by {theirs['path']}")


def test_a_vendors_plugin_displaces_the_listing(machine):
    directory = add_card(machine, 1)
    machine.link(f"{directory}/accel/accel0/device", directory)
    machine.link("sys/class/accel/accel0", f"{directory}/accel/accel0")
    (listed,) = machine.devices(env={"ACCEL_PLUGIN_PATH": ""})
    (driven,) = machine.devices()
    assert code_of(listed) == "no-plugin"
    assert (driven["id"], driven["state"]) == (listed["id"], "ready")
    assert driven["routes"] == [
        {"backend": "acme", "device_index": 0, "state": "ready", "reason": None}
    ]


def test_backends_can_be_limited_but_the_cpu_stays(machine):
    add_card(machine, 1)
    add_card(machine, 2, "bolt")
    machine.env["ACCEL_BACKENDS"] = " Bolt, acne"
    assert [device["backend"] for device in machine.listing()["devices"]] == ["bolt", "cpu"]
    assert "did you mean acme?" in machine.backend("acne")["message"]
    assert "not in ACCEL_BACKENDS" in machine.ls("--select", "acme else cpu").stderr
