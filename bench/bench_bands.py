#!/usr/bin/env python3
"""Times a band's or blocks' factor, log-determinant and gradient in PyTorch, beside the factor alone.

It runs on a GPU if there is one. The matrices are those of bench_bands, without the border's entries.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

import tilechol


def arrays_for(shape: str) -> list[Any]:
    first, second, *border = map(int, shape.split(","))
    if not border:
        r = torch.arange(second + 1) / (second + 1)
        return [((1 - r) ** 4 * (1 + 4 * r) + 0.1 * (r == 0)).repeat(first, 1).T]
    r = torch.arange(second) / second
    block = torch.exp(-4 * (r[:, None] - r).abs()) + 0.1 * torch.eye(second)
    diagonal, lower = block.repeat(first, 1, 1), (-0.45 * block).repeat(first - 1, 1, 1)
    return [diagonal, lower, torch.zeros(first, *border, second), 100 * torch.eye(*border)]


def seconds_of(call: Callable[[], Any]) -> float:
    """The median of three calls after a first. Reading a result waits for the GPU."""
    seconds = []
    for _ in range(4):
        start = time.perf_counter()
        call().item()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds[1:])


def measure(shape: str) -> None:
    arrays = [a.requires_grad_() for a in arrays_for(shape)]
    matrix: Any = tilechol.Banded(*arrays) if len(arrays) == 1 else tilechol.BlockArrow(*arrays)

    def gradient() -> Any:
        return torch.autograd.grad(tilechol.factor(matrix).logdet(), arrays)

    alone = seconds_of(lambda: tilechol.factor(matrix).info)
    step = seconds_of(lambda: gradient()[0][(0,) * arrays[0].ndim])
    # Scaling A by s adds n ln s to ln det A.
    by_scale = sum((g * a).sum().item() for g, a in zip(gradient(), arrays, strict=True))
    if not abs(by_scale / matrix.shape[-1] - 1) < 1e-8:
        raise SystemExit(f"the gradient of {shape} is wrong")
    print(f"{shape:16} {1e3 * alone:10.2f} {1e3 * step:18.2f} {step / alone:6.2f}")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("shapes", nargs="+", help="N,KD for a band, or BLOCKS,NB,M for blocks")
shapes = parser.parse_args().shapes
torch.set_default_dtype(torch.float64)
torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
print(f"{'shape':16} {'factor, ms':>10} {'with gradient, ms':>18} {'ratio':>6}")
for each in shapes:
    measure(each)
