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
}


def fixture(name: str, random: np.random.Generator) -> bytes:
    kind = GGMLQuantizationType[name]
    blocks = random.integers(0, 256, (2, GGML_QUANT_SIZES[kind][1]), dtype=np.uint8)
    for at in FACTORS[name]:
        blocks[:, at : at + 2] = random.uniform(-0.01, 0.01, (2, 1)).astype("<f2").view(np.uint8)
    return blocks.tobytes() + dequantize(blocks, kind).astype("<f4").tobytes()


def main() -> None:
    random = np.random.default_rng(1)
    for name in FACTORS:
        Path(__file__).with_name(f"{name.lower()}.bin").write_bytes(fixture(name, random))


if __name__ == "__main__":
    main()
