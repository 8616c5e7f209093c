"""to_gguf.py FOLDER FILE: a Hugging Face model of Llama's shape for llama-bench, which needs no
tokenizer. The matrices stay in bfloat16."""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
from safetensors.numpy import load_file

folder, path = map(Path, sys.argv[1:])
config = json.loads((folder / "config.json").read_text())
writer = gguf.GGUFWriter(path, "llama")
writer.add_tokenizer_model("none")
writer.add_vocab_size(config["vocab_size"])
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_block_count(config["num_hidden_layers"])
writer.add_head_count(config["num_attention_heads"])
writer.add_head_count_kv(config["num_key_value_heads"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_rope_freq_base(config["rope_theta"])

names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
pairs = config["hidden_size"] // config["num_attention_heads"] // 2
for name, tensor in load_file(folder / "model.safetensors").items():
    theirs = names.get_name(name, try_suffixes=[".weight"])
    if "q_proj" in name or "k_proj" in name:  # llama.cpp turns neighbours, not a head's halves
        tensor = tensor.reshape(-1, 2, pairs, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
    if tensor.ndim == 1:
        writer.add_tensor(theirs, tensor.astype("float32"))
    else:
        writer.add_tensor(theirs, tensor.view("uint8"), raw_dtype=gguf.GGMLQuantizationType.BF16)
writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
