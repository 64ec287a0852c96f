"""The base of the estimators that give one covariance for each class."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..core.errors import EstimationError, InputError, list_some
from .base import Diagnostics
from .checks import checked_returns, checked_width
from .moments import log_likelihood
from .options import check_options


class MultiClassEstimator(BaseEstimator):
    """A subclass writes `_estimate`. Without an identity term, an estimate can be singular.

    Attributes
    ----------
    classes_ : (K,) the sorted labels.
    covariances_ : (K, p, p).
    locations_ : (K, p) sample means.
    diagnostics_ : what was repaired, under ("repair", what).
    """

    min_rows: ClassVar[int] = 3
    takes_complex: ClassVar[bool] = False

    def fit(self, X: Any, y: Any) -> Self:
        """X is rows by variables, and y holds each row's class."""
        check_options(self)
        rows, _, _ = checked_returns(X, allow_complex=self.takes_complex)
        self.classes_, members = np.unique(self._checked_labels(y, len(rows)), return_inverse=True)
        classes = [rows[members == k] for k in range(len(self.classes_))]
        for label, sample in zip(self.classes_, classes, strict=True):
            if len(sample) < self.min_rows:
                raise EstimationError(
                    f"{type(self).__name__} needs {self.min_rows} rows in every class, but class {label} "
                    f"has n_samples = {len(sample)}"
                )
            if (sample == sample[0]).all():
                raise EstimationError(f"class {label} has no variance: all its rows are equal")
        self.diagnostics_: Diagnostics = {}
        self.locations_ = np.array([sample.mean(axis=0) for sample in classes])
        self.covariances_ = self._estimate(classes)
        self.n_features_in_ = rows.shape[1]
        return self

    def score(self, X: Any, y: Any) -> float:
        """The mean Gaussian log-likelihood of the rows, each under its own class's estimate."""
        check_is_fitted(self, "covariances_")
        rows, _, _ = checked_returns(X, allow_complex=self.takes_complex)
        checked_width(rows, self)
        labels = self._checked_labels(y, len(rows))
        if (unknown := np.setdiff1d(labels, self.classes_)).size:
            raise InputError(f"y holds classes that were not fitted: {list_some(unknown)}")
        fitted = zip(self.classes_, self.locations_, self.covariances_, strict=True)
        total = sum(log_likelihood(rows[labels == label] - mean, matrix) for label, mean, matrix in fitted)
        return total / len(rows)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags

    def _checked_labels(self, y: Any, n_rows: int) -> np.ndarray:
        labels = np.asarray(y)
        if labels.shape != (n_rows,) or (labels != labels).any():
            raise InputError(f"y should be a 1d array that gives the class of each of the {n_rows} rows")
        return labels

    def _estimate(self, classes: list[np.ndarray]) -> np.ndarray:
        raise NotImplementedError
