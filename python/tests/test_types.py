"""What mypy makes of a program that uses tilechol."""

import pytest
from support import run_python

PROGRAM = """
from typing import Any, assert_type
import numpy.typing
import tilechol

Vector = numpy.typing.NDArray[numpy.float64]

class Tensor:
    shape: tuple[int, ...]
    dtype: str

def program(a: Vector, t: Tensor) -> None:
    assert_type(tilechol.cholesky(a), Vector)
    assert_type(tilechol.cholesky_ex(t), tuple[Tensor, Tensor])
    assert_type(tilechol.solve(t, t), Tensor)
    assert_type(tilechol.gram(t), Tensor)
    assert_type(tilechol.pivoted_cholesky(t, max_rank=2).lower, Tensor)
    assert_type(tilechol.factor(t).update(t).solve(a), Tensor)
    assert_type(tilechol.cholesky([[1.0]]), Any)
    cov = tilechol.KernelMatrix(max, t, 1.0)
    assert_type(tilechol.gaussian_logpdf(t, cov), Tensor)
    assert_type(tilechol.factor(cov).predict(t, t), tuple[Tensor, Tensor])
    assert_type(tilechol.solve(tilechol.Banded(t), a), Tensor)
    assert_type(tilechol.factor(tilechol.BlockArrow(t, t)).logdet(), Tensor)
    tilechol.configure(devices=[0, 1], math=None)
    tilechol.settings(math="fast")  # type: ignore[arg-type]
    tilechol.settings(device=0)  # type: ignore[call-arg]
"""


def test_results_keep_their_arrays_type_and_settings_are_checked(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\n[mypy-torch.*,jax.*,gpytorch.*,linear_operator.*]\nfollow_imports = skip\n"
    )
    options = ["--strict", "--config-file", tmp_path / "mypy.ini", "--cache-dir", tmp_path]
    assert "Success" in run_python("-m", "mypy", *options, "-c", PROGRAM).stdout
