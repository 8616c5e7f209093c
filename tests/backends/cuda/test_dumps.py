"""Simulated cards that have the figures of real ones, taken from dumps of nvidia-smi -q -x."""

from xml.etree import ElementTree

import pytest

from support.nvidia import MIB, Card, add_cards
from support.paths import shared

# The dumps have no compute capability, and two have had their device id blanked.
CHIPS = {
    "a100-sxm4-v12": (0x20B2, 80), "a10g": (0x2237, 86), "gtx-1660-ti": (0x2184, 75),
    "quadro-p2000-v12": (0x1C30, 61), "quadro-p400": (0x1CB3, 61), "rtx-3060-v12": (0x2487, 86),
    "rtx-3080-v13": (0x2216, 86), "rtx-3090-v12": (0x2204, 86),
    "rtx-4000-sff-ada-v13": (0x27B0, 89), "tesla-t4": (0x1EB8, 75),
}  # fmt: skip


def number(element, *paths):
    """The first of these figures that the dump has, without its unit."""
    words = [element.findtext(path, "N/A").split()[0] for path in paths]
    return next((float(word) for word in words if word != "N/A"), None)


def figures_of(element, **more):
    memory = {
        key: number(element, f"fb_memory_usage/{key}") for key in ("total", "reserved", "used")
    }
    return {key: round(value) for key, value in (memory | more).items() if value is not None}


@pytest.mark.parametrize("name", CHIPS)
def test_the_listing_agrees_with_nvidia_smi(machine, name):
    dump = ElementTree.parse(shared(f"machines/nvidia-smi/{name}.xml"))
    gpu = dump.find("gpu")
    device_id, capability = CHIPS[name]
    watts = number(gpu, ".//power_draw", ".//instant_power_draw")
    sensors = {
        "temperature": number(gpu, "temperature/gpu_temp"),
        "utilization": number(gpu, "utilization/gpu_util"),
    }
    figures = figures_of(gpu, device_id=device_id, capability=capability, **sensors,
                         power=watts and watts * 1000)  # fmt: skip
    slices = gpu.findall("mig_devices/mig_device")
    card = Card(
        figures | {"name": gpu.findtext("product_name")},
        pci=gpu.findtext("pci/pci_bus_id")[4:].lower(),
        uuid=gpu.findtext("uuid"),
        instances=[
            figures_of(s, gi=number(s, "gpu_instance_id"), ci=number(s, "compute_instance_id"))
            for s in slices
        ],
        processes=[
            {"pid": int(process.findtext("pid"))}
            for process in gpu.iter("process_info")
            if "C" in process.findtext("type")
        ],
    )
    add_cards(machine, [card], dump.findtext("driver_version"))
    assert machine.devices()[0]["arch"] == f"sm_{capability}"

    for device, unit in zip(machine.devices(live=True), slices or [gpu], strict=True):
        expected = sensors | {
            "state": "ready",
            "pci": card.pci,
            "driver_version": dump.findtext("driver_version"),
            "memory_total": number(unit, "fb_memory_usage/total") * MIB,
            # nvidia-smi rounds each of its four memory figures by itself.
            "memory_free": pytest.approx(number(unit, "fb_memory_usage/free") * MIB, abs=2 * MIB),
            "power": watts,
            "process_count": len(card.processes),
        }
        assert {key: device[key] for key in expected} == expected
        assert "Graphics Device" not in device["name"]
