"""Captures of real machines, against what is known to be in them."""

import json
import tarfile
from collections import Counter

import pytest

from support.paths import SHARED, shared

NAMES = sorted(path.name.removesuffix(".tar.gz") for path in SHARED.glob("machines/*.tar.gz"))


def assert_as_expected(devices, expected):
    optional = {card["pci"] for card in expected.get("either_way", [])}
    counts = Counter(device["pci"] for device in devices if device["pci"] not in optional)
    assert counts == {card["pci"]: card.get("partitions", 1) for card in expected["devices"]}
    for card in expected["devices"]:
        facts = {key: None if value == -1 else value for key, value in card.items()}
        facts.pop("partitions", None)
        for device in devices:
            if device["pci"] == card["pci"]:
                assert {key: device[key] for key in facts} == facts
                assert device["state"] == "ready"


def assert_selectable(machine, devices):
    for kind in ("gpu", "npu"):
        ids = sorted(device["id"] for device in devices if device["kind"] == kind)
        assert (
            machine.ls("--select", kind, "--count", status=int(not ids)).stdout == f"{len(ids)}\n"
        )
    if devices:
        backwards = [device["id"] for device in reversed(devices)]
        assert machine.select(",".join(backwards)) == backwards
    for device in devices[:1] + devices[-1:]:
        card = [other["id"] for other in devices if other["pci"] == device["pci"]]
        assert sorted(machine.select(device["pci"])) == sorted(card)
        if device["device_index"] is not None:
            assert machine.select("{backend}:{device_index}".format(**device)) == [device["id"]]


@pytest.mark.parametrize("name", NAMES or ["any"])
def test_capture(machine, name):
    expected = json.loads(shared(f"machines/{name}.expected.json").read_text())
    with tarfile.open(shared(f"machines/{name}.tar.gz")) as archive:
        archive.extractall(machine.root)
    devices = machine.devices()
    assert_as_expected(devices, expected)
    assert_selectable(machine, devices)
    table = machine.ls()
    assert max(map(len, table.stdout.splitlines())) <= 80
    assert ("No accelerator was found." in table.stdout) == (not devices)
    assert table.stderr == ""
    machine.assert_snapshot_replays()
