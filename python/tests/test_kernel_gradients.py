"""Gradients through a KernelMatrix, against those through the dense matrix."""

import contextlib
import gc

import numpy
import pytest
from kernels import (
    LENGTHS,
    USES,
    N,
    by_blocks,
    dense,
    gaussian,
    matern,
    noises,
    points,
    problem,
    twisted,
    uses,
)
from support import assert_close, random, run_code

import tilechol

torch = pytest.importorskip("torch")
jax = pytest.importorskip("jax")
each_use = pytest.mark.parametrize(
    ("use", "kernel", "n"),
    [(use, matern, N) for use in USES] + [(use, twisted, 50) for use in USES],
)


@pytest.fixture(params=["host", "sim,sim"])
def devices(request):
    with tilechol.settings(devices=request.param, min_n=0, nb=16):
        yield


def weighted(result):
    """A real number that depends on each part of each entry in its own way."""
    weights = random(*result.shape, dtype="complex128", seed=7)
    return (
        result
        * (torch.tensor(weights, device=result.device) if torch.is_tensor(result) else weights)
    ).real.sum()


def leaves(arrays, device):
    return [torch.tensor(a, device=device, requires_grad=True) for a in arrays]


def assert_all_close(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        ours, theirs = (
            t.numpy(force=True) if torch.is_tensor(t) else numpy.asarray(t) for t in (ours, theirs)
        )
        assert abs(ours - theirs).max() <= 1e-12 * abs(theirs).max()


@each_use
def test_pytorch(device, devices, use, kernel, n):
    given = leaves(problem(kernel, n), device)
    ours, theirs = (weighted(uses(make, kernel)[use](*given)) for make in (by_blocks, dense))
    expected = torch.autograd.grad(theirs, given)
    for _ in range(2):  # the second pass must build the triangle again
        assert_all_close(torch.autograd.grad(ours, given, retain_graph=True), expected)


def jax_gradients(make, use, kernel, n, transform=jax.jit):
    function = uses(make, kernel)[use]
    gradient = jax.grad(lambda *given: weighted(function(*given)), range(4))
    return transform(gradient)(*map(jax.numpy.asarray, problem(kernel, n)))


@each_use
def test_jax(on_jax_device, use, kernel, n):
    assert_all_close(*(jax_gradients(make, use, kernel, n) for make in (by_blocks, dense)))


def test_jax_without_jit(on_jax_device, devices):
    ours = jax_gradients(by_blocks, "logpdf", matern, N, lambda f: f)
    assert_all_close(ours, jax_gradients(dense, "logpdf", matern, N))


@pytest.mark.parametrize("use", ["logpdf", "solve"])
def test_a_matrix_beyond_jaxs_memory(on_jax_device, devices, monkeypatch, use):
    monkeypatch.setattr("tilechol.jax._kernel.free_memory", lambda like: 0)
    assert_all_close(*(jax_gradients(make, use, matern, N) for make in (by_blocks, dense)))
    assert len(tilechol.jax._storage._latest) == 1
    tilechol.release()
    assert not tilechol.jax._storage._latest


def test_a_matrix_beyond_pytorchs_memory(gpu, monkeypatch):
    monkeypatch.setattr("tilechol._kernel.storage.Packed.shape", (10**6, 10**6))
    given = leaves(problem(matern), gpu)
    results = (weighted(uses(make, matern)["both"](*given)) for make in (by_blocks, dense))
    assert_all_close(*(torch.autograd.grad(result, given) for result in results))


def test_jax_maps_over_parameters_and_passes_a_factor_as_a_pytree(on_jax_device):
    x, noise, lengths, b = map(jax.numpy.asarray, problem(matern))

    def gradients(make):
        gradient = jax.grad(
            lambda own: tilechol.gaussian_logpdf(b[:, 0], make(matern, x, noise, own))
        )
        return jax.vmap(gradient)(jax.numpy.stack([lengths, 2 * lengths]))

    assert_all_close(gradients(by_blocks), gradients(dense))
    cov = by_blocks(matern, x, noise, lengths)
    assert_all_close(
        jax.jit(lambda f: f.predict(b, x[:4]))(jax.jit(tilechol.factor)(cov)),
        tilechol.factor(cov).predict(b, x[:4]),
    )


def test_a_compiled_jax_step_holds_one_triangle(on_jax_device):
    n = 6000
    x, y = jax.numpy.asarray(points(n)), jax.numpy.asarray(random(n))

    def loss(lengths):
        return tilechol.gaussian_logpdf(
            y, tilechol.KernelMatrix(matern, x, lengths, noise=1, block_size=250)
        )

    step = jax.jit(jax.value_and_grad(loss)).lower(LENGTHS).compile()
    assert 0.5 < step.memory_analysis().temp_size_in_bytes / (8 * n * n) < 0.6


def test_an_ill_conditioned_gradient_is_as_good_as_the_dense_one(device, devices):
    """The reference is in double precision, and the two that it judges are in single."""
    x, noise, lengths = points(200, "float32"), numpy.full(200, 1e-3, "float32"), 2 * LENGTHS
    y = numpy.sin(x.sum(-1))

    def gradient(make, dtype):
        given = leaves([a.astype(dtype) for a in (x, noise, lengths.astype("float32"))], device)
        density = tilechol.gaussian_logpdf(y.astype(dtype), make(gaussian, *given))
        return torch.cat([grad.flatten() for grad in torch.autograd.grad(density, given)])

    exact = gradient(dense, "float64")
    ours, theirs = ((gradient(make, "float32") - exact).norm() for make in (by_blocks, dense))
    assert ours <= 4 * theirs


def test_gradients_reach_what_a_function_closes_over(device):
    x, y = (torch.tensor(a, device=device) for a in (points(), random(N)))
    raw, noise = leaves([LENGTHS, numpy.array(0.5)], device)
    network = torch.nn.Linear(3, 3).to(x)

    def gradients(make):
        lengths = raw.exp()

        def kernel(a, b, variance):
            return matern(network(a), network(b), lengths, variance)

        density = tilechol.gaussian_logpdf(y, make(kernel, x, noise.expand(N), lengths.sum()))
        return torch.autograd.grad(density + lengths.prod(), [raw, noise, network.weight])

    assert_all_close(gradients(by_blocks), gradients(dense))


def test_a_compiled_function_is_compiled_for_one_shape(device):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph)
        return torch._dynamo.lookup_backend("aot_eager")(graph, inputs)

    def kernel(a, b, lengths):
        return torch.exp(-(((a[:, None] - b) / lengths) ** 2).sum(-1))

    given = leaves(problem(matern), device)
    torch.compiler.reset()
    compiled = torch.compile(kernel, backend=backend, dynamic=False)
    ours = torch.autograd.grad(uses(by_blocks, compiled)["logpdf"](*given), given)
    assert_all_close(ours, torch.autograd.grad(uses(dense, kernel)["logpdf"](*given), given))
    assert len(graphs) == 2  # with a gradient and without
    whole = torch.compile(uses(by_blocks, kernel)["logpdf"], backend="aot_eager")
    assert_all_close(torch.autograd.grad(whole(*given), given), ours)


def triangles(n):
    shape = (n + 1 - n % 2, n - n // 2)
    return sum(type(t) is torch.Tensor and t.shape == shape for t in gc.get_objects())


@pytest.mark.parametrize("use", ["logpdf", "solve"])
@pytest.mark.parametrize("fails", [False, True])
def test_a_backward_pass_frees_the_triangle(device, use, fails):
    def kernel(a, b, lengths):
        if fails and is_backward:
            raise KeyboardInterrupt
        return matern(a, b, lengths)

    gc.collect()
    is_backward = False
    with tilechol.settings(devices="host"):
        loss = uses(by_blocks, kernel)[use](*leaves(problem(matern, 77), device)).sum()
    assert triangles(77) == 1
    is_backward = True
    with pytest.raises(KeyboardInterrupt) if fails else contextlib.nullcontext():
        loss.backward()
    # A GPU's thread holds the traceback for a moment, and has dropped it by its next pass.
    torch.ones(1, device=device, requires_grad=True).sum().backward()
    assert triangles(77) == 0


def test_a_factor_outlives_its_gradient_but_not_a_change_of_parameters(device):
    x, noise, lengths, b = leaves((points(), noises(), LENGTHS, random(N)), device)
    f = tilechol.factor(by_blocks(matern, x, noise, lengths))
    before = f.solve(b).numpy(force=True)
    f.logpdf(b).backward()
    assert_close(f.solve(b).numpy(force=True), before)
    with torch.no_grad():
        lengths += 1
    with pytest.raises(RuntimeError, match="changed since it was factored"):
        f.predict(b, x)


def test_a_function_that_changes_before_the_backward_pass_is_an_error(device):
    x, noise, lengths, b = leaves(problem(matern), device)
    stretch = 1
    density = uses(by_blocks, lambda a, b, own: matern(a, b, stretch * own))["logpdf"](
        x, noise, lengths, b
    )
    stretch = 2
    with pytest.raises(RuntimeError, match="other values in the backward pass"):
        density.backward()


def test_a_factor_made_without_gradients_is_a_constant(device):
    x, noise, lengths, b = leaves(problem(matern), device)
    with torch.no_grad():
        f = tilechol.factor(by_blocks(matern, x, noise, lengths))
    f.solve(b).sum().backward()
    assert lengths.grad is None and x.grad is None and b.grad is not None


def test_ctrl_c_stops_a_backward_pass_between_blocks(device):
    code = f"""
        import os, signal, time, torch, tilechol
        shares = []
        def progress(stage, share):
            if stage == "gradient":
                shares.append(share)
                if len(shares) == 3:
                    os.kill(os.getpid(), signal.SIGINT)
                    time.sleep(0.2)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        x = torch.arange(60.0, device="{device}", requires_grad=True)
        cov = tilechol.KernelMatrix(lambda a, b: a[:, None] * b, x / 60, noise=1, block_size=6, progress=progress)
        try:
            tilechol.gaussian_logpdf(x, cov).backward()
        except KeyboardInterrupt:
            time.sleep(0.2)
            print("stopped after", len(shares))
    """
    assert run_code(code).stdout == "stopped after 3\n"


@pytest.mark.parametrize("use", ["logpdf", "predict"])
def test_jax_gradients_reach_what_a_function_closes_over(on_jax_device, use):
    def closing(kernel, x, noise, lengths):
        return by_blocks(lambda a, b: kernel(a, b, lengths), x, noise)

    expected = jax_gradients(dense, use, matern, N)
    for transform in (jax.jit, lambda f: f):
        assert_all_close(jax_gradients(closing, use, matern, N, transform), expected)


def test_a_hessian_goes_through_the_dense_matrix(device):
    torch = pytest.importorskip("torch")
    x = torch.linspace(0, 1, 9, dtype=torch.float64, device=device)

    def loss(p, form=tilechol.KernelMatrix.dense):
        cov = tilechol.KernelMatrix(
            lambda a, b: (-p[0] * (a[:, None] - b) ** 2).exp(), x, noise=p[1] * (1 + x)
        )
        return tilechol.gaussian_logpdf(x.sin(), form(cov))

    def gradient(p):
        return torch.autograd.grad(loss(p.requires_grad_(), lambda cov: cov), p)[0]

    p, steps = x.new_tensor([3.0, 0.1]), 1e-6 * torch.eye(2).to(x)
    expected = torch.stack([gradient(p + h) - gradient(p - h) for h in steps]) / (2 * steps[0, 0])
    torch.testing.assert_close(torch.func.hessian(loss)(p), expected, rtol=1e-6, atol=0)
    with pytest.raises(NotImplementedError, match="dense"):
        torch.func.hessian(loss)(p, lambda cov: cov)
