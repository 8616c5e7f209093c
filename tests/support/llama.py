"""Writes a small language model with random weights, and builds programs against llama.cpp."""

import random
import struct

from support.paths import BUILD, DOWNLOADS, SOURCE

LLAMA = DOWNLOADS / "llama"
EXAMPLE = SOURCE / "examples" / "llama"
WORDS = [f"\u2581{a}{b}" for a in "bdklmnpt" for b in "aeiou"]
TOKENS = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256)), *WORDS]
UINT32, INT32, FLOAT32, STRING, ARRAY = 4, 5, 6, 8, 9


def compile_command(program, *sources):
    libraries = ["-laccel", "-lllama", "-lggml", "-lggml-base"]
    flags = ["-O2", "-Wall", "-Wextra", "-Werror", f"-I{SOURCE}/include", f"-I{EXAMPLE}"]
    flags += [f"-idirafter{LLAMA}/include", f"-L{BUILD}/lib", f"-L{LLAMA}/lib"]
    flags += [f"-Wl,-rpath,{BUILD}/lib:{LLAMA}/lib"]
    return ["gcc", *flags, *sources, *libraries, "-o", program]


def encode(kind, value):
    if kind == STRING:
        return struct.pack("<Q", len(value.encode())) + value.encode()
    return struct.pack({UINT32: "<I", INT32: "<i", FLOAT32: "<f"}[kind], value)


def entry(key, kind, value):
    if isinstance(value, list):
        items = b"".join(encode(kind, item) for item in value)
        return encode(STRING, key) + struct.pack("<IIQ", ARRAY, kind, len(value)) + items
    return encode(STRING, key) + struct.pack("<I", kind) + encode(kind, value)


def write_model(path, width=64, blocks=7):
    """A GGUF file of the llama architecture. Only its whole words can be generated."""
    draw = random.Random(1)

    def noise(rows, scale):
        values = [draw.uniform(-scale, scale) for _ in range(rows * width)]
        return struct.pack(f"<{len(values)}f", *values)

    ones = struct.pack("<f", 1) * width
    silent = bytes(4 * width * (len(TOKENS) - len(WORDS)))
    tensors = [
        ("token_embd", (width, len(TOKENS)), noise(len(TOKENS), 1)),
        ("output_norm", (width,), ones),
        ("output", (width, len(TOKENS)), silent + noise(len(WORDS), 1)),
    ]
    for block in range(blocks):
        tensors += [(f"blk.{block}.{name}_norm", (width,), ones) for name in ("attn", "ffn")]
        for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
            tensors.append((f"blk.{block}.{name}", (width, width), noise(width, width**-0.5)))
    kinds = [2, 3, 3] + [6] * 256 + [1] * len(WORDS)
    entries = [
        entry("general.architecture", STRING, "llama"),
        entry("llama.context_length", UINT32, 4096),
        entry("llama.embedding_length", UINT32, width),
        entry("llama.feed_forward_length", UINT32, width),
        entry("llama.block_count", UINT32, blocks),
        entry("llama.attention.head_count", UINT32, 2),
        entry("llama.attention.layer_norm_rms_epsilon", FLOAT32, 1e-5),
        entry("tokenizer.ggml.model", STRING, "llama"),
        entry("tokenizer.ggml.tokens", STRING, TOKENS),
        entry("tokenizer.ggml.scores", FLOAT32, [0.0] * len(TOKENS)),
        entry("tokenizer.ggml.token_type", INT32, kinds),
    ]
    head = b"GGUF" + struct.pack("<IQQ", 3, len(tensors), len(entries)) + b"".join(entries)
    offset = 0
    for name, shape, data in tensors:
        layout = struct.pack(f"<I{len(shape)}QIQ", len(shape), *shape, 0, offset)
        head += encode(STRING, f"{name}.weight") + layout
        offset += len(data)
    path.write_bytes(head + bytes(-len(head) % 32) + b"".join(data for *_, data in tensors))
    return path
