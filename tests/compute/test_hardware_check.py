"""The script behind `make hardware-check`, on the CPU, PoCL and the simulators."""

import json
import re
import shutil
import tarfile
import time
from pathlib import Path

import pytest

from support import onnx, openvino
from support.amd import AmdMachine
from support.intel import A750, Intel
from support.machine import run
from support.nvidia import A100, H100, Card, add_cards, add_sandbox
from support.opencl import install_pocl
from support.paths import BUILD, SOURCE, require
from support.vulkan import install_gpu, install_lavapipe

pytestmark = pytest.mark.integration  # for its length; it downloads nothing

# A stand-in that prints rows from a file, in the form that the real one does.
NVIDIA_SMI = """#!/usr/bin/python3
import json, sys
tables = json.load(open(__file__ + ".json"))
if sys.argv[1] != "-L":
    assert sys.argv[2:] == ["--format=csv,noheader,nounits"]
    table, fields = sys.argv[1].removeprefix("--query-").split("=")
    for row in tables[table]:
        print(*(row.get(field, "[N/A]") for field in fields.split(",")), sep=", ")
"""


def check(machine, *options, status=0, built=("--built", BUILD)):
    """Gives the summary as {step: result}, and the report."""
    out = machine.directory / "report"
    command = [SOURCE / "scripts/hardware/check.py", *built, "--out", out, "--quick", *options]
    variables = {"PATH": f"{machine.directory}/bin:/usr/bin:/bin"}
    text = run([*machine.live_prefix(variables), *command], status=None, timeout=600)
    seen = machine.sim_dir / "violations"
    assert not seen.exists() or not seen.read_text()
    (path,) = out.iterdir()
    with tarfile.open(path) as archive:
        report = archive.extractfile("hardware-report/report.txt").read().decode()
        assert text.returncode == status, report
        assert status or any("snapshot" in name for name in archive.getnames())
    rows = re.findall(r"^  (NOT RUN|\w+) +(?:[\d.]+ s  )?(.*)", text.stdout, re.M)
    return {step: word for word, step in rows}, report


def steps_that(word, summary):
    return [step for step in summary if summary[step] == word]


def add_program(machine, name, text):
    path = machine.directory / "bin" / name
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


def add_nvidia_smi(machine, cards, gpu=None, process=None):
    """gpu and process are changes to the last row of each table."""
    gpus = [
        {
            "index": index,
            "uuid": card.uuid,
            "pci.bus_id": f"0000{card.pci.upper()}",
            "compute_cap": card.figures["capability"] / 10,
            "memory.total": card.figures["total"],
            "memory.free": card.figures["total"] - card.figures["reserved"] - card.figures["used"],
            "temperature.gpu": card.figures["temperature"],
            "power.draw": card.figures["power"] / 1000,
            "utilization.gpu": card.figures["utilization"],
        }
        for index, card in enumerate(cards)
    ]
    processes = [
        {"gpu_uuid": card.uuid, "pid": each["pid"], "used_memory": each["used"]}
        for card in cards
        for each in card.processes
    ]
    for rows, change in ((gpus, gpu), (processes, process)):
        if change:
            rows[-1] |= change
    add_program(machine, "nvidia-smi", NVIDIA_SMI)
    tables = {"gpu": gpus, "compute-apps": processes}
    (machine.directory / "bin" / "nvidia-smi.json").write_text(json.dumps(tables))


def add_two_cards(machine, **changes):
    models = [Card(A100), Card(H100, processes=[{"pid": 4000001, "used": 300}])]
    add_nvidia_smi(machine, add_cards(machine, models), **changes)


def test_the_cpu_and_pocl(machine):
    summary, report = check(install_pocl(machine))
    for step in ("accel-conform", "accel-bench", "the same devices as clinfo", "beside OpenCL"):
        assert summary[step] == "passed"
    assert summary["a transformer on every route"] == "passed"
    assert summary["the same cards as nvidia-smi"] == "skipped"
    assert re.search(r"^opencl:0 \(.*\): \d+ passed", report, re.M)
    assert re.search(r"^launch .* times$", report, re.M)


def test_a_route_that_cannot_run_the_transformer_fails(machine):
    install_pocl(machine).env["POCL_EXTRA_BUILD_FLAGS"] = "-Dgate=unused"
    summary, report = check(machine, "--only=transformer", status=1)
    assert summary["a transformer on every route"] == "FAILED"
    assert "expected the CPU's tokens on opencl:0 opencl" in report


def test_a_model_on_two_runtimes(machine):
    require(onnx.VENV.exists() and openvino.VENV.exists(), "ONNX Runtime and OpenVINO")
    assert list(check(machine, "--only=a model")[0].values())[-1] == "skipped"
    machine.env |= {"VIRTUAL_ENV": openvino.VENV, "CONDA_PREFIX": onnx.VENV}
    summary, report = check(machine, "--only=a model")
    assert summary["a model on every device and runtime"] == "passed"
    assert re.search(r"onnxruntime.*the reference\n.*openvino.*off by", report)
    (machine.directory / "cut.onnx").write_bytes(onnx.doubler()[:-3])
    _, report = check(machine, "--only=a model", f"--model={machine.directory}/cut.onnx", status=1)
    assert "cut short" in report


def test_vulkan(machine):
    cards = add_cards(machine, [A100, A100])
    for number, card in enumerate(cards):
        install_gpu(machine, f"gpu{number}", uuid=card.uuid, pci=card.pci)
    summary, _ = check(install_lavapipe(machine), "--only=Vulkan")
    assert summary["Vulkan"] == "passed"
    add_program(machine, "vulkaninfo", '#!/bin/sh\nunset XDG_DATA_DIRS\n/usr/bin/vulkaninfo "$@"')
    summary, report = check(machine, "--only=Vulkan", status=1)
    assert summary["Vulkan"] == "FAILED" and "to see only it" in report


def test_the_fence(machine):
    add_cards(machine, [A100, A100])
    summary, report = check(machine, "--only=fence")
    assert summary["the fence"] == "passed" and "/dev/nvidia" in report


def test_simulated_cards_of_three_vendors(machine):
    add_two_cards(machine)
    amd = AmdMachine(machine)
    amd.gpu("0000:c3:00.0")
    amd.simulate()
    intel = Intel(machine)
    intel.gpu(A750)
    intel.simulate()
    only = ("nvidia-smi", "masks", "doctor", "conform", "jobs", "driver API")
    summary, report = check(machine, *(f"--only={text}" for text in only))
    assert (steps_that("skipped", summary), len(steps_that("passed", summary))) == (["build"], 11)
    for label in ("cuda:0", "cuda:1", "hip:0", "level_zero:0"):
        assert re.search(rf"^{label} \(.*\): \d+ passed", report, re.M)
    assert re.search(r"^accel-run -- true .* times$", report, re.M)
    assert "cuMemAllocManaged" not in machine.calls()


@pytest.mark.parametrize(
    ("changes", "steps"),
    [
        ({"gpu": {"pci.bus_id": "00000000:B0:00.0"}}, ["cards"]),
        ({"gpu": {"uuid": "GPU-0"}}, ["cards"]),
        ({"gpu": {"memory.total": 81000}}, ["memory and sensors"]),
        ({"gpu": {"memory.free": 70000}}, ["memory and sensors"]),
        ({"gpu": {"temperature.gpu": 60}}, ["memory and sensors"]),
        ({"gpu": {"power.draw": 400}}, ["memory and sensors"]),
        ({"gpu": {"utilization.gpu": 100}}, ["memory and sensors"]),
        ({"process": {"pid": 4000002}}, ["processes"]),
        ({"process": {"used_memory": 900}}, ["processes"]),
    ],
)
def test_a_difference_from_nvidia_smi_fails(machine, changes, steps):
    add_two_cards(machine, **changes)
    summary, _ = check(machine, "--only", "as nvidia-smi", status=1)
    assert steps_that("FAILED", summary) == [f"the same {step} as nvidia-smi" for step in steps]


def test_a_mask_that_cuda_reads_otherwise_fails(machine):
    add_cards(machine, [A100, A100 | {"speed": 9}])
    summary, report = check(machine, "--only", "as CUDA reads", status=1)
    assert steps_that("FAILED", summary) == ["masks, as CUDA reads them"]
    assert "read otherwise: ['1,0'" in report


def test_one_card_of_eight_in_a_sandbox(machine):
    add_nvidia_smi(machine, add_sandbox(machine, [5]))
    summary, _ = check(machine, "--only=nvidia-smi", "--only=masks", "--only=jobs")
    assert steps_that("skipped", summary) == ["build"]


@pytest.mark.parametrize("is_listed", [False, True])
def test_a_card_that_only_the_vendors_tool_can_use_fails(machine, is_listed):
    card = Card(H100, pci="0000:3b:00.0", uuid="GPU-3b000000-0000-0000-0000-000000000000")
    if is_listed:
        add_cards(machine, [card])
        machine.plant("cuInit", "error 999")
    add_nvidia_smi(machine, [card])
    summary, _ = check(machine, "--only", "cards as nvidia-smi", status=1)
    assert summary["the same cards as nvidia-smi"] == "FAILED"


def test_nvcc_s_fatbins_are_judged_as_they_run(machine):
    require(Path("/usr/local/cuda/bin/nvcc").exists() or shutil.which("nvcc"), "nvcc")
    add_cards(machine, [H100], driver="580.142", cuda=13000)
    summary, _ = check(machine, "--only", "fatbin")
    assert summary["accel-check and a fatbin from nvcc"] == "passed"


def test_a_tool_that_hangs_is_ended_and_the_report_is_still_written(machine):
    add_cards(machine, [A100])
    pid = machine.directory / "pid"
    add_program(machine, "nvidia-smi", f"#!/bin/sh\ntrap '' TERM; echo $$ >{pid}; exec sleep 600\n")
    summary, _ = check(
        machine, "--seconds=20", "--only=cards as nvidia-smi", "--only=bench", status=1
    )
    assert summary["the same cards as nvidia-smi"] == "TIMEOUT"
    assert summary["accel-bench"] == "NOT RUN"
    command = Path(f"/proc/{pid.read_text().strip()}/cmdline")
    while command.exists() and command.read_text():
        time.sleep(0.05)


def test_it_builds_with_ninja_and_stops_if_that_fails(machine):
    add_program(machine, "ninja", "")
    add_program(machine, "cmake", "#!/bin/sh\necho no compiler; exit 1\n")
    summary, report = check(machine, status=1, built=())
    assert (summary.pop("build"), set(summary.values())) == ("FAILED", {"NOT RUN"})
    assert "no compiler" in report
    assert "-GNinja" in report or (SOURCE / "build-hardware").exists()
