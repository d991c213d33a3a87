"""Gradients on a smooth kernel with a tiny nugget, beside the framework's own."""

import numpy
import pytest
from support import random

import tilechol

# A slope is a sum that cancels, so one draw's error may be small by luck.
DRAWS = 5
# Each is n, the variance of the noise, and the dtype.
CASES = [(200, 1e-10, "float64"), (2048, 2e-4, "float32")]


def problem(n, noise, order):
    x = numpy.linspace(0, 1, n)
    x = numpy.random.default_rng(0).permutation(x) if order == "shuffled" else x
    return numpy.exp(-((x[:, None] - x) ** 2) / 0.08), numpy.sin(6 * x) + noise**0.5 * random(
        DRAWS, n
    )


def by_whitening(xp, lower, whitened):
    return (whitened**2).sum() / 2 + xp.log(xp.diagonal(lower)).sum()


def ways_to_the_likelihood(xp, solve_triangular):
    """The negative log-likelihood, but for a constant, through each of tilechol's gradients."""

    def by_cholesky(cholesky):
        return lambda a, y: by_whitening(xp, lower := cholesky(a), solve_triangular(lower, y))

    def by_factor(factor):
        return lambda a, y: by_whitening(xp, (f := factor(a)).lower, f.whiten(y))

    def extended(a):
        return tilechol.factor(a[..., :-30, :-30]).extend(a[..., :-30, -30:], a[..., -30:, -30:])

    return by_cholesky(xp.linalg.cholesky), {
        "cholesky": by_cholesky(tilechol.cholesky),
        "batch": by_cholesky(lambda a: tilechol.cholesky(xp.stack([a] * 4))[1]),
        "whiten": by_factor(tilechol.factor),
        "extend": by_factor(extended),
        "extended batch": by_factor(
            lambda a: tilechol.Factor(extended(xp.stack([a] * 4)).lower[1])
        ),
        "update": by_factor(lambda a: tilechol.factor(a).update(0 * a[0])),
        "logpdf": lambda a, y: -tilechol.gaussian_logpdf(y, a),
    }


def exact_slope(kernel, y, noise):
    """By the log of the amplitude, from the eigenvalues, in which nothing cancels."""
    values, vectors = numpy.linalg.eigh(kernel)
    values = numpy.where(values > 1e-15 * values[-1], values, 0)
    return (values / (values + noise) * (1 - (y @ vectors) ** 2 / (values + noise))).sum(-1) / 2


def check_slopes(slope, ys, theirs, ours, exact):
    def error(way):
        return numpy.linalg.norm([slope(way, y) for y in ys] - exact)

    errors = {name: error(way) for name, way in ours.items()}
    limit = 10 * error(theirs)
    assert max(errors.values()) <= limit, errors


@pytest.mark.parametrize(("n", "noise", "dtype"), CASES)
@pytest.mark.parametrize("order", ["sorted", "shuffled"])
def test_pytorch(device, n, noise, dtype, order):
    torch = pytest.importorskip("torch")
    given = problem(n, noise, order)
    kernel, ys = (torch.tensor(a.astype(dtype), device=device) for a in given)

    def slope(likelihood, y):
        s = kernel.new_zeros(()).requires_grad_()
        a = s.exp() * kernel + torch.full_like(y, noise).diag()
        return float(torch.autograd.grad(likelihood(a, y), s)[0])

    def solve_triangular(lower, y):
        return torch.linalg.solve_triangular(lower, y[:, None], upper=False)

    theirs, ours = ways_to_the_likelihood(torch, solve_triangular)
    if n > 1000 and device == "cpu":  # it has no time for the others
        ours = {"cholesky": ours["cholesky"]}
    check_slopes(slope, ys, theirs, ours, exact_slope(*given, noise))


@pytest.mark.usefixtures("on_jax_device")
def test_jax():
    jax = pytest.importorskip("jax")
    n, noise, _ = CASES[0]
    kernel, ys = problem(n, noise, "sorted")

    def slope(likelihood, y):
        return jax.grad(lambda s: likelihood(jax.numpy.exp(s) * kernel + noise * numpy.eye(n), y))(
            0.0
        )

    def solve_triangular(lower, y):
        return jax.scipy.linalg.solve_triangular(lower, y, lower=True)

    theirs, ours = ways_to_the_likelihood(jax.numpy, solve_triangular)
    check_slopes(slope, ys, theirs, ours, exact_slope(kernel, ys, noise))
