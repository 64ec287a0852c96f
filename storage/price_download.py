"""Fetching many tickers at once, and keeping each answer so that an interrupted download resumes."""

import shutil
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import TypeAdapter

from ..core.download_settings import DownloadSettings
from ..core.errors import SourceError, list_some
from ..market.sources.bars import no_bars
from ..market.sources.coverage import Coverage
from ..market.sources.network import RequestError
from ..market.sources.refresh import Refreshed, TickerUpdate
from .snapshots import Snapshot, overlay, split_bars, stack_bars, to_table

if TYPE_CHECKING:
    from ..market.sources.yahoo import Yahoo

Progress = Callable[[int, int], None]

_TOLERATED_FAILURES = 2
_TOLERATED_SHARE = 0.05
_COVERAGE_JSON = TypeAdapter(dict[str, Coverage])


class PendingBars:
    """The answers received since `snapshot`, one file each. Only the holder of the market's lock uses it."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._folder = snapshot.folder / ".pending" / (snapshot.id or "first")
        self._folder.mkdir(parents=True, exist_ok=True)
        self.rows: list[pd.DataFrame] = []
        self.coverage: dict[str, Coverage] = {}
        while (path := self._folder / f"{len(self.rows)}.parquet").exists():
            try:
                table = pq.read_table(path)
            except (OSError, pa.ArrowException):
                # Cut short by a kill. The later ones may build on it, so they go too.
                for later in self._folder.iterdir():
                    if int(later.stem) >= len(self.rows):
                        later.unlink()
                break
            self.coverage |= _COVERAGE_JSON.validate_json(table.schema.metadata[b"coverage"])
            self.rows.append(table.to_pandas())

    def add(self, refreshed: Refreshed) -> None:
        rows = stack_bars(refreshed.rows)
        states = _COVERAGE_JSON.dump_json(refreshed.coverage)
        table = to_table(rows).replace_schema_metadata({"coverage": states})
        pq.write_table(table, self._folder / f"{len(self.rows)}.parquet")
        self.rows.append(rows)
        self.coverage |= refreshed.coverage

    def discard(self) -> None:
        shutil.rmtree(self._folder.parent)


def download_prices(
    yahoo: "Yahoo",
    snapshot: Snapshot,
    pending: PendingBars,
    member_until: Mapping[str, date],
    settings: DownloadSettings,
    through: date,
    progress: Progress | None,
) -> dict[str, Coverage]:
    """Add what is due to `pending`, and return the new coverage. More than a few failures are a SourceError."""
    known = dict.fromkeys(member_until, Coverage()) | snapshot.coverage() | pending.coverage
    due = [name for name, until in member_until.items() if known[name].is_due(settings.start, through, until)]
    # Those that failed last time go last, where they cannot make the source look dead to the others.
    due.sort(key=lambda name: (known[name].error is not None, known[name].through))
    layers = [rows for rows in (snapshot.read("bars"), *pending.rows) if rows is not None] if due else []
    stored = split_bars(overlay(layers)) if layers else {}
    updates = [
        TickerUpdate(
            name, stored.get(name, no_bars()), known[name], settings.start, through, member_until[name]
        )
        for name in due
    ]

    errors: dict[str, str] = {}
    with ThreadPoolExecutor(settings.concurrency) as pool:
        symbols = {pool.submit(update.fetch, yahoo): update.symbol for update in updates}
        try:
            for done, future in enumerate(as_completed(symbols), 1):
                try:
                    pending.add(future.result())
                except RequestError as error:
                    errors[symbols[future]] = str(error)
                if progress is not None:
                    progress(done, len(updates))
        except BaseException:
            yahoo.stop()
            raise

    coverage = known | pending.coverage
    missed = [name for name in errors if coverage[name].gone is None]
    tolerated = min(max(_TOLERATED_FAILURES, _TOLERATED_SHARE * len(member_until)), len(member_until) / 2)
    if len(missed) > tolerated:
        raise SourceError(
            f"Yahoo failed for {len(missed)} of {len(member_until)} tickers ({list_some(sorted(missed))}): "
            f"{errors[missed[0]]}. What arrived is kept, so run this again later to resume."
        )
    members = [name for name, until in member_until.items() if until > through]
    unknown = [name for name in members if coverage[name].gone]
    if len(unknown) > len(members) / 2:
        pending.discard()
        raise SourceError(
            f"Yahoo has no prices for {len(unknown)} of {len(members)} members ({list_some(unknown)}), too many "
            "to be delistings. Check the tickers and the market, or try again later."
        )
    return coverage | {name: replace(coverage[name], error=error) for name, error in errors.items()}
