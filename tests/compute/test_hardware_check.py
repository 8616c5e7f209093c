"""The script behind `make hardware-check`, on the CPU, PoCL and the simulators."""

import re

from support.opencl import install_pocl
from support.paths import BUILD, SOURCE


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
