"""Downloads SmolLM2-135M-Instruct, and writes it in llama.cpp's format: to_gguf.py DIRECTORY.

llama.cpp's own converter needs PyTorch, which is twenty times the size of this model.
"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import snapshot_download

directory = Path(sys.argv[1])
source = Path(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", local_dir=directory / "source",
                                allow_patterns=["*.json", "merges.txt", "model.safetensors"],
                                ignore_patterns=["*/*"]))
config = json.loads((source / "config.json").read_text())
tokenizer = json.loads((source / "tokenizer.json").read_text())
layers, heads, kv_heads = (config[f"num_{key}"] for key in ["hidden_layers", "attention_heads", "key_value_heads"])

out = gguf.GGUFWriter(directory / "model.draft", "llama")
out.add_block_count(layers)
out.add_head_count(heads)
out.add_head_count_kv(kv_heads)
out.add_context_length(config["max_position_embeddings"])
out.add_embedding_length(config["hidden_size"])
out.add_feed_forward_length(config["intermediate_size"])
out.add_layer_norm_rms_eps(config["rms_norm_eps"])
out.add_rope_freq_base(config["rope_theta"])

vocabulary = tokenizer["model"]["vocab"]
tokens = sorted(vocabulary, key=vocabulary.get)
special = {token["content"] for token in tokenizer["added_tokens"]}
out.add_tokenizer_model("gpt2")
out.add_tokenizer_pre("smollm")
out.add_token_list(tokens)
out.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
gguf.SpecialVocab(source, load_merges=True).add_to_gguf(out)

weights = np.memmap(source / "model.safetensors", np.uint8, "r")
start = 8 + int(weights[:8].view("<u8")[0])
entries = json.loads(bytes(weights[8:start]))
entries.pop("__metadata__", None)
names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, layers)
for name, entry in entries.items():
    begin, end = entry["data_offsets"]
    # A bfloat16 is the upper half of a float32.
    halves = weights[start + begin : start + end].view("<u2")
    tensor = (halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])
    # llama.cpp rotates neighbouring rows, where the source pairs the two halves of each head.
    if count := {"q_proj": heads, "k_proj": kv_heads}.get(name.split(".")[-2]):
        tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
    out.add_tensor(names.get_name(name, try_suffixes=[".weight"]), tensor.astype("<f2" if tensor.ndim == 2 else "<f4"))

out.write_header_to_file()
out.write_kv_data_to_file()
out.write_tensors_to_file()
out.close()
(directory / "model.draft").rename(directory / "model.gguf")
