"""accel beside vulkaninfo, and what a job's Vulkan sees."""

from __future__ import annotations

import re
import shutil
from typing import Any

from . import Check, agree, expect, require, run, step


def uuids_seen(*prefix: object) -> list[str]:
    """One for each of Vulkan's devices. With no device, vulkaninfo fails."""
    text = run(*prefix, "vulkaninfo", "--summary", statuses=(0, 1), capture=True).stdout
    return sorted(uuid.replace("-", "") for uuid in re.findall(r"deviceUUID\s*= (\S+)", text))


def routes_of(device: dict[str, Any]) -> int:
    return sum(r["backend"] == "vulkan" and r["state"] == "ready" for r in device["routes"])


@step("Vulkan", 120)
def vulkan(check: Check) -> None:
    devices = [device for device in check.listed() if routes_of(device)]
    require(devices and shutil.which("vulkaninfo"), "a Vulkan device and vulkaninfo")
    everything = uuids_seen()
    agree(sum(routes_of(device) for device in devices), len(everything), "vulkaninfo")
    accel_run = (check.tool("accel-run"), "--allow-busy", "--shared", "--select")
    seen = []
    for device in devices:
        own = uuids_seen(*accel_run, device["id"], "--")
        expect(len(own) == routes_of(device), f"a job on {device['id']} to see only it: {own}")
        seen += own
    agree(sorted(seen), everything, "vulkaninfo")
    expect(not uuids_seen(*accel_run, "cpu:0", "--"), "a job on the CPU to see no Vulkan device")
