"""The public class ExactKernel."""

from typing import Any

import gpytorch
import torch
from gpytorch.lazy import LazyEvaluatedKernelTensor
from linear_operator.operators import DiagLinearOperator

from .. import _tuning
from .._backends.base import Array
from .._kernel.progress import Progress
from ._operators import BlockFunction, DenseOperator, KernelOperator
from ._prediction import ExactPrediction


class _Lazy(LazyEvaluatedKernelTensor):  # type: ignore[misc,unused-ignore]
    """Hands the likelihood's noise to the kernel's own operator, which then sees every later call."""

    def __add__(self, other: Any) -> Any:
        if isinstance(other, DiagLinearOperator) and self.dim() == 2:
            return self.evaluate_kernel() + other
        return super().__add__(other)


class ExactKernel(gpytorch.kernels.Kernel):  # type: ignore[misc,unused-ignore]
    """Makes training and prediction with `base_kernel` exact, whatever GPyTorch's settings are.

    The training covariance is a KernelMatrix, and so takes n^2 / 2 entries. One with batches, or
    with several outputs for each point, is exact too, but dense.

    Args:
        base_kernel: The model's whole kernel, with its scales and sums.
        block_size: As in KernelMatrix.
        progress: As in KernelMatrix.
    """

    def __init__(
        self, base_kernel: Any, *, block_size: int | None = None, progress: bool | Progress = False
    ) -> None:
        if not isinstance(base_kernel, gpytorch.kernels.Kernel):
            raise TypeError(f"base_kernel must be a GPyTorch kernel, and is {type(base_kernel)}")
        super().__init__()
        self.base_kernel, self.block_size, self.progress = base_kernel, block_size, progress

    @property
    def is_stationary(self) -> bool:
        return bool(self.base_kernel.is_stationary)

    def num_outputs_per_input(self, x1: Array, x2: Array) -> Any:
        return self.base_kernel.num_outputs_per_input(x1, x2)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        made = super().__call__(*arguments, **keywords)
        if isinstance(made, LazyEvaluatedKernelTensor):
            return _Lazy(made.x1, made.x2, self, made.last_dim_is_batch, **made.params)
        return made

    def forward(self, x1: Array, x2: Array, diag: bool = False, **options: Any) -> Any:
        if diag:
            return self.base_kernel(x1, x2, diag=True, **options)
        is_plain = x1.ndim == x2.ndim == 2 and not (
            self.batch_shape or options.get("last_dim_is_batch")
        )
        is_large = max(x1.shape[-2], x2.shape[-2]) > (
            self.block_size or _tuning.LARGEST_DENSE_KERNEL
        )
        if not (is_plain and is_large and self.num_outputs_per_input(x1, x2) == 1):
            return DenseOperator(self.base_kernel(x1, x2, **options).to_dense())
        named = dict(self.base_kernel.named_parameters())
        function = BlockFunction(
            self.base_kernel, tuple(named), options, self.block_size, self.progress
        )
        noise = (
            x1.new_zeros(len(x1))
            if x1.shape == x2.shape and torch.equal(x1, x2)
            else x1.new_zeros(0)
        )
        return KernelOperator(x1, x2, noise, x1.new_zeros(0), *named.values(), function=function)

    def prediction_strategy(self, *arguments: Any) -> ExactPrediction:
        return ExactPrediction(*arguments)
