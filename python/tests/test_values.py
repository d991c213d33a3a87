"""Every function against NumPy, on every kind of array."""

import numpy
import pytest
from numpy.linalg import cholesky, inv, slogdet, solve
from support import adjoint, assert_close, by_columns, definite, each_case, logpdf, random, wide

import tilechol

N = 37


def real(dtype):
    return numpy.finfo(dtype).dtype


@each_case
def test_cholesky_reads_one_triangle(kind, batch, dtype):
    a = definite(*batch, N, dtype=dtype)
    lower = cholesky(wide(a))
    spoiled = numpy.where(numpy.tri(N, dtype=bool), a, numpy.nan)
    given = kind.put(spoiled)
    kind.check(tilechol.cholesky(given), lower, dtype)
    kind.check(tilechol.cholesky(kind.put(adjoint(spoiled)), upper=True), adjoint(lower), dtype)
    numpy.testing.assert_array_equal(kind.get(given), spoiled)


@each_case
def test_solve_and_logpdf(kind, batch, dtype):
    a, b = definite(*batch, N, dtype=dtype), random(*batch, N, 3, dtype=dtype)
    kind.check(tilechol.solve(kind.put(a), kind.put(b)), solve(wide(a), b), dtype)
    x, mean = b[..., 0], random(N, dtype=dtype, seed=2)
    density = tilechol.gaussian_logpdf(kind.put(x), kind.put(a), mean=kind.put(mean))
    kind.check(density, logpdf(x - mean, a), real(dtype))


@each_case
def test_factor_methods(kind, batch, dtype):
    a, b = definite(*batch, N, dtype=dtype), random(*batch, N, 3, dtype=dtype)
    f, given, lower = tilechol.factor(kind.put(a)), kind.put(b), cholesky(wide(a))
    kind.check(f.solve(given), solve(wide(a), b), dtype)
    kind.check(f.whiten(given), solve(lower, b), dtype)
    kind.check(f.whiten(given, adjoint=True), solve(adjoint(lower), b), dtype)
    kind.check(f.sample(given), lower @ b, dtype)
    kind.check(f.logdet(), slogdet(wide(a))[1], real(dtype))
    kind.check(f.inverse(), inv(wide(a)), dtype)
    numpy.testing.assert_array_equal(kind.get(given), b)


@pytest.mark.parametrize("of_factor", [numpy.ascontiguousarray, by_columns])
@pytest.mark.parametrize("of_b", [numpy.ascontiguousarray, by_columns])
def test_given_factor_in_either_layout(kind, of_factor, of_b):
    a, b = definite(N, dtype="complex128"), random(N, 3, dtype="complex128")
    lower = cholesky(a)
    f = tilechol.Factor(kind.put(of_factor(numpy.where(numpy.tri(N), lower, numpy.nan))))
    given = kind.put(of_b(b))
    kind.check(f.solve(given), solve(a, b))
    kind.check(f.whiten(given), solve(lower, b))
    kind.check(f.whiten(given, adjoint=True), solve(adjoint(lower), b))
    kind.check(f.sample(given), lower @ b)
    kind.check(f.inverse(), inv(a))


@pytest.mark.parametrize(
    ("of_a", "of_b"), [((), (3,)), ((3,), ()), ((2, 1), (3,)), ((1, 2), (3, 1)), ((1, 1), ())]
)
def test_batches_broadcast(kind, of_a, of_b):
    a, b = definite(*of_a, 5), random(*of_b, 5, 2)
    kind.check(tilechol.solve(kind.put(a), kind.put(b)), solve(a, b))
    kind.check(tilechol.factor(kind.put(a)).solve(kind.put(b)), solve(a, b))
    x = b[..., 0]
    kind.check(tilechol.gaussian_logpdf(kind.put(x), kind.put(a)), logpdf(x, a))


def test_vector_and_other_arguments(kind):
    a, b = definite(2, 5), random(5)
    kind.check(tilechol.solve(kind.put(a), b.tolist()), solve(a, b))
    kind.check(tilechol.gaussian_logpdf(b, kind.put(a), mean=0.1), logpdf(b - 0.1, a))
    kind.check(tilechol.solve(kind.put(a), kind.put(1j * b)), solve(a, 1j * b))


@pytest.mark.parametrize(("batch", "n", "k"), [((), 0, 2), ((0,), 3, 2), ((2,), 0, 0), ((), 3, 0)])
def test_empty_arrays(kind, batch, n, k):
    a, b = definite(*batch, n), random(*batch, n, k)
    f = tilechol.factor(kind.put(a))
    kind.check(f.lower, cholesky(a))
    assert kind.get(f.info).shape == batch and not kind.get(f.info).any()
    for method in (f.solve, f.whiten, f.sample):
        kind.check(method(kind.put(b)), b)
    kind.check(f.inverse(), inv(a))
    x = random(*batch, n)
    kind.check(tilechol.gaussian_logpdf(kind.put(x), kind.put(a)), logpdf(x, a))


@pytest.mark.parametrize("shape", [(1,), (3000, 2), (70, 17), (1100,)])
def test_sizes_around_the_copies_tiles(kind, shape):
    a = definite(*shape)
    with tilechol.settings(nb="auto"):
        f = tilechol.factor(kind.put(a))
        kind.check(f.lower, cholesky(a))
        kind.check(f.inverse(), inv(a))


def test_integers_become_floats(kind):
    result = kind.get(tilechol.cholesky(kind.put(numpy.array([[4, 2], [2, 10]]))))
    assert result.dtype.kind == "f"
    assert result.tolist() == [[2, 0], [1, 3]]


def test_a_bad_matrix_in_a_batch(kind):
    a = definite(2, 3, 20)
    a[1, 2, 17, 17] = -1
    result, info = map(kind.get, tilechol.cholesky_ex(kind.put(a)))
    assert info.tolist() == [[0, 0, 0], [0, 0, 18]]
    assert_close(result[0], cholesky(a[0]))
    numpy.testing.assert_array_equal(result[1, 2], numpy.where(numpy.tri(20), numpy.nan, 0))
    x = kind.put(random(20))
    density = kind.get(tilechol.gaussian_logpdf(x, kind.put(a), check=kind.error is None))
    numpy.testing.assert_array_equal(numpy.isnan(density), info != 0)
    for call in (tilechol.cholesky, tilechol.factor, lambda m: tilechol.solve(m, x)):
        if kind.error:
            with pytest.raises(kind.error, match=r"index \(1, 2\) .* order 18") as caught:
                call(kind.put(a))
            assert (caught.value.pivot, caught.value.index) == (18, (1, 2))


def test_nan_is_a_bad_pivot(kind):
    a = definite(50)
    a[40, 7] = numpy.nan
    assert kind.get(tilechol.cholesky_ex(kind.put(a))[1]) == 41


def test_a_nan_is_named_as_one(kind):
    if not kind.error:
        pytest.skip("JAX raises no errors")
    good = definite(2, 50)
    a, x = good.copy(), random(2, 50, 1) / 9
    a[1, 40, 7] = x[1, 40] = numpy.nan
    f, a, x = tilechol.factor(kind.put(good)), kind.put(a), kind.put(x)
    for call in (
        lambda: tilechol.cholesky(a),
        lambda: tilechol.cholesky(a, jitter=1e-6),
        lambda: tilechol.gaussian_logpdf(random(50), a),
        lambda: f.update(x),
        lambda: f.extend(x, 9.0),
    ):
        with pytest.raises(kind.error, match="index 1 .* a NaN reaches pivot [45]1"):
            call()
    good[0, 7, 40], good[0, 40, 40] = numpy.nan, -1
    with pytest.raises(kind.error, match="leading minor of order 41"):
        tilechol.cholesky(kind.put(good))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_a_point_at_infinity_has_no_density(kind, dtype):
    a, x = definite(5, dtype=dtype), random(5, 5, dtype=dtype)
    x[0, 2], x[1, 1:3], x[2], x[3, 0] = numpy.inf, -numpy.inf, 1e200 * x[2], numpy.nan
    density = kind.get(tilechol.gaussian_logpdf(kind.put(x), kind.put(a)))
    numpy.testing.assert_array_equal(density[:4], [-numpy.inf] * 3 + [numpy.nan])
    assert_close(density[4], logpdf(x[4], a))
    # Only the first term of x^H A^-1 x overflows, and it is negative.
    solved = numpy.array([-2, 1.5, 1.5], dtype)
    a = numpy.eye(3) - numpy.outer(solved, solved) / (solved @ solved) + 1
    assert kind.get(tilechol.gaussian_logpdf(numpy.full(3, 1e154), kind.put(a))) == -numpy.inf


def test_a_failure_under_a_tolerance_names_it():
    for math, named in (("emulated", True), ("native", False), ("auto", False)):
        with (
            tilechol.settings(math=math, tolerance="1e-8"),
            pytest.raises(numpy.linalg.LinAlgError) as raised,
        ):
            tilechol.cholesky(numpy.ones((2, 2)))
        assert ("TILE_TOLERANCE" in str(raised.value)) == named


def test_jitter_grows_for_each_matrix(kind):
    a = numpy.stack([numpy.eye(4) * least for least in (1, 0, -5e-5)])
    nuggets = numpy.array([0, 1e-6, 1e-4])
    shifted = a + nuggets[:, None, None] * numpy.eye(4)
    with pytest.warns(tilechol.JitterWarning) as warned:
        f = tilechol.factor(kind.put(a), jitter=1e-6)
        kind.check(f.jitter, nuggets)
        kind.check(f.lower, cholesky(shifted))
    assert warned[0].message.jitter == pytest.approx(1e-4)
    assert warned[0].filename == __file__
    with pytest.warns(tilechol.JitterWarning, match="0.0001"):
        density = tilechol.gaussian_logpdf(kind.put(random(4)), kind.put(a), jitter=1e-6)
        kind.check(density, logpdf(random(4), shifted))
    kind.check(tilechol.cholesky(kind.put(a[0]), jitter=1e-6), a[0])


def test_jitter_gives_up(kind):
    a = kind.put(-numpy.eye(2))
    assert numpy.isnan(kind.get(tilechol.cholesky(a, jitter=1e-6, check=False))[0, 0])
    if kind.error:
        with pytest.raises(kind.error, match="even with jitter 0.1,"):
            tilechol.cholesky(a, jitter=1e-6)


def test_bad_arguments_are_named(kind):
    a = kind.put(definite(2, 3))
    for message, call in {
        r"a must have shape \(..., n, n\), and has \(3,\)": lambda: tilechol.cholesky(a[0, 0]),
        r"has \(2, 3, 2\)": lambda: tilechol.factor(a[..., :2]),
        r"right-hand side must have shape \(3,\)": lambda: tilechol.solve(a, random(4)),
        r"x must have shape \(..., 3\)": lambda: tilechol.gaussian_logpdf(random(4), a),
        r"\(2,\) and \(4,\) do not broadcast": lambda: tilechol.solve(a, random(4, 3, 1)),
        "jitter must be": lambda: tilechol.cholesky(a, jitter=-1),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(TypeError, match="float16"):
        tilechol.cholesky(kind.put(definite(3, dtype="float16")))


@each_case
def test_a_factor_gives_densities(kind, batch, dtype):
    a, x = definite(*batch, 20, dtype=dtype), random(4, *batch, 20, dtype=dtype)
    density = tilechol.factor(kind.put(a)).logpdf(kind.put(x), mean=0.5)
    kind.check(density, logpdf(x - 0.5, a), a.real.dtype)


@each_case
@pytest.mark.parametrize("layout", [numpy.copy, by_columns])
@pytest.mark.parametrize("upper", [False, True])
def test_overwrite_puts_the_factor_in_the_input(kind, batch, dtype, layout, upper):
    a = definite(*batch, 40, dtype=dtype)
    given, expected = kind.put(layout(a)), cholesky(wide(a), upper=upper)
    kind.check(tilechol.cholesky(given, upper=upper, overwrite=True), expected, dtype)
    kind.check(given, expected if kind.error else a, dtype)  # JAX's arrays never change


def test_overwrite_serves_solves_and_densities(kind):
    a, b = definite(40), random(40)
    for function, expected in (
        (lambda m: tilechol.solve(m, b, overwrite=True), numpy.linalg.solve(a, b)),
        (lambda m: tilechol.gaussian_logpdf(b, m, overwrite=True), logpdf(b, a)),
        (lambda m: tilechol.factor(m, overwrite=True).lower, cholesky(a)),
    ):
        kind.check(function(given := kind.put(a)), expected)
        kind.check(given, cholesky(a) if kind.error else a)


def test_overwrite_spares_what_it_cannot_take():
    a = definite(6)
    frozen, padded = a.copy(), numpy.kron(a, numpy.ones((2, 2)))
    frozen.flags.writeable = False
    for given in (frozen, padded[::2, ::2], numpy.broadcast_to(a, (2, 6, 6))[1]):
        assert_close(tilechol.cholesky(given, overwrite=True), cholesky(a))
        assert_close(given, a)


def test_a_failure_in_place_has_its_cause(kind):
    for entry, cause in ((numpy.nan, "a NaN reaches pivot 41"), (99, "minor of order 41")):
        a = definite(50)
        a[40, 7] = entry
        unchecked = tilechol.cholesky(kind.put(a), overwrite=True, check=False)
        assert numpy.isnan(kind.get(unchecked)[0, 0])
        if kind.error:
            with pytest.raises(kind.error, match=cause):
                tilechol.cholesky(kind.put(a), overwrite=True)


@each_case
@pytest.mark.parametrize("shape", [(70, 40), (3, 40), (600, 1), (0, 4), (4, 0)])
def test_gram(kind, batch, dtype, shape):
    x = random(*batch, *shape, dtype=dtype)
    for given in (x, by_columns(x)):
        result = tilechol.gram(kind.put(given))
        kind.check(result, adjoint(wide(x)) @ x, dtype)
        assert (kind.get(result) == adjoint(kind.get(result))).all()


def test_gram_keeps_small_entries_beside_large_ones(kind):
    x = (random(300, 40) * numpy.logspace(-12, 12, 40)).astype("float32")
    error = abs(kind.get(tilechol.gram(kind.put(x[::-1]))) - wide(x).T @ x)
    assert (error <= 2.0**-24 * 30 * abs(wide(x)).T @ abs(x)).all()


@each_case
@pytest.mark.parametrize("rank", [4, 30])
def test_a_largest_rank_keeps_the_first_columns(kind, batch, dtype, rank):
    g = random(*batch, 30, rank, dtype=dtype) * numpy.logspace(0, -1, rank, dtype="float32")
    a = kind.put(numpy.tril(g @ adjoint(g)))
    full = map(kind.get, tilechol.pivoted_cholesky(a, tolerance=1e-3))
    part = map(kind.get, tilechol.pivoted_cholesky(a, tolerance=1e-3, max_rank=9))
    (lower, pivots, found), (all_columns, all_pivots, _) = part, full
    assert (found == min(rank, 9)).all() and lower.shape == (*batch, 30, 9)
    assert (pivots[..., : min(rank, 9)] == all_pivots[..., : min(rank, 9)]).all()

    def unpivoted(columns, order):
        return numpy.take_along_axis(columns, order.argsort()[..., None], -2)

    assert_close(unpivoted(lower, pivots), unpivoted(all_columns[..., :9], all_pivots))


def test_a_largest_rank_still_refuses_what_is_not_semidefinite(kind):
    with pytest.raises(ValueError, match="max_rank must be at least 1"):
        tilechol.pivoted_cholesky(kind.put(definite(9)), max_rank=0)
    for entry in (-1, numpy.nan):
        a = definite(9)
        a[4, 4] = entry
        if kind.error:
            with pytest.raises(kind.error, match="not positive semidefinite"):
                tilechol.pivoted_cholesky(kind.put(a), max_rank=2)
        else:
            assert numpy.isnan(tilechol.pivoted_cholesky(kind.put(a), max_rank=2).lower).all()


def ill_conditioned(n):
    x = numpy.linspace(0, 1, n)
    return numpy.exp(-((x[:, None] - x) ** 2) * 30)


def test_gram_has_numpys_error_on_an_ill_conditioned_factor(kind):
    x = ill_conditioned(100).astype("float32")
    ours, theirs = kind.get(tilechol.gram(kind.put(x))), x.T @ x
    assert abs(ours - wide(x).T @ x).max() <= 4 * abs(theirs - wide(x).T @ x).max()


def test_a_largest_rank_has_lapacks_error_on_an_ill_conditioned_matrix(kind):
    a = ill_conditioned(100)
    lower, pivots, rank = map(kind.get, tilechol.pivoted_cholesky(kind.put(a), max_rank=60))
    columns, order, found, _ = pytest.importorskip("scipy.linalg").lapack.dpstrf(a, lower=True)
    columns, order = numpy.tril(columns)[:, :found], order - 1
    assert 16 < rank < 60
    ours = abs(a[pivots][:, pivots] - lower @ lower.T).max()
    assert ours <= 4 * abs(a[order][:, order] - columns @ columns.T).max()
