#!/usr/bin/env python3
"""Draws the pictures in docs/ from bench_potrf's JSON and from a TILE_TRACE file."""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.patches import Patch

Row = dict[str, Any]

STYLES = {
    "tile, emulated": ("#d55e00", "o", "-"),
    "tile": ("#0072b2", "o", "-"),
    "gemm": ("#999999", "", ":"),
    "cusolver": ("#009e73", "s", "--"),
    "cusolver-pinned": ("#009e73", "^", "--"),
    "cusolver-copy": ("#cc79a7", "v", "--"),
    "lapacke": ("#000000", "x", "--"),
}


def draw_rates(axes: Axes, rows: list[Row], title: str) -> None:
    curves: dict[str, dict[int, float]] = defaultdict(dict)
    for row in rows:
        name = row["impl"] + (", emulated" if "MATH=emulated" in row.get("variant", "") else "")
        rate = row["gflops"] / 1000
        curves[name][row["n"]] = min(rate, curves[name].get(row["n"], rate))
    for name, (colour, marker, line) in STYLES.items():
        if name in curves:
            orders, rates = zip(*sorted(curves[name].items()))
            axes.plot(orders, rates, color=colour, marker=marker, linestyle=line, label=name)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:.0f}")
    axes.set(title=title, xlabel="n")
    axes.grid(alpha=0.3)
    axes.legend()


def plot_rates(sources: list[Path]) -> None:
    rows = [json.loads(line) for path in sources for line in path.read_text().splitlines()]
    rows = [row for row in rows if row["right"] and row["precision"] + row["uplo"] == "dL"]
    rows = [row for row in rows if "TILE_TOLERANCE" not in row["ran"]]
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.4), sharey=True, layout="tight")
    draw_rates(left, [row for row in rows if row["memory"] == "device"], "array on the GPU")
    draw_rates(right, [row for row in rows if row["memory"] != "device"], "array on the host")
    left.set(ylabel="TFLOP/s", ylim=0)
    figure.suptitle(f"dpotrf on an {rows[0]['card']}, on the slower of Matérn and Wishart matrices")


def plot_timeline(source: Path) -> None:
    events = json.loads(source.read_text())["traceEvents"]
    devices = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    names = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
    last_call = max(i for i, event in enumerate(events) if event["ph"] == "M") + 1
    spans = events[last_call:]
    start = min(span["ts"] for span in spans)
    rows = sorted(names)
    colours = {name: f"C{i}" for i, name in enumerate(sorted({span["name"] for span in spans}))}
    _, axes = plt.subplots(figsize=(11, 1.3 + 0.3 * len(rows)), layout="tight")
    axes.barh(
        [rows.index((span["pid"], span["tid"])) for span in spans],
        [span["dur"] / 1000 for span in spans],
        left=[(span["ts"] - start) / 1000 for span in spans],
        color=[colours[span["name"]] for span in spans],
        edgecolor="white",
        linewidth=0.2,
    )
    axes.set_yticks(range(len(rows)), [f"{devices[row[0]]}: {names[row]}" for row in rows])
    axes.invert_yaxis()
    axes.set_xlabel("ms")
    patches = [Patch(color=colour, label=name) for name, colour in colours.items()]
    axes.legend(handles=patches, ncols=7, loc="lower center", bbox_to_anchor=(0.5, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["rates", "timeline"])
    parser.add_argument("picture", type=Path)
    parser.add_argument("sources", type=Path, nargs="+")
    arguments = parser.parse_args()
    if arguments.kind == "rates":
        plot_rates(arguments.sources)
    else:
        plot_timeline(arguments.sources[-1])
    plt.savefig(arguments.picture, dpi=110)


if __name__ == "__main__":
    main()
