#!/usr/bin/env python3
"""Times tilechol beside each unchanged framework on a GPU, mostly in double precision.

A training step builds a Gaussian kernel matrix from three hyperparameters and the squared
distances, and takes the likelihood and its gradient. Every result must agree with the framework's.
"""

import argparse
import contextlib
import functools
import math
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy

import tilechol

HYPERPARAMETERS = [1.3, 0.1, 0.01]  # variance, length, noise
SHAPES: list[tuple[int, ...]] = [(128,), (256,), (512,), (1024,), (4096,), (16384,)]
SHAPES += [(16, 64), (100000, 16), (10000, 64), (100, 512), (4, 4096)]
# After a first call, one is repeated for the shorter time, and three times if the longer allows.
LEAST_SECONDS, MOST_SECONDS = 0.02, 1.0

wrong: list[str] = []


def observations(n: int) -> tuple[Any, Any]:
    random = numpy.random.default_rng(0)
    x = random.random((n, 2))
    return x, numpy.sin(6 * x[:, 0]) * x[:, 1] + 0.1 * random.standard_normal(n)


def squared_distances(x: Any) -> Any:
    return sum((x[..., :, None, d] - x[..., None, :, d]) ** 2 for d in range(2))


def covariance(xp: Any, theta: Any, squares: Any, identity: Any) -> Any:
    return theta[0] * xp.exp(squares * (-0.5 / theta[1] ** 2)) + theta[2] * identity


def measure(call: Callable[[], Any], warm_up: bool = True) -> tuple[float, Any]:
    """The median time of a call, which must wait for its result, and that result."""
    if warm_up:
        call()
    seconds: list[float] = []
    while sum(seconds) < (MOST_SECONDS if len(seconds) < 3 else LEAST_SECONDS):
        result = None
        start = time.perf_counter()
        result = call()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), result


def report(
    case: str, theirs: tuple[float, Any], ours: tuple[float, Any], within: float = 1e-8
) -> None:
    difference = float(abs(ours[1] - theirs[1]).max() / abs(theirs[1]).max())
    print(
        f"| {case} | {theirs[0] * 1e3:.3f} | {ours[0] * 1e3:.3f} | {theirs[0] / ours[0]:.2f} "
        f"| {difference:.0e} |",
        flush=True,
    )
    if not difference < within:
        wrong.append(case)


@contextlib.contextmanager
def installed(framework: str = "torch") -> Iterator[None]:
    getattr(tilechol, framework).install()
    yield
    getattr(tilechol, framework).uninstall()


def pytorch_step(n: int) -> None:
    import torch

    x, y = (torch.tensor(a, device="cuda") for a in observations(n))
    squares, identity = squared_distances(x), torch.eye(n, dtype=x.dtype, device="cuda")
    theta = x.new_tensor(HYPERPARAMETERS).requires_grad_()

    def by_linalg(y: Any, cov: Any) -> Any:
        lower = torch.linalg.cholesky(cov)
        form = y @ torch.cholesky_solve(y[:, None], lower)[:, 0]
        return -0.5 * (form + n * math.log(2 * math.pi)) - lower.diagonal().log().sum()

    def step(logpdf: Callable[[Any, Any], Any]) -> Any:
        value = logpdf(y, covariance(torch, theta, squares, identity))
        return torch.cat([value.detach()[None], *torch.autograd.grad(value, theta)]).cpu()

    theirs = measure(lambda: step(by_linalg))
    ours = measure(lambda: step(tilechol.gaussian_logpdf))
    report(f"PyTorch step, gaussian_logpdf, n = {n}", theirs, ours)
    with installed():
        report(f"PyTorch step, install(), n = {n}", theirs, measure(lambda: step(by_linalg)))
    torch.cuda.empty_cache()


def gpytorch_step(n: int) -> None:
    import gpytorch
    import torch

    x, y = (torch.tensor(a, device="cuda") for a in observations(n))

    class Model(gpytorch.models.ExactGP):  # type: ignore[misc]
        def __init__(self) -> None:
            super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood())
            self.mean = gpytorch.means.ConstantMean()
            self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel())

        def forward(self, x: Any) -> Any:
            return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))

    model = Model().to(x)
    kernel = model.kernel
    kernel.outputscale, kernel.base_kernel.lengthscale, model.likelihood.noise = HYPERPARAMETERS
    likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)

    def step() -> Any:
        with gpytorch.settings.fast_computations(False, False, False):
            value = likelihood(model(x), y)
        grads = torch.autograd.grad(value, list(model.parameters()))
        return torch.stack([value.detach(), *(grad.sum() for grad in grads)]).cpu()

    theirs = measure(step)
    with installed():
        report(f"GPyTorch step, install(), n = {n}", theirs, measure(step))
    torch.cuda.empty_cache()


def botorch_fit(n: int) -> None:
    """Ten steps of L-BFGS. The results are the fitted hyperparameters."""
    import botorch
    import gpytorch
    import torch

    x, y = (torch.tensor(a, device="cuda") for a in observations(n))

    def fit() -> Any:
        model = botorch.models.SingleTaskGP(x, y[:, None])
        likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
        with gpytorch.settings.fast_computations(False, False, False):
            botorch.optim.fit.fit_gpytorch_mll_scipy(likelihood, options={"maxiter": 10})
        return torch.cat([p.detach().flatten() for p in model.parameters()]).cpu()

    theirs = measure(fit)
    with installed():
        report(f"BoTorch fit, install(), n = {n}", theirs, measure(fit))


def jax_step(n: int) -> None:
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    x, y = map(jnp.asarray, observations(n))
    arguments = jnp.array(HYPERPARAMETERS), jax.jit(squared_distances)(x), y

    def by_linalg(y: Any, cov: Any) -> Any:
        return jax.scipy.stats.multivariate_normal.logpdf(y, jnp.zeros(n), cov)

    def by_cho_factor(y: Any, cov: Any) -> Any:
        factor = jax.scipy.linalg.cho_factor(cov)
        form = y @ jax.scipy.linalg.cho_solve(factor, y)
        return -0.5 * (form + n * math.log(2 * math.pi)) - jnp.log(factor[0].diagonal()).sum()

    def time_step(logpdf: Callable[[Any, Any], Any]) -> tuple[float, Any]:
        def loss(theta: Any, squares: Any, y: Any) -> Any:
            return logpdf(y, covariance(jnp, theta, squares, jnp.eye(n)))

        step = jax.jit(jax.value_and_grad(loss))
        return measure(lambda: numpy.hstack(jax.device_get(step(*arguments))))

    report(f"JAX step, jit, n = {n}", time_step(by_linalg), time_step(tilechol.gaussian_logpdf))
    theirs = time_step(by_cho_factor)
    with installed("jax"):
        report(f"JAX step by cho_factor, install(), n = {n}", theirs, time_step(by_cho_factor))


def numpyro_nuts(n: int) -> None:
    """Ten draws from one key, after the compilation. The results are the draws."""
    import jax
    import jax.numpy as jnp
    import numpyro
    from numpyro import distributions, infer

    jax.config.update("jax_enable_x64", True)
    x, y = map(jnp.asarray, observations(n))

    def model(x: Any, y: Any) -> None:
        prior = distributions.LogNormal(jnp.log(jnp.array(HYPERPARAMETERS)), 1).to_event()
        cov = covariance(jnp, numpyro.sample("theta", prior), squared_distances(x), jnp.eye(n))
        numpyro.sample("y", distributions.MultivariateNormal(covariance_matrix=cov), obs=y)

    def time_draws() -> tuple[float, Any]:
        nuts = infer.NUTS(
            model, step_size=0.01, max_tree_depth=4, init_strategy=infer.init_to_median
        )
        first = nuts.init(jax.random.key(0), 0, None, (x, y), {})
        draw, states = jax.jit(lambda state, *data: nuts.sample(state, data, {})), range(10)
        return measure(
            lambda: numpy.asarray(
                functools.reduce(lambda s, _: draw(s, x, y), states, first).z["theta"]
            )
        )

    theirs = time_draws()
    with installed("jax"):
        report(f"NumPyro's NUTS, install(), n = {n}", theirs, time_draws(), within=1e-6)


def quantization(n: int) -> None:
    """The three calls of GPTQ, in single precision, on a damped Gram matrix of ReLU features."""
    import torch

    torch.manual_seed(0)
    x = torch.randn(2 * n, n, device="cuda").relu()
    h = x.T @ x / len(x)
    h.diagonal().add_(0.01 * h.diagonal().mean())

    @torch.inference_mode()  # type: ignore[misc,untyped-decorator,unused-ignore]
    def factor_of_inverse() -> Any:
        return torch.linalg.cholesky(
            torch.cholesky_inverse(torch.linalg.cholesky(h.clone())), upper=True
        )

    theirs = measure(factor_of_inverse)
    with installed():
        report(
            f"GPTQ's factor, install(), n = {n}", theirs, measure(factor_of_inverse), within=1e-2
        )


def scipy_solve(n: int) -> None:
    import scipy.linalg

    a, b = brownian_motion(n), numpy.random.default_rng(1).standard_normal(n)
    ours = measure(lambda: tilechol.scipy.solve(a, b, assume_a="pos"))
    theirs = measure(lambda: scipy.linalg.solve(a, b, assume_a="pos"), warm_up=False)
    report(f"SciPy solve, {n}", theirs, ours)


def kernel_matrices(xp: Any, x: Any) -> Any:
    identity = xp.diag(xp.ones_like(x.reshape(-1)[: x.shape[-2]]))
    return covariance(xp, HYPERPARAMETERS, squared_distances(x), identity)


def points(shape: tuple[int, ...]) -> Any:
    return numpy.random.default_rng(0).random((*shape, 2))


def label(shape: tuple[int, ...]) -> str:
    return " of order ".join(map(str, shape))


def measure_on(a: Any, function: Callable[[Any], Any], wait: Callable[[Any], object]) -> Any:
    def call() -> Any:
        wait(result := function(a))
        return result

    return measure(call)


def alone(name: str, xp: Any, make: Callable[[Any], Any], wait: Callable[[Any], object]) -> None:
    for shape in SHAPES:
        a = make(points(shape))
        theirs, ours = [], []
        for _ in range(3):  # in turns, since a short call's time drifts
            theirs.append(measure_on(a, xp.linalg.cholesky, wait))
            ours.append(measure_on(a, tilechol.cholesky, wait))
        medians = (sorted(each, key=lambda timed: timed[0])[1] for each in (theirs, ours))
        report(f"{name} cholesky, {label(shape)}", *medians)


def pytorch_alone() -> None:
    import torch

    def make(x: Any) -> Any:
        return kernel_matrices(torch, torch.tensor(x, device="cuda"))

    alone("PyTorch", torch, make, lambda _: torch.cuda.synchronize())
    torch.cuda.empty_cache()


def jax_alone() -> None:
    import jax

    jax.config.update("jax_enable_x64", True)
    make = jax.jit(lambda x: kernel_matrices(jax.numpy, x))
    alone("JAX", jax.numpy, make, lambda lower: lower.block_until_ready())


def cupy_alone() -> None:
    import cupy

    def make(x: Any) -> Any:
        return kernel_matrices(cupy, cupy.asarray(x))

    alone("CuPy", cupy, make, lambda _: cupy.cuda.runtime.deviceSynchronize())
    cupy.get_default_memory_pool().free_all_blocks()


def brownian_motion(n: int) -> Any:
    """A covariance that is quick to make on the host."""
    times = numpy.random.default_rng(0).uniform(0.5, 1.5, n).cumsum()
    return numpy.minimum.outer(times, times)


def numpy_alone(n: int) -> None:
    a = brownian_motion(n)
    ours = measure(lambda: tilechol.cholesky(a))
    theirs = measure(lambda: numpy.linalg.cholesky(a), warm_up=False)
    report(f"NumPy cholesky, {n}", (theirs[0], theirs[1][-99:]), (ours[0], ours[1][-99:]))


AT_ORDERS = {
    f.__name__: f
    for f in (
        pytorch_step,
        gpytorch_step,
        botorch_fit,
        jax_step,
        numpyro_nuts,
        quantization,
        scipy_solve,
        numpy_alone,
    )
}
AT_SHAPES = {f.__name__: f for f in (pytorch_alone, jax_alone, cupy_alone)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=[*AT_ORDERS, *AT_SHAPES])
    parser.add_argument("-n", type=int, nargs="+", default=[16384], help="orders of the steps")
    options = parser.parse_args()
    print("| case | framework, ms | tilechol, ms | ratio | difference |\n|---|---|---|---|---|")
    for part in options.parts:
        if part in AT_SHAPES:
            AT_SHAPES[part]()
        for n in options.n if part in AT_ORDERS else ():
            AT_ORDERS[part](n)
    if wrong:
        raise SystemExit(f"The results differ in: {'; '.join(wrong)}")


if __name__ == "__main__":
    main()
