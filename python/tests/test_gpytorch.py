"""ExactKernel under GPyTorch's and BoTorch's own settings, against GPyTorch's dense Cholesky."""

import contextlib

import pytest
from kernels import points
from support import random

import tilechol

torch = pytest.importorskip("torch")
gpytorch = pytest.importorskip("gpytorch")
kernels, settings = gpytorch.kernels, gpytorch.settings
N = 150


@pytest.fixture(params=["GPyTorch", "BoTorch"])
def defaults(request):
    """Importing BoTorch turns these off for the whole process. Any iterative solve would be wrong."""
    fast = request.param == "GPyTorch"
    with (
        settings.fast_computations(fast, fast, fast),
        settings.max_cholesky_size(0),
        settings.fast_pred_var(not fast),
    ):
        yield


def by_cholesky():
    stack = contextlib.ExitStack()
    stack.enter_context(settings.fast_computations(False, False, False))
    stack.enter_context(settings.fast_pred_var(False))
    return stack


class Model(gpytorch.models.ExactGP):
    def __init__(self, x, y, likelihood, kernel):
        super().__init__(x, y, likelihood)
        self.mean, self.kernel = gpytorch.means.ConstantMean(batch_shape=y.shape[:-1]), kernel

    def forward(self, x):
        return gpytorch.distributions.MultivariateNormal(self.mean(x), self.kernel(x))


def exact(kernel):
    return tilechol.gpytorch.ExactKernel(kernel, block_size=32)


def models(device, form="scaled"):
    """A model with ExactKernel, and the same without."""
    batch = torch.Size([2] if form == "batch" else [])
    x, y = torch.tensor(points(N), device=device), torch.tensor(random(*batch, N), device=device)

    def model(wrap):
        base = kernels.MaternKernel(ard_num_dims=2, active_dims=[0, 2], batch_shape=batch)
        kernel = (
            kernels.ScaleKernel(wrap(base))
            if form == "inside"
            else wrap(kernels.ScaleKernel(base) + kernels.LinearKernel())
        )
        likelihood = gpytorch.likelihoods.GaussianLikelihood()
        if form == "fixed noise":
            likelihood = gpytorch.likelihoods.FixedNoiseGaussianLikelihood(0.1 + y.abs(), True)
        return Model(x, y, likelihood, kernel).to(x)

    return model(exact), model(lambda kernel: kernel)


def assert_all_close(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        torch.testing.assert_close(
            ours, theirs, rtol=0, atol=1e-10 * float(theirs.detach().abs().max())
        )


def step(model):
    likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    value = likelihood(model(*model.train_inputs), model.train_targets).sum()
    return value, *torch.autograd.grad(value, list(model.parameters()))


@pytest.mark.parametrize("form", ["scaled", "inside", "fixed noise", "batch"])
def test_training(device, defaults, form):
    ours, theirs = models(device, form)
    with by_cholesky():
        expected = step(theirs)
    assert_all_close(step(ours), expected)


def test_training_evaluates_only_blocks_and_factors_once(device, defaults, monkeypatch):
    model, shapes, stages = models(device)[0], set(), []
    model.kernel.progress = lambda *now: stages.append(now)
    model.kernel.base_kernel.kernels[1].forward = (
        lambda a, b, **_: shapes.add((len(a), len(b))) or a @ b.T
    )
    monkeypatch.setattr("tilechol._kernel.factor.KernelFactor.lower", None)
    likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    likelihood(model(*model.train_inputs), model.train_targets).backward()
    assert shapes == {(25, 25)}
    assert stages.count(("factor", 0)) == stages.count(("gradient", 0)) == 1


def test_training_on_several_devices(simulated, defaults):
    test_training("cpu", defaults, "scaled")


def prediction(model, x_new, by_parameters=False):
    found = model.eval()(x_new)
    total = found.mean.sum() + found.variance.square().sum()
    inputs = [x_new, *model.parameters()] if by_parameters else [x_new]
    return found.mean, found.variance, found.covariance_matrix, *torch.autograd.grad(total, inputs)


@pytest.mark.parametrize("form", ["scaled", "inside", "batch"])
@pytest.mark.parametrize("shape", [(7,), (90,), (2, 4)])
def test_prediction(device, defaults, monkeypatch, form, shape):
    monkeypatch.setattr(tilechol._tuning, "PREDICTED_POINTS", 40)
    ours, theirs = models(device, form)
    x_new = torch.tensor(random(*shape, 3, seed=5), device=device, requires_grad=True)
    with by_cholesky():
        expected = prediction(theirs, x_new)
    for _ in range(2):
        assert_all_close(prediction(ours, x_new), expected)


@pytest.mark.filterwarnings("ignore:The input matches")
def test_prediction_at_the_training_points_evaluates_each_entry_twice(device, monkeypatch):
    monkeypatch.setattr(tilechol._tuning, "PREDICTED_POINTS", 40)
    (ours, theirs), sizes = models(device, "inside"), []
    x = ours.train_inputs[0]
    ours.eval()(x[:1])
    evaluate = tilechol.gpytorch._operators.BlockFunction.__call__

    def counted(*arguments, **keywords):
        sizes.append((block := evaluate(*arguments, **keywords)).numel())
        return block

    monkeypatch.setattr(tilechol.gpytorch._operators.BlockFunction, "__call__", counted)
    with torch.no_grad(), by_cholesky():
        found, expected = (model.eval()(x) for model in (ours, theirs))
        assert_all_close((found.mean, found.variance), (expected.mean, expected.variance))
    assert sum(sizes) == 2 * N * N + N


def test_prediction_with_gradients_by_the_parameters(device, defaults):
    ours, theirs = models(device)
    x_new = torch.tensor(points(7, seed=5), device=device, requires_grad=True)
    with settings.detach_test_caches(False):
        with by_cholesky():
            expected = prediction(theirs, x_new, True)
        assert_all_close(prediction(ours, x_new, True), expected)


def test_the_distributions_other_uses_are_right(device, defaults):
    def uses(model):
        prior = model.likelihood(model(*model.train_inputs))
        covariance, y = prior.lazy_covariance_matrix, model.train_targets
        lower = covariance.cholesky().to_dense()
        sample = prior.rsample(base_samples=y)
        parts = (
            prior.variance,
            prior.scale_tril,
            lower.diagonal(dim1=-2, dim2=-1).log(),
            sample,
            covariance @ y,
        )
        parts += (
            covariance[3:9, 5:].to_dense(),
            prior.log_prob(torch.stack([y, -y])),
            prior.entropy(),
        )
        return *parts, *torch.autograd.grad(
            sum(part.sum() for part in parts), list(model.parameters())
        )

    ours, theirs = models(device)
    with by_cholesky():
        expected = uses(theirs)
    assert_all_close(uses(ours), expected)


def test_a_failure_is_gpytorchs_own_error(device, defaults):
    from linear_operator.utils.errors import NanError

    model = models(device, "inside")[0]
    model.kernel.raw_outputscale.data.fill_(torch.nan)
    with pytest.raises(NanError, match="NaN"):
        step(model)


@pytest.mark.filterwarnings("ignore")
def test_botorch_fits_and_acquires(device):
    botorch = pytest.importorskip("botorch")
    from botorch.models.utils.gpytorch_modules import get_covar_module_with_dim_scaled_prior

    x = torch.tensor(points(N), device=device).sigmoid()
    y = (6 * x).sin().sum(-1, keepdim=True) + 0.1 * torch.tensor(random(N, 1), device=device)

    def outcome(wrap):
        kernel = get_covar_module_with_dim_scaled_prior(3)
        model = botorch.models.SingleTaskGP(x, y, covar_module=wrap(kernel))
        likelihood = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
        botorch.fit_gpytorch_mll(likelihood, optimizer_kwargs={"options": {"maxiter": 4}})
        candidates = x[:10].reshape(5, 2, 3).flip(-1).requires_grad_()
        sampler = botorch.sampling.SobolQMCNormalSampler(torch.Size([16]), seed=0)
        value = botorch.acquisition.qLogExpectedImprovement(model, y.mean(), sampler)(candidates)
        fantasy = model.fantasize(candidates, sampler).posterior(candidates.flip(-1))
        return value, *torch.autograd.grad(value.sum(), candidates), fantasy.mean, fantasy.variance

    with by_cholesky():
        for ours, theirs in zip(outcome(exact), outcome(lambda kernel: kernel), strict=True):
            torch.testing.assert_close(ours, theirs, rtol=1e-6, atol=1e-7)
