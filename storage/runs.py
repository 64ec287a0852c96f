"""Runs in the store: where each one lives, how it is published, and which rebalance is the latest."""

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import pandas as pd
from filelock import FileLock

from ..core.errors import InputError
from ..core.strategy import CACHE_FOLDER
from ..market.data import MarketData
from .cache import ResultCache
from .folders import publishing, read_json, write_json

FORMAT_VERSION = 1

Kind = Literal["ingest", "backfill", "rebalance"]


@dataclass(frozen=True)
class Run:
    """A run's folder, which exists only once the run is published."""

    path: Path

    @property
    def exists(self) -> bool:
        return self.path.is_dir()

    @cached_property
    def manifest(self) -> dict[str, Any]:
        return _read_versioned(self.path / "manifest.json")

    @property
    def as_of(self) -> date:
        return date.fromisoformat(self.manifest["as_of"])

    def table(self, name: str) -> pd.DataFrame:
        return pd.read_parquet(self.path / f"{name}.parquet")

    def publish(
        self, manifest: Mapping[str, Any], tables: Mapping[str, pd.DataFrame], texts: Mapping[str, str]
    ) -> None:
        with publishing(self.path) as draft:
            for name, table in tables.items():
                table.to_parquet(draft / f"{name}.parquet", index=False)
            for name, text in texts.items():
                (draft / name).write_text(text, encoding="utf-8")
            write_json(draft / "manifest.json", {"format_version": FORMAT_VERSION, **manifest})


class Store:
    def __init__(self, root: str | Path) -> None:
        self.root = Path(root).expanduser().resolve()

    @classmethod
    def created(cls, root: str | Path) -> "Store":
        store = cls(root)
        try:
            store.root.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"Cannot use {store.root} as the store: {error.strerror}.") from None
        return store

    def cache(self) -> ResultCache:
        return ResultCache(self.root / CACHE_FOLDER / "decisions.sqlite")

    def run(self, name: str, kind: Kind, run_id: str) -> Run:
        return Run(self.root / name / f"{kind}s" / run_id)

    def latest(self, name: str, before: date | None = None) -> Run | None:
        return next(self.rebalances(name, before), None)

    def rebalances(self, name: str, before: date | None = None) -> Iterator[Run]:
        """The rebalance that stands for each date, or for each before one, newest first."""
        for day, run_id in sorted(self._current(name).items(), reverse=True):
            if before is None or day < before.isoformat():
                run = self.run(name, "rebalance", run_id)
                if not run.exists:
                    raise InputError(
                        f"The published rebalance {run.path} is gone. Restore it, or remove its line from "
                        f"{self._history(name)}."
                    )
                yield run

    def make_current(self, name: str, run: Run) -> None:
        """Let a published rebalance supersede any other of its date. `latest.json` never moves back in time."""
        with FileLock(self.root / name / ".lock"):
            current = self._current(name) | {run.as_of.isoformat(): run.path.name}
            _update_json(self._history(name), {"current": dict(sorted(current.items()))})
            newest = max(current)
            pointer = {"as_of": newest, "run_id": current[newest], "path": f"rebalances/{current[newest]}"}
            _update_json(self.root / name / "latest.json", pointer)

    def drop_superseded_ingests(self, run: Run) -> None:
        """Remove older ingests of downloaded data: each is a whole history, which its snapshot can rebuild."""
        for other in run.path.parent.glob("[0-9]*"):
            if other.name[:10] < run.path.name[:10] and Run(other).manifest["snapshot"]:
                hidden = other.rename(other.parent / ".staging" / other.name)
                shutil.rmtree(hidden)

    def _history(self, name: str) -> Path:
        return self.root / name / "history.json"

    def _current(self, name: str) -> dict[str, str]:
        path = self._history(name)
        # The history is written first, so the pointer is looked for first.
        has_pointer = path.with_name("latest.json").exists()
        if path.exists():
            return _read_versioned(path)["current"]
        if has_pointer:
            raise InputError(
                f"{path} is gone. Restore it, or remove latest.json too to start again from cash."
            )
        return {}


def market_tables(market: MarketData) -> dict[str, pd.DataFrame]:
    """What an ingest stores. The panels have a date column, and then one for each ticker."""
    panels = {"prices": market.prices, "excess_returns": market.excess_returns}
    dated = {
        name: panel.rename_axis(columns=None).reset_index(names="date") for name, panel in panels.items()
    }
    return {**dated, "data_issues": market.issues}


def _update_json(path: Path, value: dict[str, Any]) -> None:
    value = {"format_version": FORMAT_VERSION, **value}
    if not path.exists() or _read_versioned(path) != value:
        write_json(path, value)


def _read_versioned(path: Path) -> dict[str, Any]:
    try:
        value = read_json(path)
    except (OSError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}). Restore it from a backup.") from None
    if value.get("format_version", 0) > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {value['format_version']}, from a newer covpool. Upgrade to read it."
        )
    return value
