#!/usr/bin/env python3
"""Turns a Hugging Face folder with a Llama-shaped model into the weights file of this example.

It needs NumPy, safetensors and ml_dtypes. weights.h describes the file.
"""

import argparse
import json
import struct
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

MAGIC = b"accel-lm"
# What the kernels assume. Each is also what a config.json means by leaving it out.
ASSUMED = {
    "model_type": "llama",
    "hidden_act": "silu",
    "attention_bias": False,
    "mlp_bias": False,
    "rope_scaling": None,
    "rope_type": "default",
}


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        if not isinstance(config, dict):
            raise ValueError("its config.json is not an object")
        self.config: dict[str, Any] = config | (config.get("rope_parameters") or {})
        for key, assumed in ASSUMED.items():
            if self.config.get(key, assumed) != assumed:
                raise ValueError(f"{key} is {self.config[key]!r}; the example needs {assumed!r}")
        files = [safe_open(path, "numpy") for path in sorted(folder.glob("*.safetensors"))]
        if not files:
            raise ValueError("it has no .safetensors file")
        self.files = {name: file for file in files for name in file.keys()}  # noqa: SIM118
        self.is_rounded = False

        self.vocabulary = self.size("vocab_size")
        self.width = self.size("hidden_size", multiple=8)
        self.hidden = self.size("intermediate_size", multiple=8)
        self.layers = self.size("num_hidden_layers")
        self.heads = self.size("num_attention_heads")
        self.shared_heads = self.size("num_key_value_heads", self.heads)
        self.head_size = self.size("head_dim", self.width // self.heads, multiple=8)
        self.is_tied = bool(self.config.get("tie_word_embeddings"))

    def size(self, key: str, default: int | None = None, multiple: int = 1) -> int:
        value = self.config.get(key) or default
        if not isinstance(value, int) or not 0 < value < 2**32 or value % multiple:
            raise ValueError(f"{key} is {value!r}; the example needs a multiple of {multiple}")
        return value

    def header(self) -> bytes:
        sizes = [self.vocabulary, self.width, self.hidden, self.layers, self.heads]
        sizes += [self.shared_heads, self.head_size, self.size("max_position_embeddings", 2048)]
        numbers = (self.config.get("rms_norm_eps", 1e-6), self.config.get("rope_theta", 1e4))
        return struct.pack("<8s9I2f", MAGIC, *sizes, self.is_tied, *numbers)

    def tensor(self, name: str, *shape: int) -> bytes:
        name += ".weight"
        if name not in self.files:
            raise ValueError(f"it has no tensor {name}")
        stored: NDArray[Any] = self.files[name].get_tensor(name)
        if stored.shape != shape:
            raise ValueError(f"{name} has the shape {stored.shape}, and config.json says {shape}")
        short = stored.astype(ml_dtypes.bfloat16, copy=False)
        self.is_rounded |= short is not stored and not np.array_equal(short, stored)
        return short.tobytes()

    def tensors(self) -> Iterator[bytes]:
        width, hidden = self.width, self.hidden
        queries, keys = self.heads * self.head_size, self.shared_heads * self.head_size
        yield self.tensor("model.embed_tokens", self.vocabulary, width)
        for layer in (f"model.layers.{number}" for number in range(self.layers)):
            yield self.tensor(f"{layer}.input_layernorm", width)
            yield self.tensor(f"{layer}.self_attn.q_proj", queries, width)
            yield self.tensor(f"{layer}.self_attn.k_proj", keys, width)
            yield self.tensor(f"{layer}.self_attn.v_proj", keys, width)
            yield self.tensor(f"{layer}.self_attn.o_proj", width, queries)
            yield self.tensor(f"{layer}.post_attention_layernorm", width)
            yield self.tensor(f"{layer}.mlp.gate_proj", hidden, width)
            yield self.tensor(f"{layer}.mlp.up_proj", hidden, width)
            yield self.tensor(f"{layer}.mlp.down_proj", width, hidden)
        yield self.tensor("model.norm", width)
        if not self.is_tied:
            yield self.tensor("lm_head", self.vocabulary, width)


def export(folder: Path, weights: Path) -> None:
    checkpoint = Checkpoint(folder)
    weights = weights.resolve()
    if weights.exists() and not weights.is_file():
        raise ValueError(f"{weights} is not a plain file")
    if weights.parent == folder.resolve() and weights.suffix in (".safetensors", ".json"):
        raise ValueError(f"{weights} would be taken for a part of the model; give another name")
    # An earlier file stays until the new one is whole.
    with tempfile.TemporaryDirectory(dir=weights.parent) as scratch:
        part = Path(scratch, "weights")
        with part.open("wb") as file:
            file.write(checkpoint.header())
            file.writelines(checkpoint.tensors())
        part.replace(weights)
    if checkpoint.is_rounded:
        print("export.py: the weights were rounded to bfloat16", file=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with config.json and *.safetensors")
    parser.add_argument("weights", type=Path, help="the file to write")
    arguments = parser.parse_args()
    try:
        export(arguments.folder, arguments.weights)
    except (OSError, ValueError, struct.error, SafetensorError) as error:
        parser.exit(2, f"export.py: cannot export {arguments.folder}: {error}\n")


if __name__ == "__main__":
    main()
