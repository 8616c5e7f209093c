"""The ONNX Runtime example, on the real library, which has only its CPU provider."""

import re

import pytest

from support.amd import AmdMachine
from support.intel import A750, Intel
from support.machine import run
from support.nvidia import T4, add_cards
from support.onnx import HEADERS, compile_example, doubler
from support.paths import require

pytestmark = pytest.mark.integration
ON_CPU = "cpu:0 through CPUExecutionProvider\nthe first output is 2\n"


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    require(HEADERS.exists(), "ONNX Runtime")
    folder = tmp_path_factory.mktemp("onnxruntime")
    run(compile_example(folder / "example"))
    (folder / "model.onnx").write_bytes(doubler(("batch", 4)))
    return [folder / "example", folder / "model.onnx"]


def test_the_cpu_is_found_among_the_providers_devices(command):
    result = run([*command, "cpu"])
    assert (result.stdout, result.stderr) == (ON_CPU, "")


@pytest.mark.parametrize(
    ("add_card", "why"),
    [
        (lambda machine: add_cards(machine, [T4]), "CUDAExecutionProvider"),
        (lambda machine: AmdMachine(machine).gpu("0000:03:00.0"), "MIGraphXExecutionProvider"),
        (lambda machine: Intel(machine).gpu(A750), "ONNX Runtime"),
    ],
)
def test_each_vendors_card_falls_back_with_the_runtimes_reason(command, machine, add_card, why):
    add_card(machine)
    result = run(command, {"ACCEL_ROOT": machine.root})
    assert result.stdout == ON_CPU
    assert re.match(rf"using the CPU, as {why} cannot use pci:\S+ \(.*\): \S", result.stderr)


def test_a_bad_model_is_not_blamed_on_the_card(command, machine, tmp_path):
    add_cards(machine, [T4])
    result = run([command[0], tmp_path / "none.onnx"], {"ACCEL_ROOT": machine.root}, status=1)
    assert "none.onnx" in result.stderr
    assert "using the CPU" not in result.stderr
