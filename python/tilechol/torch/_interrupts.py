"""Ctrl-C in a backward pass on a GPU.

PyTorch runs that on a thread of its own. Python raises KeyboardInterrupt only on the main thread,
which is asleep until the pass is over.
"""

import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator

from .. import _native


def _main_thread_waits_for_this_one() -> bool:
    main = threading.main_thread().ident or 0
    if threading.get_ident() == main:
        return False
    return sys._current_frames()[main].f_code.co_name == "_engine_run_backward"


@contextlib.contextmanager
def interruptible() -> Iterator[Callable[[], None]]:
    """Gives a function that raises KeyboardInterrupt after Ctrl-C, in the main thread's stead."""
    is_usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    holds = is_usual and _main_thread_waits_for_this_one() and _native.hold_interrupts()

    def check() -> None:
        if holds and _native.is_interrupted():
            raise KeyboardInterrupt

    try:
        yield check
    finally:
        came = holds and _native.release_interrupts()
    if came:
        raise KeyboardInterrupt
