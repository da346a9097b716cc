"""Matrix products, and the bookkeeping of spin blocks."""

from collections.abc import Callable
from typing import TypeVar

import torch
from torch import Tensor

Block = TypeVar("Block")
Pairs = dict[tuple[int, int], Tensor]

# torch's own product goes to MKL, which leaves AVX-512 unused on AMD processors. oneDNN uses it on all.
_ONEDNN = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"
_REPAYS_SET_UP = 2_000_000  # multiplications


def inner(left: Tensor, right: Tensor) -> Tensor:
    """left @ right.T, for two matrices."""
    single = left.is_cpu and left.dtype == torch.float32
    if _ONEDNN and single and left.numel() * len(right) > _REPAYS_SET_UP:
        return torch.ops.mkldnn._linear_pointwise(left, right, None, "none", [], "")
    return left @ right.T


def fastest_type(like: Tensor) -> torch.dtype:
    """bfloat16 in place of single precision, on a processor that multiplies it natively."""
    native = like.is_cpu and _ONEDNN and torch.cpu.get_capabilities().get("avx512_bf16")
    return torch.bfloat16 if native and like.dtype == torch.float32 else like.dtype


def rotate_last(tensor: Tensor, coefficients: Tensor) -> Tensor:
    """Transform the last index with `coefficients`, and make the new index the first."""
    return inner(coefficients.T, tensor.flatten(0, -2)).reshape(coefficients.shape[1], *tensor.shape[:-1])


def matrix(block: Tensor) -> Tensor:
    """[i, a, j, b] as a matrix in (ia) and (jb)."""
    return block.flatten(2).flatten(0, 1)


def mirror(block: Tensor) -> Tensor:
    """Swap the two electrons."""
    return block.permute(2, 3, 0, 1)


def exchange(block: Tensor) -> Tensor:
    """Swap the two virtual indices."""
    return block.permute(0, 3, 2, 1)


def dot(left: Tensor, right: Tensor) -> float:
    """The sum of elementwise products. torch sums pairwise, so single precision loses about 1e-7 of it."""
    return float((left * right).sum())


def per_spin(closed: bool, make: Callable[[int], Block]) -> tuple[Block, Block]:
    alpha = make(0)
    return alpha, alpha if closed else make(1)


def per_pair(closed: bool, make: Callable[[int, int], Tensor], mirrored: bool = False) -> Pairs:
    """A spin-free quantity for the four pairs of spins. `mirrored`: it is symmetric in the two electrons."""
    if closed:
        return dict.fromkeys([(0, 0), (0, 1), (1, 0), (1, 1)], make(0, 0))
    blocks = {pair: make(*pair) for pair in [(0, 0), (0, 1), (1, 1)]}
    return blocks | {(1, 0): mirror(blocks[0, 1]).contiguous() if mirrored else make(1, 0)}


def antisymmetrised(closed: bool, blocks: Pairs) -> Pairs:
    """Subtract the exchange term from the same-spin blocks."""
    alpha, beta = per_spin(closed, lambda s: blocks[s, s] - exchange(blocks[s, s]))
    return blocks | {(0, 0): alpha, (1, 1): beta}
