"""Jobs that compete for the devices."""

import subprocess

from . import Check, announce, expect, output, require, run, running, step
from .nvidia import WITNESS

SHOW = ("printenv", "ACCEL_VISIBLE_DEVICES")
HOLD = ("sh", "-c", 'echo "$ACCEL_VISIBLE_DEVICES"; cat')


@step("two competing jobs", 90)
def compete(check: Check) -> None:
    ready = [
        d for d in check.listed(state="ready") if d["kind"] != "cpu" and d["backend"] != "opencl"
    ]
    require(ready, "a ready GPU or NPU")
    first = next((device for device in ready if not device["integrated"]), ready[0])
    accel_run = (check.tool("accel-run"), "--select")
    # With a context, as a real job has: neither it nor what it leaves may fail the next one.
    hold = (*WITNESS, "hold") if first["backend"] == "cuda" else HOLD
    with running(*accel_run, first["id"], "--", *hold):
        run(*accel_run, first["id"], "--", "true", statuses=(75,))
        others = [d["id"] for d in ready if d["name"] == first["name"] and d is not first]
        if others:
            given = output(*accel_run, first["backend"], "--", *SHOW)
            expect(given != first["id"], f"the second job to get another device: {given}")
        command = announce((*accel_run, first["id"], "--wait", "--", *SHOW), None)
        waiter = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        notes = iter(waiter.stderr.readline, "") if waiter.stderr else ()
        expect(any("waiting" in note for note in notes), "a job with --wait to wait")
    expect(waiter.communicate()[0].strip() == first["id"], "it to get the device afterwards")
    run(*accel_run, first["id"], "--", "true")


@step("the fence", 120)
def fence(check: Check) -> None:
    """Whether the vendor's driver bears a refused node is something that only a real one shows."""
    ready = [d for d in check.listed(state="ready") if d["kind"] != "cpu" and d["nodes"]]
    require(ready, "a ready GPU or NPU with a device node")
    chosen = ready[-1]
    needed = {node["path"] for node in chosen["nodes"]}
    fenced = (check.tool("accel-run"), "--fence", "--select", chosen["id"], "--")
    for path in sorted({node["path"] for d in ready for node in d["nodes"]} - needed):
        run(*fenced, "sh", "-c", '! (: <"$0") 2>/dev/null', path)
    run(*fenced, check.tool("accel-conform"))
