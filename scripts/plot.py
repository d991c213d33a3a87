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

# Each curve's label, colour, marker and line.
GAINS = ("tile, Wishart or Matérn in 8 dimensions", "#d55e00", "o", "-")
DECAYS = ("tile, a covariance that decays fast", "#0072b2", "o", "-")
CUSOLVER = ("cuSOLVER", "#009e73", "s", "--")


def draw_rates(axes: Axes, rows: list[Row], title: str) -> None:
    """Draws tile's lowest rate on each kind of matrix, and cuSOLVER's highest."""
    curves: dict[tuple[str, ...], dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for row in rows:
        curve = (
            CUSOLVER if row["impl"] != "tile" else DECAYS if row["input"] == "decaying" else GAINS
        )
        curves[curve][row["n"]].append(row["gflops"] / 1000)
    for curve in (GAINS, DECAYS, CUSOLVER):
        label, colour, marker, line = curve
        orders = sorted(curves[curve])
        rates = [(max if curve is CUSOLVER else min)(curves[curve][n]) for n in orders]
        axes.plot(orders, rates, color=colour, marker=marker, linestyle=line, label=label)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:.0f}")
    axes.set(title=title, xlabel="n")
    axes.grid(alpha=0.3)


def plot_rates(sources: list[Path]) -> None:
    rows = [json.loads(line) for path in sources for line in path.read_text().splitlines()]
    rows = [row for row in rows if row["right"]]
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4.4), sharey=True, layout="tight")
    draw_rates(left, [row for row in rows if row["precision"] == "d"], "double precision")
    draw_rates(right, [row for row in rows if row["precision"] == "s"], "single precision")
    left.set(ylabel="TFLOP/s", ylim=0)
    left.legend()
    figure.suptitle(f"potrf with default settings, on an array on an {rows[0]['card']}")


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
