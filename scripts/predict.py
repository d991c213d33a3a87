#!/usr/bin/env python3
"""A model of Cholesky's time on a grid of ranks. bench_replay predicts the GPUs of one process.

It measures nothing: see docs/performance.md for its checks.
"""

import argparse
from dataclasses import dataclass
from math import ceil, gcd, prod

ENTRY = 8
# As in src/core/tuning.h.
GROUP, UPDATE_COLUMNS, FEWEST_GROUPS, DIRECT_BROADCAST = 4096, 512, 4, 4


@dataclass
class Step:
    """The bytes and messages on the busiest link."""

    size: float = 0
    messages: int = 0

    def seconds(self, given: argparse.Namespace) -> float:
        return float(self.size * 1e-9 / given.bandwidth + self.messages * given.latency * 1e-6)


@dataclass
class Panel:
    """A panel's four steps of messages, and what they bring the rank that receives most."""

    to_root: Step
    to_slices: Step
    to_all: Step
    spread: Step
    received: float


def holders(places: int, width: int, block: int) -> int:
    """The ranks along one side that have some of a panel's columns."""
    return min(places, ceil(width / block))


def messages_of_panel(below: int, width: int, block: int, rows: int, cols: int) -> Panel:
    ranks, panel, square = rows * cols, below * width * ENTRY, width * width * ENTRY
    if ranks == 1:
        return Panel(Step(), Step(), Step(), Step(), 0)
    short, long = sorted((rows, cols))
    down, across = holders(rows, width, block), holders(cols, width, block)
    if ranks <= DIRECT_BROADCAST:
        to_root = Step(square * (ranks - 1) / ranks, down * across)
        to_all = Step(square * (ranks - 1), ranks - 1)
    else:
        to_root = Step(square * (1 + 1 / max(down, across)), down + across)
        to_all = Step(square * (2 * long + short - 3) / long, 2 * long + short - 3)
    along_row = panel / rows * (cols - 1) / cols
    # Some ranks of a grid column hold none of the rows that match it, unless the sides are coprime.
    common = gcd(rows, cols)
    along_column = panel / cols * (1 if common > 1 else (rows - 1) / rows)
    return Panel(
        to_root,
        Step(along_row / across, cols - 1),
        to_all,
        Step(along_row + along_column, cols - 1 + (rows - 1) * cols // common),
        along_row * (1 + 1 / cols) + along_column + square * (1 - 1 / ranks**2),
    )


@dataclass
class Prediction:
    seconds: float = 0
    arithmetic: float = 0
    received: float = 0  # by one GPU


def seconds_for_each_operation(given: argparse.Namespace, ranks: int) -> tuple[float, float]:
    """Of all the GPUs' products, and of their solves."""
    gpus = ranks / given.ranks_per_gpu
    return 1e-12 / given.gemm / gpus, 1e-12 / given.trsm / gpus


def predict_grid(given: argparse.Namespace, n: int, rows: int, cols: int) -> Prediction:
    width = min(given.width, n)
    depth = width * max(1, min(GROUP // width, n // width // FEWEST_GROUPS))
    gemm, trsm = seconds_for_each_operation(given, rows * cols)
    staging = 0.0
    if given.staging:
        staging = ENTRY * 1e-9 / given.staging * given.ranks_per_gpu / (rows * cols)
    idle_share = cols / holders(cols, width, given.block)  # only a panel's holders update it
    result = Prediction()
    update, loading = 0.0, n * (n + width * cols) / 2 * staging
    if given.ranks_per_gpu > 1:  # their messages need the bus that the loads take
        result.seconds, loading = loading, 0
    for begin in range(0, n, depth):
        end = min(n, begin + depth)
        work = path = 0.0
        for col in range(begin, end, width):
            wide = min(width, n - col)
            below = n - col - wide
            m = messages_of_panel(below, wide, given.block, rows, cols)
            newest = 2 * below * wide * min(width, col - begin) * gemm
            work += 2 * (n - col) * wide * (col - begin) * gemm + below * wide**2 * trsm
            # The diagonal block is factored while the rest takes its last update and is sliced.
            beside = newest * idle_share + m.to_slices.seconds(given)
            path += max(given.potrf * 1e-3 * wide / 1024, beside) - newest
            path += sum(step.seconds(given) for step in (m.to_root, m.to_all, m.spread))
            result.received += m.received
        # The group needs its own part of the last update first. The rest can run under its path.
        first = 2 * (n - begin) * width * depth * gemm * idle_share if begin else 0
        period = work + max(update, min(first, update) + path)
        # Loads have the first two groups to hide behind.
        period = max(period, loading) if begin == depth or end == n else period
        loading -= period
        result.seconds += period
        result.arithmetic += work + update
        left = n - end
        update = left * (left + min(left, UPDATE_COLUMNS * cols)) * depth * gemm
    # One thread stages the loads and the stores.
    result.seconds = max(result.seconds, n * (n + width * cols) * staging)
    return result


def positive(text: str) -> float:
    if not float(text) > 0:
        raise ValueError(text)
    return float(text)


def case(text: str) -> tuple[int, list[int]]:
    shape, order = text.split(":")
    rows, cols = (int(positive(side)) for side in shape.split("x"))
    return int(positive(order)), [rows, cols]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("cases", type=case, nargs="+", metavar="CASE", help="ROWSxCOLS:N")
    for name, default, meaning in (
        ("bandwidth", 50, "GB/s into each rank"),
        ("latency", 5, "microseconds for each message"),
        ("gemm", 57.4, "TFLOP/s of a GPU's products"),
        ("trsm", 23, "TFLOP/s of its triangular solves"),
        ("potrf", 0.175, "milliseconds for a block of order 1024"),
        ("staging", None, "GB/s between host arrays and a GPU, if the arrays are there"),
        ("block", 128, "a grid's block size"),
        ("ranks-per-gpu", 1, "ranks that take turns on one"),
    ):
        parser.add_argument(f"--{name}", type=positive, default=default, help=meaning)
    parser.add_argument("--width", type=int, choices=[2**k for k in range(4, 15)], default=1024)
    given = parser.parse_args()
    print("A model, not a measurement.")
    print("   GPUs         n   seconds  TFLOP/s  of GEMM  waiting  received, bytes  their seconds")
    for n, shape in given.cases:
        p = predict_grid(given, n, *shape)
        rate = n**3 / 3e12 / p.seconds
        share = rate / given.gemm / (prod(shape) / given.ranks_per_gpu)
        print(
            f"{'x'.join(map(str, shape)):>7} {n:9} {p.seconds:9.3f} {rate:8.1f} {share:8.0%}"
            f" {1 - p.arithmetic / p.seconds:8.0%} {p.received:16.0f}"
            f" {Step(p.received).seconds(given):14.3f}"
        )


if __name__ == "__main__":
    main()
