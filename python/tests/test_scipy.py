"""tilechol.scipy against scipy.linalg."""

import inspect

import numpy
import pytest
from envelopes import arrays_of, dense_in
from support import DTYPES, assert_close, by_columns, definite, random

import tilechol
from tilechol import scipy as ours

theirs = pytest.importorskip("scipy.linalg")
each_form = pytest.mark.parametrize(
    ("dtype", "lower", "batch"),
    [(dtype, lower, ()) for dtype in DTYPES for lower in (False, True)]
    + [("complex128", False, (2,))],
)


@pytest.fixture(params=["host", "sim,sim"], autouse=True)
def devices(request):
    with tilechol.settings(devices=request.param, min_n=0, nb=16):
        yield


def one_triangle(a, lower):
    """The other triangle holds what must not be read."""
    return numpy.where(numpy.tri(a.shape[-1], k=0 if lower else -1, dtype=bool) == lower, a, 7)


@pytest.mark.parametrize("name", ours.__all__)
def test_signatures_are_scipys(name):
    found, expected = (
        inspect.signature(getattr(m, name)).parameters.values() for m in (ours, theirs)
    )
    assert [(p.name, p.default) for p in found] == [(p.name, p.default) for p in expected]


@each_form
def test_factors_and_solves(dtype, lower, batch):
    a = one_triangle(definite(*batch, 40, dtype=dtype), lower)
    for b in (random(40, dtype=dtype), random(*batch, 40, 3, dtype="complex128")):
        expected = theirs.solve(a, b, lower, assume_a="pos")
        assert_close(ours.solve(a, b, lower, assume_a="pos"), expected)
    assert_close(ours.cholesky(a, lower), theirs.cholesky(a, lower))
    b = random(*batch, 40, 3, dtype=dtype)
    expected = theirs.solve(a, b, lower, assume_a="pos")
    assert_close(ours.cho_solve(ours.cho_factor(a, lower), b), expected)
    assert_close(ours.cho_solve(theirs.cho_factor(a, lower), b), expected)


@each_form
@pytest.mark.parametrize("trans", [0, "T", 2])
@pytest.mark.parametrize("unit", [False, True])
def test_triangular_solves(dtype, lower, batch, trans, unit):
    a, b = one_triangle(definite(*batch, 40, dtype=dtype), lower), random(40, 3, dtype=dtype)
    assert_close(*(m.solve_triangular(a, b, trans, lower, unit) for m in (ours, theirs)))


def test_inputs_change_only_if_they_may():
    a = by_columns(definite(40))
    kept, expected = a.copy(), theirs.cholesky(a)
    ours.cholesky(a), ours.solve(a, random(40), assume_a="pos")
    ours.solve_triangular(a, random(40), unit_diagonal=True)
    assert (a == kept).all()
    assert numpy.shares_memory(ours.cho_factor(a, overwrite_a=True)[0], a)
    assert_close(a, expected)


def test_lists_integers_and_other_precisions():
    assert_close(ours.cholesky([[4, 2], [2, 5]]), [[2.0, 1], [0, 2]])
    assert_close(ours.cholesky(4), [[2.0]])
    assert_close(ours.cholesky(numpy.full((1, 1), 4, "float16")), [[2]], "float32")
    assert_close(ours.solve([[4, 2], [2, 5]], [6, 7], assume_a="pos"), [1.0, 1])
    assert ours.solve(numpy.eye(0), numpy.ones((0, 2)), assume_a="pos").shape == (0, 2)


def test_errors_are_scipys(monkeypatch):
    monkeypatch.setattr(tilechol._tuning, "SCANNED_ENTRIES", 100)
    good, b = definite(40), random(40)
    unread_nan, singular = good.copy(), good.copy()
    unread_nan[39, 0], singular[7, 7] = numpy.nan, 0
    for error, message, call in (
        (ValueError, "infs or NaNs", lambda m: m.cholesky(unread_nan)),
        (ValueError, "infs or NaNs", lambda m: m.cho_solve((good, True), b + numpy.inf)),
        (ValueError, None, lambda m: m.cho_factor(good[1:])),
        (ValueError, None, lambda m: m.solve(good, b[1:], assume_a="pos")),
        (theirs.LinAlgError, None, lambda m: m.cholesky(singular)),
        (theirs.LinAlgError, None, lambda m: m.solve(singular, b, assume_a="pos")),
        (theirs.LinAlgError, "at diagonal 7", lambda m: m.solve_triangular(singular, b)),
    ):
        for module in (ours, theirs):
            with pytest.raises(error, match=message):
                call(module)
    assert_close(ours.cholesky(unread_nan, check_finite=False), theirs.cholesky(good))


@pytest.mark.filterwarnings("error::scipy.linalg.LinAlgWarning")
def test_an_ill_conditioned_solve_has_scipys_residual_and_warning():
    a, b = theirs.hilbert(10), numpy.ones(10)
    found, expected = (abs(a @ m.solve(a, b, assume_a="pos") - b).max() for m in (ours, theirs))
    assert found <= 10 * expected
    for module in (ours, theirs):
        with pytest.warns(theirs.LinAlgWarning) as warned:
            module.solve(numpy.diag([1, 1e-17]), [1, 1], assume_a="pos")
        assert module is theirs or warned[0].filename == __file__


def test_everything_else_is_scipys():
    a, b = random(5, 5), random(5)
    assert (ours.solve(a, b) == theirs.solve(a, b)).all()
    assert ours.eigh is theirs.eigh


@each_form
@pytest.mark.parametrize("pattern", [(30, 1), (60, 25)])
def test_bands(dtype, lower, batch, pattern):
    a = dense_in(pattern, *batch, dtype=dtype)
    # Upper storage is the lower storage of the reversed matrix, reversed.
    (ab,) = arrays_of(pattern, a if lower else a[..., ::-1, ::-1])
    ab = ab if lower else ab[..., ::-1, ::-1]
    factor = theirs.cholesky_banded(ab, lower=lower)
    assert_close(ours.cholesky_banded(ab, lower=lower), factor)
    for b in (random(pattern[0], dtype=dtype), random(*batch, pattern[0], 3, dtype="complex128")):
        assert_close(
            ours.solveh_banded(ab, b, lower=lower), theirs.solveh_banded(ab, b, lower=lower)
        )
        assert_close(
            ours.cho_solve_banded((factor, lower), b), theirs.cho_solve_banded((factor, lower), b)
        )


def test_a_band_has_scipys_errors_and_is_overwritten_on_request():
    for module in (ours, theirs):
        with pytest.raises(numpy.linalg.LinAlgError, match="2"):
            module.cholesky_banded([[0, 1.0], [1, 1]])
        with pytest.raises(ValueError, match="infs or NaNs"):
            module.solveh_banded([[numpy.nan, 1]], [1, 1])
        with pytest.raises(ValueError, match="shape"):
            module.cho_solve_banded(([[1.0, 1]], True), [1, 1, 1])
        ab = numpy.asfortranarray([[4.0, 5], [2, 0]])
        assert numpy.shares_memory(module.cholesky_banded(ab, True, True), ab)
        assert ab.tolist() == [[2, 2], [1, 0]]
