"""Recursive least squares and its three shrinkage variants (Hu 2003, section 4.3)."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from ..core.errors import InputError
from .recursive_core import THESIS_MAX_INTENSITY, FilterSettings, FilterState, Variant, advance
from .regression import LinearRegressor

# By default the start weighs this share of each regressor's largest square among the first few rows.
_START_WEIGHT = 1e-6
_SIZING_ROWS = 10


class RLS(LinearRegressor):
    """Recursive least squares (equations 4-29 to 4-34).

    After n rows the coefficients minimise the squared errors, weighted by ``forgetting ** age``,
    plus ``forgetting ** n / initial_variance`` times their own squared norm.

    Parameters
    ----------
    forgetting : float in (0, 1]
        The thesis's lambda. The filter remembers about 1 / (1 - forgetting) rows.
    initial_variance : float, optional
        P(0) is this times the identity. The thesis uses 100, which on daily returns weighs as much as
        100 rows. By default it is sized to each regressor's first ten values, so that it hardly matters.

    Attributes
    ----------
    coef_ : array of shape (p,)
    coef_path_ : array of shape (rows, p)
        The coefficients after each row of the latest call.
    state_ : FilterState
        Everything that the next row needs, including the origin and the intensity.

    Examples
    --------
    >>> RLS().fit([[1.0], [2.0]], [2.0, 4.0]).partial_fit([[3.0]], [6.0]).coef_.round(6).tolist()
    [2.0]
    """

    _variant: ClassVar[Variant] = "rls"

    def __init__(self, *, forgetting: float = 1.0, initial_variance: float | None = None) -> None:
        self.forgetting = forgetting
        self.initial_variance = initial_variance

    def fit(self, X: Any, y: Any) -> Self:
        """Start afresh and take in the rows, oldest first."""
        return self._take_in(X, y, restart=True)

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Take in more rows, oldest first. A call that fails leaves the filter as it was."""
        return self._take_in(X, y, restart=not hasattr(self, "state_"))

    def _take_in(self, X: Any, y: Any, *, restart: bool) -> Self:
        regressors, outputs = self._read(X, y, reset=restart)
        settings, size = self._settings(), regressors.shape[1]
        if restart and settings.variant != "rls" and settings.memory <= size:
            warnings.warn(
                f"forgetting = {self.forgetting} remembers {settings.memory:.3g} rows, too few for {size} "
                "coefficients ever to be shrunk: raise it",
                stacklevel=3,
            )
        state = FilterState.start(self._first_origin(size)) if restart else self.state_
        first_rows = np.empty((0, size + 1)) if restart else self._first_rows
        path = np.empty_like(regressors)
        for index, row in enumerate(np.column_stack([regressors, outputs])):
            if len(first_rows) < _SIZING_ROWS:
                first_rows = np.vstack([first_rows, row])
                state = self._replay(first_rows, settings)
            else:
                state = advance(state, row[:-1], row[-1], settings)
            path[index] = state.estimate
        self.state_: FilterState = state
        self._first_rows: np.ndarray = first_rows
        self.coef_, self.coef_path_ = state.estimate.copy(), path
        return self

    def _replay(self, rows: np.ndarray, settings: FilterSettings) -> FilterState:
        """Run from a start that is sized to these rows, so that no output depends on a later row."""
        squares = np.max(rows[:, :-1] ** 2, axis=0)
        variance = self.initial_variance
        if variance is None:
            typical = np.median(squares[squares > 0]) if squares.any() else 1.0
            variance = 1 / (_START_WEIGHT * np.where(squares > 0, squares, typical))
        state = FilterState.start(self._first_origin(len(squares)), variance)
        for row in rows:
            state = advance(state, row[:-1], row[-1], settings)
        return state

    def _first_origin(self, size: int) -> np.ndarray:
        return np.zeros(size)

    def _settings(self) -> FilterSettings:
        return FilterSettings(self._variant, self.forgetting)


class JSRLS(RLS):
    """James-Stein recursive least squares (equations 4-39 to 4-57).

    The output is ``james_stein(y, S, origin)``, where y is the `RLS` estimate and S = s2 P its
    estimated covariance. Until the effective number of rows exceeds p, the output is y.

    Parameters
    ----------
    origin : scalar or array of shape (p,)
        A prior guess of the coefficients.
    origin_rate : float in [0, 1]
        The thesis's kappa: after each row the origin moves this share of the way to the output.
        It helps with forgetting, and harms without.

    The other parameters and the attributes are those of `RLS`.
    """

    _variant = "jsrls"

    def __init__(
        self,
        *,
        forgetting: float = 1.0,
        initial_variance: float | None = None,
        origin: ArrayLike = 0.0,
        origin_rate: float = 0.0,
    ) -> None:
        super().__init__(forgetting=forgetting, initial_variance=initial_variance)
        self.origin = origin
        self.origin_rate = origin_rate

    def _first_origin(self, size: int) -> np.ndarray:
        origin = np.asarray(self.origin, dtype=float)
        if origin.shape not in ((), (size,)) or not np.isfinite(origin).all():
            raise InputError(f"origin must be one finite number, or {size} of them")
        return np.full(size, origin)

    def _settings(self) -> FilterSettings:
        return FilterSettings(self._variant, self.forgetting, self.origin_rate)


class JSLRLS(JSRLS):
    """James-Stein-Ledoit recursive least squares: `JSRLS` with S shrunk toward tr(S)/p times I."""

    _variant = "jslrls"


class SRLS(JSRLS):
    """Shrinkage recursive least squares (equations 4-58 to 4-79): `JSRLS` with k I + (1 - k) S for S.

    The identity has unit scale, so the result depends on the units of the coefficients. Its bias does
    not fade with more rows: for constant coefficients, `JSRLS` ends up more accurate.

    Parameters
    ----------
    max_intensity : float in [0, 1]
        The cap on k. With 0 this is `JSRLS`, whose other parameters it shares.
    """

    _variant = "srls"

    def __init__(
        self,
        *,
        max_intensity: float = THESIS_MAX_INTENSITY,
        forgetting: float = 1.0,
        initial_variance: float | None = None,
        origin: ArrayLike = 0.0,
        origin_rate: float = 0.0,
    ) -> None:
        super().__init__(
            forgetting=forgetting, initial_variance=initial_variance, origin=origin, origin_rate=origin_rate
        )
        self.max_intensity = max_intensity

    def _settings(self) -> FilterSettings:
        return FilterSettings(self._variant, self.forgetting, self.origin_rate, self.max_intensity)
