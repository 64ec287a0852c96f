"""The sample covariance of a window, from that of the window before where the two share most rows."""

from collections.abc import Generator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

from .moments import gram

# With more new rows or changed columns than this share, an update saves nothing.
_MOST_CHANGE = 0.25
# Taking a huge row out again leaves its rounding error behind.
_MOST_CANCELLATION = 100.0


class _LastWindow:
    def __init__(self) -> None:
        self.returns = self.scatter = np.empty((0, 0))
        self.means = self.peaks = np.empty(0)

    def move_to(self, returns: np.ndarray, means: np.ndarray, centred: np.ndarray) -> np.ndarray:
        if not self._update(returns, means, centred):
            self.scatter = centred.T @ centred
            self.peaks = self.scatter.diagonal().copy()
        self.returns, self.means = returns.copy(order="K"), means.copy()
        return self.scatter

    def _update(self, returns: np.ndarray, means: np.ndarray, centred: np.ndarray) -> bool:
        """The overlap is found by comparing the data, so a caller cannot get it wrong."""
        old, (n_rows, n_assets) = self.returns, returns.shape
        if old.shape[1] != n_assets:
            return False
        dropped = int((old[: int(_MOST_CHANGE * n_rows) + 1] == returns[0]).sum(axis=1).argmax())
        shared = len(old) - dropped
        if not 0 <= n_rows - shared <= _MOST_CHANGE * n_rows:
            return False
        changed = np.flatnonzero((old[dropped:] != returns[:shared]).any(axis=0))
        if len(changed) > _MOST_CHANGE * n_assets:
            return False

        # About the new means, the old window's scatter is larger by the move of its mean.
        move = np.sqrt(len(old)) * (self.means - means)
        new, gone = np.vstack([centred[shared:], move]), old[:dropped] - means
        self.scatter += new.T @ new
        self.scatter -= gone.T @ gone
        if len(changed):  # such as those whose gaps were filled afresh
            columns = centred[:, changed]
            products = columns.T @ centred
            products[:, changed] = columns.T @ columns
            self.scatter[changed], self.scatter[:, changed] = products, products.T
            self.peaks[changed] = 0.0
        self.peaks = np.maximum(self.peaks, self.scatter.diagonal())
        return bool((self.peaks <= _MOST_CANCELLATION * self.scatter.diagonal()).all())


_last_window: ContextVar[_LastWindow | None] = ContextVar("last_window", default=None)


@contextmanager
def consecutive_windows() -> Generator[None]:
    """Within the block, each fit may build on the one before."""
    token = _last_window.set(_LastWindow())
    try:
        yield
    finally:
        _last_window.reset(token)


def window_covariance(returns: np.ndarray, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sample covariance with divisor n - 1, and the centred returns."""
    centred, last = returns - means, _last_window.get()
    if last is None:
        return gram(centred, len(returns) - 1), centred
    return last.move_to(returns, means, centred) * (1 / (len(returns) - 1)), centred
