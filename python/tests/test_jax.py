"""JAX's transformations."""

import numpy
import pytest
from functions import FUNCTIONS, hermitian
from support import WRONG_OPTIONS, assert_close, definite, logpdf, random

import tilechol

jax = pytest.importorskip("jax")
pytestmark = pytest.mark.usefixtures("on_jax_device")


def arrays(*batch, dtype="float64"):
    pair = definite(*batch, 3, dtype=dtype), random(*batch, 3, 2, dtype=dtype)
    return [jax.numpy.asarray(a) for a in pair]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_first_and_second_derivatives(name):
    """Along a line through complex inputs, against finite differences of NumPy's arrays."""
    a, b = map(numpy.asarray, arrays(dtype="complex128"))
    da, db = hermitian(random(3, 3, dtype="complex128", seed=3)), b[::-1]

    def loss(t):
        return ((FUNCTIONS[name](a + t * da, b + t * db) * (1 + 2j)) ** 2).real.sum()

    def derivatives(t):
        modes = jax.jacfwd, jax.jacrev
        return [d(loss)(t) for d in modes], [d(e(loss))(t) for d in modes for e in modes]

    (first, *firsts), (second, *seconds) = jax.jit(derivatives)(0.0)
    numpy.testing.assert_allclose([*firsts, *seconds], [first, second, second, second], rtol=1e-11)
    h = 1e-4
    assert first == pytest.approx((loss(h) - loss(-h)) / (2 * h), rel=1e-5)
    assert second == pytest.approx((loss(h) - 2 * loss(0) + loss(-h)) / h**2, rel=1e-4)


@pytest.mark.parametrize("axes", [(0, 0), (None, 0), (0, None)])
def test_vmap_and_grad_in_either_order(axes):
    def loss(a, b):
        f = tilechol.factor(a)
        return tilechol.gaussian_logpdf(b[:, 0], a) + f.whiten(b).sum() + f.sample(b).sum()

    def reference(a, b):
        lower, density = jax.numpy.linalg.cholesky(a), jax.scipy.stats.multivariate_normal.logpdf
        whitened = jax.scipy.linalg.solve_triangular(lower, b, lower=True)
        return density(b[:, 0], 0 * b[:, 0], a) + whitened.sum() + (lower @ b).sum()

    inputs = [x if axis == 0 else x[0] for x, axis in zip(arrays(4), axes, strict=True)]

    def derivatives(f):
        each = jax.vmap(jax.value_and_grad(f, (0, 1)), axes)
        total = jax.grad(lambda *given: jax.vmap(f, axes)(*given).sum(), (0, 1))
        return jax.tree.leaves(jax.jit(lambda *given: (each(*given), total(*given)))(*inputs))

    for ours, theirs in zip(derivatives(loss), derivatives(reference), strict=True):
        assert_close(ours, theirs)


def test_each_gradient_takes_its_cheapest_route():
    shapes = [jax.ShapeDtypeStruct((600, k), "float64") for k in (600, 2)]

    def operations(function):
        text = jax.jit(jax.grad(lambda a, b: function(a, b).sum())).lower(*shapes).as_text()
        return [name for name in ("potri", "adjoint") if f'routine = "{name}"' in text]

    assert operations(FUNCTIONS["logpdf"]) == ["potri"]
    assert operations(tilechol.solve) == []
    assert operations(FUNCTIONS["cholesky"]) == ["adjoint"]


def test_a_matrix_that_a_batch_shares_gets_one_gradient():
    def loss(a, b):
        return tilechol.gaussian_logpdf(b[:, 0], a) + tilechol.factor(a).solve(b).sum()

    a, b = arrays(7)
    gradient = jax.grad(lambda a: jax.vmap(loss, (None, 0))(a, b).sum())
    text = jax.jit(gradient).lower(a[0]).as_text()
    assert "<7x3x2xf64>" in text and "<7x3x3xf64>" not in text


def test_scan_and_checkpoint():
    def loss(a, b):
        def step(total, x):
            return total + jax.checkpoint(tilechol.gaussian_logpdf)(x, a), None

        return jax.lax.scan(step, 0.0, b.T)[0]

    a, b = arrays()
    assert_close(
        jax.grad(loss)(a, b), jax.grad(lambda a: tilechol.gaussian_logpdf(b.T, a).sum())(a)
    )


def test_missing_derivatives_are_refused():
    a, _ = arrays()
    with pytest.raises(NotImplementedError, match="no derivative"):
        jax.grad(lambda a: tilechol.pivoted_cholesky(a).lower.sum())(a)


def test_a_factor_passes_through_jit_and_vmap():
    a, b = arrays(2)
    f = jax.jit(jax.vmap(tilechol.factor))(a)
    assert_close(jax.jit(jax.vmap(tilechol.Factor.solve))(f, b), numpy.linalg.solve(a, b))


def test_jitter_under_jit_and_grad():
    x, a = random(3), jax.numpy.ones((3, 3))
    function = jax.jit(jax.value_and_grad(lambda a: tilechol.gaussian_logpdf(x, a, jitter=0.5)))
    with pytest.warns(tilechol.JitterWarning, match="0.5"):
        value, gradient = function(a)
        jax.effects_barrier()
    shifted = a + 0.5 * numpy.eye(3)
    assert_close(value, logpdf(x, numpy.asarray(shifted)))
    assert_close(gradient, jax.grad(tilechol.gaussian_logpdf, 1)(x, shifted))


def test_without_jit():
    a, _ = arrays()
    with jax.disable_jit():
        assert_close(tilechol.cholesky(a), numpy.linalg.cholesky(a))


def test_xla_checks_a_routines_options():
    a, b = arrays()
    tilechol.cholesky(a)  # registers the target
    trsm = jax.ffi.ffi_call("tilechol", jax.ShapeDtypeStruct(b.shape, b.dtype))
    for options, message in WRONG_OPTIONS:
        with pytest.raises(Exception, match=message):
            trsm(a, b, routine="trsm", settings="", **options).block_until_ready()


def test_errors_reach_the_caller():
    with (
        tilechol.settings(devices="sim", device_memory="1K", fallback=False),
        jax.default_device(jax.devices("cpu")[0]),
        pytest.raises(Exception, match="tilechol: .* TILE_DEVICE_MEMORY"),
    ):
        tilechol.cholesky(jax.numpy.eye(600)).block_until_ready()
