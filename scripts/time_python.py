#!/usr/bin/env python3
"""Times SciPy's and NumPy's Cholesky at order N. Run it with and without the drop-in preloaded."""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy
import scipy.linalg


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("n", type=int)
    n = parser.parse_args().n
    # min(i, j) has a factor of ones.
    steps = numpy.arange(1.0, n + 1)
    a = numpy.minimum.outer(steps, steps).T
    calls: dict[str, Callable[[Any], Any]] = {
        "scipy.linalg.cho_factor(a)": lambda m: scipy.linalg.cho_factor(m)[0].T,
        "the same, overwriting and unchecked": lambda m: (
            scipy.linalg.cho_factor(m, overwrite_a=True, check_finite=False)[0].T
        ),
        "numpy.linalg.cholesky(a)": numpy.linalg.cholesky,
    }
    print(f"NumPy {numpy.__version__}, SciPy {scipy.__version__}, n = {n}")
    for name, call in calls.items():
        seconds = []
        for _ in range(2):
            copy = a.copy("F")
            start = time.perf_counter()
            lower = call(copy)
            seconds.append(time.perf_counter() - start)
            if not (numpy.allclose(lower[-1], 1) and numpy.allclose(lower.diagonal(), 1)):
                raise SystemExit(f"{name} gave a wrong factor")
        print(f"{name}: {seconds[1]:.3f} s, and the first time {seconds[0]:.3f} s")


main()
