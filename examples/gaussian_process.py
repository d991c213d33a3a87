#!/usr/bin/env python3
"""Fits an exact Gaussian process with PyTorch, on a GPU if there is one, and plots its prediction.

An 80 GB card takes -n 100000, since only one triangle of the covariance ever exists.
"""

import argparse
from typing import Any

import torch
from matplotlib.figure import Figure

import tilechol

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("-n", type=int, default=2000, help="the number of observations")
parser.add_argument("--steps", type=int, default=20, help="the most steps of L-BFGS")
parser.add_argument("--output", default="gaussian_process.png")
options = parser.parse_args()

torch.manual_seed(0)
torch.set_default_dtype(torch.float64)
torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")

# Noisy observations of a wave, with a gap.
x = 8 * torch.rand(options.n)
x += 2 * (x > 5)
y = torch.sin(2 * x) + 0.2 * x + 0.3 * torch.randn(options.n)

logs = torch.zeros(3, requires_grad=True)  # of the amplitude, the length and the noise


def matern(a: Any, b: Any, amplitude: Any, length: Any) -> Any:
    r = 5**0.5 * (a[:, None] - b).abs() / length
    return amplitude**2 * (1 + r + r**2 / 3) * torch.exp(-r)


def covariance() -> tilechol.KernelMatrix[Any]:
    amplitude, length, noise = logs.exp()
    return tilechol.KernelMatrix(matern, x, amplitude, length, noise=noise**2, progress=True)


optimizer = torch.optim.LBFGS([logs], max_iter=options.steps, line_search_fn="strong_wolfe")


def loss() -> Any:
    optimizer.zero_grad()
    value = -tilechol.gaussian_logpdf(y, covariance(), jitter=1e-8) / len(x)
    value.backward()
    return value.detach()


optimizer.step(loss)
print("amplitude {:.3f}, length {:.3f}, noise {:.3f}".format(*logs.exp().tolist()))

with torch.no_grad():
    grid = torch.linspace(-1, 11, 400)
    mean, variance = tilechol.factor(covariance()).predict(y, grid)
    spread = 2 * variance.sqrt()

figure = Figure(figsize=(8, 4), layout="tight")
axes = figure.subplots()
axes.plot(x.cpu(), y.cpu(), ".", color="0.7", markersize=2, zorder=0, label="observations")
axes.fill_between(grid.cpu(), (mean - spread).cpu(), (mean + spread).cpu(), alpha=0.3, label="±2σ")
axes.plot(grid.cpu(), mean.cpu(), color="black", label="mean")
axes.legend()
figure.savefig(options.output)
