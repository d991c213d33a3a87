"""Each test that takes `kind` runs on every kind of array that this machine has."""

import os
from collections import Counter

import numpy
import pytest
from support import Kind

import tilechol

os.environ.setdefault("JAX_ENABLE_X64", "1")
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "4")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def pytest_terminal_summary(terminalreporter):
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", []))
    for reason, count in reasons.items():
        terminalreporter.write_line(f"{reason} ({count})")


def torch_device(name):
    torch = pytest.importorskip("torch")
    if name == "cuda" and not torch.cuda.is_available():
        pytest.skip("PyTorch has no GPU")
    return name


def jax_device(name):
    jax = pytest.importorskip("jax")
    if name == "gpu" and jax.default_backend() != "gpu":
        pytest.skip("JAX has no GPU")
    return jax.devices(name)[0]


@pytest.fixture
def any_gpu():
    if not tilechol.devices():
        pytest.skip("there is no GPU")


@pytest.fixture
def cupy(any_gpu):
    return pytest.importorskip("cupy")


@pytest.fixture
def gpu():
    return torch_device("cuda")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    return torch_device(request.param)


@pytest.fixture(params=["cpu", "gpu"])
def on_jax_device(request):
    with pytest.importorskip("jax").default_device(jax_device(request.param)):
        yield


@pytest.fixture
def simulated():
    with tilechol.settings(devices="sim,sim", min_n=0, nb=16):
        yield


@pytest.fixture(params=["numpy", "sim", "torch-cpu", "torch-cuda", "jax-cpu", "jax-gpu", "cupy"])
def kind(request):
    library, _, place = request.param.partition("-")
    if library == "torch":
        torch_device(place)
        import torch

        return Kind(
            lambda a: torch.from_numpy(a.copy("K")).to(place),
            lambda t: t.numpy(force=True),
            torch.linalg.LinAlgError,
        )
    if library == "jax":
        target = jax_device(place)
        import jax

        return Kind(lambda a: jax.device_put(a, target), numpy.asarray, None)
    if library == "cupy":
        cupy = request.getfixturevalue("cupy")
        return Kind(lambda a: cupy.array(a, order="K"), cupy.asnumpy, numpy.linalg.LinAlgError)
    if library == "sim":
        request.getfixturevalue("simulated")
    return Kind(lambda a: a.copy("K"), numpy.asarray, numpy.linalg.LinAlgError)
