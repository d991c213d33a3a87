#!/usr/bin/env python3
"""Usage: test_layers.py BUILD_DIRECTORY. Holds the code to the table in docs/internals/architecture.md."""

import graphlib
import re
import subprocess
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(sys.argv.pop(1)).resolve()

KERNELS = r"KERNEL_\w+|tl_submit\w*|tl_launch\w*|tl_host_run"
QUEUES = r"QUEUE_\w+|queue_id|tl_submit\w*|tl_bulk"
ARITHMETIC = r"arithmetic|moduli|\w*(emulat|tf32|TF32|residue|MATH_)\w*"
ROUTINES = r"tl_\w+_algorithm|tl_potr[fs]|BATCH_(POTR[FSI]|TRSM|LOGDET)"
CUDA_AND_MPI = r"(cuda|cublas|nccl)[A-Z]\w*|MPI_\w+"

# For each folder: the others whose headers it may include, and the names that it must not use.
LAYERS = {
    "python": ("", KERNELS + r"|tl_\w+"),
    "src/interfaces": ("api driver core", KERNELS),
    "src/api": ("distributed driver runtime host core", f"{KERNELS}|{QUEUES}|worker"),
    "src/driver": ("algorithms blas matrix runtime core", f"{ROUTINES}|KERNEL_\\w+"),
    "src/distributed": ("algorithms blas matrix runtime host core", ARITHMETIC),
    "src/algorithms": (
        "blas host core",
        f"{QUEUES}|{ARITHMETIC}|card|tuning|spoiled|reloading|serial",
    ),
    "src/blas": ("matrix host core", r"tl_\w+_algorithm|tl_potr[fs]|card(?!,)|major"),
    "src/matrix": ("runtime host core", ROUTINES),
    "src/runtime": ("host core", f"{ROUTINES}|matrix"),
    "src/sim": ("host core", ROUTINES),
    "src/host": ("core", r"job|graph|worker"),
    "src/core": ("", r"job|graph|worker"),
    "cuda/backend": ("kernels select core", r"job|matrix"),
    "cuda/kernels": ("device select core", r"tuning|tl_select_\w+"),
    "cuda/device": ("kernels", r"task|KERNEL_\w+"),
    "cuda/select": ("core", CUDA_AND_MPI),
}
FOLDERS = {Path(layer).name for layer in LAYERS} - {"python"}


def violations(layer, text):
    """What a file with this text may not have in this layer."""
    allowed, forbidden = LAYERS[layer]
    if layer.startswith("src") and layer not in ("src/interfaces", "src/api"):
        forbidden += "|" + CUDA_AND_MPI
    included = set(re.findall(r'#include ["<](?:\.\./)*(?:src/|cuda/)?(\w+)/', text)) & FOLDERS
    code = re.sub(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"', " ", text, flags=re.DOTALL)
    used = {found[0] for found in re.finditer(rf"\b({forbidden})\b", code)}
    return sorted(used | included - {Path(layer).name, *allowed.split()})


class Layers(unittest.TestCase):
    def test_every_folder_is_a_layer(self):
        folders = {f"src/{path.name}" for path in (ROOT / "src").iterdir()}
        self.assertEqual(folders - set(LAYERS), set())

    def test_no_file_knows_what_its_layer_must_not(self):
        for layer in LAYERS:
            sources = [p for p in (ROOT / layer).rglob("*") if re.match(r"\.(c|h$)", p.suffix)]
            self.assertTrue(sources, layer)
            for path in sources:
                with self.subTest(path=str(path.relative_to(ROOT))):
                    self.assertEqual(violations(layer, path.read_text(encoding="utf-8")), [])

    def test_a_violation_would_be_seen(self):
        text = '#include "driver/run.h"\nint q = QUEUE_BULK; /* spoiled */ cudaFree(p);'
        self.assertEqual(violations("src/algorithms", text), ["QUEUE_BULK", "cudaFree", "driver"])

    def test_no_files_call_each_other_in_a_loop(self):
        def output(*command):
            return subprocess.check_output(command, cwd=BUILD, text=True)

        targets = output("ninja", "-t", "targets", "all")
        objects = re.findall(r"^((?:bench/|testing/)?CMakeFiles.*\.o):", targets, re.MULTILINE)
        symbols = output("nm", "--print-file-name", "--portability", "--extern-only", *objects)
        rows = [line.split()[:3] for line in symbols.splitlines()]
        homes = {name: file for file, name, kind in rows if kind in "TDRB"}
        calls = graphlib.TopologicalSorter()
        for file, name, kind in rows:
            if kind == "U" and name in homes:
                calls.add(file, homes[name])
        self.assertIn("driver/driver.c", homes["tl_run"])
        calls.prepare()  # which raises an error that names the files of a loop


unittest.main()
