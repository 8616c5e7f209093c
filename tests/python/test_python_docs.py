"""Every sample in docs/python.md runs. That for PyTorch is in test_python_buffers.py."""

from support.images import cuda_library, write
from support.memryx import Memryx
from support.nvidia import A100, add_cards
from support.python import samples

# Lightning needs real GPUs. This checks only that it would be shown the reserved ones.
LIGHTNING = """
import os
def Trainer(accelerator, devices):
    assert len(os.environ["CUDA_VISIBLE_DEVICES"].split(",")) == devices == 2
"""


def test_the_samples_in_order(machine, python):
    add_cards(machine, [A100])
    Memryx(machine, {}, {}).model()
    write(machine.directory / "libkernels.so", cuda_library("sm_90"))
    script = "".join(sample for sample in samples() if "reserve" not in sample)
    env = {"ACCEL_BACKENDS": "cuda,memryx"}
    lines = python.run("-c", script, env=env, live=True, cwd=machine.directory).stdout.splitlines()
    assert lines[1] == "NVIDIA A100-SXM4-80GB cuda:0"
    assert "native" in lines and any(line.startswith("6.0 [0 0 0 0 0 0] 0x") for line in lines)


def test_the_three_lines_for_lightning(machine, python):
    add_cards(machine, [A100] * 3)
    (machine.directory / "lightning.py").write_text(LIGHTNING)
    (sample,) = (text for text in samples() if "lightning" in text)
    assert len(sample.splitlines()) == 3
    python.run("-c", sample, live=True, cwd=machine.directory)
