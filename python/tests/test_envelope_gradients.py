"""The derivatives of what a Banded's or a BlockArrow's factor gives, against the dense ones."""

import numpy
import pytest
from envelopes import PATTERNS, arrays_of, dense_in, mask_of, matrix_of
from support import assert_close, random

import tilechol

each_case = pytest.mark.parametrize(
    ("pattern", "batch", "dtype"),
    [
        (PATTERNS["narrow"], (2,), "complex128"),
        (PATTERNS["wide"], (), "complex128"),
        (PATTERNS["arrow"], (2,), "complex128"),
        (PATTERNS["tridiagonal"], (), "float64"),
    ],
)
WITH_FORWARD_MODE = {
    "solve": lambda f, b: f.solve(b),
    "logdet": lambda f, b: f.logdet() * b.sum(),
    "logpdf": lambda f, b: f.logpdf(b[..., 0]),
}
FUNCTIONS = WITH_FORWARD_MODE | {
    "sample": lambda f, b: f.sample(b),
    "whiten": lambda f, b: f.whiten(b),
    "unwhiten": lambda f, b: f.whiten(b, adjoint=True),
}


def losses(pattern, function, put):
    """One real function of a half H of A = H + H^H and of B: by the pattern, and by a dense matrix."""
    mask = put(mask_of(pattern))

    def loss(sparse, half, b):
        half = half * mask
        a = half + half.mT.conj()
        result = function(tilechol.factor(matrix_of(arrays_of(pattern, a)) if sparse else a), b)
        return ((result + 1) * (result + 1)).real.sum()

    return lambda *given: loss(True, *given), lambda *given: loss(False, *given)


def inputs(pattern, batch, dtype):
    a = dense_in(pattern, *batch, dtype=dtype)
    return (numpy.tril(a) + numpy.tril(a, -1)) / 2, random(*batch, a.shape[-1], 2, dtype=dtype)


def assert_all_close(found, expected):
    for x, y in zip(found, expected, strict=True):
        assert_close(*(a.numpy(force=True) if hasattr(a, "numpy") else a for a in (x, y)))


@each_case
@pytest.mark.parametrize("name", FUNCTIONS)
def test_torch(device, pattern, batch, dtype, name):
    import torch

    def put(a):
        return torch.from_numpy(a).to(device)

    sparse, dense = losses(pattern, FUNCTIONS[name], put)
    given = [put(a).requires_grad_() for a in inputs(pattern, batch, dtype)]
    assert_all_close(
        torch.autograd.grad(sparse(*given), given), torch.autograd.grad(dense(*given), given)
    )
    if name in WITH_FORWARD_MODE:
        tangents = tuple(put(random(*a.shape, dtype=dtype, seed=5)) for a in given)
        found, expected = (torch.func.jvp(f, tuple(given), tangents)[1] for f in (sparse, dense))
        assert abs(found - expected) <= 1e-12 * abs(expected)


@each_case
def test_jax(on_jax_device, pattern, batch, dtype):
    import jax

    def total(functions):
        return losses(
            pattern, lambda f, b: sum(g(f, b).mean() for g in functions.values()), jax.numpy.asarray
        )

    given = tuple(map(jax.numpy.asarray, inputs(pattern, batch, dtype)))
    assert_all_close(*(jax.jit(jax.grad(f, (0, 1)))(*given) for f in total(FUNCTIONS)))
    found, expected = (
        jax.jit(lambda *x, f=f: jax.jvp(f, x, x)[1])(*given) for f in total(WITH_FORWARD_MODE)
    )
    assert abs(found - expected) <= 1e-12 * abs(expected)


@pytest.mark.parametrize("pattern", [(7, 2), (3, 2, 1)])
def test_torch_differentiates_the_factor_and_a_solve_twice(pattern):
    torch = pytest.importorskip("torch")
    half, b = (torch.from_numpy(a).requires_grad_() for a in inputs(pattern, (), "complex128"))

    def factor(half):
        return tilechol.factor(matrix_of(arrays_of(pattern, half + half.mH)))

    assert torch.autograd.gradcheck(lambda half: factor(half).lower, [half], fast_mode=True)
    assert torch.autograd.gradgradcheck(
        lambda half, b: factor(half).solve(b), [half, b], fast_mode=True
    )


def test_the_gradient_by_a_band_is_by_its_stored_entries():
    torch = pytest.importorskip("torch")
    ab = torch.from_numpy(*arrays_of((6, 2), dense_in((6, 2)))).requires_grad_()

    def results(ab):
        f = tilechol.factor(tilechol.Banded(ab))
        return (
            f.logdet(),
            f.solve(numpy.ones(6)),
            f.sample(numpy.ones(6)),
            tilechol.Banded(ab) @ numpy.ones(6),
        )

    assert torch.autograd.gradcheck(results, [ab])


def test_a_derivative_that_does_not_exist_is_an_error():
    torch = pytest.importorskip("torch")
    ab = torch.from_numpy(*arrays_of((6, 2), dense_in((6, 2)))).requires_grad_()
    f = tilechol.factor(tilechol.Banded(ab))
    (grad,) = torch.autograd.grad(f.logdet(), ab, create_graph=True)
    for result in (f.selected_inverse().ab, grad):
        with pytest.raises(NotImplementedError, match="no derivative of band_inverse"):
            result.sum().backward(retain_graph=True)


def test_an_operator_refuses_parts_that_do_not_fit():
    torch = pytest.importorskip("torch")
    tilechol.factor(torch.eye(1))
    for shapes in ([(5, 2), (3, 2), (0, 2), (0, 0)], [(4, 2), (4, 2), (0, 2), (0, 0)]):
        with pytest.raises(ValueError, match="cannot take"):
            torch.ops.tilechol.arrow_inverse(*map(torch.ones, shapes))
    with pytest.raises(ValueError, match="cannot take"):
        torch.ops.tilechol.band_solve(torch.ones(5, 2), torch.ones(4, 1))


@pytest.mark.parametrize("pattern", [PATTERNS["narrow"], PATTERNS["arrow"]])
def test_torch_compiles_and_maps(device, pattern):
    import torch

    a = dense_in(pattern, 3)
    arrays = [torch.from_numpy(x).to(device).requires_grad_() for x in arrays_of(pattern, a)]
    b = torch.from_numpy(random(3, a.shape[-1])).to(device)

    def density(arrays, b):
        return tilechol.gaussian_logpdf(b, matrix_of(arrays))

    eager, compiled = (
        density(arrays, b),
        torch.compile(density, fullgraph=True, backend="aot_eager")(arrays, b),
    )
    assert_all_close(*(torch.autograd.grad(x.sum(), arrays) for x in (compiled, eager)))
    first = [x[0] for x in arrays]
    mapped = torch.vmap(density)(arrays, b), torch.vmap(density, (None, 0))(first, b)
    assert_all_close(mapped, (eager, density(first, b)))


@pytest.mark.parametrize("pattern", [PATTERNS["narrow"], PATTERNS["arrow"]])
def test_jax_maps_and_takes_pytrees(on_jax_device, pattern):
    import jax

    a = dense_in(pattern, 3)
    matrix, b = (
        matrix_of([jax.numpy.asarray(x) for x in arrays_of(pattern, a)]),
        random(3, a.shape[-1]),
    )
    f = jax.jit(jax.vmap(tilechol.factor))(matrix)
    assert_close(
        jax.vmap(lambda f, b: f.solve(b))(f, b), numpy.linalg.solve(a, b[..., None])[..., 0]
    )
    first = jax.tree.map(lambda x: x[0], f)
    assert_close(jax.vmap(first.solve)(b), numpy.linalg.solve(a[0], b.T).T)
    grad = jax.grad(lambda m: tilechol.factor(m).logdet().sum())(matrix)
    assert_close(grad.main_diagonal(), jax.jit(lambda f: f.selected_inverse())(f).main_diagonal())


@pytest.mark.parametrize("pattern", [(200, 40), (5, 40, 0)])
@pytest.mark.parametrize("name", ["logdet", "unwhiten"])
def test_a_smooth_kernels_gradient_is_as_exact_as_the_dense_one(device, pattern, name):
    """Scaling A by s adds n ln s to ln det A, and divides |L^-H b|^2 by s. Both cancel heavily."""
    import torch

    distances = abs(numpy.subtract.outer(*[numpy.arange(200)] * 2))
    errors = numpy.zeros(2)
    for length in (50, 58, 66, 74, 82, 90):
        kernel = numpy.exp(-(distances**2) / length) * (distances <= 40) + 2e-5 * numpy.eye(200)
        for i in range(2):
            scale = torch.ones((), device=device, requires_grad=True)
            a = scale * torch.from_numpy(kernel).float().to(device)
            f = tilechol.factor(a if i else matrix_of(arrays_of(pattern, a)))
            norm = (f.whiten(torch.ones_like(a[0]), adjoint=True) ** 2).sum()
            (f.logdet() / 200 if name == "logdet" else -norm.log()).backward()
            errors[i] += abs(scale.grad.item() - 1)
    assert errors[0] <= 10 * errors[1]
