"""Loads CUDA 13's libraries from NVIDIA's wheels, which are not on the loader's path."""

import ctypes
import os
import sys
from pathlib import Path


def _load(name: str) -> None:
    try:
        ctypes.CDLL(name, os.RTLD_NOLOAD)  # a framework's copy is shared
    except OSError:
        paths = (Path(folder, "nvidia/cu13/lib", name) for folder in sys.path)
        if path := next(filter(os.path.exists, paths), None):
            ctypes.CDLL(str(path))


# By exact name, since a framework may hold CUDA 12's beside them.
for _name in ("libcudart.so.13", "libcublasLt.so.13", "libcublas.so.13"):
    _load(_name)
