#!/usr/bin/env python3
"""Usage: scripts/accuracy.py FILE.json...

Holds tile's factors in bench_potrf's output to the errors of LAPACK and cuSOLVER on the same
matrix, and those that promise it to LAPACK's bound on each entry. Prints each that is over a limit,
and fails if there is one or if nothing could be compared.
"""

import json
import sys
from pathlib import Path
from typing import Any

Row = dict[str, Any]

# How many times the larger of the peers' errors is allowed, and how many roundoffs always are.
LIMITS = {"error": (1.5, 16.0), "error_norm": (3.0, 0.0)}
PEERS = ("lapacke", "cusolver")


def problem(row: Row) -> str:
    return " ".join(f"{key}={row[key]}" for key in ("input", "precision", "n", "uplo"))


def errors_and_limits(ours: Row, rows: list[Row]) -> list[tuple[str, float, float]]:
    # The benchmark itself holds a factor to its tolerance.
    if "TILE_TOLERANCE" in ours["ran"]:
        return []
    peers = [row for row in rows if row["impl"] in PEERS and problem(row) == problem(ours)]
    is_bounded = "TILE_MATH=auto" in ours["variant"] and ours["entrywise_error"] is not None
    return [("entrywise_error", ours["entrywise_error"], ours["n"] + 1)] * is_bounded + [
        (measure, ours[measure], max(floor, times * max(theirs)))
        for measure, (times, floor) in LIMITS.items()
        if ours.get(measure) is not None
        and (theirs := [row[measure] for row in peers if row.get(measure) is not None])
    ]


def main() -> None:
    lines = [line for name in sys.argv[1:] for line in Path(name).read_text().splitlines()]
    rows = [row for row in map(json.loads, lines) if row["routine"] == "potrf"]
    compared = failures = 0
    for ours in (row for row in rows if row["impl"] == "tile"):
        errors = errors_and_limits(ours, rows)
        faults = [
            f"{measure} is {error:.1f}, over {limit:.1f}"
            for measure, error, limit in errors
            if error > limit
        ]
        for fault in faults if ours["right"] else ["the result is wrong"]:
            print(f"{problem(ours)} [{ours['variant']}]: {fault}")
            failures += 1
        compared += len(errors)
    print(f"{failures} failures, with {compared} errors compared")
    sys.exit(1 if failures or not compared else 0)


if __name__ == "__main__":
    main()
