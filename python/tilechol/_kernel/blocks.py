"""Cuts a triangle into square blocks of one size, so that a compiled function sees one shape."""

import math
from typing import NamedTuple

from .. import _tuning


class Block(NamedTuple):
    """A block starts at (row, col). Its first rows and columns may belong to other blocks."""

    row: int
    col: int
    shared_rows: int
    shared_cols: int
    upper: int  # 1 if it is taken from the upper triangle


def top_order(n: int) -> int:
    """The order of the first of the two triangles in packed storage."""
    return n - n // 2


def block_size(shape: tuple[int, ...], on_gpu: bool, asked: int | None) -> int:
    """Returns the order of the blocks, for points of this shape. They divide each half evenly."""
    n, dimensions = shape[0], max(math.prod(shape[1:]), _tuning.USUAL_DIMENSIONS)
    on_a_gpu = min(max(math.ceil(n / 4), _tuning.SMALLEST_GPU_BLOCK), _tuning.LARGEST_GPU_BLOCK)
    usual = (on_a_gpu if on_gpu else _tuning.HOST_BLOCK) * (
        _tuning.USUAL_DIMENSIONS / dimensions
    ) ** 0.5
    largest = max(1, min(asked or int(usual), n // 2))
    return math.ceil(top_order(n) / math.ceil(top_order(n) / largest))


def blocks_of(n: int, size: int, packed: bool) -> list[Block]:
    """Covers one triangle. Packed storage holds the upper one of the matrix's second half."""
    half = top_order(n)
    spans = [
        (min(start, end - size), max(0, start + size - end))
        for begin, end in ((0, half), (half, n))
        for start in range(begin, end, size)
    ]
    return [
        Block(col, row, shared_cols, shared_rows, True)
        if packed and col >= half
        else Block(row, col, shared_rows, shared_cols, False)
        for i, (row, shared_rows) in enumerate(spans)
        for col, shared_cols in spans[: i + 1]
    ]
