"""Writes a fixture for each block format: two random blocks, then their weights as f32.

The weights come from ggml's own package. Run `pip install gguf numpy`, then this file.
"""

from pathlib import Path

import numpy as np
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType
from gguf.quants import dequantize

# Where each format keeps its f16 factors, which must be finite.
FACTORS: dict[str, list[int]] = {
    "Q4_0": [0],
    "Q5_0": [0],
    "Q8_0": [0],
    "Q4_K": [0, 2],
    "Q5_K": [0, 2],
    "Q6_K": [208],
    "Q4_1": [0, 2],
    "Q5_1": [0, 2],
    "Q2_K": [80, 82],
    "Q3_K": [108],
    "TQ1_0": [52],
    "TQ2_0": [64],
    **{name: [0] for name in ["IQ4_NL", "IQ4_XS", "IQ3_XXS", "IQ3_S", "IQ2_XXS", "IQ2_XS", "IQ2_S", "IQ1_S"]},
    **{name: [] for name in ["IQ1_M", "MXFP4", "NVFP4"]},
}


def fixture(name: str, random: np.random.Generator) -> bytes:
    kind = GGMLQuantizationType[name]
    blocks = random.integers(0, 256, (2, GGML_QUANT_SIZES[kind][1]), dtype=np.uint8)
    for at in FACTORS[name]:
        blocks[:, at : at + 2] = random.uniform(-0.01, 0.01, (2, 1)).astype("<f2").view(np.uint8)
    if name == "IQ1_M":
        # Its factor's top nibble.
        blocks[:, 55] = blocks[:, 55] & 0x8F | 0x10
    elif name == "MXFP4":
        blocks[:, 0] = [120, 131]
    elif name == "NVFP4":
        blocks[:, :4] &= 0x7F
        blocks[1, 2:4] = [0x7F, 0x03]
    return blocks.tobytes() + dequantize(blocks, kind).astype("<f4").tobytes()


def main() -> None:
    random = np.random.default_rng(1)
    for name in FACTORS:
        Path(__file__).with_name(f"{name.lower()}.bin").write_bytes(fixture(name, random))


if __name__ == "__main__":
    main()
