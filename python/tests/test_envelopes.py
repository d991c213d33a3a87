"""Banded and BlockArrow, against the dense matrices that they stand for."""

from pathlib import Path

import numpy
import pytest
from envelopes import PATTERNS, arrays_of, dense_in, fields_of, matrix_of, spoiled
from support import adjoint, assert_close, logpdf, random, run_python, wide

import tilechol

each_pattern = pytest.mark.parametrize("pattern", PATTERNS.values(), ids=PATTERNS)
each_kind_of_pattern = pytest.mark.parametrize("pattern", [PATTERNS["narrow"], PATTERNS["arrow"]])


def put(kind, pattern, a):
    return matrix_of([kind.put(part) for part in spoiled(pattern, a)])


@each_pattern
@pytest.mark.parametrize(("batch", "dtype"), [((), "float32"), ((2, 3), "complex128")])
def test_a_factor_gives_the_dense_results(kind, pattern, batch, dtype):
    a = dense_in(pattern, *batch, dtype=dtype)
    lower, inverse = numpy.linalg.cholesky(wide(a)), numpy.linalg.inv(wide(a))
    b, real = random(*batch, a.shape[-1], 3, dtype=dtype), a.real.dtype
    matrix = put(kind, pattern, a)
    f = tilechol.factor(matrix)
    assert matrix.shape == a.shape
    kind.check(matrix @ kind.put(b), wide(a) @ b, dtype)
    kind.check(f.solve(kind.put(b)), inverse @ b, dtype)
    kind.check(f.sample(kind.put(b)), lower @ b, dtype)
    kind.check(f.whiten(kind.put(b)), numpy.linalg.solve(lower, b), dtype)
    kind.check(f.whiten(kind.put(b), adjoint=True), numpy.linalg.solve(adjoint(lower), b), dtype)
    kind.check(f.logdet(), numpy.linalg.slogdet(wide(a))[1], real)
    kind.check(f.logpdf(kind.put(b[..., 0]), mean=1), logpdf(b[..., 0] - 1, a), real)
    selected = f.selected_inverse()
    kind.check(selected.main_diagonal(), inverse.diagonal(0, -2, -1).real, real)
    found = [*fields_of(selected), *([f.lower] if len(pattern) == 2 else f.lower)]
    for part, expected in zip(
        found, arrays_of(pattern, inverse) + arrays_of(pattern, lower), strict=True
    ):
        kind.check(part, expected, dtype)


@each_kind_of_pattern
def test_batches_broadcast_and_dtypes_are_promoted(kind, pattern):
    a = dense_in(pattern, 2, dtype="float32")
    b = random(3, 1, a.shape[-1], 2)
    matrix = put(kind, pattern, a)
    kind.check(tilechol.solve(matrix, kind.put(b)), numpy.linalg.solve(wide(a), b))
    kind.check(
        tilechol.solve(matrix, kind.put(b[0, 0, :, 0])), numpy.linalg.solve(wide(a), b[0, 0, :, 0])
    )
    kind.check(tilechol.gaussian_logpdf(kind.put(b[..., 0]), matrix), logpdf(b[..., 0], a))


def test_blocks_may_be_shared_by_a_batch():
    a = dense_in(PATTERNS["arrow"])
    diagonal, *others = arrays_of(PATTERNS["arrow"], a)
    f = tilechol.factor(tilechol.BlockArrow(numpy.stack([diagonal, diagonal]), *others))
    assert_close(f.logdet(), [numpy.linalg.slogdet(a)[1]] * 2)


@pytest.mark.parametrize(
    "pattern", [(0, 0), (1, 3), (5, 0), (3, 7), (1, 1, 0), (1, 4, 2), (6, 1, 1)]
)
@pytest.mark.parametrize(("batch", "k"), [((), 1), ((0,), 2), ((2,), 0)])
def test_the_smallest_shapes(kind, pattern, batch, k):
    a = dense_in(pattern, *batch)
    b = random(*batch, a.shape[-1], k)
    f = tilechol.factor(put(kind, pattern, a))
    kind.check(f.solve(kind.put(b)), numpy.linalg.solve(a, b))
    kind.check(f.sample(kind.put(b)), numpy.linalg.cholesky(a) @ b)
    kind.check(f.selected_inverse().main_diagonal(), numpy.linalg.inv(a).diagonal(0, -2, -1))


@each_kind_of_pattern
@pytest.mark.parametrize(
    ("entry", "value"), [((8, 8), -1), ((8, 6), numpy.nan), ((-1, -2), numpy.nan)]
)
def test_a_bad_matrix_is_named_or_gives_nan(kind, pattern, entry, value):
    a = dense_in(pattern, 3)
    a[(1, *entry)] = value
    matrix, pivot = put(kind, pattern, a), entry[0] % a.shape[-1] + 1
    if kind.error:
        cause = f"NaN reaches pivot {pivot}" if numpy.isnan(value) else f"minor of order {pivot}"
        with pytest.raises(kind.error, match=f"batch index 1 .*{cause}"):
            tilechol.factor(matrix)
    f = tilechol.factor(matrix, check=False)
    assert kind.get(f.info).tolist() == [0, pivot, 0]
    for result in (f.solve(numpy.ones(a.shape[-1])), f.selected_inverse().main_diagonal()):
        assert numpy.isnan(kind.get(result)).mean(-1).tolist() == [0, 1, 0]


@each_kind_of_pattern
def test_jitter_goes_only_where_it_is_needed(kind, pattern):
    a = dense_in(pattern, 2)
    a[1] -= (numpy.linalg.eigvalsh(a[1])[0] + 0.05) * numpy.eye(a.shape[-1])
    with pytest.warns(tilechol.JitterWarning):
        f = tilechol.factor(put(kind, pattern, a), jitter=1e-3)
        assert_close(kind.get(f.jitter), [0, 0.1])
    a[1] += 0.1 * numpy.eye(a.shape[-1])
    kind.check(f.logdet(), numpy.linalg.slogdet(a)[1])


@pytest.mark.parametrize("pattern", [PATTERNS[name] for name in ("wide", "arrow", "tridiagonal")])
def test_only_overwrite_changes_the_arrays(kind, pattern):
    a = dense_in(pattern)
    given = [x.copy("F" if len(pattern) == 2 else "C") for x in arrays_of(pattern, a)]
    arrays = [kind.put(x) for x in given]
    tilechol.factor(matrix_of(arrays))
    assert all((kind.get(x) == y).all() for x, y in zip(arrays, given, strict=True))
    with pytest.raises(ValueError, match="must have shape"):
        tilechol.solve(matrix_of(arrays), numpy.ones(3), overwrite=True)
    f = tilechol.factor(matrix_of(arrays), overwrite=True)
    kind.check(f.logdet(), numpy.linalg.slogdet(a)[1])
    expected = arrays_of(pattern, numpy.linalg.cholesky(a)) if kind.error else given
    for x, y in zip(arrays, expected, strict=True):
        kind.check(x, y)


@pytest.mark.parametrize(
    ("make", "shapes", "message"),
    [
        (tilechol.Banded, [(4,)], r"ab must have shape \(..., kd \+ 1, n\)"),
        (tilechol.Banded, [(0, 4)], "ab must have shape"),
        (tilechol.BlockArrow, [(3, 2, 4), (2, 2, 4)], "diagonal must have shape"),
        (tilechol.BlockArrow, [(3, 2, 2), (3, 2, 2)], r"lower must have shape \(..., 2, 2, 2\)"),
        (tilechol.BlockArrow, [(3, 2, 2), (2, 2, 2), (3, 1, 2)], "given together"),
        (tilechol.BlockArrow, [(3, 2, 2), (2, 2, 2), (3, 2, 1), (1, 1)], "arrow must have shape"),
        (tilechol.BlockArrow, [(4, 3, 2, 2), (5, 2, 2, 2)], "do not broadcast"),
    ],
)
def test_wrong_shapes_are_named(make, shapes, message):
    with pytest.raises(ValueError, match=message):
        make(*map(numpy.ones, shapes))


def test_methods_of_the_other_kind_of_factor_are_refused():
    with pytest.raises(TypeError, match="selected_inverse"):
        tilechol.factor(tilechol.Banded([[1.0, 1.0]])).inverse()
    with pytest.raises(TypeError, match="Banded or a BlockArrow"):
        tilechol.factor([[1.0]]).selected_inverse()


def test_a_million_rows_need_no_dense_matrix():
    n = 10**6
    ab = numpy.stack([numpy.full(n, 2.5), numpy.full(n, -1.0)])
    variances = tilechol.factor(tilechol.Banded(ab)).selected_inverse().main_diagonal()
    assert_close(variances[n // 2], 1 / numpy.sqrt(2.5**2 - 4))


def test_the_example_recovers_the_field(tmp_path):
    pytest.importorskip("torch")
    pytest.importorskip("matplotlib")
    example, plot = Path(__file__).parents[2] / "examples/space_time.py", tmp_path / "field.png"
    said = run_python(example, "--side", "10", "--times", "12", "--output", plot).stdout.split()
    assert float(said[said.index("error") + 1].rstrip(",")) < 0.2
    assert int(said[said.index("covers") + 1].rstrip("%")) >= 90
    assert plot.stat().st_size > 10000
