"""A KernelMatrix in PyTorch: its gradient is summed block by block, in the backward pass."""

import copy
import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.utils.checkpoint import checkpoint

from .._backends.base import Array, Arrays
from .._kernel.evaluator import Evaluator
from .._kernel.factor import KernelFactor
from .._kernel.rules import Gradient, Solve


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


@dataclasses.dataclass(frozen=True)
class _Function:
    """The user's function. It is given its `count` parameters, and finds any other inputs itself."""

    kernel: Callable[..., Array]
    count: int

    def __call__(self, a: Array, b: Array, *inputs: Any) -> Array:
        return self.kernel(a, b, *inputs[: self.count])


@dataclasses.dataclass(frozen=True)
class TorchEvaluator(Evaluator):
    # Facts that `probe` finds: whether the blocks' graphs lead into one that was there before.
    found: dict[str, bool] = dataclasses.field(default_factory=dict)

    @staticmethod
    def flatten(
        kernel: Callable[..., Array], params: Arrays
    ) -> tuple[Callable[..., Array], Arrays]:
        return _Function(kernel, len(params)), params

    def probe(self, x: Array, params: Arrays) -> tuple[Array, Arrays]:
        """Also finds the leaves that the function reaches by itself, such as a module's parameters."""
        given = (x[: self.size], x[: self.size], *params)
        a, b, *own = (
            _as_leaf(v, torch.is_grad_enabled() and getattr(v, "requires_grad", False))
            for v in given
        )
        first_new = torch.autograd._get_sequence_nr()
        values = self.evaluate(a, b, tuple(own))
        nodes = sorted(_walk(values), key=id) if values.requires_grad else []
        leaves = [node.variable for node in nodes if hasattr(node, "variable")]
        self.found["shares_graph"] = any(node._sequence_nr() < first_new for node in nodes)
        hidden = [leaf for leaf in leaves if not any(leaf is v for v in (a, b, *own))]
        return values.detach().new_empty(0), tuple(hidden)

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
        assert isinstance(self.function, _Function)
        given = 2 + self.function.count
        sums = [torch.zeros_like(v) if wanted else None for v, wanted in zip(inputs, needed)]
        inputs = tuple(v if i >= given else _as_leaf(v, False) for i, v in enumerate(inputs))
        weigh = self.weigher(gradient)
        for block in self.blocks("gradient"):
            rows = slice(block.row + block.shared_rows, block.row + self.size)
            cols = slice(block.col + block.shared_cols, block.col + self.size)
            own = (
                None if inverse is None else self.storage.read(inverse, block, self.size, inputs[0])
            )
            weights = weigh(own, lambda m: m[rows], lambda m: m[cols])
            if block.row == block.col:
                (weights.triu_ if block.upper else weights.tril_)().diagonal().div_(2)
            arguments = list(self.arguments_of(block, inputs))
            arguments[: given + 1] = map(_as_leaf, arguments[: given + 1], (needed[0], *needed))
            targets = [
                (v, total)
                for v, total in zip(arguments, self._parts(block, sums))
                if total is not None
            ]
            with torch.enable_grad():
                values = self.own_part(block, *arguments)
            if values.requires_grad:
                keeps = self.found["shares_graph"]
                grads = torch.autograd.grad(
                    values, [v for v, _ in targets], weights, retain_graph=keeps, allow_unused=True
                )
                for (_, total), grad in zip(targets, grads):
                    if grad is not None:
                        total += grad
            del values, weights
        return tuple(sums)

    def _parts(self, block: Any, sums: Sequence[Array]) -> Arrays:
        """The part of each sum that goes with each of the block's arguments."""
        x, noise, *params = sums
        rows, cols = (slice(start, start + self.size) for start in block[:2])
        return *(
            None if s is None else s[at] for s, at in ((x, rows), (x, cols), (noise, rows))
        ), *params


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
        return (
            None,
            None,
            grad_b,
            *evaluator.pull_back(gradient, entries if inverts else None, factor.inputs(), needed),
        )
