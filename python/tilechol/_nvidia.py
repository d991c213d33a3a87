"""Loads CUDA's libraries from NVIDIA's wheels, which are not on the loader's path.

A process gets one copy of each. If the native module loaded an older one from the toolkit that it
was built with, a framework that is imported later would miss the symbols of its own.
"""

import ctypes
import os
import sys
from pathlib import Path

# Each library, and its folder in the wheels of CUDA 12. Later wheels share one.
_LIBRARIES = {"cudart": "cuda_runtime", "cublasLt": "cublas", "cublas": "cublas"}


def load(major: int) -> None:
    for library, folder in _LIBRARIES.items():
        name = f"lib{library}.so.{major}"
        try:
            ctypes.CDLL(name, os.RTLD_NOLOAD)  # a framework's copy is shared
        except OSError:
            folder = folder if major == 12 else f"cu{major}"
            paths = (Path(root, "nvidia", folder, "lib", name) for root in sys.path)
            if path := next(filter(os.path.exists, paths), None):
                ctypes.CDLL(str(path))


# The build writes this file. It is empty in a build without CUDA.
if _major := Path(__file__).with_name("cuda_version").read_text():
    load(int(_major))
