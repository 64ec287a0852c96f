"""What happens when no portfolio meets the limits: they give way in a set order, or the conflict is named."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.errors import InfeasibleError
from ..core.strategy import Mandate
from .assets import Assets, Event
from .conic import extreme, is_feasible, least_slack
from .constraints import TOLERANCE, Bounds, Constraint, Family, Problem, Total
from .limits import build_constraints

# From the limits that never give way to those that do so first.
_FAMILIES: tuple[Family, ...] = ("firm", "mandate", "volume", "turnover", "target")
_MARGIN = 1e-7  # a solver needs a feasible set with an inside

_EXPLANATIONS = {
    "mandate": "positions that cannot be traded conflict with the limit on {name}, which was widened by {slack:.2%}",
    "volume": "the limits cannot be met within max_volume_share, so each trade may be larger by {slack:.3%}"
    " of the portfolio",
    "turnover": "forced trades need a turnover of {reached:.2%}, above max_turnover of {limit:.2%}",
    "target": "the target return of {limit:.2%} is out of reach; the nearest is {reached:.2%}",
}


def relax(problem: Problem, mandate: Mandate, assets: Assets) -> tuple[Problem, list[Event]]:
    """The problem with the least widening that admits a portfolio.

    Raises InfeasibleError if the limits conflict whatever is held.
    """
    ranked = [[limit for limit in problem.constraints if limit.family == family] for family in _FAMILIES]
    constraints, start, events = _give_way([limits for limits in ranked if limits], mandate, assets)
    return replace(problem, constraints=constraints, start=start), events


def _give_way(
    families: list[list[Constraint]], mandate: Mandate, assets: Assets
) -> tuple[list[Constraint], np.ndarray, list[Event]]:
    """Widen the last family and, only if that cannot help, the earlier ones first."""
    size, giving, events = len(assets.tickers), families[-1], []
    kept = [limit for limits in families[:-1] for limit in limits]
    found = least_slack(kept, giving, size)
    if found is None and len(families) > 2:
        kept, _, events = _give_way(families[:-1], mandate, assets)
        found = least_slack(kept, giving, size)
    if found is None:
        raise InfeasibleError(_describe_conflict([*kept, *giving], size))
    slacks, start = found
    if giving[0].family == "mandate" and slacks.max() > TOLERANCE:
        refuse_conflicts(mandate, assets)
    for limit, slack in zip(giving, slacks, strict=True):
        if slack > TOLERANCE:
            figures = {"slack": slack, "reached": np.max(limit.measure(start)), "limit": np.max(limit.high)}
            events.append(Event("relaxed", _EXPLANATIONS[limit.family].format(name=limit.name, **figures)))
        kept.append(limit.widened(float(slack) + _MARGIN) if slack > TOLERANCE else limit)
    return kept, start, events


def refuse_conflicts(mandate: Mandate, assets: Assets) -> None:
    """Raise InfeasibleError if no portfolio of these stocks meets the limits, even starting from cash."""
    constraints, _ = build_constraints(mandate, replace(assets, holdings=None, daily_value=None))
    if not is_feasible(constraints, len(assets.tickers)):
        raise InfeasibleError(_describe_conflict(constraints, len(assets.tickers)))


def _describe_conflict(constraints: Sequence[Constraint], size: int) -> str:
    """Name a smallest set of limits that conflict, found by leaving out each in turn."""
    needed = list(constraints)
    for limit in reversed(constraints):
        others = [each for each in needed if each is not limit]
        if limit.family != "firm" and not is_feasible(others, size):
            needed = others
    stated = [limit for limit in needed if limit.family != "firm"] or needed
    message = "These limits conflict: " + "; ".join(map(_describe, stated)) + "; and weights add up to 100%."
    last = stated[-1]
    if isinstance(last, Bounds):
        return message
    others = [each for each in needed if each is not last]
    lowest = extreme(others, size, last)
    if lowest > last.high:
        return f"{message} The others need {last.name} to be at least {lowest:.4g}."
    if isinstance(last, Total):
        return (
            f"{message} The others allow {last.name} at most {extreme(others, size, last, highest=True):.4g}."
        )
    return message


def _describe(limit: Constraint) -> str:
    def ends(words: str, bound: np.ndarray) -> list[str]:
        values = np.unique(bound[np.isfinite(bound)])
        spread = " to ".join(f"{value:g}" for value in np.unique(values[[0, -1]])) if len(values) else ""
        return [f"{words} {spread}"] if spread else []

    sides = ends("at least", np.atleast_1d(limit.low)) + ends("at most", np.atleast_1d(limit.high))
    name = "each weight (min_weight, max_weight, bounds)" if limit.name == "weight" else limit.name
    return f"{name} {' and '.join(sides)}"
