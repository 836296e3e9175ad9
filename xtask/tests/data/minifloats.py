"""Writes the value of each bit pattern of each minifloat, as f32. Run `pip install ml_dtypes`, then this file."""

from pathlib import Path

import ml_dtypes
import numpy as np

TYPES: dict[str, tuple[type, int]] = {
    "f8_e4m3": (ml_dtypes.float8_e4m3fn, 256),
    "f8_e5m2": (ml_dtypes.float8_e5m2, 256),
    "f4_e2m1": (ml_dtypes.float4_e2m1fn, 16),
}

if __name__ == "__main__":
    for name, (dtype, count) in TYPES.items():
        values = np.arange(count, dtype=np.uint8).view(dtype).astype("<f4")
        Path(__file__).with_name(f"{name}.bin").write_bytes(values.tobytes())
