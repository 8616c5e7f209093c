"""The transformer of examples/runtime, against NumPy and against Hugging Face's own code."""

import json
import struct

import numpy as np
import pytest

from support import language
from support.language import EXPORT, EXPORT_PYTHON, KERNELS, RUNTIME, SMOLLM
from support.machine import run
from support.nvidia import T4, add_cards
from support.opencl import install_pocl
from support.paths import DOWNLOADS, require
from support.vulkan import install_lavapipe, validate

integration = pytest.mark.integration
BACKENDS = ["cpu", "opencl", "vulkan"]

# "Gravity is", and what transformers 5.27 on PyTorch 2.10 makes of it in float32, with
# generate(do_sample=False, max_new_tokens=32). No runner-up comes within 0.08 of the best logit.
GRAVITY_IS = "22007 6463 314"
ANSWER = (
    "253 4959 1909 281 6944 338 6601 260 970 1898 284 655 359 18955 284 17286 "
    "1130 6207 3401 702 9244 284 5703 30 657 506 253 3241 702 253 12547 5975\n"
)


@pytest.fixture
def weights(machine):
    return language.write_weights(machine)


def with_backend(machine, backend):
    if backend == "vulkan":
        require((KERNELS / "runtime.vulkan").exists(), "glslang and spirv-link")
        return install_lavapipe(machine)
    return install_pocl(machine) if backend == "opencl" else machine


@pytest.mark.parametrize("backend", BACKENDS)
def test_it_gives_numpys_tokens(machine, weights, backend):
    with_backend(machine, backend)
    if backend == "vulkan":
        validate(machine)
    result = machine.run_live([RUNTIME, weights, backend, *language.REQUEST], timeout=300)
    language.check_tokens(result.stdout)
    assert f"through {backend}," in result.stderr


def test_it_falls_back_to_the_cpu_and_says_why(machine, weights):
    result = machine.run_live([RUNTIME, weights, "gpu else cpu", " 2", "7\r"])
    assert len(result.stdout.split()) == 2 and "gpu" in result.stderr
    assert machine.run_live([RUNTIME, weights, "cpu", "0", "7"]).stdout == ""


@pytest.mark.parametrize(
    ("capability", "image"),
    [(75, "runtime.cuda"), pytest.param(70, "runtime.cu", marks=integration)],
)
def test_a_cuda_card_takes_the_fatbin_or_else_the_source(machine, weights, capability, image):
    """The simulator checks the launches against the compiled code, but does not run that."""
    require((KERNELS / image).exists(), "nvcc")
    if image == "runtime.cu":
        require((DOWNLOADS / "nvrtc").exists(), "NVIDIA's NVRTC wheels")
        machine.env["VIRTUAL_ENV"] = DOWNLOADS / "nvrtc"
    add_cards(machine, [T4 | {"capability": capability}], "580.65.06", cuda=13000)
    result = machine.run_live([RUNTIME, weights, "gpu", "1", "1", "2", "3"], timeout=300)
    assert f"through cuda, with {KERNELS / image}\n" in result.stderr
    assert machine.calls().count("cuGraphLaunch") == 3


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("cpu 1", "at least one token id"),
        ("cpu many 1", "COUNT must be a whole number from 0 to 160, not 'many'"),
        ("cpu -1 1", "COUNT must be"),
        ("cpu 1 201", "ID must be a whole number from 0 to 200, not '201'"),
        ("cpu 1 1,2", "not '1,2'"),
        ("cpu 159 1 2", "2 ids and 159 more are past the model's context of 160"),
        ("cpuu 1 1", "cpuu"),
    ],
)
def test_bad_arguments(machine, weights, words, message):
    result = machine.run_live([RUNTIME, weights, *words.split()], status=2)
    assert message in result.stderr and not result.stdout


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: b"", "not a file that export.py wrote"),
        (lambda data: b"GGUF" + data[4:], "not a file that export.py wrote"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: data + b"\n", "longer than its header says"),
        (lambda data: data[:28] + struct.pack("<I", 0) + data[32:], "header is damaged"),
        (lambda data: data[:8] + b"\xff" * 28 + data[36:], "header is damaged"),
    ],
)
def test_bad_weights(machine, weights, damage, message):
    weights.write_bytes(damage(weights.read_bytes()))
    assert message in machine.run_live([RUNTIME, weights, "cpu", "1", "1"], status=2).stderr


@pytest.fixture(scope="module")
def smollm(tmp_path_factory):
    require(SMOLLM.exists(), "SmolLM2")
    path = tmp_path_factory.mktemp("smollm2") / "smollm2.weights"
    assert run([*EXPORT, SMOLLM, path], timeout=300).stderr == ""
    yield path
    path.unlink()


@integration
@pytest.mark.parametrize("backend", BACKENDS)
def test_smollm2_gives_the_tokens_of_transformers(machine, smollm, backend):
    command = [RUNTIME, smollm, backend, "32", *GRAVITY_IS.split()]
    assert with_backend(machine, backend).run_live(command, timeout=600).stdout == ANSWER


def write_folder(folder, config, tensors):
    """In two shards of float32, with a config.json as an editor on Windows saves it."""
    require(EXPORT_PYTHON.exists(), "safetensors")
    (folder / "config.json").write_text(json.dumps(config, indent=1), "utf-8-sig", newline="\r\n")
    for shard in range(2):
        part = dict(list(tensors.items())[shard::2])
        ends = np.cumsum([0, *(tensor.nbytes for tensor in part.values())]).tolist()
        index = {
            name: {"dtype": "F32", "shape": tensor.shape, "data_offsets": ends[n : n + 2]}
            for n, (name, tensor) in enumerate(part.items())
        }
        head = json.dumps(index).encode()
        data = b"".join(tensor.tobytes() for tensor in part.values())
        (folder / f"{shard}.safetensors").write_bytes(struct.pack("<Q", len(head)) + head + data)


@integration
def test_export_keeps_every_weight_or_says_that_it_rounds(tmp_path):
    config, tensors = language.unpack(language.made_up())
    write_folder(tmp_path, config, tensors)
    assert run([*EXPORT, tmp_path, tmp_path / "out"]).stderr == ""
    assert (tmp_path / "out").read_bytes() == language.made_up()
    tensors["model.norm.weight"] = tensors["model.norm.weight"] * np.float32(1.001)
    write_folder(tmp_path, config, tensors)
    assert "rounded to bfloat16" in run([*EXPORT, tmp_path, tmp_path / "out"]).stderr


@integration
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "gpt2"}, "model_type is 'gpt2'"),
        ({"rope_parameters": {"rope_type": "llama3"}}, "rope_type is 'llama3'"),
        ({"hidden_size": 70}, "hidden_size is 70"),
        ({"num_hidden_layers": 3}, "no tensor model.layers.2.input_layernorm.weight"),
        ({"intermediate_size": 8}, "has the shape (152, 136), and config.json says (8, 136)"),
    ],
)
def test_export_refuses_another_kind_of_model_and_keeps_the_old_file(tmp_path, change, message):
    config, tensors = language.unpack(language.made_up())
    write_folder(tmp_path, config | change, tensors)
    (tmp_path / "out").write_text("old")
    assert message in run([*EXPORT, tmp_path, tmp_path / "out"], status=2).stderr
    assert (tmp_path / "out").read_text() == "old" and len(list(tmp_path.iterdir())) == 4


@integration
@pytest.mark.parametrize(
    ("name", "message"), [("0.safetensors", "a part of the model"), (".", "not a plain file")]
)
def test_export_replaces_only_its_own_kind_of_file(tmp_path, name, message):
    write_folder(tmp_path, *language.unpack(language.made_up()))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in run([*EXPORT, tmp_path, tmp_path / name], status=2).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
