"""Writes minilm.onnx, a sentence embedder, and what ONNX Runtime's CPU provider makes of it.

Usage: embedder.py DIRECTORY

Each of short.npz, medium.npz and long.npz holds the inputs and the output under their own names.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download

SHAPES = {"short": (1, 5), "medium": (2, 17), "long": (1, 64)}
FIRST_WORD, WORDS = 1000, 30522

directory = Path(sys.argv[1])
with tempfile.TemporaryDirectory() as cache:
    path = hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", cache_dir=cache)
    shutil.copyfile(path, directory / "minilm.onnx")
session = onnxruntime.InferenceSession(directory / "minilm.onnx")
random = np.random.default_rng(0)
for name, shape in SHAPES.items():
    ids = random.integers(FIRST_WORD, WORDS, shape, np.int64)
    inputs = {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }
    (hidden,) = session.run(None, inputs)
    np.savez(directory / f"{name}.npz", **inputs, last_hidden_state=hidden)
