"""Changes to a factor, its condition number, and pivoting."""

import numpy
import pytest
from numpy.linalg import cholesky, cond
from support import DTYPES, adjoint, assert_close, by_columns, definite, each_case, random, wide

import tilechol


@each_case
def test_extend(kind, batch, dtype):
    a = definite(*batch, 37, dtype=dtype)
    f = tilechol.factor(kind.put(a[..., :30, :30]))
    grown = f.extend(kind.put(a[..., :30, 30:]), kind.put(a[..., 30:, 30:]))
    kind.check(grown.lower, cholesky(wide(a)), dtype)


def test_extend_from_nothing_a_point_at_a_time(kind):
    a = definite(3)
    f = tilechol.factor(kind.put(a[:0, :0]))
    for n in range(3):
        f = f.extend(kind.put(a[:n, n]), float(a[n, n]))
    kind.check(f.lower, cholesky(a))
    with pytest.raises(ValueError, match="cross has 2 columns, but block has order 1"):
        f.extend(random(3, 2), 1.0)


@each_case
def test_update_and_downdate(kind, batch, dtype):
    a, x = definite(*batch, 37, dtype=dtype), random(37, 3, dtype=dtype) / 4
    f = tilechol.factor(kind.put(a))
    updated = f.update(kind.put(by_columns(x)))
    kind.check(updated.lower, cholesky(wide(a) + wide(x) @ adjoint(x)), dtype)
    kind.check(updated.downdate(kind.put(x)).lower, cholesky(wide(a)), dtype)
    kind.check(f.lower, cholesky(wide(a)), dtype)


def test_a_failed_change_leaves_the_factor(kind):
    f, x = tilechol.factor(kind.put(numpy.eye(3))), kind.put(numpy.array([0.0, 2, 0]))
    for change in (lambda **how: f.downdate(x, **how), lambda **how: f.extend(x, 1.0, **how)):
        failed = change(check=False)
        assert kind.get(failed.info) > 0 and numpy.isnan(kind.get(failed.lower)[0, 0])
        if kind.error:
            with pytest.raises(kind.error, match="(downdated|extended) matrix is not positive"):
                change()
    kind.check(f.lower, numpy.eye(3))


def test_an_update_by_nan_fails(kind):
    f, x = tilechol.factor(kind.put(numpy.eye(3))), kind.put(numpy.array([0, numpy.nan, 0]))
    assert kind.get(f.update(x, check=False).info) == 2
    if kind.error:
        with pytest.raises(kind.error, match="updated matrix is not positive"):
            f.update(x)


@each_case
def test_rcond(kind, batch, dtype):
    a = definite(*batch, 37, dtype=dtype)
    f, exact = tilechol.factor(kind.put(a)), 1 / cond(wide(a), 1).real
    norm = kind.put(numpy.asarray(abs(a).sum(-1).max(-1)))
    for estimate in map(kind.get, (f.rcond(), f.rcond(norm))):
        assert estimate.shape == batch
        # Both norms are estimated from below.
        assert (estimate >= 0.999 * exact).all() and (estimate <= 3 * exact).all()


def test_rcond_sees_a_badly_scaled_matrix(kind):
    f = tilechol.factor(kind.put(numpy.diag([1, 1e-12, 100.0])))
    kind.check(f.rcond(), numpy.float64(1e-14))


@pytest.mark.filterwarnings("error")
def test_rcond_of_a_singular_matrix_is_zero(kind):
    for diagonal in ([0.0, 0.0], [1.0, 0.0]):
        f = tilechol.Factor(kind.put(numpy.diag(diagonal)))
        assert [kind.get(f.rcond(norm)) for norm in (None, 0.0, 1)] == [0, 0, 0]


def test_a_factor_with_a_complex_diagonal(kind):
    f = tilechol.Factor(kind.put(numpy.array([[1j, 0], [1, 1]])))
    a, x = numpy.array([[1, 1j], [-1j, 2]]), numpy.array([0.3, 0.4])
    for change, sign in ((f.update, 1), (f.downdate, -1)):
        lower = kind.get(change(x).lower)
        assert_close(lower @ adjoint(lower), a + sign * numpy.outer(x, x))
    kind.check(f.inverse(), numpy.linalg.inv(a))
    kind.check(tilechol.Factor(kind.put(numpy.array([[1 + 1j]]))).inverse(), [[0.5 + 0j]])


@each_case
def test_pivoted_cholesky_finds_the_rank(kind, batch, dtype):
    g = random(*batch, 37, 5, dtype=dtype)
    a = g @ adjoint(g)
    lower, pivots, rank = map(kind.get, tilechol.pivoted_cholesky(kind.put(a), tolerance=1e-3))
    assert rank.shape == batch and (rank == 5).all()
    assert not lower[..., 5:].any() and not numpy.triu(lower, 1).any()
    for i in numpy.ndindex(batch):
        assert sorted(pivots[i]) == list(range(37))
        assert_close(lower[i] @ adjoint(lower[i]), a[i][pivots[i]][:, pivots[i]])


def test_pivoted_cholesky_at_the_extremes(kind):
    for a, rank in ((numpy.zeros((0, 0)), 0), (numpy.zeros((3, 3)), 0), (numpy.eye(3), 3)):
        result = tilechol.pivoted_cholesky(kind.put(a))
        assert kind.get(result.rank) == rank
        assert sorted(kind.get(result.pivots)) == list(range(len(a)))
        kind.check(result.lower, a)


@pytest.mark.parametrize(
    "a",
    [
        numpy.diag([1, numpy.nan, 1]),
        numpy.diag([numpy.nan, 1, 1]),
        numpy.diag([1, numpy.inf, 1]),
        numpy.diag([1.0, -1, 0]),
        -numpy.eye(3),
        numpy.array([[1.0, 0, 0], [0, 0, 1], [0, 1, 0]]),
        numpy.array([[1, 0, 0], [0, 0, 0], [0, numpy.nan, 0]]),
    ],
)
def test_pivoted_cholesky_refuses_what_is_not_semidefinite(kind, a):
    batch = kind.put(numpy.stack([numpy.ones((3, 3)), a]))
    if kind.error:
        with pytest.raises(kind.error, match="index 1 is not positive semidefinite"):
            tilechol.pivoted_cholesky(batch)
    else:
        lower = kind.get(tilechol.pivoted_cholesky(batch).lower)
        assert numpy.isfinite(lower[0]).all() and numpy.isnan(lower[1]).all()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("tolerance", [None, 0.0, 1e-2, 0.9])
def test_but_not_one_that_is_so_to_within_rounding(kind, dtype, tolerance):
    x = numpy.random.default_rng(0).random(200)
    phases = numpy.exp(5j * x) if "complex" in dtype else numpy.ones(200)
    a = (numpy.exp(-30 * (x[:, None] - x) ** 2) * phases[:, None] * phases.conj()).astype(dtype)
    spoiled = numpy.where(numpy.tri(200, dtype=bool), a, numpy.nan)
    lower, pivots, _ = map(
        kind.get, tilechol.pivoted_cholesky(kind.put(spoiled), tolerance=tolerance)
    )
    error = abs(wide(lower) @ adjoint(wide(lower)) - a[pivots][:, pivots]).max()
    assert error <= (tolerance or 0) + 1000 * numpy.finfo(dtype).eps
