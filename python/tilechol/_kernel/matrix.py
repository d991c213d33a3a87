"""The public class KernelMatrix."""

import operator
from collections.abc import Callable
from typing import Any, Generic, cast

import numpy

from .._backends.numpy import NumPy
from .._backends.registry import backend_of
from .._typing import A
from .progress import Progress, on_stderr


class KernelMatrix(Generic[A]):
    """The matrix `kernel(x, x, *params) + diag(noise)`, for `factor`, `solve` and `gaussian_logpdf`.

    They evaluate it block by block into one triangle, n^2 / 2 entries, and factor it there. They sum
    gradients block by block too, so nothing else of size n^2 ever exists.

    Args:
        kernel: Takes m and k points and the parameters, and returns an m x k array in the points'
            precision. It must be Hermitian, and give the same values each time.
        x: The n points, along the first axis.
        params: Anything more that the function takes. Gradients reach the arrays among them.
        noise: What is added to the diagonal: one value, or one for each point.
        block_size: The most points that the function gets on each side. Lower it to save memory.
        progress: True shows a line on stderr after a few seconds. A function is called with the
            name of each stage and the share of it that is done.
    """

    ndim = 2

    def __init__(
        self,
        kernel: Callable[..., Any],
        x: A,
        *params: Any,
        noise: Any = 0.0,
        block_size: int | None = None,
        progress: bool | Progress = False,
    ) -> None:
        if not callable(kernel):
            raise TypeError(
                f"kernel must be a function of two sets of points, and is {type(kernel)}"
            )
        given = [value for value in (x, noise, *params) if type(backend_of(value)) is not NumPy]
        points: Any = x if given and given[0] is x else numpy.asarray(x)
        if given and given[0] is not x:
            points = backend_of(*given).convert(points, given[0])[0]
        if points.ndim == 0 or len(points) == 0:
            raise ValueError(
                f"x must have shape (n, ...) with n > 0, and has {tuple(points.shape)}"
            )
        n, noise_shape = len(points), tuple(numpy.shape(noise))
        if noise_shape not in ((), (1,), (n,)):
            raise ValueError(f"noise must be one value or have shape ({n},), and has {noise_shape}")
        if block_size is not None and operator.index(block_size) < 1:
            raise ValueError(f"block_size must be at least 1, and is {block_size}")
        self.kernel, self.x, self.params, self.noise = kernel, points, params, noise
        self.block_size = block_size
        self.progress = progress if callable(progress) else on_stderr if progress else None

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.x), len(self.x)

    def dense(self) -> A:
        """Returns the whole matrix as an ordinary array, for forward mode and second derivatives."""
        backend, values = backend_of(self.x), self.kernel(self.x, self.x, *self.params)
        noise = backend.cast(backend.convert(values.real, self.noise)[1], values.real.dtype)
        return cast(A, values + noise * backend.identity(values))

    def __repr__(self) -> str:
        return f"KernelMatrix(shape={self.shape}, kernel={self.kernel!r})"
