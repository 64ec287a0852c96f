"""Estimators such as a user might write."""

import numpy as np


class FailsInAutumn:
    def fit(self, returns):
        if returns.index[-1].month == 10:
            raise ZeroDivisionError("no luck")
        self.covariance_ = np.diag(returns.var())
        return self
