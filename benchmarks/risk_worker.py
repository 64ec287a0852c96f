"""A peer's covariance matrices, one for each rebalance. `peers.run_in_peer` runs this without covpool."""

import json
import sys
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np


def skfolio_rolling(returns: np.ndarray, ends: list[int], window: int) -> Iterator[np.ndarray]:
    from skfolio.moments import LedoitWolf

    for end in ends:
        yield LedoitWolf().fit(returns[max(0, end - window) : end]).covariance_


def skfolio_online(returns: np.ndarray, ends: list[int], name: str, **options: Any) -> Iterator[np.ndarray]:
    """The exponential estimators are updated as skfolio intends, so they remember the whole history."""
    from skfolio import moments

    estimator = getattr(moments, name)(min_observations=20, **options)
    for start, end in pairwise([0, *ends]):
        yield estimator.partial_fit(returns[start:end]).covariance_.copy()


def pypfopt_single_factor(returns: np.ndarray, ends: list[int], window: int) -> Iterator[np.ndarray]:
    import pandas as pd
    from pypfopt.risk_models import CovarianceShrinkage

    for end in ends:
        rows = pd.DataFrame(returns[max(0, end - window) : end])
        yield (
            CovarianceShrinkage(rows, returns_data=True, frequency=1).ledoit_wolf("single_factor").to_numpy()
        )


if __name__ == "__main__":
    given, task, result = sys.argv[1], json.loads(sys.argv[2]), sys.argv[3]
    model = globals()[task.pop("model")]
    np.save(result, np.array(list(model(np.load(given), **task))))
