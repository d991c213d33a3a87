"""tilechol.torch.install(): PyTorch's own functions must behave as they did."""

import pytest
from functions import hermitian
from support import DTYPES, definite, installed, random, run_code

import tilechol

torch = pytest.importorskip("torch")
assert_close = torch.testing.assert_close


@pytest.fixture
def served(monkeypatch):
    """Installs, and lists the operations that reach tile."""
    names, run = [], tilechol._native.run

    def record(name, *arguments):
        names.append(name)
        run(name, *arguments)

    monkeypatch.setattr(tilechol._native, "run", record)
    with installed(min_n=4):
        yield names


def tensors(device, *batch, n=4, dtype="complex128"):
    arrays = definite(*batch, n, dtype=dtype), random(n, n, dtype=dtype)
    return [torch.tensor(a, device=device, requires_grad=True) for a in arrays]


def triangle(a, upper):
    return a.triu() if upper else a.tril()


solve_triangular = torch.linalg.solve_triangular
CALLS = {
    "cholesky": lambda a, b, upper: torch.linalg.cholesky(a, upper=upper),
    "cholesky_ex": lambda a, b, upper: torch.linalg.cholesky_ex(a, upper=upper).L,
    "cholesky_solve": lambda a, b, upper: b.cholesky_solve(triangle(a, upper), upper),
    "cholesky_inverse": lambda a, b, upper: torch.cholesky_inverse(triangle(a, upper), upper),
    "left": lambda a, b, upper: solve_triangular(a, b[:, :2], upper=upper),
    "right": lambda a, b, upper: solve_triangular(a, b[:2], upper=upper, left=False),
    "unit": lambda a, b, upper: solve_triangular(a, b, upper=upper, unitriangular=True),
    "conjugated": lambda a, b, upper: solve_triangular(a.mH, b.conj(), upper=upper),
    "triangular_solve": lambda a, b, upper: torch.triangular_solve(b, a, upper, True).solution,
}


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("batch", [(), (2,), (4,)])
def test_values_and_gradients_are_pytorchs(device, served, name, upper, batch):
    def evaluate():
        a, b = tensors(device, *batch)
        result = CALLS[name](hermitian(a), b, upper)
        return result, torch.autograd.grad(result.exp().real.sum(), (a, b), materialize_grads=True)

    ours = evaluate()
    assert served and tilechol.torch.is_installed()
    served.clear()
    tilechol.torch.uninstall()
    assert_close(ours, evaluate())
    assert not served and not tilechol.torch.is_installed()


@pytest.mark.parametrize("name", CALLS)
def test_inference_mode_is_served(device, served, name):
    def evaluate():
        with torch.inference_mode():
            a, b = (t.detach().clone() for t in tensors(device))
            inside = [CALLS[name](a, b, upper) for upper in (False, True)]
            assert torch.linalg.cholesky(a[:3, :3]).shape == (3, 3)
        results = [*inside, CALLS[name](a, b, True)]  # its tensors skip autograd outside too
        return results, [(t.stride(), t.is_inference()) for t in inside]

    ours = evaluate()
    assert len(served) == 3
    tilechol.torch.uninstall()
    assert_close(ours, evaluate())


def test_the_rest_is_passed_on(device, served):
    a, b = (t.detach() for t in tensors(device))
    torch.linalg.cholesky(a[:3, :3])
    torch.linalg.cholesky(a.to("meta"))
    torch.func.jvp(torch.linalg.cholesky, (a,), (a,))
    with pytest.raises(RuntimeError, match="square"):
        torch.linalg.cholesky(a[:, :3])
    with pytest.raises(RuntimeError, match="must match"):
        torch.cholesky_solve(b.expand(3, 4, 4), a.expand(2, 4, 4))
    assert not served


def test_by_default_only_what_gains_is_served(device, served, simulated):
    def is_served(*shape, gradient=False):
        served.clear()
        a = torch.eye(shape[-1], device=device, requires_grad=gradient).expand(*shape, -1)
        assert torch.equal(torch.linalg.cholesky(a), a)
        return bool(served)

    tilechol.torch.install()
    with tilechol.settings(nb="auto"):
        assert is_served(2048, gradient=True)
        assert not is_served(512) and not is_served(1024, gradient=True)
        assert not is_served(1024, 64, gradient=True)
        assert is_served(1024) == is_served(256, 64) == (device == "cuda")


def test_failures_are_pytorchs(device, served):
    a = torch.eye(4, device=device).repeat(2, 1, 1)
    a[1, 2, 2] = 0
    assert torch.linalg.cholesky_ex(a).info.tolist() == [0, 3]
    with pytest.raises(torch.linalg.LinAlgError, match=r"Batch element 1.* order 3"):
        torch.linalg.cholesky(a)
    with pytest.raises(torch.linalg.LinAlgError, match="order 3"):
        torch.linalg.cholesky_ex(a, check_errors=True)
    if device == "cuda":
        assert not torch.cholesky_inverse(a[1]).isfinite().all()
    else:
        with pytest.raises(torch.linalg.LinAlgError, match="diagonal element 3 is zero"):
            torch.cholesky_inverse(a[1])
    a[1, 2, 2] = torch.nan  # on a GPU, PyTorch itself may let this through
    assert torch.linalg.cholesky_ex(a).info.tolist() == [0, 3]
    assert served == ["potrf"] * 3 + ["potri", "potrf"]


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("device", ["cuda"], indirect=True)
def test_an_infinite_pivot_fails_where_it_does_in_pytorch(device, served, dtype, upper):
    def failures():
        found = []
        for shape in [(5,), (200,), (1, 200), (3, 200), (1500,)]:
            given, n = torch.tensor(definite(*shape, dtype=dtype), device=device), shape[-1]
            for place in (1, n // 2, max(0, n - 30), n - 1):
                a = given.clone()
                a[..., place, place] = torch.inf
                found.append(bool(torch.linalg.cholesky_ex(a, upper=upper).info.any()))
        return found

    ours = failures()
    tilechol.torch.uninstall()
    assert served and ours == failures()


def test_results_can_be_changed_in_place(device, served):
    a, b = tensors(device, dtype="float64")
    torch.linalg.cholesky(a, upper=True).detach_()
    assert torch.cholesky_inverse(a).mT.view(-1).shape == (16,)
    with torch.no_grad():
        x = solve_triangular(a, b, upper=True, left=False)
    x += b
    upper = torch.linalg.cholesky(a, upper=True)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        upper.mul_(2).sum().backward()
    assert served.count("potrf") == 2 and served.count("potri") == served.count("trsm") == 1


def test_a_vectorized_hessian(device, served):
    a, b = (t.detach() for t in tensors(device, dtype="float64"))

    def loss(p):
        lower = torch.linalg.cholesky(p[0] * a + p[1] * torch.eye(4, device=device))
        solved = torch.cholesky_solve(b, lower) + solve_triangular(lower, b, upper=False)
        return (solved * torch.cholesky_inverse(lower)).sum()

    p = a.new_tensor([1.0, 2.0])
    ours = torch.autograd.functional.hessian(loss, p, vectorize=True)
    assert "adjoint" in served
    tilechol.torch.uninstall()
    assert_close(ours, torch.autograd.functional.hessian(loss, p))


@pytest.mark.parametrize("order", [(True, False), (False, True)])
def test_compiled_code_on_disk_is_not_shared_with_plain_pytorch(device, tmp_path, order):
    code = f"""
        import sys, torch
        if sys.argv[1] == "True":
            import tilechol
            tilechol.torch.install(min_n=4)
        lower = torch.eye(8, device="{device}") * 2
        assert torch.equal(torch.compile(torch.cholesky_inverse)(lower), lower / 8)
        print("tilechol" in sys.modules and tilechol.last_run())
    """
    for routed in order:
        done = run_code(code, str(routed), TORCHINDUCTOR_CACHE_DIR=str(tmp_path))
        assert ("potri" in done.stdout) == routed


def test_compiled_code_is_served(device, served):
    def loss(a, b):
        return torch.cholesky_solve(b, torch.linalg.cholesky_ex(a).L).sum()

    inputs = tensors(device, dtype="float64")
    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    ours = torch.autograd.grad(compiled(*inputs), inputs)
    assert "adjoint" in served
    tilechol.torch.uninstall()
    assert_close(ours, torch.autograd.grad(loss(*inputs), inputs))


def test_gpytorch_fits_the_same_model(device, served):
    gpytorch = pytest.importorskip("gpytorch")
    x = torch.linspace(0, 1, 60, dtype=torch.float64, device=device)
    y = (6 * x).sin() + torch.tensor(random(60), device=device) / 10

    class Model(gpytorch.models.ExactGP):
        def __init__(self):
            super().__init__(x, y, gpytorch.likelihoods.GaussianLikelihood())
            self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel())

        def forward(self, x):
            return gpytorch.distributions.MultivariateNormal(x[:, 0] * 0, self.kernel(x))

    def fit():
        model = Model().to(x)
        likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
        optimizer = torch.optim.Adam(model.parameters(), lr=0.2)
        for _ in range(20):
            optimizer.zero_grad()
            likelihood(model(x), y).neg().backward()
            optimizer.step()
        prediction = model.eval()(x[:5] + 0.003)
        return list(model.parameters()), prediction.mean, prediction.variance

    ours = fit()
    assert served.count("adjoint") == 20
    tilechol.torch.uninstall()
    assert_close(ours, fit())
