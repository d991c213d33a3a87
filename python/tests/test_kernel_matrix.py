"""A KernelMatrix against the dense matrix, on every kind of array."""

import tracemalloc

import numpy
import pytest
from kernels import (
    LENGTHS,
    N,
    by_blocks,
    dense,
    gaussian,
    matern,
    noises,
    points,
    posterior,
    twisted,
)
from numpy.linalg import cholesky, slogdet, solve
from support import adjoint, assert_close, logpdf, random, wide

import tilechol
from tilechol import KernelMatrix, factor


@pytest.mark.parametrize(
    ("kernel", "dtype", "n"),
    [(matern, "float64", n) for n in (1, 2, 3, 50, N)]
    + [(matern, "float32", N), (twisted, "complex128", N), (twisted, "complex64", 50)],
)
def test_values(kind, kernel, dtype, n):
    real = numpy.finfo(dtype).dtype
    x, noise, lengths, b = (
        points(n, real.name),
        noises(n, real),
        LENGTHS.astype(real),
        random(n, 3, dtype=dtype),
    )
    a = dense(kernel, wide(x), wide(noise), wide(lengths))
    cov, given = by_blocks(kernel, *map(kind.put, (x, noise, lengths))), kind.put(b)
    f, lower = factor(cov), cholesky(a)
    kind.check(tilechol.gaussian_logpdf(given.T, cov, mean=1), logpdf(b.T - 1, a), real)
    kind.check(tilechol.solve(cov, given[:, 0]), solve(a, b[:, 0]), dtype)
    kind.check(f.logpdf(given[:, 0]), logpdf(b[:, 0], a), real)
    kind.check(f.solve(given.T[:, :, None]), solve(a, b.T[:, :, None]), dtype)
    kind.check(f.whiten(given, adjoint=True), solve(adjoint(lower), b), dtype)
    kind.check(f.sample(given), lower @ b, dtype)
    kind.check(f.logdet(), slogdet(a)[1], real)
    kind.check(f.lower, lower, dtype)
    kind.check(f.update(given).lower, cholesky(a + b @ adjoint(b)), dtype)


@pytest.mark.parametrize("count", [0, 5, 150])
def test_predictions(kind, count):
    x, x_new, y = points(), points(count, seed=4), random(N)
    found = factor(by_blocks(matern, *map(kind.put, (x, noises(), LENGTHS)))).predict(y, x_new)
    for result, expected in zip(
        found, posterior(matern, x, noises(), y, x_new, LENGTHS), strict=True
    ):
        kind.check(result, expected)


def test_an_ill_conditioned_kernel_has_the_dense_errors(kind):
    x, y, noise = points(300), random(300), numpy.full(300, 1e-10)
    a = dense(gaussian, x, noise, 4 * LENGTHS)
    assert numpy.linalg.cond(a) > 1e12
    cov = KernelMatrix(gaussian, kind.put(x), kind.put(4 * LENGTHS), noise=1e-10, block_size=64)
    ours, theirs = kind.get(tilechol.solve(cov, y)), solve(a, y)
    assert abs(a @ ours - y).max() <= 8 * abs(a @ theirs - y).max()
    assert kind.get(factor(cov).predict(y, x)[1]).max() <= 1e-10 + 1e-13


def test_points_may_be_indices_and_parameters_anything(kind):
    table = dense(matern, points(), noises(), LENGTHS)
    cov = KernelMatrix(
        lambda a, b, given, key: given[key][a[:, None], b],
        kind.put(numpy.arange(N)),
        {"k": kind.put(table)},
        "k",
    )
    kind.check(tilechol.solve(cov, random(N)), solve(table, random(N)))


def test_jitter_and_failures(kind):
    x, y = kind.put(points()), random(N)
    cov = by_blocks(matern, x, numpy.where(numpy.arange(N) == 40, -1.5, 1), kind.put(LENGTHS))
    assert numpy.isnan(kind.get(tilechol.gaussian_logpdf(y, cov, check=False)))
    assert numpy.isnan(kind.get(tilechol.solve(cov, y, check=False))).all()
    with pytest.warns(tilechol.JitterWarning, match="jitter 2") as warned:
        f = factor(cov, jitter=0.02)
        kind.check(f.logpdf(y), logpdf(y, dense(matern, points(), cov.noise + 2, LENGTHS)))
    assert warned[0].filename == __file__
    if kind.error:
        with pytest.raises(kind.error, match="minor of order 41"):
            factor(cov)
        with pytest.raises(kind.error, match="a NaN reaches pivot 1$"):
            factor(by_blocks(matern, x, 1.0, kind.put(LENGTHS * numpy.nan)))


def test_a_wrong_function_or_argument_is_named(kind):
    x, lengths = kind.put(points()), kind.put(LENGTHS)
    cov = by_blocks(matern, x, 1.0, lengths)
    single = kind.put(numpy.ones((11, 11), "float32"))
    for error, message, call in (
        (
            ValueError,
            r"must return shape \(11, 11\), and returned \(11,\)",
            lambda: factor(by_blocks(lambda a, b: (a * b).sum(-1), x, 1)),
        ),
        (
            TypeError,
            "must return .*float64, and returned .*float32",
            lambda: factor(by_blocks(lambda a, b: single, x, 1)),
        ),
        (
            TypeError,
            "and returned .*bool",
            lambda: factor(by_blocks(lambda a, b: a @ b.T > 0, x, 1)),
        ),
        (
            TypeError,
            "array, and returned .*None",
            lambda: factor(by_blocks(lambda a, b: None, x, 1)),
        ),
        (ZeroDivisionError, "by zero", lambda: factor(by_blocks(lambda a, b: 1 / 0, x, 1))),
        (TypeError, "kernel must be a function", lambda: KernelMatrix(x, x)),
        (
            ValueError,
            r"noise must be one value or have shape \(61,\)",
            lambda: by_blocks(matern, x, x),
        ),
        (ValueError, "n > 0", lambda: KernelMatrix(matern, x[:0])),
        (
            ValueError,
            r"x must have shape \(..., 61\)",
            lambda: tilechol.gaussian_logpdf(random(9), cov),
        ),
        (TypeError, "function is real", lambda: tilechol.solve(cov, random(N, dtype="complex128"))),
        (
            ValueError,
            r"x_new must have shape \(m, 3\)",
            lambda: factor(cov).predict(random(N), random(4)),
        ),
        (TypeError, "predict needs", lambda: factor(single, check=False).predict(1, 1)),
    ):
        with pytest.raises(error, match=message):
            call()


def test_a_size_that_cannot_fit_is_refused_at_once(kind):
    calls = []

    def kernel(a, b):
        calls.append(1)
        return a[:, None] * b

    with pytest.raises(MemoryError, match=r"order 4000000 needs 6\d{4}\.\d GB"):
        factor(KernelMatrix(kernel, kind.put(numpy.zeros(4_000_000))))
    assert len(calls) == 1


def test_progress_goes_through_each_stage(kind):
    seen = []
    cov = KernelMatrix(
        gaussian,
        kind.put(points()),
        1.0,
        noise=1,
        block_size=12,
        progress=lambda *now: seen.append(now),
    )
    kind.get(factor(cov).logdet())
    assert sorted(seen) == [("factor", 0), ("factor", 1)] + [
        ("fill", pytest.approx(i / 21)) for i in range(22)
    ]


def test_progress_on_stderr_waits_for_a_long_call(capsys, monkeypatch):
    cov = KernelMatrix(gaussian, points(), 1.0, noise=1, progress=True)
    factor(cov)
    assert not capsys.readouterr().err
    monkeypatch.setattr(tilechol._tuning, "SILENT_SECONDS", 0)
    factor(cov)
    assert capsys.readouterr().err.endswith("tilechol: factor   100% after 0 s\n")


def test_only_one_triangle_exists_and_an_interruption_frees_it():
    n, calls = 1500, []

    def kernel(a, b):
        calls.append(1)
        if len(calls) == 9:
            raise KeyboardInterrupt
        return gaussian(a, b, 1.0)

    cov = KernelMatrix(kernel, points(n), noise=1, block_size=100)
    tracemalloc.start()
    with tilechol.settings(devices="host"):
        with pytest.raises(KeyboardInterrupt):
            factor(cov)
        assert len(calls) == 9 and tracemalloc.get_traced_memory()[0] < n * n
        factor(cov).predict(random(n), points(20))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 0.5 < peak / (8 * n * n) < 0.6


@pytest.mark.parametrize(
    ("memory", "where"), [("1400K", "sim:0,sim:1,sim:2 "), ("600K", "out of core")]
)
def test_one_device_too_small_leads_to_the_others_and_then_the_host(memory, where):
    x, y = points(800), random(800)
    with tilechol.settings(devices="sim,sim,sim", min_n=0, nb=16, device_memory=memory):
        f = factor(KernelMatrix(matern, x, LENGTHS, noise=9.0))
        assert where in tilechol.last_run() and ("out of core" in tilechol.last_run()) == (
            memory == "600K"
        )
        assert_close(f.solve(y), solve(dense(matern, x, numpy.full(800, 9.0), LENGTHS), y))
