"""A KernelMatrix in PyTorch: its gradient is summed block by block, in the backward pass."""

import copy
import dataclasses
import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, Self

import torch
from torch.utils.checkpoint import checkpoint

from .._backends.base import Array, Arrays, Backend
from .._kernel.blocks import Block
from .._kernel.evaluator import Evaluator
from .._kernel.factor import KernelFactor
from .._kernel.matrix import KernelMatrix
from .._kernel.rules import Gradient, Solve
from ._backend import is_transformed
from ._interrupts import interruptible

_SAME = 1e-5  # two evaluations of a block may differ by this much, through rounding


def _as_leaf(value: Any, needed: bool) -> Any:
    return value.detach().requires_grad_(needed) if torch.is_tensor(value) else value


def _walk(output: Array) -> set[Any]:
    """Returns all the nodes of the graph behind `output`."""
    nodes, waiting = set(), [torch.autograd.graph.get_gradient_edge(output).node]
    while waiting:
        if (node := waiting.pop()) is not None and node not in nodes:
            nodes.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
    return nodes


def map_rows(function: Callable[[Array], Arrays], a: Array, size: int) -> Arrays:
    """As Evaluator's. A backward pass evaluates each piece again, so its graph is not kept."""
    if len(a) <= size:
        return function(a)
    if torch.is_grad_enabled():
        function = functools.partial(
            checkpoint, function, use_reentrant=False, preserve_rng_state=False
        )
    return tuple(map(torch.cat, zip(*map(function, a.split(size)))))


@dataclasses.dataclass
class _Function:
    """The user's function. It is given its `count` parameters, and finds any other inputs itself."""

    kernel: Callable[..., Array]
    count: int
    shares_graph: bool = False  # its graphs lead into one that was there before
    first_values: Array = None  # the first block's `_sample`

    def __call__(self, a: Array, b: Array, *inputs: Any) -> Array:
        return self.kernel(a, b, *inputs[: self.count])


def _sample(block: Array) -> Array:
    """Copies a few entries that are off the diagonal, and so have no noise."""
    return block.detach()[-1, :-1].clone()


@dataclasses.dataclass(frozen=True)
class TorchEvaluator(Evaluator):
    function: _Function

    @classmethod
    def bind(cls, backend: Backend, cov: KernelMatrix[Any]) -> tuple[Self, Arrays]:
        if is_transformed():
            raise NotImplementedError(
                "under torch.func or forward mode, pass a KernelMatrix's dense()"
            )
        self, inputs = super().bind(backend, cov)
        return self, inputs if torch.is_grad_enabled() else tuple(
            _as_leaf(v, False) for v in inputs
        )

    @staticmethod
    def flatten(
        kernel: Callable[..., Array], params: Arrays
    ) -> tuple[Callable[..., Array], Arrays]:
        return _Function(kernel, len(params)), params

    def probe(self, x: Array, params: Arrays) -> tuple[Self, Array, Arrays]:
        """Also finds the leaves that the function reaches by itself, such as a module's weights."""
        a, b, *own = (
            _as_leaf(v, torch.is_grad_enabled() and getattr(v, "requires_grad", False))
            for v in (x[: self.size], x[: self.size], *params)
        )
        first_new = torch.autograd._get_sequence_nr()
        values = self.evaluate(a, b, tuple(own))
        nodes = _walk(values) if values.requires_grad else set()
        self.function.shares_graph = any(node._sequence_nr() < first_new for node in nodes)
        self.function.first_values = _sample(values)
        leaves = [node.variable for node in nodes if hasattr(node, "variable")]
        hidden = [leaf for leaf in leaves if not any(leaf is v for v in (a, b, *own))]
        return self, values.detach().new_empty(0), tuple(hidden)

    def start(self, inputs: Arrays, jitter: float) -> Arrays:
        with torch.no_grad():
            return super().start(tuple(_as_leaf(v, False) for v in inputs), jitter)

    def apply(self, factor: KernelFactor[Any], rule: Solve, b: Array) -> Arrays:
        return tuple(_Apply.apply(factor, rule, b, *factor._inputs))

    def check_unchanged(self, inputs: Arrays, versions: Any = None) -> Any:
        now = [v._version for v in inputs if torch.is_tensor(v) and not v.is_inference()]
        if versions not in (None, now):
            raise RuntimeError(
                "the points, noise or parameters of a KernelMatrix have changed since it was factored"
            )
        return now

    def map_rows(self, function: Callable[[Array], Arrays], a: Array, size: int) -> Arrays:
        return map_rows(function, a, size)

    def pull_back(
        self, gradient: Gradient, inverse: Any, inputs: Arrays, needed: Sequence[bool]
    ) -> Arrays:
        """Returns the gradient by each input that needs one, from the gradient by the matrix."""
        sums = [torch.zeros_like(v) if wanted else None for v, wanted in zip(inputs, needed)]
        weigh, storage, again = self.weigher(gradient), self.storage, None
        with interruptible() as check_interrupt:
            for block in self.blocks("gradient"):
                check_interrupt()
                rows = operator.itemgetter(
                    slice(block.row + block.shared_rows, block.row + self.size)
                )
                cols = operator.itemgetter(
                    slice(block.col + block.shared_cols, block.col + self.size)
                )
                own = (
                    None if inverse is None else storage.read(inverse, block, self.size, inputs[0])
                )
                weights = weigh(own, rows, cols)
                if block.row == block.col:
                    (weights.triu_ if block.upper else weights.tril_)().diagonal().div_(2)
                values = self._add_gradients(block, weights, inputs, sums)
                again = _sample(values) if again is None else again
                del values, weights
        first = self.function.first_values
        if (again - first).norm() > _SAME * first.norm():
            raise RuntimeError(
                "the kernel function gives other values in the backward pass than it did before. "
                "It may be random, or use a variable that has changed since"
            )
        return tuple(sums)

    def _add_gradients(
        self, block: Block, weights: Array, inputs: Arrays, sums: Sequence[Array]
    ) -> Array:
        """Evaluates a block, sends its weights back to the sums, and returns it."""
        rows, cols = (slice(start, start + self.size) for start in block[:2])
        parts = [s if s is None else s[at] for s, at in zip((sums[0], *sums), (rows, cols, rows))]
        parts += sums[2:]
        arguments, given = list(self.arguments_of(block, inputs)), 3 + self.function.count
        arguments[:given] = (_as_leaf(v, s is not None) for v, s in zip(arguments[:given], parts))
        with torch.enable_grad():
            values = self.own_part(block, *arguments)
        if values.requires_grad:
            varied, totals = zip(*(pair for pair in zip(arguments, parts) if pair[1] is not None))
            keeps = self.function.shares_graph
            grads = torch.autograd.grad(values, varied, weights, keeps, allow_unused=True)
            for total, grad in zip(totals, grads):
                if grad is not None:
                    total += grad
        return values


class _Apply(torch.autograd.Function):  # type: ignore[misc,unused-ignore]
    @staticmethod
    def forward(ctx: Any, factor: KernelFactor[Any], rule: Solve, b: Array, *inputs: Any) -> Arrays:
        results, saved = rule.forward(factor._evaluator.storage, factor.entries(), b)
        ctx.factor, ctx.rule = factor, rule
        ctx.save_for_backward(saved)
        return results

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator,misc,unused-ignore]
    def backward(ctx: Any, *grads: Array) -> Arrays:
        factor, rule, needed = ctx.factor, ctx.rule, ctx.needs_input_grad[3:]
        # A graph outlives its backward pass, and must not keep the triangle into the next step.
        ctx.factor = copy.copy(factor)
        ctx.factor._entries = None
        inverts = rule.needs_inverse and any(needed)
        entries = factor.entries(take=inverts) if inverts or not rule.needs_inverse else None
        evaluator = factor._evaluator
        grad_b, gradient = rule.backward(
            evaluator.storage, entries, *ctx.saved_tensors, grads, any(needed)
        )
        if not any(needed):
            return None, None, grad_b, *(None for _ in needed)
        if inverts:
            evaluator.report("invert", 0.0)
            entries = evaluator.storage.potri(entries, grad_b)
        inverse = entries if inverts else None
        return None, None, grad_b, *evaluator.pull_back(gradient, inverse, factor.inputs(), needed)
