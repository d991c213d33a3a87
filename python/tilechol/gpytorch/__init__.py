"""Exact Gaussian processes for GPyTorch and BoTorch: wrap a model's kernel in `ExactKernel`."""

from ._kernel import ExactKernel

__all__ = ["ExactKernel"]
