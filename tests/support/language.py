"""Models for examples/runtime, and their forward pass in NumPy as its reference."""

import struct
import sys
from functools import cache
from unittest import mock

import numpy as np

from support.paths import BUILD, DOWNLOADS, SOURCE

RUNTIME = BUILD / "examples" / "runtime"
KERNELS = BUILD / "examples" / "runtime-kernels"
SMOLLM = DOWNLOADS / "smollm2"
EXPORT_PYTHON = DOWNLOADS / "language-model" / "bin" / "python"
EXPORT = [EXPORT_PYTHON, SOURCE / "examples" / "runtime" / "export.py"]

with mock.patch.object(sys, "path", [str(SOURCE / "scripts" / "hardware"), *sys.path]):
    from steps.language import COUNT, PROMPT, make_up_weights

REQUEST = [str(number) for number in (COUNT, *PROMPT)]
made_up = cache(make_up_weights)  # the hardware check's model

HEADER = struct.Struct("<8s9I2f")
SETTINGS = """vocab_size hidden_size intermediate_size num_hidden_layers num_attention_heads
    num_key_value_heads head_dim max_position_embeddings tie_word_embeddings rms_norm_eps
    rope_theta""".split()  # noqa: SIM905


def write_weights(machine):
    path = machine.directory / "made-up.weights"
    path.write_bytes(made_up())
    return path


def unpack(data):
    """A weights file's configuration and tensors, under Hugging Face's names."""
    config = dict(zip(SETTINGS, HEADER.unpack_from(data)[1:], strict=True))
    vocabulary, width, hidden, layers, heads, shared_heads, size = list(config.values())[:7]
    in_layer = {
        "input_layernorm": (width,),
        "self_attn.q_proj": (heads * size, width),
        "self_attn.k_proj": (shared_heads * size, width),
        "self_attn.v_proj": (shared_heads * size, width),
        "self_attn.o_proj": (width, heads * size),
        "post_attention_layernorm": (width,),
        "mlp.gate_proj": (hidden, width),
        "mlp.up_proj": (hidden, width),
        "mlp.down_proj": (width, hidden),
    }
    shapes = {"model.embed_tokens": (vocabulary, width)}
    for layer in range(layers):
        shapes |= {f"model.layers.{layer}.{name}": shape for name, shape in in_layer.items()}
    shapes |= {"model.norm": (width,), "lm_head": (vocabulary, width)}
    values = (np.frombuffer(data, "<u2", offset=HEADER.size).astype("<u4") << 16).view("<f4")
    parts = np.split(values, np.cumsum([np.prod(shape) for shape in shapes.values()])[:-1])
    named = zip(shapes.items(), parts, strict=True)
    return config, {f"{name}.weight": part.reshape(shape) for (name, shape), part in named}


def logits_of(config, tensors, tokens):
    """For every position at once, in double precision and with no cache."""
    count, size = len(tokens), config["head_dim"]
    group = config["num_attention_heads"] // config["num_key_value_heads"]
    angles = np.outer(np.arange(count), config["rope_theta"] ** (-np.arange(0, size, 2) / size))

    def linear(x, name):
        return x @ tensors[f"{name}.weight"].T

    def norm(x, name):
        mean = (x * x).mean(-1, keepdims=True)
        return x / np.sqrt(mean + config["rms_norm_eps"]) * tensors[f"{name}.weight"]

    def by_head(x, name):
        return linear(x, name).reshape(count, -1, size).swapaxes(0, 1)

    def turn(x):
        turned = (x[..., : size // 2] + 1j * x[..., size // 2 :]) * np.exp(1j * angles)
        return np.concatenate([turned.real, turned.imag], -1)

    x = tensors["model.embed_tokens.weight"][list(tokens)].astype("float64")
    for layer in (f"model.layers.{n}." for n in range(config["num_hidden_layers"])):
        normed = norm(x, layer + "input_layernorm")
        q, k, v = (by_head(normed, f"{layer}self_attn.{name}_proj") for name in "qkv")
        scores = turn(q) @ turn(k).repeat(group, 0).swapaxes(1, 2) / np.sqrt(size)
        shares = np.tril(np.exp(scores))
        mixed = shares / shares.sum(-1, keepdims=True) @ v.repeat(group, 0)
        x = x + linear(mixed.swapaxes(0, 1).reshape(count, -1), layer + "self_attn.o_proj")
        normed = norm(x, layer + "post_attention_layernorm")
        gate, up = linear(normed, layer + "mlp.gate_proj"), linear(normed, layer + "mlp.up_proj")
        x = x + linear(gate / (1 + np.exp(-gate)) * up, layer + "mlp.down_proj")
    return linear(norm(x, "model.norm"), "lm_head")


def check_tokens(printed):
    """For the made-up model's answer to REQUEST."""
    tokens = [int(word) for word in printed.split()]
    logits = logits_of(*unpack(made_up()), [*PROMPT, *tokens[:-1]])[len(PROMPT) - 1 :]
    assert len(tokens) == COUNT and tokens == logits.argmax(-1).tolist()
    assert len(set(tokens)) > COUNT / 2, "a model that repeats itself hides faults"
    assert np.diff(np.sort(logits)[:, -2:]).min() > 0.002, "a device may round a near tie otherwise"
