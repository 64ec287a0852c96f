"""Monte Carlo statistics that several studies report."""

from typing import Any

import numpy as np
from scipy import stats

from ..estimators.losses import prial

SIGNIFICANCE = 0.05


def improvement(losses: np.ndarray, baseline_losses: np.ndarray) -> tuple[float, float]:
    """The PRIAL of paired trials, and its standard error by the delta method."""
    gain = prial(losses, baseline_losses)
    influence = (losses - (1 - gain) * baseline_losses) / baseline_losses.mean()
    return gain, float(stats.sem(influence))


def welch_test(errors: np.ndarray, baseline_errors: np.ndarray) -> tuple[float, float]:
    """The t statistic that the baseline's error is larger, and its critical value (equations 8-2, 8-3)."""
    test: Any = stats.ttest_ind(baseline_errors, errors, equal_var=False)
    return float(test.statistic), float(stats.t.isf(SIGNIFICANCE, test.df))
