#!/usr/bin/env python3
"""Smooths a field in space and time with PyTorch, on a GPU if there is one, and plots its mean and
its uncertainty.

The prior is a Gaussian Markov random field: each time depends only on the one before, so its
precision matrix is block tridiagonal, with a block for each time. An unknown offset, which every
observation shares, adds a border of one row.
"""

import argparse
from typing import Any

import torch
from matplotlib.figure import Figure

import tilechol

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--side", type=int, default=16, help="the points along each side of the grid")
parser.add_argument("--times", type=int, default=24, help="the number of times")
parser.add_argument("--output", default="space_time.png")
options = parser.parse_args()
side, times, noise = options.side, options.times, 0.3

torch.manual_seed(0)
torch.set_default_dtype(torch.float64)
torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")

# A wave drifts across the square. Half of the points are observed, and none under a cloud.
t, y, x = torch.meshgrid(*(torch.linspace(0, 1, n) for n in (times, side, side)), indexing="ij")
truth = 2 + torch.sin(5 * x - 2 * t) * torch.cos(4 * y)
seen = (torch.rand_like(x) < 0.5) & (torch.hypot(x - t, y - 0.5) > 0.25)
weights = (seen / noise**2).reshape(times, -1)
weighted = weights * (truth + noise * torch.randn_like(x)).reshape(times, -1)
b = torch.cat([weighted.flatten(), weighted.sum()[None]])

steps, line = torch.eye(side).diff(dim=0), torch.eye(side)
laplacian = torch.kron(steps.T @ steps, line) + torch.kron(line, steps.T @ steps)


def precisions(logs: Any) -> tuple[tilechol.BlockArrow[Any], tilechol.BlockArrow[Any]]:
    """Returns the prior's precision, and the posterior's."""
    scale, decay, memory = logs[0].exp(), logs[1].exp(), logs[2].sigmoid()
    root = laplacian + decay * torch.eye(side**2)
    in_space = scale * root @ root
    in_time = 1 + memory**2 * (torch.arange(times) % (times - 1) > 0)
    diagonal = in_time[:, None, None] * in_space
    lower = (-memory * in_space).expand(times - 1, -1, -1)
    vague = torch.full((1, 1), 0.01)  # the offset's precision
    return tilechol.BlockArrow(diagonal, lower, 0 * weights[:, None], vague), tilechol.BlockArrow(
        diagonal + weights.diag_embed(), lower, weights[:, None], vague + weights.sum()
    )


logs = torch.tensor([3.0, -1.0, 2.0], requires_grad=True)
optimizer = torch.optim.LBFGS([logs], max_iter=8, line_search_fn="strong_wolfe")


def loss() -> Any:
    """The observations' negative log-likelihood, up to a constant."""
    optimizer.zero_grad()
    prior, posterior = map(tilechol.factor, precisions(logs))
    value = (posterior.logdet() - prior.logdet() - b @ posterior.solve(b)) / (2 * seen.sum())
    value.backward()
    return value.detach()


optimizer.step(loss)

with torch.no_grad():
    posterior = tilechol.factor(precisions(logs)[1])
    solution, inverse = posterior.solve(b), posterior.selected_inverse()
    mean = (solution[:-1] + solution[-1]).reshape(x.shape)
    # The variance of the field plus the offset needs their covariance, which is in the border.
    variance = inverse.main_diagonal()[:-1] + 2 * inverse.arrow.flatten() + inverse.tip[0, 0]
    deviation = variance.sqrt().reshape(x.shape)

error, covered = (mean - truth).square().mean().sqrt(), (mean - truth).abs() < 2 * deviation
print(f"root mean square error {error:.3f}, and ±2σ covers {covered.double().mean():.0%}")

figure = Figure(figsize=(10, 7), layout="constrained")
shown = [times * i // 4 + times // 8 for i in range(4)]
rows = {"observed": (weighted / weights).reshape(x.shape), "mean": mean, "deviation": deviation}
for row, (name, values) in zip(figure.subplots(3, 4), rows.items(), strict=True):
    low, high = (0, float(values.max())) if values is deviation else (1, 3)
    for axes, time in zip(row, shown, strict=True):
        image = axes.imshow(values[time].cpu(), vmin=low, vmax=high, origin="lower")
        axes.set(title=f"{name}, time {time}", xticks=[], yticks=[])
    figure.colorbar(image, ax=row)
figure.savefig(options.output)
