"""accel beside the listing tools of AMD, Intel, Hailo and OpenCL."""

from __future__ import annotations

import re
import shutil
from typing import Any

from . import Check, agree, output, require, step


def devices_for(check: Check, backend: str, tool: str) -> list[dict[str, Any]]:
    require(shutil.which(tool) and check.listed(backend), f"a device of {backend}'s and {tool}")
    return check.listed(backend)


def agree_on_slots(devices: list[dict[str, Any]], tool: str, *arguments: str) -> None:
    ours = {device["pci"].split(".")[0] for device in devices if device["pci"]}
    theirs = re.findall(r"[0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}", output(tool, *arguments).lower())
    agree(sorted(ours), sorted(set(theirs)), tool)


@step("the same cards as rocm-smi", 30)
def amd(check: Check) -> None:
    agree_on_slots(devices_for(check, "hip", "rocm-smi"), "rocm-smi", "--showbus")


@step("the same cards as xpu-smi", 30)
def intel(check: Check) -> None:
    gpus = [d for d in devices_for(check, "level_zero", "xpu-smi") if d["kind"] == "gpu"]
    agree_on_slots(gpus, "xpu-smi", "discovery")


@step("the same modules as hailortcli", 30)
def hailo(check: Check) -> None:
    agree_on_slots(devices_for(check, "hailo", "hailortcli"), "hailortcli", "scan")


@step("the same devices as clinfo", 30)
def opencl(check: Check) -> None:
    """A card that another backend has goes by that backend's name, so only the others count."""
    ours = {device["name"] for device in devices_for(check, "opencl", "clinfo")}
    theirs = {name.strip() for name in re.findall(r"Device #\d+:(.*)", output("clinfo", "-l"))}
    agree(sorted(ours), sorted(ours & theirs), "clinfo")
