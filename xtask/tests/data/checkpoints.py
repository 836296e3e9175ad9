"""Writes a layer in each checkpoint layout, packed by its makers' own code.

A file has the layer's tensors end to end, and then its product by `ACTIVATIONS`, as f32. Run
`pip install auto-gptq autoawq mlx torch`, then this file.
"""

from pathlib import Path

import mlx.core as mx
import numpy as np
import torch
from auto_gptq.nn_modules.qlinear.qlinear_cuda import QuantLinear
from awq.modules.linear.gemm import WQLinear_GEMM
from numpy.typing import NDArray

OUTPUTS: int = 32
INPUTS: int = 128
GROUP: int = 32
ACTIVATIONS: NDArray[np.float64] = (np.arange(INPUTS) * 37 % 61 - 30) / 16


def write(name: str, tensors: list[NDArray], weights: NDArray) -> None:
    product = (weights.astype(np.float64) @ ACTIVATIONS).astype("<f4")
    path = Path(__file__).with_name("checkpoints") / f"{name}.bin"
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"".join(tensor.tobytes() for tensor in [*tensors, product]))


def write_mlx(mode: str, bits: int, group: int) -> None:
    weights = mx.random.normal((OUTPUTS, INPUTS), key=mx.random.key(bits)).astype(mx.float16)
    codes, *tables = mx.quantize(weights, group, bits, mode)
    wide = [table.astype(mx.float32) if mode == "affine" else table for table in tables]
    decoded = mx.dequantize(codes, *wide, group_size=group, bits=bits, mode=mode, dtype=mx.float32)
    write(f"mlx_{mode}_{bits}", [np.array(tensor) for tensor in [codes, *tables]], np.array(decoded))


def representable(bits: int, groups: torch.Tensor) -> tuple[torch.nn.Linear, torch.Tensor, torch.Tensor]:
    """A layer that codes hold exactly, with its scales and zero points as [outputs, groups]."""
    scales = torch.randint(1, 8, (OUTPUTS, INPUTS // GROUP)) / 64
    zeros = torch.randint(1, 2**bits, scales.shape).float()
    codes = torch.randint(0, 2**bits, (OUTPUTS, INPUTS))
    linear = torch.nn.Linear(INPUTS, OUTPUTS, bias=False).half()
    linear.weight.data = ((codes - zeros[:, groups]) * scales[:, groups]).half()
    return linear, scales, zeros


def write_gptq(bits: int, act_order: bool) -> None:
    groups = (torch.randperm(INPUTS) if act_order else torch.arange(INPUTS)).int() // GROUP
    linear, scales, zeros = representable(bits, groups)
    packed = QuantLinear(bits, GROUP, INPUTS, OUTPUTS, bias=False)
    packed.pack(linear, scales, zeros, groups)
    tensors = [packed.qweight, packed.qzeros, packed.scales, packed.g_idx]
    write(f"gptq_{bits}", [tensor.numpy() for tensor in tensors], linear.weight.data.numpy())


def write_awq() -> None:
    linear, scales, zeros = representable(4, torch.arange(INPUTS) // GROUP)
    packed = WQLinear_GEMM.from_linear(linear, 4, GROUP, scales=scales.T, zeros=zeros.T)
    tensors = [packed.qweight, packed.qzeros, packed.scales]
    write("awq", [tensor.numpy() for tensor in tensors], linear.weight.data.numpy())


def write_fp8() -> None:
    """As DeepSeek-V3's, but with blocks of 24 × 48, so that the last on each axis is short."""
    codes, scales = (64 * torch.randn(OUTPUTS, INPUTS)).to(torch.float8_e4m3fn), torch.rand(2, 3)
    spread = scales.repeat_interleave(24, 0).repeat_interleave(48, 1)[:OUTPUTS, :INPUTS]
    write("fp8", [codes.view(torch.uint8).numpy(), scales.numpy()], (codes.double() * spread).numpy())


def main() -> None:
    torch.manual_seed(1)
    for bits in [2, 4, 8]:
        write_mlx("affine", bits, GROUP)
        write_gptq(bits, act_order=bits == 4)
    write_mlx("mxfp4", 4, 32)
    write_mlx("mxfp8", 8, 32)
    write_mlx("nvfp4", 4, 16)
    write_awq()
    write_fp8()


if __name__ == "__main__":
    main()
