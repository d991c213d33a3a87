"""The command tile-run. It is apart from the package, whose import would load CUDA's libraries."""

import os
import signal
import sys


def main() -> None:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    program = os.path.join(os.path.dirname(__file__), "tilechol", "tile-run")
    os.execv(program, ["tile-run", *sys.argv[1:]])
