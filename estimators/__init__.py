"""Covariance and mean estimators: arrays in, arrays out, no I/O."""

from .base import CovarianceEstimator, checked_covariance
from .registry import METHODS, make_estimator

__all__ = ["METHODS", "CovarianceEstimator", "checked_covariance", "make_estimator"]
