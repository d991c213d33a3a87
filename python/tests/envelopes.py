"""Bands and blocks for the tests, made from dense matrices, and the same the other way."""

import numpy
from support import adjoint, random

import tilechol

# A narrow band, one that the host takes by panels, and blocks with and without a border.
PATTERNS = {"narrow": (23, 2), "wide": (61, 25), "arrow": (5, 7, 3), "tridiagonal": (4, 6, 0)}


def mask_of(pattern):
    """The entries of the lower triangle that may be other than zero."""
    n = pattern[0] if len(pattern) == 2 else pattern[0] * pattern[1] + pattern[2]
    row, col = numpy.indices((n, n))
    if len(pattern) == 2:
        return (row >= col) & (row - col <= pattern[1])
    _, b, m = pattern
    return (row >= col) & ((row // b - col // b <= 1) | (row >= n - m))


def dense_in(pattern, *batch, dtype="float64"):
    mask = mask_of(pattern)
    half = random(*batch, *mask.shape, dtype=dtype, seed=2) * mask / (2 * len(mask) ** 0.5)
    return (half + adjoint(half) + 3 * numpy.eye(len(mask))).astype(dtype)


def arrays_of(pattern, a, unused=0):
    """Picks a NumPy, PyTorch or JAX matrix's entries. A band's corner gets `unused`, for NumPy."""
    if len(pattern) == 2:
        n, kd = pattern
        d, j = numpy.indices((kd + 1, n))
        ab = a[..., numpy.minimum(j + d, n - 1), j]
        return [numpy.where(j + d < n, ab, unused) if isinstance(a, numpy.ndarray) else ab]
    count, b, m = pattern
    k, i, j = numpy.indices((count, b, b))
    f, r, c = numpy.indices((count, m, b))
    rows, cols, n = k * b + i, k * b + j, count * b
    return [
        a[..., rows, cols],
        a[..., rows[1:], cols[:-1]],
        a[..., n + r, f * b + c],
        a[..., n:, n:],
    ]


def matrix_of(arrays):
    if len(arrays) == 1:
        return tilechol.Banded(*arrays)
    return tilechol.BlockArrow(*arrays[: 4 if arrays[3].shape[-1] else 2])


def fields_of(matrix):
    if isinstance(matrix, tilechol.Banded):
        return [matrix.ab]
    return [matrix.diagonal, matrix.lower, matrix.arrow, matrix.tip]


def spoiled(pattern, a):
    """The arrays, with NaN wherever nothing may be read."""
    return arrays_of(
        pattern, numpy.where(numpy.tri(a.shape[-1], dtype=bool), a, numpy.nan), numpy.nan
    )
