"""The back end for JAX's arrays."""

import contextlib
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import jax
import jax.numpy as jnp

from .. import _settings, _warnings
from .._backends.base import Array, Arrays, Backend, Options, ResultSpec, Suspects, Step
from .._backends.numpy import common_dtype
from .._operations.base import Operation
from . import _xla
from ._primitive import Call, bind

if TYPE_CHECKING:
    from .._kernel.evaluator import Evaluator

# The current settings. JAX's caches are keyed by them, since they are compiled into a function.
_traced_settings = jax.make_user_context(default_value="")
_thread = threading.local()


def set_traced_settings(settings: str) -> None:
    """Makes `settings` this thread's value in the key of JAX's caches."""
    entered = vars(_thread).setdefault("entered", contextlib.ExitStack())
    entered.close()
    if settings:
        entered.enter_context(_traced_settings(settings))


set_traced_settings(_settings.thread.settings)


def device_of(a: Array) -> Any:
    """Returns an array's device. One that is being traced is taken to be on the default device."""
    if not isinstance(a, jax.core.Tracer):
        return next(iter(a.devices()))
    chosen = jax.config.jax_default_device
    return jax.devices(chosen)[0] if chosen is None or isinstance(chosen, str) else chosen


class JAX(Backend):
    xp = jnp
    waits_for_info = False

    def current_settings(self) -> str:
        return str(_traced_settings.value)

    def convert(self, *values: Any) -> Arrays:
        arrays = [v if isinstance(v, jax.Array) else jnp.asarray(v) for v in values]
        dtype = common_dtype(jnp, arrays)
        return tuple([a if a.dtype == dtype else a.astype(dtype) for a in arrays])

    def run(self, name: str, inputs: Arrays, specs: Sequence[ResultSpec], **options: Any) -> Arrays:
        return _xla.call(name, inputs, specs, options, self.settings)

    def apply(self, operation: Operation, arrays: Arrays, options: Options) -> Arrays:
        return tuple(bind(Call(operation, tuple(options.items()), JAX, self.settings), *arrays))

    def check_info(self, info: Array, what: str, cause: Suspects | str) -> None:
        """Does nothing: in JAX, a failure gives NaN."""

    def is_on_gpu(self, a: Array) -> bool:
        return bool(device_of(a).platform == "gpu")

    def evaluator(self) -> "type[Evaluator]":
        from ._kernel import JaxEvaluator

        return JaxEvaluator

    def may_overwrite(self, a: Array, *others: Array) -> bool:
        return False

    def nan_where(self, bad: Array, result: Array) -> Array:
        return jnp.where(bad[..., None, None], jnp.nan, result)

    def report_jitter(self, nuggets: Array) -> None:
        warn = _warnings.at_caller()
        largest = nuggets.max(initial=0)
        jax.debug.callback(lambda known: _warnings.warn_of_jitter(warn, float(known)), largest)

    def while_loop(self, condition: Step, step: Step, state: Arrays) -> Arrays:
        return tuple(jax.lax.while_loop(condition, step, state))

    def with_column(self, a: Array, index: Array, column: Array) -> Array:
        return a.at[..., index].set(column)

    def tril(self, a: Array, offset: int = 0) -> Array:
        # jnp.tril refuses explicit shardings in JAX 0.8.
        return jnp.where(jnp.tri(*a.shape[-2:], offset, dtype=bool), a, 0)

    def stop_gradient(self, a: Array) -> Array:
        return jax.lax.stop_gradient(a)

    def matmul(self, a: Array, b: Array) -> Array:
        if not _settings.is_tf32_forced():
            return jnp.matmul(a, b, precision="highest")
        # JAX cannot transpose a complex product that is wider than it allows, so take real ones.
        if self.is_complex(a):
            real = self.matmul(a.real, b.real) - self.matmul(a.imag, b.imag)
            return jax.lax.complex(real, self.matmul(a.real, b.imag) + self.matmul(a.imag, b.real))
        with jax.enable_x64(True):
            return super().matmul(a, b)

    def fuses(self) -> bool:
        return True

    def may_use_tf32(self, like: Array) -> bool:
        return True
