#!/usr/bin/env python3
"""Times exact Gaussian processes on a GPU, with a Matérn 5/2 kernel that has 8 length scales.

A step takes the likelihood and its gradient by the length scales, the variance and the noise. Each
case is a framework, and then any of :float32 and :compiled, as in torch:float32:compiled.

  torch, jax   gaussian_logpdf of a KernelMatrix. JAX's step is always compiled whole.
  dense        PyTorch alone, with torch.linalg.cholesky
  exact        GPyTorch with ExactKernel, and its prediction too
  default      the same model with GPyTorch's default solver

An error is relative to the first case of its order, so name an exact one in double precision first.
The peak is all the memory that the card holds, CUDA's own included, so run JAX's case apart.
"""

import argparse
import functools
import os
import statistics
import threading
import time
import timeit
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy
import torch

import tilechol

DIMENSIONS, NEW_POINTS = 8, 1000
LONG_ORDER = 50000  # past this, one call is timed
HYPERPARAMETERS = [*numpy.linspace(0.4, 0.8, DIMENSIONS), 1.0, 0.01]  # lengths, variance, noise


class Case(NamedTuple):
    step: Callable[[], Any]  # returns the gradient
    predict: Callable[[], Any] | None = None  # returns the variances


def observations(n: int) -> tuple[Any, Any, Any]:
    random = numpy.random.default_rng(0)
    x = random.random((n + NEW_POINTS, DIMENSIONS))
    y = numpy.sin(6 * x[:n, 0]) * x[:n, 1] + x[:n, 2:].sum(-1) / 3 + 0.1 * random.standard_normal(n)
    return x[:n], y - y.mean(), x[n:]


def matern(xp: Any, a: Any, b: Any, weights: Any, variance: Any) -> Any:
    """The form for a compiler, which would repeat a division for each entry. A weight is 5 / length^2."""
    r = xp.sqrt(sum(weights[d] * (a[:, d, None] - b[:, d]) ** 2 for d in range(DIMENSIONS)) + 1e-30)
    return variance * (1 + r + r**2 * (1 / 3)) * xp.exp(-r)


def plain_matern(a: Any, b: Any, weights: Any, variance: Any) -> Any:
    r = torch.cdist(a * weights.sqrt(), b * weights.sqrt())
    return variance * (1 + r + r**2 / 3) * torch.exp(-r)


def in_pytorch(name: str, n: int, dtype: str, compiled: bool) -> Case:
    x, y, x_new, theta = (
        torch.tensor(a, dtype=getattr(torch, dtype), device="cuda")
        for a in (*observations(n), HYPERPARAMETERS)
    )
    kernel = (
        torch.compile(functools.partial(matern, torch), dynamic=False) if compiled else plain_matern
    )
    x = (
        x.T.contiguous().T if compiled else x
    )  # so that compiled code reads each coordinate in order
    theta.requires_grad_()

    def covariance() -> Any:
        return tilechol.KernelMatrix(kernel, x, 5 / theta[:-2] ** 2, theta[-2], noise=theta[-1])

    def dense_logpdf() -> Any:
        lower = torch.linalg.cholesky(
            kernel(x, x, 5 / theta[:-2] ** 2, theta[-2])
            + theta[-1] * torch.eye(n, dtype=x.dtype, device="cuda")
        )
        return (
            -0.5 * y @ torch.cholesky_solve(y[:, None], lower)[:, 0] - lower.diagonal().log().sum()
        )

    def step() -> Any:
        value = dense_logpdf() if name == "dense" else tilechol.gaussian_logpdf(y, covariance())
        return torch.autograd.grad(value, theta)[0].cpu().numpy()

    def predict() -> Any:
        with torch.no_grad():
            return tilechol.factor(covariance()).predict(y, x_new)[1].cpu().numpy()

    return Case(step, None if name == "dense" or compiled else predict)


def in_jax(name: str, n: int, dtype: str, compiled: bool) -> Case:
    import jax

    jax.config.update("jax_enable_x64", True)
    x, y, _, theta = (jax.numpy.asarray(a, dtype) for a in (*observations(n), HYPERPARAMETERS))
    kernel = functools.partial(matern, jax.numpy)

    def logpdf(theta: Any, x: Any, y: Any) -> Any:
        return tilechol.gaussian_logpdf(
            y, tilechol.KernelMatrix(kernel, x, 5 / theta[:-2] ** 2, theta[-2], noise=theta[-1])
        )

    step = jax.jit(jax.grad(logpdf)).lower(theta, x, y).compile()
    return Case(lambda: numpy.asarray(step(theta, x, y)))


def in_gpytorch(name: str, n: int, dtype: str, compiled: bool) -> Case:
    import gpytorch

    x, y, x_new = (
        torch.tensor(a, dtype=getattr(torch, dtype), device="cuda") for a in observations(n)
    )
    kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.MaternKernel(ard_num_dims=DIMENSIONS))

    class Model(gpytorch.models.ExactGP):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood())
            self.kernel = tilechol.gpytorch.ExactKernel(kernel) if name == "exact" else kernel

        def forward(self, x: Any) -> Any:
            return gpytorch.distributions.MultivariateNormal(x.new_zeros(len(x)), self.kernel(x))

    model, theta = Model().to(x), x.new_tensor(HYPERPARAMETERS)
    kernel.base_kernel.lengthscale = theta[:-2]
    kernel.outputscale, model.likelihood.noise = theta[-2:]
    raw = kernel.base_kernel.raw_lengthscale, kernel.raw_outputscale, model.likelihood.raw_noise
    likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)

    def step() -> Any:
        grads = torch.autograd.grad(n * likelihood(model.train()(x), y), raw)
        # Each hyperparameter is the softplus of a raw one.
        return (
            torch.cat([(g / r.detach().sigmoid()).flatten() for g, r in zip(grads, raw)])
            .cpu()
            .numpy()
        )

    def predict() -> Any:
        with torch.no_grad():
            variance = model.train().eval()(x_new).variance.cpu().numpy()
        model.train()  # which frees the caches
        return variance

    return Case(step, predict)


CASES = {
    "torch": in_pytorch,
    "dense": in_pytorch,
    "jax": in_jax,
    "exact": in_gpytorch,
    "default": in_gpytorch,
}


def measure(call: Callable[[], Any], is_long: bool) -> tuple[float, Any, int]:
    """Returns the time of one long call, or else the median of five more, the result and the peak."""
    start = time.perf_counter()
    result, peak = with_peak(call)
    if is_long:
        return time.perf_counter() - start, result, peak
    return statistics.median(timeit.repeat(call, number=1, repeat=5)), result, peak


def with_peak(work: Callable[[], Any]) -> tuple[Any, int]:
    """Returns what `work` does, and the most bytes that the card was seen to hold meanwhile."""
    used: list[int] = []
    done = threading.Event()

    def watch() -> None:
        while not used or not done.wait(0.05):
            free, total = torch.cuda.mem_get_info()
            used.append(total - free)

    (watcher := threading.Thread(target=watch)).start()
    try:
        return work(), max(used)
    finally:
        done.set()
        watcher.join()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="+")
    parser.add_argument("-n", type=int, nargs="+", default=[16384], help="the numbers of points")
    parser.add_argument("--stretch", type=float, default=1, help="a factor for the length scales")
    parser.add_argument("--memory", type=float, default=76, help="the GB to hold the card to")
    parser.add_argument(
        "--predict", action="store_true", help=f"also predict at {NEW_POINTS} points"
    )
    options = parser.parse_args()
    HYPERPARAMETERS[:-2] = (options.stretch * length for length in HYPERPARAMETERS[:-2])
    free, total = torch.cuda.mem_get_info()
    share = min(1.0, (1e9 * options.memory - (total - free) - 5e8) / total)
    torch.cuda.set_per_process_memory_fraction(share)
    os.environ.update(
        XLA_PYTHON_CLIENT_PREALLOCATE="false", XLA_PYTHON_CLIENT_MEM_FRACTION=str(share)
    )
    print(torch.cuda.get_device_name())
    print(
        "| case | n | step, s | peak, GB | peak, n² | gradient's error | prediction, s | variances' error |"
    )
    for n in options.n:
        first: dict[str, Any] = {}
        for case in options.cases:
            name, *words = case.split(":")
            dtype = "float32" if "float32" in words else "float64"
            make = functools.partial(CASES[name], name, dtype=dtype, compiled="compiled" in words)
            if n > LONG_ORDER and name != "jax":  # a small case starts the libraries
                make(n=2000).step()
            runs = make(n=n)
            torch.cuda.empty_cache()
            seconds, gradient, peak = measure(runs.step, n > LONG_ORDER)
            results = [(seconds, "gradient", gradient)]
            if options.predict and runs.predict:
                seconds, variances, _ = measure(runs.predict, n > LONG_ORDER)
                results.append((seconds, "variances", variances))
            cells = []
            for seconds, kind, found in results:
                expected = first.setdefault(kind, found)
                cells += [
                    f"{seconds:.4f}",
                    f"{numpy.linalg.norm(found - expected) / numpy.linalg.norm(expected):.0e}",
                ]
            cells[1:1] = f"{peak / 1e9:.1f}", f"{peak / n**2 / numpy.dtype(dtype).itemsize:.2f}"
            print(f"| {case} | {n} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
