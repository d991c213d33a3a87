"""Settings, and what tile is running on."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from . import _native

Setting = str | int | os.PathLike[str] | Sequence[int | str]


@contextmanager
def settings(**values: Setting) -> Iterator[None]:
    """Changes tile's settings, for every thread, until the block ends.

    Each keyword is a TILE_ variable's name in lower case, as in `settings(devices=[0, 1],
    device_memory="8G")`.
    """
    with ExitStack() as restore:
        for keyword, value in values.items():
            name = f"TILE_{keyword.upper()}"
            restore.callback(_native.set, name, _native.get(name))
            items = value if isinstance(value, list | tuple) else [value]
            _native.set(name, ",".join(map(str, items)))
        yield


def devices() -> list[str]:
    """The names of the devices that take host arrays. With none, the host does the work."""
    return _native.devices()


def last_run() -> str:
    """Where and how this thread's latest routine ran."""
    return _native.last_run()


def release() -> None:
    """Gives back the device memory, streams and threads that are kept between calls."""
    _native.release()
