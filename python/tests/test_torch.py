"""PyTorch's operators: gradients, transformations, streams and graphs."""

import functools
import sys
import types
from pathlib import Path

import pytest
from functions import FUNCTIONS, hermitian
from support import definite, random, run_code, run_python

import tilechol

torch = pytest.importorskip("torch")
assert_close = torch.testing.assert_close


def tensors(device, *batch, n=3, dtype="float64"):
    arrays = definite(*batch, n, dtype=dtype), random(*batch, n, 2, dtype=dtype)
    return [torch.tensor(a, device=device, requires_grad=True) for a in arrays]


def reference_logpdf(x, cov):
    zero = torch.zeros_like(x)
    return torch.distributions.MultivariateNormal(zero, cov, validate_args=False).log_prob(x)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize(
    ("batch", "dtype"), [((), "float64"), ((), "complex128"), ((4,), "complex128")]
)
def test_first_and_second_derivatives(device, name, batch, dtype):
    def function(a, b):
        return FUNCTIONS[name](hermitian(a), b)

    inputs = tensors(device, *batch, dtype=dtype)
    assert torch.autograd.gradcheck(function, inputs, fast_mode=bool(batch))
    assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True)


@pytest.mark.parametrize("name", ["solve", "whiten", "sample", "inverse", "extend", "update"])
def test_gradient_by_a_given_factor(device, name):
    def function(lower, b):
        more = {"inverse": (), "extend": (b / 9, b.new_ones(2).diag())}.get(name, (b,))
        result = getattr(tilechol.Factor(lower * (0.6 + 0.8j)), name)(*more)
        return getattr(result, "lower", result)

    assert torch.autograd.gradcheck(function, tensors(device, dtype="complex128"))


def test_gradients_are_pytorchs(device):
    a, b = tensors(device, n=700)
    for ours, theirs in (
        (tilechol.cholesky(a).sin().sum(), torch.linalg.cholesky(a).sin().sum()),
        (tilechol.gaussian_logpdf(b[:, 0], a), reference_logpdf(b[:, 0], a)),
    ):
        assert_close(torch.autograd.grad(ours, a), torch.autograd.grad(theirs, a))


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_gradient_past_one_tile(device, dtype):
    a, _ = tensors(device, n=70, dtype=dtype)
    ours, theirs = (f(a).sin().real.sum() for f in (tilechol.cholesky, torch.linalg.cholesky))
    # PyTorch's has a skew-Hermitian part too, which no Hermitian change of `a` feels.
    assert_close(torch.autograd.grad(ours, a)[0], hermitian(torch.autograd.grad(theirs, a)[0]))


def test_a_fit_finds_pytorchs_hyperparameters(device):
    n = 700 if device == "cuda" else 70
    x = torch.linspace(0, 1, n, dtype=torch.float64, device=device)
    y = (6 * x).sin() + torch.tensor(random(n), device=device) / 10

    def fit(logpdf):
        logs = x.new_zeros(3).requires_grad_()
        optimizer = torch.optim.Adam([logs], lr=0.2)
        for _ in range(30):
            variance, length, noise = logs.exp()
            cov = variance * (-(((x[:, None] - x) / length) ** 2)).exp() + noise.expand(n).diag()
            optimizer.zero_grad()
            logpdf(y, cov).neg().backward()
            optimizer.step()
        return logs

    assert_close(fit(tilechol.gaussian_logpdf), fit(reference_logpdf))


class Recorder(torch.utils._python_dispatch.TorchDispatchMode):
    """Lists the operators that run beneath it."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.calls.append(function)
        return function(*args, **(kwargs or {}))


def operators_in_backward(result):
    total = result.sum()
    with Recorder() as recorder:
        total.backward()
    return [f._opname for f in recorder.calls if f.namespace == "tilechol"]


def test_each_gradient_takes_its_cheapest_route(device):
    a, b = tensors(device)
    assert operators_in_backward(tilechol.gaussian_logpdf(b.T, a)) == ["potri"]
    assert operators_in_backward(tilechol.solve(a, b)) == ["potrs"]
    assert operators_in_backward(tilechol.cholesky(a)) == ["adjoint"]


@pytest.mark.parametrize(("name", "most"), [("POSV", 0), ("LOGPDF", 10)])
def test_a_solve_adds_few_kernels_to_tiles(name, most):
    from tilechol.torch._backend import PyTorch

    operation = getattr(tilechol._operations.systems, name)
    inputs = [t.detach() for t in tensors("cpu")]
    with Recorder() as recorder:
        operation.compute(PyTorch(), *inputs, jitter=0.0, check=False)
    kernels = [f for f in recorder.calls if not f.is_view and "empty" not in f._opname]
    assert recorder.calls and len(kernels) <= most, kernels


OPERATORS = {
    "potrf": lambda a, b: (a, True),
    "potrf_partial": lambda a, b: (a, False),
    "potrf_partial_by_rows": lambda a, b: (a, True),
    "potrf_with_jitter": lambda a, b: (a, 1e-6, True),
    "posv": lambda a, b: (a, b, 0.0, True),
    "logpdf": lambda a, b: (a, b, 0.0, True),
    "potrs": lambda a, b: (a, b),
    "trsm": lambda a, b: (a, b, True),
    "trmm": lambda a, b: (a, b, False),
    "potri": lambda a, b: (a,),
    "adjoint": lambda a, b: (a, a.detach().sin()),
    "extend": lambda a, b: (a, b.detach() / 9, a.detach()[..., :2, :2], True),
    "update": lambda a, b: (a, b, True),
    "downdate": lambda a, b: (a, b.detach() / 9, True),
    "pocon": lambda a, b: (a.detach(),),
    "pstrf": lambda a, b: (a.detach(), -1.0),
}


@pytest.mark.parametrize("name", OPERATORS)
def test_opcheck(device, name):
    assert tilechol.torch
    operator = getattr(torch.ops.tilechol, name).default
    torch.library.opcheck(operator, OPERATORS[name](*tensors(device, dtype="complex128")))
    batch = OPERATORS[name](*tensors(device, 2, 2))
    torch.library.opcheck(operator, batch, test_utils="test_faketensor")


def test_an_operator_checks_its_shapes(device):
    assert tilechol.torch
    a, b = tensors(device)
    for wrong in (b[:2], b.float(), b[None], b[0]):
        with pytest.raises(ValueError, match="potrs cannot take"):
            torch.ops.tilechol.potrs(a, wrong)


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("axes", [(0, 0), (None, 0), (0, None)])
def test_vmap_of_grad(device, name, axes):
    def loss(a, b):
        return FUNCTIONS[name](a, b).sin().sum()

    inputs = [t if axis == 0 else t[0] for t, axis in zip(tensors(device, 4), axes, strict=True)]
    grads, values = torch.vmap(torch.func.grad_and_value(loss, (0, 1)), axes)(*inputs)
    for i in range(4):
        one = [t[i] if axis == 0 else t for t, axis in zip(inputs, axes, strict=True)]
        assert_close(values[i], loss(*one))
        expected = torch.autograd.grad(loss(*one), one, materialize_grads=True)
        assert_close([grad[i] for grad in grads], list(expected))


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.filterwarnings("ignore:.*performance drop")
def test_vectorized_jacobian(device, name):
    inputs = tuple(tensors(device))
    jacobian = functools.partial(torch.autograd.functional.jacobian, FUNCTIONS[name], inputs)
    assert_close(jacobian(vectorize=True), jacobian())


def test_a_density_can_be_changed_in_place(device):
    a, b = tensors(device)
    ours, theirs = (f(b.T, a).mul_(2).sum() for f in (tilechol.gaussian_logpdf, reference_logpdf))
    assert_close(torch.autograd.grad(ours, a), torch.autograd.grad(theirs, a))


def test_grad_of_vmap(device):
    a, b = tensors(device)
    ours = torch.vmap(tilechol.gaussian_logpdf, (1, None))(b, a).sum()
    theirs = reference_logpdf(b.T, a).sum()
    assert_close(torch.autograd.grad(ours, (a, b)), torch.autograd.grad(theirs, (a, b)))


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize(("batch", "dtype"), [((), "complex128"), ((4,), "float64")])
def test_forward_mode(device, name, batch, dtype):
    def function(a, b):
        return FUNCTIONS[name](hermitian(a), b)

    given = tensors(device, *batch, dtype=dtype)
    forward = {"fast_mode": True, "check_batched_grad": False}
    assert torch.autograd.gradcheck(
        function, given, check_forward_ad=True, check_backward_ad=False, **forward
    )
    assert torch.autograd.gradgradcheck(
        function,
        given,
        check_fwd_over_rev=True,
        check_rev_over_rev=False,
        check_undefined_grad=False,
        **forward,
    )


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_hessian_is_the_same_in_every_order_of_the_modes(device, name):
    a, b = (t.detach() for t in tensors(device, dtype="complex128"))

    def loss(p):
        result = FUNCTIONS[name](p[0] * a + p[1] ** 2 * (b @ b.mH), p[1] * b)
        return ((result * (1 + 2j)) ** 2).real.sum()

    p, forward, reverse = a.real.new_tensor([1.5, 0.5]), torch.func.jacfwd, torch.func.jacrev
    expected = reverse(reverse(loss))(p)
    for outer, inner in ((forward, reverse), (reverse, forward), (forward, forward)):
        assert_close(outer(inner(loss))(p), expected)


def test_missing_derivatives_are_refused(device):
    a, _ = tensors(device)
    for result in (tilechol.factor(a).rcond(), tilechol.pivoted_cholesky(a).lower.sum()):
        with pytest.raises(NotImplementedError, match="no derivative"):
            result.backward()


def test_compile(device):
    def loss(a, b):
        f = tilechol.factor(2 * a)
        return tilechol.gaussian_logpdf(b.T, a).sum() + f.whiten(b).sum() + f.solve(b[:, 0]).sum()

    # Inductor takes a C++ compiler most of a minute on the CPU.
    backend = "inductor" if device == "cuda" else "aot_eager"
    compiled, inputs = torch.compile(loss, fullgraph=True, backend=backend), tensors(device, n=9)
    ours, eager = compiled(*inputs), loss(*inputs)
    assert_close(ours, eager)
    assert_close(torch.autograd.grad(ours, inputs), torch.autograd.grad(eager, inputs))
    with pytest.raises(torch.linalg.LinAlgError):
        compiled((-inputs[0]).detach().requires_grad_(), inputs[1])


def test_a_call_compiles_in_a_process_that_has_cupy_too(monkeypatch):
    cupy = types.ModuleType("cupy")
    cupy.ndarray = type("ndarray", (), {})
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    torch.compiler.reset()
    function = torch.compile(
        lambda a: tilechol.factor(2 * a).lower, fullgraph=True, backend="eager"
    )
    assert function(2 * torch.eye(1)) == 2


def test_the_first_call_may_be_compiled():
    code = """
        import torch, tilechol
        function = torch.compile(lambda a: tilechol.cholesky(a), fullgraph=True, backend="eager")
        assert function(4 * torch.eye(1)) == 2
    """
    run_code(code)


def test_lazy_and_broadcast_tensors(device):
    a, b = (t.detach() for t in tensors(device, dtype="complex128"))
    assert_close(tilechol.solve(a.conj(), b.conj()), torch.linalg.solve(a, b).conj())
    negated = (-1j * a.real).conj().imag
    assert negated.is_neg()
    assert_close(tilechol.cholesky(negated), torch.linalg.cholesky(a.real))
    assert_close(tilechol.cholesky(a.expand(5, 3, 3)), torch.linalg.cholesky(a).expand(5, 3, 3))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_copy_on_write_tensor_is_not_copied(device, name):
    a, b = (t.detach()[1] for t in tensors(device, 2))
    lazy = a._lazy_clone(), b._lazy_clone()
    assert_close(FUNCTIONS[name](*lazy), FUNCTIONS[name](a, b))
    assert all(map(torch._C._is_cow_tensor, (a, b, *lazy)))


def test_nor_does_it_race_with_a_side_stream(gpu):
    a = tensors(gpu, n=700)[0].detach()
    expected, late, stream = torch.linalg.cholesky(a), torch.zeros_like(a), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(200_000_000)
        assert_close(tilechol.cholesky(late.copy_(a)._lazy_clone()), expected)


def test_conjugates_hold_beneath_a_dispatch_mode(device):
    from torch.utils.flop_counter import FlopCounterMode

    def step(a, b):
        whitened = tilechol.factor(a).whiten(b, adjoint=True)
        total = tilechol.gaussian_logpdf(b[..., 0], a).sum() + whitened.real.sum()
        return total, torch.autograd.grad(total, (a, b))

    inputs = tensors(device, 4, dtype="complex128")
    with FlopCounterMode(display=False):
        beneath = step(*inputs)
    assert_close(beneath, step(*inputs))


def test_autocast_does_not_lower_the_precision(device):
    a, b = tensors(device, 4, dtype="float32")
    with torch.autocast(device, torch.bfloat16):
        sample = tilechol.factor(a).sample(b)
    assert_close(sample, torch.linalg.cholesky(a) @ b)


@pytest.mark.parametrize("precision", ["high", "medium"])
@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_nor_does_the_precision_of_matmul(device, precision, dtype):
    def results(a, b):
        outputs = [function(a, b) for function in FUNCTIONS.values()]
        return outputs, [torch.autograd.grad(x.sin().real.sum(), a) for x in outputs]

    inputs = tensors(device, 64, n=64, dtype=dtype)
    inputs[1] = inputs[1] / 4
    expected = results(*inputs)
    torch.set_float32_matmul_precision(precision)
    try:
        found = results(*inputs)
    finally:
        torch.set_float32_matmul_precision("highest")
    assert_close(found, expected, rtol=1e-5, atol=1e-5)


def test_tensors_that_cannot_meet_are_refused():
    a, b = tensors("cpu")
    with pytest.raises(ValueError, match="two devices"):
        tilechol.solve(a, b.to("meta"))
    with pytest.raises(TypeError, match="dense"):
        tilechol.cholesky(a.to_sparse())
    with pytest.raises(TypeError, match="two libraries"):
        tilechol.solve(a, pytest.importorskip("jax").numpy.ones(3))


def test_work_follows_the_current_stream_without_waiting(gpu):
    a = tensors(gpu, n=700)[0].detach()
    expected, late, stream = torch.linalg.cholesky(a), torch.zeros_like(a), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        tilechol.cholesky(a + a)
        torch.cuda._sleep(1_000_000_000)
        late.copy_(a)
        lower = tilechol.cholesky(late, check=False)
        assert not stream.query()
        assert_close(lower, expected)


def test_cuda_graph_of_a_training_step(gpu):
    a, b = tensors(gpu, n=700)

    def step(logpdf, cholesky):
        return torch.autograd.grad(logpdf(b[:, 0], a) + cholesky(a).sum(), a)[0]

    graph, stream = torch.cuda.CUDAGraph(), torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        step(tilechol.gaussian_logpdf, tilechol.cholesky)
    with torch.cuda.graph(graph):
        gradient = step(tilechol.gaussian_logpdf, tilechol.cholesky)
    a.detach().mul_(3)
    graph.replay()
    assert_close(gradient, step(reference_logpdf, torch.linalg.cholesky))


def test_operators_that_wait_are_tagged_so(device):
    from torch.fx.experimental.proxy_tensor import make_fx

    def is_unsafe(function, **keywords):
        trace = make_fx(lambda a, b: function(a, b, **keywords), tracing_mode="fake")
        graph = trace(*(t.detach() for t in tensors(device))).graph
        targets = [
            n.target for n in graph.nodes if getattr(n.target, "namespace", "") == "tilechol"
        ]
        return torch.Tag.cudagraph_unsafe in targets[0].tags

    for check in (False, True):
        for function in (
            lambda a, b, check: tilechol.cholesky(a, check=check),
            lambda a, b, check: tilechol.solve(a, b, check=check),
            lambda a, b, check: tilechol.Factor(a).downdate(b, check=check).lower,
            lambda a, b, check: tilechol.Factor(a).extend(b, b.T @ b, check=check).lower,
        ):
            assert is_unsafe(function, check=check) == check
    assert is_unsafe(lambda a, b: tilechol.cholesky(a, jitter=1e-6, check=False))
    assert is_unsafe(lambda a, b: tilechol.Factor(a).rcond(1.0))
    assert is_unsafe(lambda a, b: tilechol.pivoted_cholesky(a))
    assert not is_unsafe(lambda a, b: tilechol.Factor(a).solve(b))


def test_inductors_cuda_graphs_still_raise(gpu):
    compiled = torch.compile(lambda a: tilechol.cholesky(2 * a) + 1, mode="reduce-overhead")
    a = tensors(gpu, n=40)[0].detach()
    for _ in range(4):
        assert_close(compiled(a), torch.linalg.cholesky(2 * a) + 1)
    with pytest.raises(torch.linalg.LinAlgError):
        compiled(-a)


def test_workspace_comes_from_pytorch(gpu):
    f = tilechol.factor(tensors(gpu, n=1500)[0].detach())
    torch.cuda.reset_peak_memory_stats()
    inverse = f.inverse()
    assert torch.cuda.max_memory_allocated() > torch.cuda.memory_allocated() + inverse.nbytes // 100


def test_the_example_finds_the_noise(tmp_path):
    pytest.importorskip("matplotlib")
    example, plot = Path(__file__).parents[2] / "examples/gaussian_process.py", tmp_path / "fit.png"
    done = run_python(example, "-n", "300", "--output", plot)
    assert float(done.stdout.split()[-1]) == pytest.approx(0.3, rel=0.15)
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_a_density_and_its_gradient_make_two_matrices():
    a = torch.tensor(definite(300), requires_grad=True)
    with torch.profiler.profile(profile_memory=True) as profile:
        tilechol.gaussian_logpdf(torch.tensor(random(300)), a).backward()
    made = [event.self_cpu_memory_usage // a.nbytes for event in profile.events()]
    assert sum(count for count in made if count > 0) == 2
