"""How unusual each move is, given the stock's recent past and the rest of the market on that day."""

from dataclasses import dataclass

import numpy as np

from .panels import Cadence, rows_skipped
from .suite import unexpected_cells

_MEMORY_ROWS = 40
_FEWEST_FOR_MARKET = 5
_MOST_STRESS = 8.0
_ALWAYS_SUSPECT = 1.05  # Just under a factor of three.


@dataclass(frozen=True)
class Moves:
    """Log moves that are not zero, with NaN elsewhere. All arrays are date by ticker."""

    own: np.ndarray
    """The move less the market's median move."""
    usual: np.ndarray
    """The mean size of the stock's earlier moves, raised on a day when most stocks move more than usual."""
    skipped: np.ndarray
    """Rows since the price last moved."""
    suspect: np.ndarray
    """Large enough to be a spike, if it reverts."""
    large: np.ndarray
    """Too large to trade on until it is explained or settled."""


def measure_moves(moves: np.ndarray, holes: np.ndarray, cadence: Cadence) -> Moves:
    """`moves` holds log moves, NaN where there is no price or it repeats. It is overwritten."""
    skipped = rows_skipped(~np.isnan(moves))
    usual = np.empty_like(moves)
    root_days = np.sqrt(cadence.days)
    # A new stock starts out as a volatile one, and that guess is worth two observations.
    mean_size, seen = np.full(moves.shape[1], 0.025 * root_days), np.full(moves.shape[1], 2)
    for row, move in enumerate(moves):
        present = ~np.isnan(move)
        spread = np.sqrt(np.minimum(skipped[row] + 1 + 4 * holes[row], 5))
        expected = np.maximum(mean_size, 0.003 * root_days) * spread
        market, stress = _market_conditions(move[present], expected[present], cadence)
        usual[row] = expected * stress
        sizes = np.minimum(np.abs(move), 8 * expected) / spread  # So that a defect does not hide the next.
        seen += present
        mean_size += np.where(present, (sizes - mean_size) / np.minimum(seen, _MEMORY_ROWS), 0.0)
        move -= market

    sizes = np.abs(moves)
    notable = sizes > cadence.jump(0.1)
    # With too few stocks to show the market's own whipsaws, only larger moves can be called spikes.
    alone = np.count_nonzero(~np.isnan(moves), axis=1, keepdims=True) < _FEWEST_FOR_MARKET
    smallest = np.where(alone, cadence.jump(0.25), cadence.jump(0.17)).astype(np.float32)
    over_spike = sizes / np.clip(7 * usual, smallest, _ALWAYS_SUSPECT)
    suspect = unexpected_cells(notable, move_over_spike_limit=over_spike)
    over_review = sizes / np.clip(10 * usual, cadence.jump(0.3), _ALWAYS_SUSPECT)
    return Moves(
        moves, usual, skipped, suspect, unexpected_cells(suspect, move_over_review_limit=over_review)
    )


def _market_conditions(moves: np.ndarray, expected: np.ndarray, cadence: Cadence) -> tuple[float, float]:
    """The median move, and by how many times the median stock moved more than it usually does."""
    if len(moves) < _FEWEST_FOR_MARKET:
        return 0.0, 1.0
    market = _median(moves)
    if abs(market) > cadence.jump(0.45):  # No market has moved so far: the whole row is wrong.
        return 0.0, 1.0
    return market, min(max(_median(np.abs(moves) / expected), 1.0), _MOST_STRESS)


def _median(values: np.ndarray) -> float:
    ordered = np.sort(values)
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
