"""The script behind `make hardware-check`, on the CPU, PoCL and the simulators."""

import re

import pytest

from support.amd import AmdMachine
from support.intel import A750, Intel
from support.nvidia import A100, H100, Card, add_cards, add_sandbox
from support.opencl import install_pocl
from support.paths import BUILD, SOURCE

pytestmark = pytest.mark.integration  # for its length; it downloads nothing


def check(machine, status=0):
    """Gives the summary as {step: result}, and the report."""
    out = machine.directory / "report"
    variables = {"QUICK": 1, "PATH": f"{machine.directory}/bin:/usr/bin:/bin"}
    command = [SOURCE / "scripts/hardware/check.sh", BUILD, out]
    text = machine.run_live(command, variables, status=None, timeout=600)
    report = (out / "report.txt").read_text()
    assert text.returncode == status, report
    assert (out / "snapshot" / "accel-snapshot.txt").exists()
    return {step: word for word, step in re.findall(r"^  (\w+) +(.*)", text.stdout, re.M)}, report


def test_the_cpu_and_pocl(machine):
    summary, report = check(install_pocl(machine))
    for step in ("accel-conform", "accel-bench", "the same devices as clinfo", "beside OpenCL"):
        assert summary[step] == "passed"
    assert summary["the same cards as nvidia-smi"] == "skipped"
    assert re.search(r"^opencl:0 \(.*\): \d+ passed", report, re.M)
    assert re.search(r"^launch .* times$", report, re.M)


def add_nvidia_smi(machine, *lines):
    """A stand-in, in the form that the real one prints."""
    path = machine.directory / "bin" / "nvidia-smi"
    path.parent.mkdir()
    path.write_text("#!/bin/sh\n" + "".join(f"echo '{line}'\n" for line in lines))
    path.chmod(0o755)


def add_two_cards(machine, second_address):
    add_cards(machine, [Card(A100, pci="0000:3b:00.0"), Card(H100, pci="0000:af:00.0")])
    add_nvidia_smi(machine, "0, 00000000:3B:00.0, 8.0", f"1, {second_address}, 9.0")


def test_simulated_cards_of_three_vendors(machine):
    add_two_cards(machine, "00000000:AF:00.0")
    amd = AmdMachine(machine)
    amd.gpu("0000:c3:00.0")
    amd.simulate()
    intel = Intel(machine)
    intel.gpu(A750)
    intel.simulate()
    summary, report = check(machine)
    for step in ("accel-conform", "the same cards as nvidia-smi", "beside the CUDA driver API"):
        assert summary[step] == "passed"
    for label in ("cuda:0", "cuda:1", "hip:0", "level_zero:0"):
        assert re.search(rf"^{label} \(.*\): \d+ passed", report, re.M)
    assert "cuMemAllocManaged" not in machine.calls()


def test_a_listing_that_differs_from_the_vendors_fails(machine):
    add_two_cards(machine, "00000000:B0:00.0")
    machine.env["CUDA_VISIBLE_DEVICES"] = "-1"
    summary, _ = check(machine, status=1)
    assert [step for step in summary if summary[step] == "FAILED"] == [
        "the same cards as nvidia-smi"
    ]


def test_one_card_of_eight_in_a_sandbox_without_nvml(machine):
    (card,) = add_sandbox(machine, [5], libraries=["cuda"])
    add_nvidia_smi(machine, f"0, 0000{card.pci}, 9.0")
    summary, report = check(machine)
    for step in ("the same cards as nvidia-smi", "beside the CUDA driver API"):
        assert summary[step] == "passed"
    assert re.search(r"^cuda:0 \(.*\): \d+ passed", report, re.M)


@pytest.mark.parametrize("is_listed", [False, True])
def test_a_card_that_only_the_vendors_tool_can_use_fails(machine, is_listed):
    if is_listed:
        add_cards(machine, [Card(H100, pci="0000:3b:00.0")])
        machine.plant("cuInit", "error 999")
    add_nvidia_smi(machine, "0, 00000000:3B:00.0, 9.0")
    summary, _ = check(machine, status=1)
    assert summary["the same cards as nvidia-smi"] == "FAILED"
