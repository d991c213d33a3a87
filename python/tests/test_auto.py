"""The default arithmetic, from Python: calls that wait for their info may take INT8."""

import numpy
import pytest
from support import assert_close, installed

import tilechol

torch = pytest.importorskip("torch")


@pytest.fixture(autouse=True)
def at_any_order(monkeypatch):
    monkeypatch.setattr(tilechol._tuning, "MIN_WAITING_ORDER", 1)
    with tilechol.settings(math="auto-always", nb=32):
        yield


def covariance(device, dtype="float64"):
    points = numpy.random.default_rng(0).random((200, 8))
    a = numpy.exp(-numpy.linalg.norm(points[:, None] - points, axis=-1)) + numpy.eye(200)
    return torch.tensor(a.astype(dtype), device=device), numpy.linalg.cholesky(a)


@pytest.mark.parametrize(
    ("dtype", "check", "words"),
    [
        ("float64", True, "% INT8"),
        ("float64", False, "cannot wait"),
        ("float32", True, "% FP16 or TF32 pairs"),
    ],
)
def test_what_a_gpu_array_gets(gpu, dtype, check, words):
    a, expected = covariance(gpu, dtype)
    factor = tilechol.cholesky(a, check=check)
    assert words in tilechol.last_run()
    assert_close(factor.numpy(force=True), expected, dtype)


@pytest.mark.parametrize("upper", [False, True])
def test_pytorch_s_cholesky_waits_and_keeps_its_error_and_gradient(device, upper):
    a, expected = covariance(device)
    a.requires_grad_()
    (plain,) = torch.autograd.grad(torch.linalg.cholesky(a, upper=upper).sum(), a)
    with installed(min_n=4):
        factor = torch.linalg.cholesky(a, upper=upper)
        assert ("% INT8" if a.is_cuda else "dpotrf n=200") in tilechol.last_run()
        torch.testing.assert_close(torch.autograd.grad(factor.sum(), a)[0], plain)
        with pytest.raises(torch.linalg.LinAlgError, match="linalg.cholesky: .* order 1 "):
            torch.linalg.cholesky(-a, upper=upper)
    assert_close(factor.numpy(force=True), expected.T if upper else expected)
