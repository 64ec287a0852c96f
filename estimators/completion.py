"""Filling the gaps in a window of returns, so that a short history does not look safe."""

from typing import TypeVar

import numpy as np
import pandas as pd

from ..core.errors import InputError, list_some

Window = TypeVar("Window", pd.DataFrame, np.ndarray)


def complete_window(returns: Window) -> Window:
    """The window (periods by stocks) with every NaN filled. Observed returns are never changed."""
    values = np.asarray(returns, dtype=float)
    missing = np.isnan(values)
    if not missing.any():
        return returns
    if (empty := missing.all(axis=0)).any():
        names = returns.columns[empty] if isinstance(returns, pd.DataFrame) else np.flatnonzero(empty)
        raise InputError(f"There are no returns in the window for {list_some(names)}. Leave them out.")
    filled = np.where(missing, 0.0, values)
    counts = (~missing).sum(axis=1)
    market = filled.sum(axis=1) / np.maximum(counts, 1)
    for column in np.flatnonzero(missing.any(axis=0)):
        seen, gaps = np.flatnonzero(~missing[:, column]), np.flatnonzero(missing[:, column])
        beta = market[seen] @ values[seen, column] / (market[seen] @ market[seen] or 1.0)
        residuals = values[seen, column] - beta * market[seen]
        filled[gaps, column] = beta * market[gaps] + np.resize(residuals[::-1], len(gaps))
    if isinstance(returns, pd.DataFrame):
        return pd.DataFrame(filled, index=returns.index, columns=returns.columns, copy=False)
    return filled
