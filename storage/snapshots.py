"""Immutable snapshots of downloaded data, each holding only what differs from the one before.

A table is a list of Parquet files, its layers, which may lie in earlier snapshots' folders. Where two layers have
a row for the same ticker and date, the later one counts.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from ..core.data_settings import MarketName
from ..core.errors import CovpoolError, InputError
from ..market.sources.bars import drop_blank
from ..market.sources.coverage import Coverage
from .folders import publishing, read_json, write_json

FORMAT_VERSION = 1
_LAYERS_MERGED_AT_ONCE = 8
_BASE_RANK = 99

Layer = dict[str, Any]
"""A `file`, relative to the snapshots' folder, and a `rank`: how often its rows have been merged."""


@dataclass(frozen=True)
class Snapshot:
    """With its defaults, the empty snapshot that comes before the first download."""

    folder: Path
    """The market's folder in the store."""
    id: str = ""
    through: date = date.min
    tables: dict[str, list[Layer]] = field(default_factory=dict)

    def read(self, table: str) -> pd.DataFrame | None:
        return self._read_layers(self.tables[table]) if table in self.tables else None

    def coverage(self) -> dict[str, Coverage]:
        if "coverage" not in self.tables:
            return {}
        rows = self._read_file(self.tables["coverage"][0]).to_pylist()
        return {row.pop("item"): Coverage(**row) for row in rows}

    def sectors(self) -> dict[str, str]:
        """By ticker, with "" where the source was asked and had none."""
        table = self.read("sectors")
        return {} if table is None else dict(table.to_numpy().tolist())

    def rates(self) -> pd.Series:
        table = self.read("rates")
        if table is None:
            return pd.Series(dtype=float)
        return pd.Series(table["annual_rate"].to_numpy(), pd.DatetimeIndex(table["date"]), name="annual_rate")

    def publish(
        self, through: date, added: Mapping[str, pd.DataFrame], replaced: Mapping[str, pa.Table]
    ) -> "Snapshot":
        """The next snapshot: rows `added` to some tables, and others `replaced`. It is this one if none differ."""
        contents: dict[str, tuple[list[Layer], int, pa.Table]] = {}
        for name, rows in added.items():
            if len(rows):
                contents[name] = self._add_layer(name, rows)
        for name, table in replaced.items():
            if name not in self.tables or not self._read_file(self.tables[name][0]).equals(table):
                contents[name] = ([], _BASE_RANK, table)
        if not contents:
            return self

        files = {name: _to_parquet(table) for name, (_, _, table) in sorted(contents.items())}
        digest = hashlib.sha256(b"".join([self.id.encode(), *files.values()])).hexdigest()
        snapshot_id = f"{through}-{digest[:12]}"
        tables = self.tables | {
            name: [*kept, {"file": f"{snapshot_id}/{name}.parquet", "rank": rank}]
            for name, (kept, rank, _) in contents.items()
        }
        with publishing(self.folder / "snapshots" / snapshot_id) as draft:
            for name, content in files.items():
                (draft / f"{name}.parquet").write_bytes(content)
            manifest = {"format_version": FORMAT_VERSION, "through": str(through), "parent": self.id or None}
            write_json(draft / "manifest.json", {**manifest, "tables": tables})
        write_json(self.folder / "latest.json", {"snapshot": snapshot_id})
        return Snapshot(self.folder, snapshot_id, through, tables)

    def _add_layer(self, name: str, rows: pd.DataFrame) -> tuple[list[Layer], int, pa.Table]:
        """Layers merge as the digits of a counter carry, so their number grows only with the log of the runs."""
        kept = self.tables.get(name, [])
        rank = 0 if kept else _BASE_RANK
        others = _LAYERS_MERGED_AT_ONCE - 1
        while [layer["rank"] for layer in kept[-others:]] == [rank] * others:
            rows = overlay([self._read_layers(kept[-others:]), rows])
            kept, rank = kept[:-others], rank + 1
        return kept, rank, to_table(rows)

    def _read_layers(self, layers: Sequence[Layer]) -> pd.DataFrame:
        frames = [self._read_file(layer).to_pandas() for layer in layers]
        return frames[0] if len(frames) == 1 else overlay(frames)

    def _read_file(self, layer: Layer) -> pa.Table:
        path = self.folder / "snapshots" / layer["file"]
        try:
            return pq.ParquetFile(path, page_checksum_verification=True).read()
        except (OSError, pa.ArrowException):
            raise _damaged(path, self.folder) from None


def open_snapshot(store: Path, market: MarketName, snapshot_id: str | None = None) -> Snapshot:
    """The snapshot with this id, or else the latest."""
    folder = store / "market" / market
    path = folder / "latest.json"
    if snapshot_id is None and not path.exists():
        return Snapshot(folder)
    if snapshot_id is not None and not (folder / "snapshots" / snapshot_id).is_dir():
        raise InputError(f"There is no snapshot {snapshot_id} in {folder}. Check the store and the market.")
    try:
        found = snapshot_id or read_json(path)["snapshot"]
        path = folder / "snapshots" / found / "manifest.json"
        manifest = read_json(path)
        if manifest["format_version"] > FORMAT_VERSION:
            raise CovpoolError(f"The snapshot {found} was written by a newer covpool. Upgrade to read it.")
        return Snapshot(folder, found, date.fromisoformat(manifest["through"]), manifest["tables"])
    except (OSError, ValueError, KeyError, TypeError):
        raise _damaged(path, folder) from None


def overlay(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The rows of all frames, sorted by ticker (if there is one) and date, keeping the last for each."""
    if "ticker" in frames[0]:
        names = sorted({name for frame in frames for name in frame["ticker"].cat.categories})
        frames = [frame.assign(ticker=frame["ticker"].cat.set_categories(names)) for frame in frames]
    rows = pd.concat(frames, ignore_index=True)
    keys = rows["date"].to_numpy().astype("datetime64[D]").astype(np.int64)
    if "ticker" in rows:
        keys += rows["ticker"].cat.codes.to_numpy(np.int64) << 32
    order = np.argsort(keys, kind="stable")
    return rows.take(order[np.diff(keys[order], append=np.iinfo(np.int64).max) != 0]).reset_index(drop=True)


def stack_bars(bars: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Several tickers' bars as one table, sorted by ticker and date."""
    names = sorted(bars)
    rows = pd.concat([bars[name] for name in names]).reset_index()
    codes = np.repeat(np.arange(len(names)), [len(bars[name]) for name in names])
    rows.insert(0, "ticker", pd.Categorical.from_codes(codes, pd.Index(names)))
    return rows


def split_bars(rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each ticker's bars, from a table that is sorted by ticker and date."""
    rows = drop_blank(rows)
    names, codes = rows["ticker"].cat.categories, rows["ticker"].cat.codes.to_numpy()
    bars = rows.drop(columns="ticker").set_index("date")
    edges = np.searchsorted(codes, np.arange(len(names) + 1))
    return {name: bars.iloc[edges[code] : edges[code + 1]] for code, name in enumerate(names)}


def coverage_table(coverage: Mapping[str, Coverage]) -> pa.Table:
    rows = [{"item": item, **asdict(coverage[item])} for item in sorted(coverage)]
    days = dict.fromkeys(["start", "through", "first_price", "gone_since"], pa.date32())
    return pa.Table.from_pylist(rows, pa.schema(dict.fromkeys(["item", "gone", "error"], pa.string()) | days))


def to_table(rows: pd.DataFrame) -> pa.Table:
    return pa.Table.from_pandas(rows, preserve_index=False).replace_schema_metadata()


def _to_parquet(table: pa.Table) -> bytes:
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", write_page_checksum=True)
    return sink.getvalue().to_pybytes()


def _damaged(path: Path, folder: Path) -> CovpoolError:
    return CovpoolError(f"{path} is missing or damaged. Restore it, or delete {folder} to download afresh.")
