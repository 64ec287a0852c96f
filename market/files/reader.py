"""The one way from a file to a table, whatever its format and whatever it lists."""

import csv
import gzip
import re
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError

from ...core.data_settings import DataSettings
from ...core.errors import InputError
from .delimited import read_delimited
from .header import PROSE, TOTAL, Key, is_remark
from .limits import check_bytes
from .parquet import read_parquet
from .table import Table, pc, to_mask
from .workbook import read_workbook

Source = Path | str | bytes
"""A file's path, or its contents."""

_PIECE_BYTES = 64 * 2**20
_MOST_COMPRESSION = 200  # Prices pack about threefold, and a panel that is mostly gaps some tens of times.
_DAMAGE = (EOFError, OSError, zlib.error, zipfile.BadZipFile, csv.Error, pa.ArrowException, CalamineError)


def read_table(
    source: Source, key: Key, kind: str, settings: DataSettings, may_be_empty: bool = False
) -> Table:
    """The data rows of a CSV, gzipped CSV, Parquet or xlsx file, each with a value in the `key` column.

    `kind` says what the file holds, such as "prices".
    """
    name = f"the {kind} list" if isinstance(source, bytes) else Path(source).name
    try:
        data = source if isinstance(source, bytes) else _read_bytes(Path(source).expanduser(), kind)
        if data.startswith(b"PAR1"):
            table = read_parquet(name, data, key, settings)
        elif data.startswith(b"PK\x03\x04"):
            table = read_workbook(name, data, key, settings, kind)
        else:
            table = read_delimited(name, data, key, settings)
        table = _without_remarks(table) if table is not None else None
    except _DAMAGE as error:
        raise InputError(f"{name} is damaged, cut short or not a table: {error}") from None
    if table is None:
        raise InputError(
            f"{name} has no header with a {key!r} column. Give one row for each {key}, below a header, "
            f"with commas, semicolons or tabs between the cells. data.columns.{key} names another header."
        )
    if not len(table) and not may_be_empty:
        raise InputError(f"{name} has a header but no rows.")
    return table


def _read_bytes(path: Path, kind: str) -> bytes:
    try:
        size = path.stat().st_size
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read the {kind} file {path}: {error.strerror}.") from None
    with file:
        check_bytes(path.name, size)
        start = file.peek(8)[:8]
        if not start:
            raise InputError(f"{path.name} is empty.")
        if not start.startswith(b"\x1f\x8b"):
            return file.read()
        # The size that a gzip file states wraps around at 4 GiB, so it is counted.
        pieces: list[bytes] = []
        with gzip.open(file) as unpacked:
            while piece := unpacked.read(_PIECE_BYTES):
                pieces.append(piece)
                check_bytes(path.name, unpacked.tell())
                if unpacked.tell() > max(_PIECE_BYTES, _MOST_COMPRESSION * size):
                    raise InputError(
                        f"{path.name} is too large: it unpacks to over {_MOST_COMPRESSION} times its size."
                    )
        return b"".join(pieces)


def _without_remarks(table: Table) -> Table:
    """The table less its empty rows, footnotes, totals and repeats of the header."""
    headers = ["" if re.fullmatch(r"Unnamed: \d+", header) else header for header in table.headers]
    table = replace(table, headers=headers)
    # Rows of data have a date or a short code as their key, so only the others need a closer look.
    texts, codes = table.distinct(table.key_column)
    odd = pc.or_(
        pc.match_substring_regex(texts, f"^$|^#|{TOTAL}"), pc.equal(texts, headers[table.key_column])
    )
    prose = to_mask(pc.match_substring_regex(texts, PROSE))[codes]
    if prose.any() and len(headers) > 1:
        prose &= to_mask(pc.equal(table.text(table.key_column - 1), ""))
    suspects = np.flatnonzero(to_mask(odd)[codes] | prose)
    if not len(suspects):
        return table
    cells = [column.take(suspects).to_pylist() for column in table.columns]
    keep = np.ones(len(table), bool)
    for row, values in zip(suspects, zip(*cells, strict=True), strict=True):
        texts = ["" if value is None else str(value).strip() for value in values]
        key, others = texts[table.key_column], texts[: table.key_column] + texts[table.key_column + 1 :]
        keep[row] = not (texts == headers or is_remark([key, *others]))
    return table.keep(keep)
