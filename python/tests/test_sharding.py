"""JAX's arrays on four CPU devices: under shard_map, and sharded under jit."""

import re

import numpy
import pytest
from functions import FUNCTIONS
from support import assert_close, definite, random

import tilechol

jax = pytest.importorskip("jax")
P, AxisType = jax.sharding.PartitionSpec, jax.sharding.AxisType
A, B = definite(8, 5), random(8, 5, 2)


def mesh_of(kind, shape=(4,)):
    names = ("x", "y")[: len(shape)]
    return jax.make_mesh(shape, names, (kind,) * len(shape), devices=jax.devices("cpu"))


def put(mesh, a, *spec):
    return jax.device_put(a, jax.sharding.NamedSharding(mesh, P(*spec)))


def with_gradients(function):
    return jax.value_and_grad(lambda a, b: jax.numpy.sin(function(a, b)).sum(), (0, 1))


def assert_as_on_one_device(results, function, *inputs):
    expected = jax.jit(function)(*(jax.device_put(x, jax.devices("cpu")[0]) for x in inputs))
    for ours, theirs in zip(*map(jax.tree.leaves, (results, expected)), strict=True):
        numpy.testing.assert_allclose(ours, theirs, rtol=1e-10, atol=1e-12)


def test_a_replicated_weight_gets_every_devices_gradient():
    mesh = mesh_of(AxisType.Auto)
    total = jax.shard_map(
        lambda w, a: jax.lax.psum((w * tilechol.cholesky(a)).sum(), "x"),
        mesh=mesh,
        in_specs=(P(), P("x")),
        out_specs=P(),
    )
    a = put(mesh, numpy.array([1.0, 4, 9, 16])[:, None, None], "x")
    by_w, by_a = jax.grad(total, (0, 1))(put(mesh, numpy.float64(1)), a)
    assert_close(by_w, numpy.float64(10))
    assert_close(by_a, 0.5 / numpy.sqrt(a))


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("shared", ["nothing", "a", "b"])
def test_shard_map(name, shared):
    mesh = mesh_of(AxisType.Auto)
    specs = tuple(P() if shared == which else P("x") for which in "ab")
    inputs = A[:1] if shared == "a" else A, B[:1] if shared == "b" else B

    def function(a, b):
        return FUNCTIONS[name](a, b).sum()

    def by_shards(a, b):
        pairs = (x if len(x) == 1 else x[2 * i : 2 * i + 2] for i in range(4) for x in (a, b))
        return jax.numpy.stack([function(x, next(pairs)) for x in pairs])

    mapped = jax.shard_map(
        lambda a, b: function(a, b)[None], mesh=mesh, in_specs=specs, out_specs=P("x")
    )
    given = (put(mesh, x, *spec) for x, spec in zip(inputs, specs, strict=True))
    assert_as_on_one_device(
        jax.jit(with_gradients(mapped))(*given), with_gradients(by_shards), *inputs
    )


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit])
def test_a_sharded_batch_stays_sharded(name, kind):
    mesh, function = mesh_of(kind), with_gradients(FUNCTIONS[name])
    with jax.set_mesh(mesh):
        given = put(mesh, A, "x"), put(mesh, B, "x")
        compiled = jax.jit(function).lower(*given).compile()
        results = compiled(*given)
    assert_as_on_one_device(results, function, A, B)
    assert results[1][0].sharding.shard_shape(A.shape) == (2, 5, 5)
    calls = re.findall(r'= \(?f64\[(\d+),.*custom_call_target="tilechol"', compiled.as_text())
    assert set(calls) == {"2"} and not re.search(r"\[\d+,.* all-gather\(", compiled.as_text())


@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit])
@pytest.mark.parametrize(
    ("a", "of_a", "of_b"),
    [
        (A[:, :4, :4], ("x", "y"), ()),
        (A[:, :4, :4], (), ("x", "y")),
        (A[0, :4, :4], ("x",), ("y",)),
    ],
)
def test_other_shardings_are_gathered(kind, a, of_a, of_b):
    def function(a, b):
        each = (
            jax.vmap(tilechol.gaussian_logpdf, (0, None))
            if a.ndim == 2
            else tilechol.gaussian_logpdf
        )
        return tilechol.solve(a, b).sum() + each(b[..., 0], a).sum()

    mesh, b = mesh_of(kind, (2, 2)), B[:, :4]
    with jax.set_mesh(mesh):
        results = with_gradients(function)(put(mesh, a, *of_a), put(mesh, b, *of_b))
    assert_as_on_one_device(results, with_gradients(function), a, b)


@pytest.mark.parametrize("kind", [AxisType.Auto, AxisType.Explicit])
def test_what_has_no_gradient(kind):
    def function(a):
        return tilechol.pivoted_cholesky(a), tilechol.factor(a).rcond(), tilechol.cholesky_ex(a)

    mesh = mesh_of(kind)
    mapped = jax.shard_map(function, mesh=mesh, in_specs=P("x"), out_specs=P("x"))
    for way in (function, jax.jit(mapped)):
        with jax.set_mesh(mesh):
            results = way(put(mesh, A, "x"))
        assert_as_on_one_device(results, function, A)
