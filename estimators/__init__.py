"""Covariance and mean estimators: arrays in, arrays out, no I/O."""

from .adaptive import Adaptive
from .base import CovarianceEstimator, checked_covariance
from .completion import complete_window
from .ell import Ell1, Ell2
from .elliptical import kurtosis, spatial_median, spatial_sign_covariance, sphericity
from .hbcme import HBCME, FactorHBCME
from .hbcme_solver import fit_hbcme
from .ledoit_wolf import LedoitWolf, LedoitWolfConstantCorrelation, LedoitWolfMarket
from .linpool import LinearPooling
from .losses import entropy_loss, frobenius_loss, normalised_loss, prial, quadratic_loss
from .means import JamesSteinMean, james_stein, james_stein_mean
from .mt_linpool import MultiTargetPooling
from .nonlinear import QIS, LedoitWolfAnalytical
from .period_linpool import PeriodPooling
from .pooling_comparators import CoupledShrinkage, LeaveOneOutPooling, PooledCovariance
from .rcme import LCME, RCME
from .recursive import JSLRLS, JSRLS, RLS, SRLS
from .registry import METHODS, make_estimator
from .regression import JSLS, SLS
from .sample import SampleCovariance
from .sector_linpool import SectorPooling

__all__ = [
    "HBCME",
    "JSLRLS",
    "JSLS",
    "JSRLS",
    "LCME",
    "METHODS",
    "QIS",
    "RCME",
    "RLS",
    "SLS",
    "SRLS",
    "Adaptive",
    "CoupledShrinkage",
    "CovarianceEstimator",
    "Ell1",
    "Ell2",
    "FactorHBCME",
    "JamesSteinMean",
    "LeaveOneOutPooling",
    "LedoitWolf",
    "LedoitWolfAnalytical",
    "LedoitWolfConstantCorrelation",
    "LedoitWolfMarket",
    "LinearPooling",
    "MultiTargetPooling",
    "PeriodPooling",
    "PooledCovariance",
    "SampleCovariance",
    "SectorPooling",
    "checked_covariance",
    "complete_window",
    "entropy_loss",
    "fit_hbcme",
    "frobenius_loss",
    "james_stein",
    "james_stein_mean",
    "kurtosis",
    "make_estimator",
    "normalised_loss",
    "prial",
    "quadratic_loss",
    "spatial_median",
    "spatial_sign_covariance",
    "sphericity",
]
