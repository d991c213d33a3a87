"""Test matrices, and comparisons with NumPy's answers in double precision."""

import contextlib
import os
import subprocess
import sys
import textwrap
from collections.abc import Callable
from typing import NamedTuple

import numpy
import pytest

import tilechol

DTYPES = ["float32", "float64", "complex64", "complex128"]
# One matrix, a few that go one at a time, and many that go as a batch.
CASES = [((), dtype) for dtype in DTYPES] + [((2,), "complex128"), ((2, 3), "complex128")]
each_case = pytest.mark.parametrize(("batch", "dtype"), CASES)
# Options that the native trsm must refuse, and its message for each.
WRONG_OPTIONS = [
    ({}, "trsm needs the option adjoint, as a bool"),
    ({"adjoint": 1.0}, "trsm needs the option adjoint, as a bool"),
    ({"adjoint": "yes"}, "an option must be a bool or a float"),
    ({"adjoint": True, "upper": True}, "trsm has no option upper"),
]


class Kind(NamedTuple):
    put: Callable
    get: Callable
    error: type | None  # None where a failure gives NaN

    def check(self, result, expected, dtype=None):
        """`result` must be this kind of array, on its device, with `expected`'s values."""
        model = self.put(numpy.zeros(1))
        assert type(result) is type(model) or isinstance(result, numpy.generic)
        assert result.device == model.device
        assert_close(self.get(result), expected, dtype)


def assert_close(result, expected, dtype=None):
    result, expected = numpy.asarray(result), numpy.asarray(expected)
    assert result.shape == expected.shape
    assert result.dtype == (dtype or expected.dtype)
    bound = 100 * numpy.finfo(result.dtype).eps * abs(expected).max(initial=0)
    assert abs(result - expected).max(initial=0) <= bound


def random(*shape, dtype="float64", seed=0):
    parts = numpy.random.default_rng(seed).standard_normal((2, *shape))
    return (parts[0] + 1j * parts[1] if "complex" in dtype else parts[0]).astype(dtype)


def adjoint(a):
    return a.swapaxes(-1, -2).conj()


def wide(a):
    return a.astype(numpy.result_type(a, numpy.float64))


def definite(*shape, dtype="float64"):
    """Matrices of order shape[-1], with condition numbers under 10."""
    g = random(*shape, shape[-1], dtype=dtype, seed=1)
    a = g @ adjoint(g) / max(1, shape[-1]) + numpy.eye(shape[-1])
    return ((a + adjoint(a)) / 2).astype(dtype)


def by_columns(a):
    return a.swapaxes(-1, -2).copy().swapaxes(-1, -2)


def logpdf(x, cov):
    x, cov = wide(x), wide(cov)
    form = (x.conj() * numpy.linalg.solve(cov, x[..., None])[..., 0]).real.sum(-1)
    if numpy.iscomplexobj(cov):
        return -form - numpy.linalg.slogdet(numpy.pi * cov)[1]
    return -(form + numpy.linalg.slogdet(2 * numpy.pi * cov)[1]) / 2


def run_python(*arguments, **variables):
    done = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done


def run_code(code, *arguments, **variables):
    return run_python("-c", textwrap.dedent(code), *arguments, **variables)


@contextlib.contextmanager
def installed(min_n, framework="torch"):
    getattr(tilechol, framework).install(min_n=min_n)
    try:
        yield
    finally:
        getattr(tilechol, framework).uninstall()
