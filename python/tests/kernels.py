"""Kernel functions for any framework, and Gaussian processes on dense matrices to compare with."""

import sys

import numpy
from support import random

import tilechol

N = 61
LENGTHS = numpy.array([0.7, 1.3, 2.0])


def library_of(a):
    name = type(a).__module__.partition(".")[0]
    return sys.modules["jax.numpy" if name.startswith("jax") else name]


def matern(a, b, lengths, variance=1.0):
    squares = (((a[:, None] - b) / lengths) ** 2).sum(-1)
    r = (5 * squares + 1e-30) ** 0.5
    return variance * (1 + r + r * r / 3) * library_of(a).exp(-r)


def gaussian(a, b, lengths):
    return library_of(a).exp(-(((a[:, None] - b) / lengths) ** 2).sum(-1) / 2)


def twisted(a, b, lengths):
    """A complex Hermitian kernel."""
    phase = ((a[:, None] - b) * lengths).sum(-1)
    return matern(a, b, lengths) * library_of(a).exp(1j * phase)


def points(n=N, dtype="float64", seed=3):
    return random(n, 3, dtype=dtype, seed=seed)


def noises(n=N, dtype="float64"):
    return numpy.linspace(0.5, 1, n, dtype=dtype)


def dense(kernel, x, noise, *params):
    return kernel(x, x, *params) + library_of(x).diag(noise)


def posterior(kernel, x, noise, y, x_new, *params):
    xp, cross = library_of(x), kernel(x, x_new, *params)
    solved = xp.linalg.solve(dense(kernel, x, noise, *params), cross)
    variance = kernel(x_new, x_new, *params).diagonal() - (cross.conj() * solved).sum(0)
    return solved.conj().T @ y, variance.real


def uses(make, kernel):
    """Each differentiable use of a matrix, which `make` builds from the points, noise and lengths."""

    def predicted(x, noise, lengths, b):
        matrix, x_new = make(kernel, x, noise, lengths), x[:9] + 0.25
        if isinstance(matrix, tilechol.KernelMatrix):
            mean, variance = tilechol.factor(matrix).predict(b, x_new)
        else:
            mean, variance = posterior(kernel, x, noise, b, x_new, lengths)
        return mean * variance[:, None]

    def on_matrix(use):
        return lambda x, noise, lengths, b: use(make(kernel, x, noise, lengths), b)

    def both(matrix, b):
        f = tilechol.factor(matrix)
        return f.solve(b) * f.logdet() + f.logpdf(b[:, 0])

    return {
        "logpdf": on_matrix(lambda a, b: tilechol.gaussian_logpdf(b[:, 0], a, mean=b[:, 1])),
        "logpdfs": on_matrix(lambda a, b: tilechol.gaussian_logpdf(b.T, a)),
        "solve": on_matrix(tilechol.solve),
        "both": on_matrix(both),
        "whiten": on_matrix(lambda a, b: tilechol.factor(a).whiten(b, adjoint=True)),
        "sample": on_matrix(lambda a, b: tilechol.factor(a).sample(b)),
        "predict": predicted,
    }


USES = ["logpdf", "logpdfs", "solve", "both", "whiten", "sample", "predict"]


def by_blocks(kernel, x, noise, *params):
    return tilechol.KernelMatrix(kernel, x, *params, noise=noise, block_size=12)


def problem(kernel, n=N):
    """The arguments of one of `uses`."""
    return (
        points(n),
        noises(n),
        LENGTHS,
        random(n, 2, dtype="complex128" if kernel is twisted else "float64"),
    )
