"""Hu's hierarchical Bayesian covariance matrix estimator (HBCME), as printed and on factor residuals."""

from typing import Literal

import numpy as np

from .base import CovarianceEstimator, Diagnostics
from .duplicates import DistinctAssets
from .hbcme_solver import HBCMEFit, fit_hbcme
from .moments import rescaled, spectrum, standardise
from .options import NonNegative, Positive
from .sample import rows_for_full_rank

Form = Literal["basic", "extended"]

# With more assets than this, and than rows, the basic form keeps the sample's eigenvectors.
_MOST_DENSE_ASSETS = 1000


def _figures(fit: HBCMEFit) -> Diagnostics:
    """The prior's standard deviation stands in for a, which can be infinite."""
    return {("prior_spread", ""): float(fit.a**-0.5 / fit.b.mean()), ("log_evidence", ""): fit.log_evidence}


class HBCME(CovarianceEstimator):
    """The most probable C under the prior c_ij ~ N(b_i delta_ij, 1 / a), with a and b set by the evidence.

    Hu (2003), chapter 7. The prior crushes a market factor, so for returns use `FactorHBCME`.

    Parameters
    ----------
    form : "basic" has one b, and "extended" one for each asset.
    prior_samples : rows' worth of diag(b) added to the data. 0 is the thesis's estimator, which needs clearly
        more rows than assets.

    Attributes
    ----------
    a_ : the prior's precision, which is infinite where the data agree with the prior.
    b_ : (p,) the prior mean of each variance.
    log_evidence_ : equation 7-22.
    """

    def __init__(self, *, form: Form = "basic", prior_samples: NonNegative = 0.0) -> None:
        self.form = form
        self.prior_samples = prior_samples

    def check_shape(self, n_rows: int, n_assets: int) -> None:
        super().check_shape(n_rows, n_assets)
        if not self.prior_samples:
            self._require_rows(
                n_rows,
                rows_for_full_rank(n_assets),
                f" for {n_assets} assets (with fewer the sample is singular, or nearly so)",
                f", or set prior_samples, for example to {n_assets / 2:g}",
            )

    def _estimate(self, returns: np.ndarray, sectors: np.ndarray | None) -> np.ndarray:
        distinct = DistinctAssets.of(returns, self.diagnostics_)
        centred = distinct.returns - distinct.returns.mean(axis=0)
        fit = fit_hbcme(centred, extended=self.form == "extended", prior_samples=self.prior_samples)
        self.a_, self.b_, self.log_evidence_ = fit.a, fit.b[distinct.groups], fit.log_evidence
        self.diagnostics_ |= _figures(fit)
        return distinct.expand(fit.covariance)


def principal_factors(standard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The principal components above the noise edge, and at least one: eigenvalues and eigenvectors."""
    n_rows, n_assets = standard.shape
    values, vectors = spectrum(standard, n_rows - 1)
    edge = (1 - values[-1] / n_assets) * (1 + np.sqrt(n_assets / n_rows)) ** 2
    # With a handful of assets every component can pass, which would leave no residuals.
    count = max(min(np.count_nonzero(values > edge), len(values) // 2), 1)
    return values[-count:], vectors[:, -count:]


class FactorHBCME(CovarianceEstimator):
    """Principal components, plus HBCME of the correlation of what they leave.

    Parameters
    ----------
    form : as in `HBCME`.
    prior_samples : as in `HBCME`. The default is half the number of assets.

    Attributes
    ----------
    n_factors_ : how many components were taken out.
    a_, b_, log_evidence_ : as in `HBCME`, for the standardised residuals.
    """

    def __init__(self, *, form: Form = "basic", prior_samples: Positive | None = None) -> None:
        self.form = form
        self.prior_samples = prior_samples

    def _estimate(self, returns: np.ndarray, sectors: np.ndarray | None) -> np.ndarray:
        distinct = DistinctAssets.of(returns, self.diagnostics_)
        standard, volatilities = standardise(distinct.returns)
        n_rows, n_assets = standard.shape
        values, vectors = principal_factors(standard)
        residuals, residual_volatilities = standardise(standard - standard @ vectors @ vectors.T)
        low_rank = self.form == "basic" and n_assets > max(n_rows, _MOST_DENSE_ASSETS)
        fit = fit_hbcme(
            residuals if n_assets > 1 else standard,
            extended=self.form == "extended",
            prior_samples=self.prior_samples or n_assets / 2,
            low_rank=low_rank,
        )
        if low_rank and np.isfinite(fit.a):
            self.diagnostics_["repair", "sample eigenvectors kept, as there are many assets"] = 1.0
        self.a_, self.b_, self.log_evidence_ = fit.a, fit.b[distinct.groups], fit.log_evidence
        self.n_factors_ = len(values)
        self.diagnostics_ |= {("factors", ""): float(len(values)), **_figures(fit)}
        loadings = vectors * np.sqrt(values) * volatilities[:, None]
        covariance = rescaled(fit.covariance, residual_volatilities * volatilities)
        covariance += loadings @ loadings.T
        return distinct.expand(covariance)
