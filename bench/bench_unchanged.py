#!/usr/bin/env python3
"""Times PyTorch's and CuPy's own cholesky in double precision, with and without tile-run.

The two processes take turns at each shape, and their factors must agree.
"""

import argparse
import statistics
import subprocess
import sys
import timeit
from typing import Any

SHAPES = [(1, n) for n in (16, 32, 64, 128, 256, 1024, 4096, 16384)]
SHAPES += [(4, 16), (100000, 16), (16, 64), (10000, 64), (100, 512), (4, 4096)]
TURNS = 21


def serve(framework: str) -> None:
    """For each count and order on stdin, prints the median time and the sum of the factors."""
    xp: Any = __import__(framework)
    wait = xp.cuda.synchronize if framework == "torch" else xp.cuda.runtime.deviceSynchronize
    if framework == "torch":
        xp.set_default_device("cuda")
    for line in sys.stdin:
        count, n = map(int, line.split())
        x = xp.sin(xp.arange(count * n, dtype=xp.float64) ** 2).reshape((count, n, 1)[count == 1 :])
        a = xp.exp(-10 * abs(x - x.swapaxes(-1, -2))) + 0.01 * xp.eye(n, dtype=xp.float64)
        total = float(xp.linalg.cholesky(a).sum())
        repeat = 51 if count * n * n < 2**21 else 3
        times = timeit.repeat(lambda a=a: (xp.linalg.cholesky(a), wait()), number=1, repeat=repeat)  # type: ignore[misc]
        print(statistics.median(times), total, flush=True)


def ask(process: "subprocess.Popen[str]", shape: tuple[int, int]) -> list[float]:
    assert process.stdin and process.stdout
    print(*shape, file=process.stdin, flush=True)
    return [float(word) for word in process.stdout.readline().split()]


def compare(framework: str, tile_run: str) -> None:
    command = [sys.executable, __file__, "--serve", framework]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen(command, **pipes) as plain,
        subprocess.Popen([tile_run, *command], **pipes) as served,
    ):
        for shape in SHAPES:
            turns = [
                ask(plain, shape) + ask(served, shape)
                for _ in range(TURNS if shape[1] < 4096 else 3)
            ]
            theirs, expected, ours, found = map(statistics.median, zip(*turns, strict=True))
            if not abs(found - expected) <= 1e-10 * expected:
                raise SystemExit(f"The factors differ for {shape}")
            print(
                f"| {framework} | {shape[0]} | {shape[1]} | {1e6 * theirs:.0f} | {1e6 * ours:.0f} | {theirs / ours:.2f} |",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frameworks", nargs="+", choices=["torch", "cupy"])
    parser.add_argument("--tile-run", default="tile-run", help="its path")
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve(options.frameworks[0])
        return
    print(
        "| framework | matrices | n | without, µs | with, µs | ratio |\n|---|---|---|---|---|---|"
    )
    for framework in options.frameworks:
        compare(framework, options.tile_run)


if __name__ == "__main__":
    main()
