"""Downloads a tiny Llama-style chat model, and writes it in the format of llama.cpp.

Usage: make_gguf.py FILE
"""

import json
import sys
from pathlib import Path

import gguf
import numpy
from huggingface_hub import snapshot_download

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def tensors(file):
    """NumPy has no bfloat16, which is the upper half of a float32."""
    data = numpy.memmap(file, mode="r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    index = json.loads(data[8:start].tobytes())
    index.pop("__metadata__", None)
    for name, entry in index.items():
        assert entry["dtype"] == "BF16", entry
        begin, end = entry["data_offsets"]
        halves = data[start + begin : start + end].view("<u2").astype("<u4")
        yield name, (halves << 16).view("<f4").reshape(entry["shape"])


def interleave(weights, heads):
    """llama.cpp rotates neighbouring rows of a head, where Transformers pairs its two halves."""
    rows, columns = weights.shape
    return weights.reshape(heads, 2, rows // heads // 2, columns).swapaxes(1, 2).reshape(rows, columns)


def add_shape(writer, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    numbers, special = tokenizer["model"]["vocab"], {it["content"] for it in tokenizer["added_tokens"]}
    tokens = sorted(numbers, key=numbers.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType["CONTROL" if it in special else "NORMAL"] for it in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def main(file):
    wanted = ["*.json", "model.safetensors", "merges.txt"]
    folder = Path(snapshot_download(MODEL, local_dir=file.parent / "weights", allow_patterns=wanted))
    config = json.loads((folder / "config.json").read_bytes())
    unfinished = file.with_suffix(".part")
    writer = gguf.GGUFWriter(unfinished, "llama")
    add_shape(writer, config)
    add_tokenizer(writer, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, weights in tensors(folder / "model.safetensors"):
        if (kind := name.split(".")[-2]) in heads:
            weights = interleave(weights, heads[kind])
        stored = weights.astype("<f2" if weights.ndim == 2 else "<f4")
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), stored)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    unfinished.replace(file)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
