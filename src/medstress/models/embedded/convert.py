"""SmolLM2's safetensors to GGUF, one tensor at a time, with numpy alone."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray

SOURCE_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
_ROWS_AT_ONCE = 512


def convert(source: Path, target: Path, quant: str, progress: Callable[[int, int], None]) -> None:
    """Write the model in the folder `source` to `target`, reporting (tensors done, in all)."""
    config = _read_json(source / "config.json")
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quant}"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    _add_shape(writer, config)
    _add_tokenizer(writer, source, config)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"attn_q": config["num_attention_heads"], "attn_k": config["num_key_value_heads"]}
    planned = []
    for source_name, bits in _tensors(source / "model.safetensors"):
        name = names.get_name(source_name, try_suffixes=(".weight",))
        kind = _storage(name, bits.ndim, quant)
        block, block_bytes = gguf.GGML_QUANT_SIZES[kind]
        size = bits.size // block * block_bytes
        writer.add_tensor_info(name, bits.shape, np.dtype(np.float32), size, raw_dtype=kind)
        planned.append((bits, kind, heads.get(name.split(".")[-2])))

    try:
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        for done, (bits, kind, rotary_heads) in enumerate(planned, 1):
            ordered = _interleave(bits, rotary_heads) if rotary_heads else bits
            writer.write_tensor_data(_quantize(ordered, kind))
            progress(done, len(planned))
    finally:
        writer.close()


def _read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def _add_shape(writer: Any, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(float(config["rope_theta"]))
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_vocab_size(config["vocab_size"])


def _add_tokenizer(writer: Any, source: Path, config: dict[str, Any]) -> None:
    tokenizer = _read_json(source / "tokenizer.json")
    vocabulary = tokenizer["model"]["vocab"]
    special = {token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(sorted(vocabulary, key=vocabulary.get))
    writer.add_token_types(
        [
            gguf.TokenType.CONTROL if index in special else gguf.TokenType.NORMAL
            for index in range(len(vocabulary))
        ]
    )
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_pad_token_id(config["pad_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(_read_json(source / "tokenizer_config.json")["chat_template"])


def _tensors(path: Path) -> Iterator[tuple[str, NDArray[np.uint16]]]:
    """Each tensor's bfloat16 bit patterns, mapped from the file and not yet read."""
    data = np.memmap(path, dtype=np.uint8, mode="r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    header = json.loads(data[8:start].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            raise ValueError(f"{name} is stored as {entry['dtype']}, not BF16")
        first, last = entry["data_offsets"]
        bits = np.asarray(data[start + first : start + last]).view(np.uint16)
        yield name, bits.reshape(entry["shape"])


def _storage(name: str, dimensions: int, quant: str) -> Any:
    if dimensions == 1:
        return gguf.GGMLQuantizationType.F32
    # The embedding doubles as the output layer, where four bits cost the most accuracy.
    if quant == "Q4_0" and name in ("token_embd.weight", "output.weight"):
        return gguf.GGMLQuantizationType.Q8_0
    return gguf.GGMLQuantizationType[quant]


def _interleave(rows: NDArray[np.uint16], heads: int) -> NDArray[np.uint16]:
    """llama.cpp rotates neighbouring rows of a head, where transformers rotates its two halves."""
    return rows.reshape(heads, 2, -1, rows.shape[1]).swapaxes(1, 2).reshape(rows.shape)


def _quantize(bits: NDArray[np.uint16], kind: Any) -> NDArray[Any]:
    rows = np.atleast_2d(bits)
    parts = (rows[at : at + _ROWS_AT_ONCE] for at in range(0, len(rows), _ROWS_AT_ONCE))
    return np.concatenate(
        [gguf.quantize((part.astype(np.uint32) << 16).view(np.float32), kind) for part in parts]
    )
