"""The one table from a method's name to its estimator."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

from sklearn.base import clone

from ..core.errors import InputError, suggest
from .adaptive import Adaptive
from .base import CovarianceEstimator
from .ell import Ell1, Ell2
from .hbcme import HBCME, FactorHBCME
from .ledoit_wolf import LedoitWolf, LedoitWolfConstantCorrelation, LedoitWolfMarket
from .mt_linpool import MultiTargetPooling
from .nonlinear import QIS, LedoitWolfAnalytical
from .options import check_options
from .period_linpool import PeriodPooling
from .rcme import RCME
from .sample import SampleCovariance
from .sector_linpool import SectorPooling

METHODS: dict[str, Callable[..., CovarianceEstimator]] = {
    "adaptive": Adaptive,
    "sector_linpool": SectorPooling,
    "period_linpool": PeriodPooling,
    "mt_linpool": MultiTargetPooling,
    "mt_linpool_convex": partial(MultiTargetPooling, constraint="convex"),
    "hbcme": FactorHBCME,
    "hbcme_plain": HBCME,
    "rcme": RCME,
    "ell1": Ell1,
    "ell2": Ell2,
    "ledoit_wolf": LedoitWolf,
    "lw_market": LedoitWolfMarket,
    "lw_constant_correlation": LedoitWolfConstantCorrelation,
    "lw_analytical": LedoitWolfAnalytical,
    "qis": QIS,
    "sample": SampleCovariance,
}


def make_estimator(method: Any, /, **options: Any) -> CovarianceEstimator:
    """A new estimator with these options, from a name in METHODS or as a copy of an estimator.

    Any object will do whose `fit(returns)` sets `covariance_`, as scikit-learn's estimators do.

    >>> make_estimator("rcme", max_intensity=0.1)
    RCME(max_intensity=0.1)
    """
    if isinstance(method, str):
        if method not in METHODS:
            raise InputError(f"unknown method {method!r}. {suggest(method, METHODS)}")
        name, estimator = method, cast(Any, METHODS[method]())
    elif hasattr(method, "fit") and not isinstance(method, type):
        name, estimator = type(method).__name__, cast(Any, clone(method, safe=False))
    else:
        raise InputError(f"a method is a name or an estimator instance with a fit method, not {method!r}")
    if options:
        known = estimator.get_params() if hasattr(estimator, "get_params") else {}
        if unknown := sorted(options.keys() - known.keys()):
            advice = suggest(unknown[0], known) if known else "It has no options."
            raise InputError(f"{name} has no option {unknown[0]!r}. {advice}")
        estimator.set_params(**options)
    if isinstance(estimator, CovarianceEstimator):
        check_options(estimator)
    return estimator
