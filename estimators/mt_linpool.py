"""MT-LINPOOL: shrinkage toward several targets at once, each of which joins the pool as a class of draws."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ..core.errors import InputError
from .base import CovarianceEstimator
from .class_statistics import combine
from .duplicates import DistinctAssets
from .linpool import Identity, pool_of
from .moments import canonical_order
from .options import Seed
from .targets import NAMED_TARGETS, GivenTarget, Matrix, Target, TargetName, given_target

# Beyond this the draws' own smallest eigenvalues are so far too small that an optimiser chases them.
_MOST_ASSETS_PER_DRAW = 0.6


class MultiTargetPooling(CovarianceEstimator):
    """a_0 S + sum_m a_m S_m + a_I I, where S_m is the sample covariance of Gaussian draws from target m.

    Raninen, Tyler and Ollila (2022), "Linear pooling of sample covariance matrices".

    Parameters
    ----------
    targets : names, or positive definite p x p matrices in the order of the columns.
    n_draws : rows drawn from each target. With over 0.6 times as many assets, the draws are too noisy to
        invert: they then only set the weights, and the targets themselves are combined.
    constraint, identity : as in `LinearPooling`.
    random_state : the seed of the draws.

    Attributes
    ----------
    weights_ : of the sample, each target, and the identity where there is one.
    mse_ : the estimated squared Frobenius error.
    """

    def __init__(
        self,
        *,
        targets: Sequence[TargetName | Matrix] = ("single_factor", "constant_correlation"),
        n_draws: Annotated[int, Field(ge=10, le=100_000)] = 1000,
        constraint: Literal["nonnegative", "convex"] = "nonnegative",
        identity: Identity = "scaled",
        random_state: Seed = 0,
    ) -> None:
        self.targets = targets
        self.n_draws = n_draws
        self.constraint: Literal["nonnegative", "convex"] = constraint
        self.identity: Identity = identity
        self.random_state = random_state

    def check_shape(self, n_rows: int, n_assets: int) -> None:
        super().check_shape(n_rows, n_assets)
        names = self._target_names()
        if not names or len(set(names)) < len(names):
            raise InputError("targets must list at least one target, and none twice")
        for target in self.targets:
            if not isinstance(target, str):
                given_target(target, n_assets)

    def _target_names(self) -> list[str]:
        return [name if isinstance(name, str) else f"target {i}" for i, name in enumerate(self.targets, 1)]

    def _estimate(self, returns: np.ndarray, sectors: np.ndarray | None) -> np.ndarray:
        distinct = DistinctAssets.of(returns, self.diagnostics_)
        return distinct.expand(self._estimate_distinct(distinct))

    def _estimate_distinct(self, distinct: DistinctAssets) -> np.ndarray:
        returns = distinct.returns
        centred = returns - returns.mean(axis=0)
        targets: list[Target] = [
            NAMED_TARGETS[target](centred)
            if isinstance(target, str)
            else GivenTarget(distinct.reduce(np.asarray(target, dtype=float)))
            for target in self.targets
        ]
        generator, order = np.random.default_rng(self.random_state), canonical_order(centred)
        draws = [target.draw(generator, self.n_draws, order) for target in targets]
        pool = pool_of([returns, *draws], self.identity, self.diagnostics_)
        self.weights_ = weights = pool.weights(0, self.constraint)
        self.mse_ = pool.mse(0, weights)
        for name, weight in zip(["sample", *self._target_names(), "identity"], weights, strict=False):
            self.diagnostics_["pool_weight", name] = float(weight)
        if len(order) <= _MOST_ASSETS_PER_DRAW * self.n_draws:
            return pool.estimate(weights)
        self.diagnostics_["repair", "targets combined in place of their too few draws"] = 1.0
        covariance = combine([returns], weights[:1], pool.unit * weights[len(pool.classes) :].sum())
        for target, weight in zip(targets, weights[1:], strict=False):
            covariance += weight * target.dense()
        return covariance
