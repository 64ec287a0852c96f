"""Filling the gaps in a window of returns, so that a short history does not look safe."""

from typing import TypeVar

import numpy as np
import pandas as pd

from ..core.errors import InputError, list_some
from .moments import squared_norms

Window = TypeVar("Window", pd.DataFrame, np.ndarray)

# Stocks that lack at most this share of the rows make up the market, and serve as the others' peers.
_SHORT_GAP = 0.05
# The weight, in rows, of the prior that a stock moves one for one with the market and has no peers.
_PRIOR_ROWS = 3
_DISPERSION_ROWS = 21
# The most exposure to the zero-beta portfolio that is added out of caution, in residual volatilities.
_CAUTION = 0.5


def complete_window(returns: Window) -> Window:
    """The window (periods by stocks) with every NaN filled. With no NaN, the input itself.

    A missing return becomes what the market and the stock's closest peers imply for that period, plus one of
    the stock's own residuals, scaled to the period's dispersion. A row with no return at all repeats another
    row. Observed returns never change, and nothing is random.
    """
    values = np.asarray(returns, dtype=float)
    missing = np.isnan(values)
    if not missing.any():
        return returns
    if (unknown := np.flatnonzero(missing.all(axis=0))).size:
        names = returns.columns[unknown] if isinstance(returns, pd.DataFrame) else unknown
        raise InputError(f"There are no returns in the window for {list_some(names)}. Leave them out.")
    empty = np.asarray(missing.all(axis=1))
    if empty.any():
        filled = values.copy()
        filled[~empty] = complete_window(values[~empty])
        gaps, donors, signs = _donors(empty[None])
        filled[gaps] = signs[:, None] * filled[donors]
    else:
        filled = _fill(values, missing)
    if isinstance(returns, pd.DataFrame):
        return pd.DataFrame(filled, index=returns.index, columns=returns.columns, copy=False)
    return filled


def _fill(values: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Arrays of the ragged stocks are stocks by periods, so that each stock's history is contiguous."""
    n_rows, n_stocks = values.shape
    ragged = np.flatnonzero(missing.any(axis=0))
    absent = np.ascontiguousarray(missing.T[ragged])
    seen = 1.0 - absent
    own = np.ascontiguousarray(values.T[ragged])
    own[absent] = 0
    filled = values.copy(order="K")
    filled.T[ragged] = own

    lacking = np.zeros(n_stocks)
    lacking[ragged] = n_rows - seen.sum(axis=1)
    covered = lacking <= max(_SHORT_GAP * n_rows, np.sort(lacking)[n_stocks // 4])
    market, dispersion = _market(filled, covered, ragged, own, seen)

    prior = _PRIOR_ROWS * np.mean(market**2) or 1.0
    betas = (own @ market + prior) / (seen @ market**2 + prior)
    explained = np.outer(betas, market)
    residuals = (own - explained) * seen
    if (short := ~covered[ragged]).any():
        from_peers = _peer_moves(filled, covered, market, betas[short], residuals[short], seen[short])
        explained[short] += from_peers
        residuals[short] -= from_peers

    gaps, donors, signs = _donors(absent)
    residuals /= dispersion
    explained.reshape(-1)[gaps] += signs * residuals.reshape(-1)[donors] * dispersion[gaps % n_rows]
    np.copyto(own, explained, where=absent)
    filled.T[ragged] = own
    return filled


def _market(
    zeroed: np.ndarray, covered: np.ndarray, ragged: np.ndarray, own: np.ndarray, seen: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean return of the well-covered stocks, and the smoothed spread of returns, relative to its usual.

    The stocks are the same throughout, so that late listings do not change the market's character.
    """
    n_complete, patchy = len(covered) - len(ragged), covered[ragged]
    present, counts = n_complete + seen.sum(axis=0), n_complete + patchy @ seen
    totals, covered_totals = zeroed @ np.ones(len(covered)), zeroed @ covered.astype(float)
    has_covered = counts > 0
    counts = np.where(has_covered, counts, present)
    market = np.where(has_covered, covered_totals, totals) / counts

    spreads = (squared_norms(zeroed) - totals**2 / present) / np.maximum(present - 1, 1)
    usable = (present > 1) & (spreads > 1e-9 * np.mean(market**2))
    if not usable.any() or not market.any():
        return market, np.ones(len(market))

    # A mean of fewer stocks has their beta, and more of their own noise. Give every period the usual variance.
    weighted = counts * market
    prior = _PRIOR_ROWS * np.mean(weighted * market)
    betas = (own @ weighted + prior) / (seen @ (weighted * market) + prior)
    complete_betas = (totals - own.sum(axis=0)) @ weighted / (weighted @ market)
    loadings = np.where(has_covered, (complete_betas + (patchy * betas) @ seen) / counts, 1)
    noise = spreads[usable].mean() / counts
    common = max((weighted @ market - counts @ noise) / counts.sum(), 0)
    variances = common * loadings**2 + noise
    market *= np.sqrt(np.median(variances) / variances)

    logs = np.zeros(len(market))
    logs[usable] = np.log(spreads[usable]) / 2
    logs[usable] -= logs[usable].mean()
    padded = np.pad(logs, _DISPERSION_ROWS // 2, mode="reflect")
    return market, np.exp(np.convolve(padded, np.full(_DISPERSION_ROWS, 1 / _DISPERSION_ROWS), mode="valid"))


def _peer_moves(
    zeroed: np.ndarray,
    covered: np.ndarray,
    market: np.ndarray,
    betas: np.ndarray,
    residuals: np.ndarray,
    seen: np.ndarray,
) -> np.ndarray:
    """What two portfolios of well-covered stocks, hedged of the market, add to each stock's return.

    One holds the stocks most like it: otherwise a utility would seem to diversify the other utilities. The
    other is the least risky one with no beta. A stock's minimum-variance weight is proportional to one less
    the net weight of the portfolio that replicates it, so that net weight is moved toward 1.
    """
    market_square = market @ market or 1.0
    peer_betas, squares = market @ zeroed / market_square, squared_norms(zeroed.T)
    own_squares = squares - peer_betas**2 * market_square
    eligible = covered & (own_squares > 1e-9 * squares)
    precisions = eligible / np.where(eligible, own_squares, 1)

    scales = np.sqrt(precisions)
    likeness = np.maximum((residuals @ zeroed - np.outer(residuals @ market, peer_betas)) * scales, 0)
    likeness /= np.maximum(likeness.max(axis=1, keepdims=True), np.finfo(float).tiny)
    tilt = precisions @ peer_betas / (precisions @ peer_betas**2 or 1.0)
    weights = np.vstack([np.square(np.square(likeness)) * scales, precisions * (1 - tilt * peer_betas)])
    hedges = weights @ peer_betas
    portfolios, budgets = weights @ zeroed.T - np.outer(hedges, market), weights.sum(axis=1) - hedges

    peers, zero_beta = portfolios[:-1], portfolios[-1:]
    on_peers = _loadings(residuals, peers, seen)
    moves = on_peers[:, None] * peers
    if budgets[-1] > 1e-6 * precisions.sum():
        rest = residuals - moves * seen
        on_zero_beta = _loadings(rest, zero_beta, seen)
        shortfall = (1 - betas - on_peers * budgets[:-1]) / budgets[-1] - on_zero_beta
        most = _CAUTION * np.sqrt(squared_norms(rest) / seen.sum(axis=1) / np.mean(zero_beta**2))
        moves += (on_zero_beta + np.clip(shortfall, 0, most))[:, None] * zero_beta
    return moves


def _loadings(targets: np.ndarray, factors: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Each row's slope on its factor, over the periods in which it was seen. Elsewhere `targets` is zero."""
    squares = squared_norms(factors * seen) + _PRIOR_ROWS * squared_norms(factors) / seen.shape[1]
    return np.sum(targets * factors, axis=1) / np.where(squares > 0, squares, 1)


def _donors(absent: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Flat positions of the gaps, of the observations that they reuse, and the sign to reuse them with.

    A gap mirrors the observations before it, wrapping around to the last one. Stocks with the same gap thus
    reuse the same periods and keep their correlation. The sign flips at each full round.
    """
    n_stocks, n_rows = absent.shape
    gaps, observed = np.flatnonzero(absent), np.flatnonzero(~absent)
    bounds = np.searchsorted(observed, n_rows * np.arange(n_stocks + 1))
    stocks = gaps // n_rows
    first, count = bounds[stocks], np.diff(bounds)[stocks]
    before = gaps - np.arange(len(gaps))
    depth = gaps - np.where(before > first, observed[before - 1] + 1, stocks * n_rows)
    return gaps, observed[first + (before - first - 1 - depth) % count], 1 - 2 * (depth // count & 1)
