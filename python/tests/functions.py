"""Each differentiable function of a Hermitian matrix and columns, for both frameworks' tests."""

import tilechol
from tilechol import factor


def hermitian(a):
    """Finite differences move one entry at a time, and tilechol reads one triangle."""
    return (a + a.swapaxes(-1, -2).conj()) / 2


FUNCTIONS = {
    "cholesky": lambda a, b: tilechol.cholesky(a),
    "upper": lambda a, b: tilechol.cholesky(a, upper=True, jitter=1e-9),
    "solve": tilechol.solve,
    "logpdf": lambda a, b: tilechol.gaussian_logpdf(b[..., 0], a, mean=b[..., 1]),
    "logpdf_shared": lambda a, b: tilechol.gaussian_logpdf(b.swapaxes(-1, -2), a[..., None, :, :]),
    "factor_solve": lambda a, b: factor(a).solve(b),
    "factor_logpdf": lambda a, b: factor(a).logpdf(b[..., 0], mean=b[..., 1]),
    "overwrite": lambda a, b: tilechol.cholesky(a * 1, overwrite=True),
    "whiten": lambda a, b: factor(a).whiten(b),
    "whiten_adjoint": lambda a, b: factor(a).whiten(b, adjoint=True),
    "sample": lambda a, b: factor(a).sample(b),
    "gram": lambda a, b: tilechol.gram(factor(a).sample(b / 8)),
    "logdet": lambda a, b: factor(a).logdet(),
    "inverse": lambda a, b: factor(a).inverse(),
    "extend": lambda a, b: factor(a).extend(b / 9, a[..., :2, :2]).lower,
    "update": lambda a, b: factor(a).update(b).lower,
    "downdate": lambda a, b: factor(a).downdate(b / 9).lower,
}
