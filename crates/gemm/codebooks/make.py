"""Writes the codebooks from ggml's own package. Run `pip install gguf numpy`, then this file."""

from pathlib import Path

import numpy as np
from gguf import quants
from numpy.typing import NDArray


def grid(name: str) -> NDArray[np.int8]:
    format = getattr(quants, name)
    format.init_grid()
    return format.grid.reshape(format.grid_shape).astype(np.int8)


def main() -> None:
    books = {name: grid(name.upper()) for name in ["iq2_xxs", "iq2_xs", "iq2_s", "iq3_xxs", "iq3_s"]}
    trits = grid("IQ1_S") + 1
    books["iq1"] = trits[:, :4] | trits[:, 4:] << 4
    for name, entries in books.items():
        Path(__file__).with_name(f"{name}.bin").write_bytes(entries.tobytes())


if __name__ == "__main__":
    main()
