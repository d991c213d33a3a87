"""tilechol.jax.install(): JAX's own functions, and NumPyro, must behave as they did."""

import itertools
import re

import numpy
import pytest
from functions import hermitian
from support import definite, installed, random

import tilechol

jax = pytest.importorskip("jax")
pytestmark = pytest.mark.usefixtures("on_jax_device")
jnp, linalg = jax.numpy, jax.scipy.linalg
cho_factor, cho_solve = linalg.cho_factor, linalg.cho_solve  # imported before install()

CALLS = {
    "cholesky": lambda a, b: jnp.linalg.cholesky(a),
    "upper": lambda a, b: linalg.cholesky(a),
    "cho_solve": lambda a, b: cho_solve(cho_factor(a), b),
    "solve": lambda a, b: linalg.solve(a, b, assume_a="pos"),
    "lu": lambda a, b: jnp.linalg.solve(a, b),
    "solve_triangular": lambda a, b: linalg.solve_triangular(a, b[..., 0], trans="C", lower=True),
    "logpdf": lambda a, b: jax.scipy.stats.multivariate_normal.logpdf(
        b.real.T, jnp.zeros(4), a.real
    ),
    "vmap": lambda a, b: jax.vmap(lambda s: cho_solve(cho_factor(s * a), b))(jnp.arange(1.0, 6)),
}


def routines(function, *arguments):
    """Returns tile's routines in the compiled function."""
    text = jax.jit(lambda *given: function(*given)).lower(*arguments).as_text()
    return set(re.findall(r'routine = "(\w+)"', text))


def assert_same(function, *arguments, rtol=1e-11):
    theirs = jax.jit(function)(*arguments)
    with installed(1, "jax"):
        assert routines(function, *arguments)
        ours = jax.jit(function)(*arguments)
    for found, expected in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        assert abs(found - expected).max() <= rtol * abs(expected).max()


@pytest.mark.parametrize("name", CALLS)
def test_values_gradients_and_hessians_are_jaxs(name):
    a, b = definite(4, dtype="complex128"), random(4, 2, dtype="complex128")
    change = hermitian(random(4, 4, dtype="complex128", seed=3)) / 9

    def result(p):
        return CALLS[name](p[0] * a + p[1] * change, p[1] * b)

    def loss(p):
        return ((result(p) * (1 + 2j)) ** 2).real.sum()

    assert_same(
        lambda p: [f(p) for f in (result, jax.grad(loss), jax.hessian(loss))], jnp.array([1.5, 0.5])
    )


def test_every_kind_of_triangular_solve_and_its_transpose():
    names = "left_side", "lower", "transpose_a", "conjugate_a", "unit_diagonal"

    def solve_all(a, b):
        for flags in itertools.product((False, True), repeat=len(names)):

            def solve(a, b, options=dict(zip(names, flags, strict=True))):
                return jax.lax.linalg.triangular_solve(a, b, **options)

            x, pull_back = jax.vjp(solve, a, b)
            yield x, pull_back(b), jax.linear_transpose(lambda b: solve(a, b), b)(x)

    a, b = (random(2, 3, 3, dtype="complex128", seed=seed) for seed in (1, 2))
    assert_same(lambda *given: list(solve_all(*given)), a + 4 * numpy.eye(3), b)


def test_a_hessian_on_an_ill_conditioned_kernel_is_as_exact_as_jaxs():
    x = numpy.linspace(0, 1, 100)
    y = numpy.sin(6 * x) + 1e-2 * random(100)

    def derivatives(dtype):
        def loss(s):
            a = jnp.exp(s - ((x[:, None] - x) ** 2 / 0.08).astype(dtype)) + 1e-4 * jnp.eye(
                100, dtype=dtype
            )
            factor, b = cho_factor(a), y.astype(dtype)
            return (b * cho_solve(factor, b)).sum() / 2 + jnp.log(factor[0].diagonal()).sum()

        modes = [
            jax.jit(f(loss)) for f in (jax.jacfwd, jax.hessian, lambda f: jax.jacfwd(jax.jacfwd(f)))
        ]
        return numpy.array(
            [[f(jnp.array(s, dtype)) for f in modes] for s in (-0.2, -0.1, 0, 0.1, 0.2)]
        )

    exact, theirs = derivatives("float64"), derivatives("float32")
    with installed(1, "jax"):
        ours = derivatives("float32")
    assert (abs(ours - exact).max(0) <= 10 * abs(theirs - exact).max(0)).all()


def test_the_gradient_takes_the_adjoint_and_uninstall_restores_jax():
    a, b = definite(600), random(600, 2)
    gradient = jax.grad(lambda a: CALLS["cho_solve"](a, b).sum())
    with installed(4, "jax"):
        assert tilechol.jax.is_installed()
        assert routines(gradient, a) == {"potrf", "trsm", "adjoint"}
        assert not routines(jnp.linalg.cholesky, a[:3, :3])
    assert not tilechol.jax.is_installed() and not routines(gradient, a)
    with pytest.raises(ValueError, match="at least 1"):
        tilechol.jax.install(min_n=0)


def test_by_default_only_what_gains_is_served(simulated):
    def is_served(*shape):
        return bool(
            routines(jnp.linalg.cholesky, jax.ShapeDtypeStruct((*shape, shape[-1]), "float64"))
        )

    with installed(None, "jax"):
        assert is_served(2048) and not is_served(8)
        assert is_served(1024) == is_served(1000, 64) == (jnp.zeros(1).device.platform == "gpu")


def test_failures_are_jaxs():
    a = numpy.stack([numpy.eye(3), -numpy.eye(3)])
    theirs = jnp.linalg.cholesky(a)
    with installed(1, "jax"):
        numpy.testing.assert_array_equal(jnp.linalg.cholesky(a), theirs)
        assert jnp.linalg.cholesky(jnp.zeros((0, 0))).shape == (0, 0)
        assert not jnp.isfinite(linalg.solve_triangular(0 * a[0], a[0])).all()
        with pytest.raises((TypeError, ValueError), match="square|n, n"):
            jax.lax.linalg.cholesky(a[:, :2], symmetrize_input=False)
        with pytest.raises((TypeError, ValueError), match="ncompatible"):
            jax.lax.linalg.triangular_solve(a, a[:, :2], left_side=True)


def test_numpyros_laplace_approximation_is_the_same():
    numpyro = pytest.importorskip("numpyro")
    from numpyro import distributions, infer

    x = numpy.linspace(0, 1, 40)
    y = numpy.sin(6 * x) + random(40) / 10

    def model():
        variance, length, noise = numpyro.sample(
            "theta", distributions.LogNormal(jnp.zeros(3) - 1, 1).to_event()
        )
        cov = variance * jnp.exp(-(((x[:, None] - x) / length) ** 2)) + noise * jnp.eye(40)
        numpyro.sample("y", distributions.MultivariateNormal(covariance_matrix=cov), obs=y)

    def fit():
        guide = infer.autoguide.AutoLaplaceApproximation(model)
        svi = infer.SVI(model, guide, numpyro.optim.Adam(0.05), infer.Trace_ELBO())
        posterior = guide.get_posterior(svi.run(jax.random.key(0), 300, progress_bar=False).params)
        return numpy.vstack([posterior.mean, posterior.covariance_matrix])

    theirs = fit()
    with installed(40, "jax"):
        ours = fit()
        assert "potrf" in routines(
            lambda a: distributions.MultivariateNormal(0, a).scale_tril, definite(40)
        )
    assert (theirs[1:].diagonal() > 0).all()
    numpy.testing.assert_allclose(ours, theirs, rtol=1e-6)
