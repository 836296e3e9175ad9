"""Writes weights and activations of SmolLM2-135M-Instruct as problems for `cargo xtask bench --data-from`.

usage: python real_data.py FOLDER
needs: pip install gguf huggingface_hub ml_dtypes numpy safetensors "tokenizers<0.23"

FOLDER gets `list.txt`, in which each problem comes twice: on the model's data, and on random data.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import gguf
import ml_dtypes
import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file
from tokenizers import Tokenizer

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TOKENS = 512
# The layers whose products are written. The last two make and remove the model's largest activations.
LAYERS = (0, 11, 28)

Array = NDArray[np.float32]


def normalised(x: Array, weight: Array, epsilon: float) -> Array:
    return x / np.sqrt((x * x).mean(-1, keepdims=True) + epsilon) * weight


def rotated(x: Array, theta: float) -> Array:
    """Rotary embeddings, for [head, token, channel]."""
    half = x.shape[-1] // 2
    angles = np.outer(np.arange(x.shape[1]), theta ** (-np.arange(half) / half))
    cos, sin = np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)
    first, second = x[..., :half], x[..., half:]
    return np.concatenate([first * cos - second * sin, second * cos + first * sin], -1)


def attended(q: Array, k: Array, v: Array, heads: int, theta: float) -> Array:
    width = q.shape[1] // heads
    q, k, v = (x.reshape(len(x), -1, width).transpose(1, 0, 2) for x in (q, k, v))
    k, v = (x.repeat(heads // len(x), 0) for x in (k, v))
    scores = rotated(q, theta) @ rotated(k, theta).transpose(0, 2, 1) / width**0.5
    scores = np.where(np.tri(scores.shape[1], dtype=bool), scores, -np.inf)
    shares = np.exp(scores - scores.max(-1, keepdims=True))
    return (shares / shares.sum(-1, keepdims=True) @ v).transpose(1, 0, 2).reshape(-1, heads * width)


def products() -> Iterator[tuple[int, str, Array, Array]]:
    """Each linear layer's index, name, activations and weights, as the model reads this project's licence."""
    config = json.loads(Path(hf_hub_download(MODEL, "config.json")).read_text())
    tensors = load_file(hf_hub_download(MODEL, "model.safetensors"))
    text = (Path(__file__).parent.parent / "LICENSE-APACHE").read_text()
    tokens = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json")).encode(" ".join(text.split()))
    x = tensors["model.embed_tokens.weight"][tokens.ids[:TOKENS]].astype(np.float32)

    for layer in range(config["num_hidden_layers"]):
        prefix = f"model.layers.{layer}."
        own = {name.split(".")[-2]: t.astype(np.float32) for name, t in tensors.items() if name.startswith(prefix)}
        inputs = normalised(x, own["input_layernorm"], config["rms_norm_eps"])
        q, k, v = (inputs @ own[f"{name}_proj"].T for name in "qkv")
        x = x + attended(q, k, v, config["num_attention_heads"], config["rope_theta"]) @ own["o_proj"].T
        hidden = normalised(x, own["post_attention_layernorm"], config["rms_norm_eps"])
        gate = hidden @ own["gate_proj"].T
        gated = gate * (0.5 + 0.5 * np.tanh(gate / 2)) * (hidden @ own["up_proj"].T)
        x = x + gated @ own["down_proj"].T
        for name, activations in (("q", inputs), ("up", hidden), ("down", gated)):
            yield layer, name, activations, own[f"{name}_proj"]


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    lines = []
    for layer, name, activations, weights in products():
        if layer not in LAYERS:
            continue
        stored = {
            "bf16": weights.astype(ml_dtypes.bfloat16),
            "q8_0": gguf.quantize(weights, gguf.GGMLQuantizationType.Q8_0),
        }
        n, k = weights.shape
        for dtype, data in stored.items():
            label = f"{name}{layer}_{dtype}"
            (folder / f"{label}.a").write_bytes(activations.astype(ml_dtypes.bfloat16).tobytes())
            (folder / f"{label}.b").write_bytes(data.tobytes())
            sizes = f"{TOKENS}x{k}:{k}x{n}"
            lines.append(f'--dt=bf16:{dtype}:bf16 --wtag=ba {sizes}n"{label}" {sizes}n"{label}_random"\n')
    (folder / "list.txt").write_text("".join(lines))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
