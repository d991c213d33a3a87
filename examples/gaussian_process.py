#!/usr/bin/env python3
"""Fits a Gaussian process with PyTorch, on a GPU if there is one, and plots its prediction."""

import argparse
from typing import Any

import torch
from matplotlib.figure import Figure

import tilechol

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("-n", type=int, default=2000, help="the number of observations")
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


def kernel(a: Any, b: Any) -> Any:
    amplitude, length, _ = logs.exp()
    return amplitude**2 * torch.exp(-0.5 * ((a[:, None] - b) / length) ** 2)


def covariance() -> Any:
    return kernel(x, x) + logs[2].exp() ** 2 * torch.eye(len(x))


optimizer = torch.optim.LBFGS([logs], max_iter=30, line_search_fn="strong_wolfe")


def loss() -> Any:
    optimizer.zero_grad()
    value = -tilechol.gaussian_logpdf(y, covariance()) / len(x)
    value.backward()
    return value.detach()


optimizer.step(loss)
print("amplitude {:.3f}, length {:.3f}, noise {:.3f}".format(*logs.exp().tolist()))

with torch.no_grad():
    grid = torch.linspace(-1, 11, 400)
    factor, cross = tilechol.factor(covariance()), kernel(x, grid)
    mean = cross.T @ factor.solve(y)
    whitened = factor.whiten(cross)
    posterior = kernel(grid, grid) - whitened.T @ whitened
    spread = 2 * posterior.diagonal().sqrt()
    nugget = 1e-8 * torch.eye(len(grid))
    draws = mean[:, None] + tilechol.factor(posterior + nugget).sample(torch.randn(len(grid), 3))

figure = Figure(figsize=(8, 4), layout="tight")
axes = figure.subplots()
axes.plot(x.cpu(), y.cpu(), ".", color="0.7", markersize=2, label="observations")
axes.fill_between(grid.cpu(), (mean - spread).cpu(), (mean + spread).cpu(), alpha=0.3, label="±2σ")
axes.plot(grid.cpu(), draws.cpu(), linewidth=0.7)
axes.plot(grid.cpu(), mean.cpu(), color="black", label="mean")
axes.legend()
figure.savefig(options.output)
