"""From the limits that a user states to constraints on one date's stocks."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..core.errors import InputError, list_some, suggest
from ..core.limits import Limits, Range
from ..core.strategy import Mandate
from ..market.tickers import match_tickers
from .assets import Assets, Event
from .constraints import Bounds, Constraint, Distance, Total

LimitsT = TypeVar("LimitsT", bound=Limits)


def respell_limits(
    limits: LimitsT,
    tickers: Collection[str],
    sectors: Collection[str],
    aliases: Mapping[str, str] | None = None,
) -> LimitsT:
    """The limits with tickers spelled as in the data. A name that matches nothing is refused."""

    def respell(names: Collection[str], key: str) -> tuple[str, ...]:
        spelling = match_tickers(names, tickers, aliases or {}) if names else {}
        for name in names:
            if spelling[name] not in tickers:
                raise InputError(f"{key} names {name!r}, which has no prices. {suggest(name, tickers)}")
        return tuple(spelling[name] for name in names)

    if (limits.sectors or limits.max_sector_weight) and not sectors:
        raise InputError("Limits on sectors need the stocks' sectors: set data.sectors.")
    for name in limits.sectors:
        if name not in sectors:
            raise InputError(f"There is no sector {name!r}. {suggest(name, sectors)}")
    bounded, excluded, frozen = (
        respell(getattr(limits, key), key) for key in ("bounds", "exclude", "frozen")
    )
    if repeated := [ticker for ticker, count in Counter(bounded).items() if count > 1]:
        raise InputError(f"bounds names {list_some(repeated)} twice, under different spellings. Keep one.")
    if both := sorted(set(excluded) & set(frozen)):
        raise InputError(f"{list_some(both)} cannot be both excluded and frozen, under any spelling.")
    return limits.model_copy(
        update={
            "bounds": dict(zip(bounded, limits.bounds.values(), strict=True)),
            "exclude": excluded,
            "frozen": frozen,
            "groups": {
                name: group.model_copy(update={"tickers": respell(group.tickers, f"group {name!r}")})
                for name, group in limits.groups.items()
            },
        }
    )


def frozen_positions(limits: Limits, assets: Assets) -> np.ndarray:
    """True where a weight must stay as it is."""
    frozen = assets.among(limits.frozen)
    return frozen if assets.halted is None else frozen | (assets.halted & (assets.held != 0))


def barred_positions(limits: Limits, assets: Assets) -> np.ndarray:
    """True where a weight must be zero, unless it is frozen."""
    excluded = assets.among(limits.exclude)
    return excluded if assets.barred is None else excluded | assets.barred


def stock_caps(limits: Limits, tickers: np.ndarray) -> np.ndarray:
    ranges = (limits.bounds.get(ticker, Range()) for ticker in tickers)
    return np.array([_ends(each, limits.min_weight, limits.max_weight)[1] for each in ranges])


def build_constraints(mandate: Mandate, assets: Assets) -> tuple[list[Constraint], list[Event]]:
    """Every limit of the mandate on these stocks, and a record of each that had to make an exception."""
    bounds, events = _stock_bounds(mandate, assets)
    budget = Total("the budget", "firm", 1.0, 1.0, np.ones(len(assets.tickers)))
    shorts_allowed = bool((bounds[1].low < 0).any() or (assets.held < 0).any())
    distances = _distances(mandate, assets, shorts_allowed)
    totals, movable = [], bounds[0].low < bounds[0].high
    for total in _group_totals(mandate, assets):
        if total.low > 0 and not total.coefficients[movable].any():
            events.append(
                Event("relaxed", f"the floor on {total.name} was not applied: it has no eligible stock")
            )
            total = replace(total, low=-math.inf)
        totals.append(total)
    return [budget, *bounds, *totals, *distances], events


def _stock_bounds(mandate: Mandate, assets: Assets) -> tuple[list[Bounds], list[Event]]:
    size, held = len(assets.tickers), assets.held
    low, high = np.full(size, float(mandate.min_weight)), np.full(size, float(mandate.max_weight))
    events = []
    for ticker, exception in mandate.bounds.items():
        place = assets.among((ticker,))
        low[place], high[place] = _ends(exception, mandate.min_weight, mandate.max_weight)
        if (exception.min or 0) > 0 and not (place & ~barred_positions(mandate, assets)).any():
            events.append(Event("relaxed", f"the floor on {ticker} was not applied: it is not eligible"))

    frozen = frozen_positions(mandate, assets)
    barred = barred_positions(mandate, assets)
    low[barred] = high[barred] = 0.0
    volume = []
    if mandate.max_volume_share is not None and assets.daily_value is not None:
        most = mandate.max_volume_share * assets.daily_value
        volume = [Bounds("max_volume_share", "volume", held - most, held + most)]
        if slow := list(assets.tickers[~frozen & ((held - most > high) | (held + most < low))]):
            detail = f"{list_some(slow)} moved toward their bounds only as far as their volume allows"
            events.append(Event("relaxed", detail))
        low, high = np.clip(low, None, held + most), np.clip(high, held - most, None)
        low[barred] = high[barred] = np.clip(0.0, held - most, held + most)[barred]
    low[frozen] = high[frozen] = held[frozen]

    # A fixed weight, and the ban on short sales, never give way with the other bounds.
    fixed = frozen | barred
    firm_low = np.where(fixed, low, np.where(low >= 0, 0.0, -np.inf))
    firm = Bounds("frozen, barred or long-only positions", "firm", firm_low, np.where(fixed, high, np.inf))
    stated = Bounds("weight", "mandate", np.where(fixed, -np.inf, low), np.where(fixed, np.inf, high))
    return [firm, stated, *volume], events


def _group_totals(mandate: Mandate, assets: Assets) -> Iterator[Total]:
    sector_cap = mandate.max_sector_weight or math.inf
    sectors = dict(mandate.sectors)
    if mandate.max_sector_weight and assets.sectors is not None:
        sectors = {name: Range() for name in assets.sectors if isinstance(name, str)} | sectors
    for name, limit in sorted(sectors.items()):
        members = np.asarray(assets.sectors == name, dtype=float)
        yield Total(f"sector {name}", "mandate", *_ends(limit, -math.inf, sector_cap), members)
    for name, group in sorted(mandate.groups.items()):
        members = assets.among(group.tickers).astype(float)
        yield Total(f"group {name}", "mandate", *_ends(group, -math.inf, math.inf), members)


def _distances(mandate: Mandate, assets: Assets, shorts_allowed: bool) -> Iterator[Distance]:
    # Shorts add up to (gross - 1) / 2, so their cost is a price on gross leverage.
    borrow_price = mandate.cost_penalty * mandate.borrow_bps / 1e4 / 2
    if shorts_allowed and (mandate.max_gross or borrow_price):
        most = mandate.max_gross or math.inf
        yield Distance(
            "max_gross", "mandate", -math.inf, most, np.zeros(len(assets.tickers)), 1.0, borrow_price
        )
    # Turnover is one-way, and both the sale and the purchase pay.
    trade_price = mandate.cost_penalty * mandate.trade_cost * 2 * assets.rebalances_per_year
    if assets.holdings is not None and (mandate.max_turnover is not None or trade_price):
        most = math.inf if mandate.max_turnover is None else mandate.max_turnover
        yield Distance("max_turnover", "turnover", -math.inf, most, assets.holdings, 0.5, trade_price)


def _ends(limit: Range, default_low: float, default_high: float) -> tuple[float, float]:
    """An exception overrides the default at its own end, and at the other if the two would cross."""
    high = (
        max(default_high, -math.inf if limit.min is None else limit.min) if limit.max is None else limit.max
    )
    return (min(default_low, high) if limit.min is None else limit.min), high
