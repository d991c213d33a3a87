#!/usr/bin/env python3
"""A model of tile_pdpotrf's time on a grid. It measures nothing: see docs/mpi.md for its checks."""

import argparse
from dataclasses import dataclass
from math import gcd

ENTRY = 8
GROUP, UPDATE_COLUMNS, FEWEST_GROUPS = 4096, 512, 4  # as in src/core/tuning.h


@dataclass
class Step:
    """What the busiest rank receives."""

    size: float
    messages: int


def steps_of_panel(below: int, width: int, rows: int, cols: int) -> list[Step]:
    """The three steps of a panel that has `below` rows under its diagonal block."""
    ranks, panel, block = rows * cols, below * width * ENTRY, width * width * ENTRY
    if ranks == 1:
        return []
    along_row = panel / rows * (cols - 1) / cols
    # Some ranks of a grid column hold none of the rows that match it, unless the sides are coprime.
    common = gcd(rows, cols)
    along_column = panel / cols * (1 if common > 1 else (rows - 1) / rows)
    return [
        Step(along_row / cols + block * (ranks - 1) / ranks**2, cols - 1),
        Step(block * (ranks - 1) / ranks, ranks - 1),  # at worst it passes from rank to rank
        Step(along_row + along_column, cols - 1 + (rows - 1) * cols // common),
    ]


@dataclass
class Prediction:
    seconds: float = 0
    arithmetic: float = 0
    waiting: float = 0  # for panels, with no update left to run
    received: float = 0
    messages: int = 0


def predict(given: argparse.Namespace, n: int, rows: int, cols: int) -> Prediction:
    width = min(given.width, n)
    depth = width * max(1, min(GROUP // width, n // width // FEWEST_GROUPS))
    # Seconds for each of the whole grid's operations, and for each of its bytes.
    gpus = rows * cols / given.ranks_per_gpu
    gemm, trsm = 1e-12 / given.gemm / gpus, 1e-12 / given.trsm / gpus
    staging = ENTRY * 1e-9 / given.staging / gpus if given.staging else 0
    result = Prediction()
    update, loading = 0.0, n * (n + width * cols) / 2 * staging
    for begin in range(0, n, depth):
        end = min(n, begin + depth)
        work = path = 0.0
        for col in range(begin, end, width):
            wide = min(width, n - col)
            below = n - col - wide
            work += 2 * (n - col) * wide * (col - begin) * gemm + below * wide**2 * trsm
            path += given.potrf * 1e-3 * wide / 1024
            for step in steps_of_panel(below, wide, rows, cols):
                path += step.size * 1e-9 / given.bandwidth + step.messages * given.latency * 1e-6
                result.received += step.size
                result.messages += step.messages
        # The group needs its own part of the last update first. The rest can run under its path.
        first = 2 * (n - begin) * width * depth * gemm if begin else 0
        period = work + max(update, min(first, update) + path)
        # Loads have the first two groups to hide behind.
        period = max(period, loading) if begin == depth or end == n else period
        loading -= period
        result.seconds += period
        result.arithmetic += work + update
        left = n - end
        update = left * (left + min(left, UPDATE_COLUMNS * cols)) * depth * gemm
    # One thread stages the loads and the stores, and moves the messages of a link within a node.
    polling = result.received * 1e-9 / given.bandwidth if given.ranks_per_gpu > 1 else 0
    result.seconds = max(result.seconds, n * (n + width * cols) * staging + polling)
    result.waiting = result.seconds - result.arithmetic
    return result


def positive(text: str) -> float:
    if not float(text) > 0:
        raise ValueError(text)
    return float(text)


def case(text: str) -> tuple[int, int, int]:
    shape, order = text.split(":")
    n, rows, cols = (int(positive(part)) for part in (order, *shape.split("x")))
    return n, rows, cols


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument("cases", type=case, nargs="+", metavar="ROWSxCOLS:N")
    for name, default, meaning in (
        ("bandwidth", 50, "GB/s into each rank"),
        ("latency", 5, "microseconds for each message"),
        ("gemm", 57.4, "TFLOP/s of a GPU's products"),
        ("trsm", 23, "TFLOP/s of its triangular solves"),
        ("potrf", 0.332, "milliseconds for a block of order 1024"),
        ("staging", None, "GB/s between host arrays and a GPU, if the arrays are there"),
        ("ranks-per-gpu", 1, "ranks that take turns on one"),
    ):
        parser.add_argument(f"--{name}", type=positive, default=default, help=meaning)
    parser.add_argument("--width", type=int, choices=[2**k for k in range(4, 15)], default=1024)
    given = parser.parse_args()
    print("A model, not a measurement.")
    print("   grid         n   seconds  TFLOP/s  of GEMM  waiting  received, bytes  messages")
    for n, rows, cols in given.cases:
        p = predict(given, n, rows, cols)
        rate = n**3 / 3e12 / p.seconds
        share = rate / given.gemm / (rows * cols / given.ranks_per_gpu)
        print(
            f"{f'{rows}x{cols}':>7} {n:9} {p.seconds:9.3f} {rate:8.1f} {share:8.0%}"
            f" {p.waiting / p.seconds:8.0%} {p.received:16.0f} {p.messages:9}"
        )


if __name__ == "__main__":
    main()
