"""Makes real GGUF files for `cargo xtask mixes`: two models, in each common mix of `llama-quantize`.

Beside each file goes a list of its matrices, each with its product by known activations. Those come
from ggml's own `gguf` package. Usage: `make.py FOLDER`, with `llama-quantize` on the path, after
`pip install gguf huggingface_hub ml_dtypes numpy safetensors`.
"""

import json
import subprocess
import sys
from pathlib import Path

import ml_dtypes  # noqa: F401  It lets NumPy hold bf16.
import numpy as np
from gguf import MODEL_ARCH, GGUFReader, GGUFWriter, ReaderTensor, get_tensor_name_map
from gguf.quants import dequantize
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from safetensors.numpy import load_file

Tensors = dict[str, NDArray[np.float32]]

MIXES: list[str] = """
    Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K_S Q3_K_M Q3_K_L Q4_K_S Q4_K_M Q5_K_S Q5_K_M Q6_K IQ4_NL IQ4_XS
    IQ3_XXS IQ3_XS IQ3_S IQ3_M IQ2_XXS IQ2_XS IQ2_S IQ2_M IQ1_S IQ1_M TQ1_0 TQ2_0 MXFP4_MOE
""".split()
HEAD_WIDTH: int = 64
# Products are listed for this many of a matrix's outputs, spread evenly from the first to the last.
SAMPLES: int = 64


def smollm2() -> Tensors:
    path = hf_hub_download("HuggingFaceTB/SmolLM2-135M-Instruct", "model.safetensors")
    names = get_tensor_name_map(MODEL_ARCH.LLAMA, 30)
    return {
        str(names.get_name(name, (".weight",))): weights.astype(np.float32)
        for name, weights in load_file(path).items()
    }


def random_model() -> Tensors:
    """It is 512 wide, so that every format fits. It has experts, which alone become MXFP4."""
    random = np.random.default_rng(1)
    shapes: dict[str, tuple[int, ...]] = {"token_embd": (1024, 512), "output": (1024, 512)}
    for layer in range(2):
        shapes |= {f"blk.{layer}.attn_{name}": (512, 512) for name in ["q", "k", "v", "output"]}
        shapes |= {f"blk.{layer}.ffn_{name}_exps": (2, 512, 512) for name in ["gate", "up", "down"]}
        shapes |= {f"blk.{layer}.ffn_gate_inp": (2, 512)}
    return {f"{name}.weight": 0.02 * random.standard_normal(shape, np.float32) for name, shape in shapes.items()}


def save(writer: GGUFWriter) -> None:
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_model(path: Path, tensors: Tensors) -> None:
    """It has what quantizing needs, and no tokenizer."""
    writer = GGUFWriter(path, "llama")
    width = tensors["token_embd.weight"].shape[1]
    experts = tensors.get("blk.0.ffn_up_exps.weight")
    writer.add_block_count(sum(name.endswith("attn_q.weight") for name in tensors))
    writer.add_context_length(2048)
    writer.add_embedding_length(width)
    writer.add_feed_forward_length(tensors.get("blk.0.ffn_up.weight", experts).shape[-2])
    writer.add_head_count(width // HEAD_WIDTH)
    writer.add_head_count_kv(len(tensors["blk.0.attn_k.weight"]) // HEAD_WIDTH)
    writer.add_layer_norm_rms_eps(1e-5)
    if experts is not None:
        writer.add_expert_count(len(experts))
        writer.add_expert_used_count(1)
    for name, weights in tensors.items():
        writer.add_tensor(name, weights.astype(np.float16) if weights.ndim > 1 else weights)
    save(writer)


def write_importance(path: Path, tensors: Tensors) -> None:
    """The smallest mixes insist on an importance matrix. In this one, all inputs matter equally."""
    writer = GGUFWriter(path, "llama")
    writer.add_type("imatrix")
    writer.add_array("imatrix.datasets", ["uniform"])
    writer.add_uint32("imatrix.chunk_count", 1)
    writer.add_uint32("imatrix.chunk_size", 1)
    for name, weights in tensors.items():
        if weights.ndim > 1:
            matrices = len(weights) if weights.ndim == 3 else 1
            writer.add_tensor(f"{name}.in_sum2", np.ones((matrices, weights.shape[-1]), np.float32))
            writer.add_tensor(f"{name}.counts", np.ones((matrices, 1), np.float32))
    save(writer)


def describe(tensor: ReaderTensor) -> dict[str, object]:
    shape = [int(extent) for extent in reversed(tensor.shape)]
    lines = tensor.data.reshape(-1, tensor.data.shape[-1])
    outputs = np.linspace(0, len(lines) - 1, SAMPLES).astype(int)
    weights = dequantize(lines[outputs], tensor.tensor_type).astype(np.float64)
    activations = (np.arange(shape[-1]) * 37 % 61 - 30) / 16
    return {
        "name": tensor.name,
        "type_id": int(tensor.tensor_type),
        "offset": int(tensor.data_offset),
        "shape": shape,
        "outputs": outputs.tolist(),
        "products": (weights @ activations).tolist(),
        "sizes": (abs(weights) @ abs(activations)).tolist(),
    }


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for model, tensors in [("random", random_model()), ("smollm2", smollm2())]:
        source, importance = folder / f"{model}.f16", folder / f"{model}.imatrix"
        write_model(source, tensors)
        write_importance(importance, tensors)
        for mix in MIXES:
            path = folder / f"{model}-{mix}.gguf"
            subprocess.run(["llama-quantize", "--imatrix", importance, source, path, mix], check=True)
            matrices = [describe(tensor) for tensor in GGUFReader(path).tensors if len(tensor.shape) > 1]
            path.with_suffix(".json").write_text(json.dumps(matrices))


if __name__ == "__main__":
    main()
