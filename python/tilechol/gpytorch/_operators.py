"""The linear operators that ExactKernel returns. Their solves and determinants are exact."""

import dataclasses
from typing import Any

import gpytorch
import torch
from linear_operator.operators import (
    CholLinearOperator,
    DenseLinearOperator,
    DiagLinearOperator,
    LinearOperator,
    TriangularLinearOperator,
)
from linear_operator.utils.errors import NanError, NotPSDError

from .._backends.base import Array, Arrays
from .._factor import Factor
from .._kernel.blocks import block_size
from .._kernel.matrix import KernelMatrix
from .._kernel.progress import Progress
from .._kernel.rules import FormsAndLogdet
from .._linalg import factor
from ..torch._kernel import map_rows
from ._deferred import deferred_lower


@dataclasses.dataclass(frozen=True)
class BlockFunction:
    """A GPyTorch kernel, as a function of two sets of points, a scale and its parameters' values."""

    kernel: Any
    names: tuple[str, ...]
    options: dict[str, Any]
    block_size: int | None
    progress: bool | Progress

    def __call__(
        self, a: Array, b: Array, scale: Array, *values: Array, diag: bool = False
    ) -> Array:
        with gpytorch.settings.lazily_evaluate_kernels(False):
            keywords = {**self.options, "diag": diag}
            block = torch.func.functional_call(
                self.kernel, dict(zip(self.names, values)), (a, b), keywords
            ).to_dense()
        return block * scale if scale.numel() else block


class _Exact:
    """The methods that an operator gets from having a factor."""

    dtype: Any

    def matrix(self) -> Any:
        raise NotImplementedError

    def factor(self) -> Factor[Any]:
        """Factors it, with GPyTorch's jitter and errors."""
        try:
            return factor(self.matrix(), jitter=gpytorch.settings.cholesky_jitter.value(self.dtype))
        except torch.linalg.LinAlgError as error:
            if not hasattr(error, "pivot"):  # the kernel's own
                raise
            raise (NanError if "NaN" in str(error) else NotPSDError)(str(error)) from None

    def forms_and_logdet(self, b: Array) -> Arrays:
        dense = self.factor()
        return dense.whiten(b).square().sum(-2), dense.logdet()

    def solve(self, right_tensor: Array, left_tensor: Array = None) -> Array:
        x = self.factor().solve(right_tensor)
        return x if left_tensor is None else left_tensor @ x

    def inv_quad_logdet(
        self, inv_quad_rhs: Array = None, logdet: bool = False, reduce_inv_quad: bool = True
    ) -> Arrays:
        if inv_quad_rhs is None:
            return None, self.factor().logdet()
        forms, value = self.forms_and_logdet(
            inv_quad_rhs[:, None] if inv_quad_rhs.ndim == 1 else inv_quad_rhs
        )
        return forms.sum(-1) if reduce_inv_quad else forms, value if logdet else None

    def inv_quad(self, inv_quad_rhs: Array, reduce_inv_quad: bool = True) -> Array:
        return self.inv_quad_logdet(inv_quad_rhs, False, reduce_inv_quad)[0]


class DenseOperator(_Exact, DenseLinearOperator):  # type: ignore[misc,unused-ignore]
    def matrix(self) -> Any:
        return self.tensor

    def __add__(self, other: Any) -> Any:
        if isinstance(other, DiagLinearOperator):
            return DenseOperator(self.tensor + other.to_dense())
        return super().__add__(other)

    def _mul_constant(self, other: Array) -> Any:
        return DenseOperator(self.tensor * other[..., None, None])


class KernelOperator(_Exact, LinearOperator):  # type: ignore[misc,unused-ignore]
    """scale k(x1, x2) + diag(noise). The noise is empty unless x1 is x2, and the scale if it is 1.

    All that gradients must reach is among its arguments, as LinearOperator's own methods require.
    """

    def __init__(
        self, x1: Array, x2: Array, noise: Array, *params: Array, function: BlockFunction
    ) -> None:
        super().__init__(x1, x2, noise, *params, function=function)
        self.x1, self.x2, self.noise, self.params, self.function = x1, x2, noise, params, function

    def _with(self, x1: Array, x2: Array, noise: Array, *scale: Array) -> "KernelOperator":
        return KernelOperator(
            x1, x2, noise, *scale, *self.params[len(scale) :], function=self.function
        )

    def as_cross(self) -> "KernelOperator":
        """The same for one that has had no noise added, even if x1 equals x2."""
        return self._with(self.x1, self.x2, self.noise[:0])

    def matrix(self) -> Any:
        if not self.noise.numel():
            return self.to_dense()
        how = {"block_size": self.function.block_size, "progress": self.function.progress}
        return KernelMatrix(self.function, self.x1, *self.params, noise=self.noise, **how)  # type: ignore[arg-type]

    def forms_and_logdet(self, b: Array) -> Arrays:
        if not self.noise.numel():
            return super().forms_and_logdet(b)
        columns = b.movedim(-2, 0)
        forms, logdet = self.factor().apply(FormsAndLogdet(), columns.reshape(len(columns), -1))  # type: ignore[attr-defined]
        return forms.reshape(columns.shape[1:]), logdet

    def __add__(self, other: Any) -> Any:
        if isinstance(other, DiagLinearOperator) and self.noise.numel() and other.dim() == 2:
            return self._with(self.x1, self.x2, self.noise + other.diagonal())
        return super().__add__(other)

    def add_diagonal(self, diag: Array) -> Any:
        if self.noise.numel() and diag.ndim <= 1:
            return self._with(self.x1, self.x2, self.noise + diag)
        return super().add_diagonal(diag)

    def _mul_constant(self, other: Array) -> Any:
        scale = self.params[0]
        return self._with(
            self.x1, self.x2, self.noise * other, other * scale if scale.numel() else other
        )

    def cholesky(self, upper: bool = False) -> Any:
        return super().cholesky(upper) if upper else TriangularLinearOperator(deferred_lower(self))

    def root_decomposition(self, method: Any = None) -> Any:
        return CholLinearOperator(TriangularLinearOperator(self.factor().lower))

    def _size(self) -> Any:
        return torch.Size((len(self.x1), len(self.x2)))

    def _transpose_nonbatch(self) -> Any:
        return self._with(self.x2, self.x1, self.noise)

    def _by_rows(self, use: Any) -> Array:
        """Joins what a function makes of each few rows of the kernel's part."""
        size = block_size(tuple(self.x2.shape), self.x2.is_cuda, self.function.block_size)
        step = max(1, size**2 // len(self.x2))
        return map_rows(lambda a: (use(self.function(a, self.x2, *self.params)),), self.x1, step)[0]

    def to_dense(self) -> Array:
        dense = self._by_rows(lambda rows: rows)
        return dense + self.noise.diag() if self.noise.numel() else dense

    def _matmul(self, rhs: Array) -> Array:
        if rhs.ndim == 1:
            return self._matmul(rhs[:, None])[:, 0]
        product = self._by_rows(lambda rows: (rows @ rhs).movedim(-2, 0)).movedim(0, -2)
        return product + self.noise[:, None] * rhs if self.noise.numel() else product

    def _diagonal(self) -> Array:
        own = self.function(self.x1, self.x2, *self.params, diag=True)
        return own + self.noise if self.noise.numel() else own

    def _getitem(self, row_index: Any, col_index: Any, *batch_indices: Any) -> Any:
        is_principal = (
            isinstance(row_index, slice) and isinstance(col_index, slice) and row_index == col_index
        )
        if self.noise.numel() and not is_principal:
            return super()._getitem(row_index, col_index, *batch_indices)
        noise = self.noise[row_index] if self.noise.numel() else self.noise
        return self._with(self.x1[row_index], self.x2[col_index], noise)

    def _unsqueeze_batch(self, dim: int) -> Any:
        return DenseOperator(self.to_dense().unsqueeze(dim))

    def _expand_batch(self, batch_shape: Any) -> Any:
        return DenseOperator(self.to_dense().expand(*batch_shape, -1, -1))
