"""The public functions for settings, and for asking what tile runs on.

A call carries the settings of the `with` blocks around it as one string, and so does its gradient.
"""

import inspect
import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import ContextDecorator
from contextvars import ContextVar
from typing import Any, Literal, TypeAlias, TypedDict, TypeVar, Unpack

from . import _native


class Keywords(TypedDict, total=False):
    """The keywords of `settings` and `configure`. Each also takes its TILE_ variable's text."""

    devices: str | int | Sequence[int | str] | None
    min_n: int | str | None
    fallback: bool | int | str | None
    device_memory: int | str | None
    math: Literal["auto", "native", "emulated", "auto-always", "emulated-always"] | None
    tolerance: float | str | None
    nb: int | str | None
    sync: Literal["auto", "spin", "yield", "block"] | None
    peer_copies: bool | int | str | None
    portable: bool | int | str | None
    verbose: bool | int | str | None
    trace: str | os.PathLike[str] | None


_Function = TypeVar("_Function", bound=Callable[..., Any])
_Blocks: TypeAlias = tuple["settings", ...]

# The open blocks of this thread or asyncio task, outermost first.
_blocks: ContextVar[_Blocks] = ContextVar("tilechol.settings", default=())


class _Thread(threading.local):
    """This thread's open blocks, for jit and torch.compile, which cannot follow asyncio tasks."""

    def __init__(self) -> None:
        self.blocks: _Blocks = ()
        self.settings = ""


thread = _Thread()
# Back ends add to these: functions to call when a thread's settings change, and in `release`.
listeners: list[Callable[[str], None]] = []
on_release: list[Callable[[], None]] = []
_configured: dict[str, str] = {}
_configuring = threading.Lock()


def _encode(values: Mapping[str, object]) -> str:
    """Checks settings, and returns them as names and values that each end in a NUL."""
    parts = []
    for keyword, value in values.items():
        items = value if isinstance(value, list | tuple) else [value]
        parts += [f"TILE_{keyword.upper()}", ",".join(map(str, items))]
    if any("\0" in part for part in parts):
        raise ValueError("a setting cannot hold a NUL character")
    encoded = "".join(part + "\0" for part in parts)
    _native.check(encoded)
    return encoded


def _joined(blocks: _Blocks) -> str:
    return "".join([block._encoded for block in blocks])


def current() -> str:
    """Returns the encoded settings of the blocks that the caller is in."""
    return _joined(_blocks.get())


def _change(change: Callable[[_Blocks], _Blocks]) -> None:
    _blocks.set(change(_blocks.get()))
    thread.blocks = change(thread.blocks)
    thread.settings = _joined(thread.blocks)
    for listener in listeners:
        listener(thread.settings)


class settings(ContextDecorator):
    """A `with` block whose settings govern the calls made inside it, and their backward passes.

    Each keyword is a TILE_ variable's name in lower case. An unknown name or a bad value is a
    ValueError. Other threads are not affected.

    Args:
        devices: "host", or the GPUs for host arrays and for a KernelMatrix that one cannot hold.
        min_n: The order below which a host array stays on the host.
        fallback: Whether the host may stand in for a GPU.
        device_memory: A cap for each device, in bytes or as in "8G".
        math: "auto" takes the tensor cores where that keeps LAPACK's error bound, "native" never
            does, and "emulated" uses INT8 with no check.
        tolerance: With math="emulated", the scaled error that will do for a factor.
        nb: The tile size.
        sync: How a thread waits for the devices.
        peer_copies: Whether devices may copy to each other directly.
        portable: Whether Hopper runs the other cards' kernels, for tests.
        verbose: Whether to print a line for each call.
        trace: A file to write a timeline to.
    """

    _is_unused = False

    def __init__(self, **values: Unpack[Keywords]) -> None:
        self._encoded = _encode({name: v for name, v in values.items() if v is not None})
        self._is_unused = True

    def __enter__(self) -> None:
        self._is_unused = False
        _change(lambda blocks: (*blocks, self))

    def __exit__(self, *error: object) -> None:
        _change(self._removed_from)

    def _removed_from(self, blocks: _Blocks) -> _Blocks:
        # Generators and tasks may leave their blocks in any order.
        last = max((i for i, block in enumerate(blocks) if block is self), default=len(blocks))
        return blocks[:last] + blocks[last + 1 :]

    def __call__(self, function: _Function) -> _Function:
        """Decorates a function, so that each call of it runs in this block."""
        self._is_unused = False
        return super().__call__(function)

    def __del__(self) -> None:
        if self._is_unused:
            advice = "use it in a `with` statement, or call tilechol.configure() for the process"
            warnings.warn(f"tilechol.settings() had no effect: {advice}", RuntimeWarning, 2)


def configure(**values: Unpack[Keywords]) -> None:
    """Changes settings for the whole process, beneath any `settings` block.

    The keywords are those of `settings`. A value of None restores that setting's default.
    """
    changes = {name: _encode({name: "" if v is None else v}) for name, v in values.items()}
    given: Mapping[str, object] = values
    with _configuring:
        for name, encoded in changes.items():
            _configured[name] = "" if given[name] is None else encoded
        _native.configure("".join(_configured.values()))


# help() and completion in a notebook show each keyword, in place of **values.
settings.__signature__ = configure.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=..., annotation=kind)
        for name, kind in Keywords.__annotations__.items()
    ]
)


def is_tf32_forced() -> bool:
    """Whether the environment makes cuBLAS use TF32 even where it is asked for single precision."""
    return os.environ.get("NVIDIA_TF32_OVERRIDE", "0") != "0"


def devices() -> list[str]:
    """Returns the names of the devices that take host arrays. With none, the host does the work."""
    return _native.devices(current())


def last_run() -> str:
    """Returns a line that says where and how this thread's latest routine ran."""
    return _native.last_run()


def release() -> None:
    """Frees the device memory, streams and threads that are kept between calls."""
    _native.release()
    for free in on_release:
        free()
