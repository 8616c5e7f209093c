"""accel beside nvidia-smi, and beside CUDA's own reading of the masks."""

from __future__ import annotations

import shutil
import sys
from typing import Any

from . import MIB, SCRIPTS, Check, agree, expect, output, require, run, running, step

MASK = "CUDA_VISIBLE_DEVICES"
WITNESS = (sys.executable, SCRIPTS / "cuda_witness.py")
# nvidia-smi's field, accel's, the unit of the first in the second's, and how far they may differ.
FIGURES = (
    ("memory.total", "memory_total", MIB, 1),
    ("memory.free", "memory_free", MIB, 64),
    ("temperature.gpu", "temperature", 1, 3),
    ("power.draw", "power", 1, 30),
    ("utilization.gpu", "utilization", 1, 20),
)


def query(what: str, *fields: str) -> list[list[str]]:
    text = output(
        "nvidia-smi", f"--query-{what}={','.join(fields)}", "--format=csv,noheader,nounits"
    )
    return [line.split(", ") for line in text.splitlines()]


def number(text: str) -> float | None:
    """None for "[N/A]" and its like."""
    return float(text) if text[:1].isdigit() else None


def require_cards(check: Check) -> None:
    require(shutil.which("nvidia-smi"), "nvidia-smi")
    is_working = run("nvidia-smi", "-L", statuses=tuple(range(256))).returncode == 0
    require(is_working or check.listed("cuda"), "an NVIDIA card")


def whole_cards(devices: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    return {d["uuid"]: d for d in devices if d["backend"] == "cuda" and d["partition"] is None}


@step("the same cards as nvidia-smi", 30)
def cards(check: Check) -> None:
    """A card that accel misses or cannot use fails here, since the other steps pass over it."""
    require_cards(check)
    usable = [d for d in check.listed("cuda") if d["state"] in ("ready", "hidden", "busy")]
    has_addresses = all(device["pci"] for device in usable)  # not so on a Jetson or in WSL2
    ours = {(d["group_id"], d["card_uuid"] or d["uuid"], d["pci"], d["arch"]) for d in usable}
    theirs = {
        (
            int(index),
            uuid,
            bus.lower()[-12:] if has_addresses else None,
            "sm_" + arch.replace(".", ""),
        )
        for index, uuid, bus, arch in query("gpu", "index", "uuid", "pci.bus_id", "compute_cap")
    }
    agree(sorted(ours, key=str), sorted(theirs, key=str), "nvidia-smi")


@step("the same memory and sensors as nvidia-smi", 45)
def figures(check: Check) -> None:
    """They move, so accel's reading must lie near one of two around it, or between them."""
    require_cards(check)
    fields = [figure[0] for figure in FIGURES]
    before = query("gpu", "uuid", *fields)
    ours = whole_cards(check.list_now("--wake"))
    after = query("gpu", "uuid", *fields)
    require(ours, "a card that is not divided")
    differing = []
    for (uuid, *earlier), (_, *later) in zip(before, after):
        for place, (field, key, unit, slack) in enumerate(FIGURES):
            theirs = [n for n in (number(earlier[place]), number(later[place])) if n is not None]
            if uuid not in ours or not theirs:
                continue
            value = None if ours[uuid][key] is None else ours[uuid][key] / unit
            print(f"{uuid} {field}: accel {value}, nvidia-smi {theirs}")
            if value is None or not min(theirs) - slack <= value <= max(theirs) + slack:
                differing.append(field)
    expect(not differing, f"no figure to differ: {differing}")


@step("the same processes as nvidia-smi", 45)
def processes(check: Check) -> None:
    require_cards(check)
    require(whole_cards(check.listed("cuda", "ready")), "a ready card that is not divided")
    with running(*WITNESS, "hold") as witness:
        print(f"the witness is {witness}; in a container, both lists may lack it")
        cards = whole_cards(check.list_now("--wake"))
        rows = query("compute-apps", "gpu_uuid", "pid", "used_memory")
    theirs = {(uuid, int(pid)): number(used) for uuid, pid, used in rows if uuid in cards}
    ours = {
        (uuid, holder["pid"]): holder["memory"]
        for uuid, card in cards.items()
        for holder in card["holders"]
        # A lease's holder need not have started CUDA.
        if holder["lease"] is None or (uuid, holder["pid"]) in theirs
    }
    agree(sorted(ours), sorted(theirs), "nvidia-smi")
    for key, used in theirs.items():
        if used is not None:
            slack = 1 if key[1] == int(witness) else 64  # the others may be at work
            held = (ours[key] or 0) / MIB
            expect(abs(held - used) <= slack, f"process {key[1]}'s {held} MiB to be {used}")


def numbered(devices: list[dict[str, Any]]) -> list[str]:
    """As the witness prints them."""
    counted = [d for d in devices if d["backend"] == "cuda" and d["device_index"] is not None]
    return [d["uuid"][-36:] for d in sorted(counted, key=lambda d: d["device_index"])]


@step("masks, as CUDA reads them", 90)
def masks(check: Check) -> None:
    uuids = list(whole_cards(check.listed("cuda", "ready")))
    require(uuids, "a ready NVIDIA card that is not divided")
    backwards = ",".join(str(n) for n in reversed(range(len(uuids))))
    wrong = []
    # NVIDIA documents none of the last four.
    for mask in (backwards, uuids[-1][:12], "-1", "0,99,1", "", "0,0", "0x", f"0,{uuids[0]}"):
        env = {MASK: mask}
        counted = output(*WITNESS, "list", env=env).split()
        scanned = [d for d in check.list_now("--no-probe", env=env) if d["backend"] == "cuda"]
        if any(d["state"] == "unknown" or not d["uuid"] for d in scanned) or any(
            d["state"] == "ready" and d["device_index"] is None for d in scanned
        ):
            scanned = check.list_now("--wake", env=env)  # the scan does not claim to know
        print(f"accel: {numbered(scanned)}\nCUDA: {counted}")
        if numbered(scanned) != counted:
            wrong.append(mask)
    expect(not wrong, f"no mask to be read otherwise: {wrong}")


@step("accel-run under masks", 90)
def run_under_masks(check: Check) -> None:
    ready = whole_cards(check.listed("cuda", "ready"))
    require(ready, "a ready NVIDIA card that is not divided")
    accel_run, last = (check.tool("accel-run"), "--select", "cuda"), list(ready)[-1]
    is_divided = any(device["partition"] is not None for device in check.listed("cuda"))
    for mask, options in (("0", []), (last, []), (last, [] if is_divided else ["--numbers"])):
        seen = output(*accel_run, *options, "--", *WITNESS, "list", env={MASK: mask})
        agree(seen, output(*WITNESS, "list", env={MASK: mask}), "CUDA")
    run(*accel_run, "--", "true", env={MASK: "-1"}, statuses=(125,))
    agree(output(accel_run[0], "--select", "cpu", "--", *WITNESS, "list"), "", "CUDA")
