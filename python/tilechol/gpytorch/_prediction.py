"""Predictions from one exact factor, which is kept until the model is trained again."""

from typing import Any

import gpytorch
import torch
from gpytorch.models.exact_prediction_strategies import DefaultPredictionStrategy
from linear_operator import to_linear_operator
from linear_operator.operators import LinearOperator, ZeroLinearOperator

from .. import _tuning
from .._backends.base import Array, Arrays
from .._factor import Factor
from ..torch._kernel import map_rows
from ._operators import DenseOperator, KernelOperator


def _conditioned(prior: Any, cross: Array, factor: Factor[Any]) -> Array:
    """Returns prior - cross A^-1 cross^T."""
    z = factor.whiten(cross.mT)
    return prior.to_dense() - z.mT @ z


class _Posterior(LinearOperator):  # type: ignore[misc,unused-ignore]
    """prior - cross A^-1 cross^T for many new points, whose variances go by blocks."""

    def __init__(self, prior: Any, cross: Any, *, factor: Factor[Any]) -> None:
        super().__init__(prior, cross, factor=factor)
        self.prior, self.cross, self.factor = prior, cross, factor

    def _size(self) -> Any:
        return self.prior.shape

    def _transpose_nonbatch(self) -> Any:
        return self

    def _matmul(self, rhs: Array) -> Array:
        return self.prior._matmul(rhs) - self.cross._matmul(
            self.factor.solve(self.cross._t_matmul(rhs))
        )

    def to_dense(self) -> Array:
        return _conditioned(self.prior, self.cross.to_dense(), self.factor)

    def _diagonal(self) -> Array:
        def explained(rows: Array) -> Arrays:
            return (self.factor.whiten(self.cross[rows].to_dense().mT).square().sum(-2),)

        places = torch.arange(self.shape[-1], device=self.device)
        return self.prior.diagonal() - map_rows(explained, places, _tuning.PREDICTED_POINTS)[0]


class ExactPrediction(DefaultPredictionStrategy):  # type: ignore[misc,unused-ignore]
    _kept: tuple[Factor[Any], Array] | None = None

    def _factor_and_weights(self) -> tuple[Factor[Any], Array]:
        """As GPyTorch's own caches are, these are constants unless `detach_test_caches` is off."""
        is_constant = gpytorch.settings.detach_test_caches.on()
        if is_constant and self._kept:
            return self._kept
        with torch.inference_mode(False), torch.set_grad_enabled(not is_constant):
            observed = self.likelihood(self.train_prior_dist, self.train_inputs)
            covariance = observed.lazy_covariance_matrix.evaluate_kernel()
            if not isinstance(covariance, KernelOperator):
                covariance = DenseOperator(covariance.to_dense())
            factor = (covariance.detach() if is_constant else covariance).factor()
            found = factor, factor.solve((self.train_labels - observed.loc)[..., None])
        self._kept = found if is_constant else None
        return found

    def exact_prediction(
        self, test_mean: Array, test_test_covar: Any, test_train_covar: Any
    ) -> Arrays:
        if gpytorch.settings.observation_nan_policy.value() != "ignore":
            with (
                gpytorch.settings.fast_computations(False, False, False),
                gpytorch.settings.fast_pred_var(False),
            ):
                return tuple(super().exact_prediction(test_mean, test_test_covar, test_train_covar))
        factor, weights = self._factor_and_weights()
        is_constant, prior = gpytorch.settings.detach_test_caches.on(), test_test_covar
        is_many = (
            isinstance(test_train_covar, KernelOperator)
            and len(test_mean) > _tuning.PREDICTED_POINTS
        )
        by_blocks = is_many and is_constant and weights.ndim == 2
        cross = test_train_covar.as_cross() if by_blocks else test_train_covar.to_dense()
        mean = (cross._matmul(weights) if by_blocks else cross @ weights)[..., 0] + test_mean
        if gpytorch.settings.skip_posterior_variances.on():
            return mean, ZeroLinearOperator(*prior.shape)
        if by_blocks:
            return mean, _Posterior(to_linear_operator(prior), cross, factor=factor)
        if is_constant:
            return mean, to_linear_operator(_conditioned(prior, cross, factor))
        # A solve's gradient by the kernel has a low rank, where that of `whiten` is dense.
        return mean, to_linear_operator(prior.to_dense() - cross @ factor.solve(cross.mT))

    def get_fantasy_strategy(
        self,
        inputs: Any,
        targets: Array,
        full_inputs: Any,
        full_targets: Array,
        full_output: Any,
        **keywords: Any,
    ) -> Any:
        """The new model factors its whole covariance when it first predicts."""
        return ExactPrediction(
            full_inputs,
            full_output,
            full_targets,
            self.likelihood.get_fantasy_likelihood(**keywords),
        )
