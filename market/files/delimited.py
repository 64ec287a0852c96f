"""Tables in text files, with any of the usual separators."""

import codecs
import csv
import re
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ...core.data_settings import DataSettings
from ...core.errors import InputError
from .header import HEAD_ROWS, Key, find_header, is_remark
from .limits import check_cells
from .table import Table

_SEPARATORS = "\t;|,"  # The comma comes last, since the others' cells may hold decimal commas.
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_BLOCK_BYTES = 64 * 2**20  # Arrow's default of 1 MB would cut a wide file's columns into tiny chunks.


def read_delimited(name: str, data: bytes, key: Key, settings: DataSettings) -> Table | None:
    """The table in a text file, or None if it has no header."""
    lines = _first_lines(name, data)
    separator = _find_separator(lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    records = [([cell.strip() for cell in row], reader.line_num) for row in reader]
    head = [row for row, _ in records]
    header = find_header(head, key, settings)
    if header is None:
        return None

    # A separator at the end of the header, or of every row, adds no column.
    width = max([header.key_column, *(i for i, cell in enumerate(header.names) if cell)]) + 1
    first = next((row for row in head[header.first_row :] if not is_remark(row)), [])
    if not any(first[len(header.names) :]):
        width = max(width, len(first))
    headers = (header.names + [""] * width)[:width]
    check_cells(name, data.count(b"\n"), width)

    skipped = records[header.first_row - 1][1] if header.first_row else 0
    offset = len("".join(lines[:skipped]).encode()) + 3 * data.startswith(codecs.BOM_UTF8)
    cells, ragged = _parse(pa.py_buffer(data).slice(offset), separator, width)
    numbers = np.arange(1, len(cells) + len(ragged) + 1) + skipped
    table_lines = np.delete(numbers, list(ragged))
    ends_abruptly = not data.endswith((b"\n", b"\r"))
    if not data[-100:].rstrip().endswith(b'"'):
        _refuse_open_quote(name, cells, table_lines)

    short = {}
    for position, row in ragged.items():
        if is_remark(row):
            continue
        # In a panel a lost cell would shift prices to other tickers. In a list it is an omitted last field.
        if key == "date" or len(row) > width or (ends_abruptly and position == len(numbers) - 1):
            remedy = f"Quote any value that holds {separator!r}." if len(row) > width else "Is it cut short?"
            raise InputError(
                f"{name}, line {numbers[position]} has {len(row)} cells where {width} are expected. {remedy}"
            )
        short[numbers[position]] = dict(zip(cells.column_names, row, strict=False))
    if short:
        table_lines = np.append(table_lines, list(short))
        cells = pa.concat_tables([cells, pa.Table.from_pylist(list(short.values()), cells.schema)])
        cells, table_lines = cells.take(table_lines.argsort()), np.sort(table_lines)
    return Table(
        name, headers, cells.columns, table_lines, header.key_column, settings, separator, ends_abruptly
    )


def _first_lines(name: str, data: bytes) -> list[str]:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text. Save it as CSV UTF-8, xlsx or Parquet.") from None
    return [line[0] for line in islice(_LINE.finditer(text), HEAD_ROWS)]


def _find_separator(lines: list[str]) -> str:
    unquoted = [re.sub(r'"[^"]*"', "", line) for line in lines if line.strip() and line[0] != "#"]
    counts = {separator: sum(separator in line for line in unquoted) for separator in _SEPARATORS}
    most = max(counts.values())
    return next(separator for separator in _SEPARATORS if counts[separator] > most / 2) if most else ","


def _parse(body: pa.Buffer, separator: str, width: int) -> tuple[pa.Table, dict[int, list[str]]]:
    """The rows of the expected width, as text, and the others by their position."""
    names = [str(i) for i in range(width)]
    schema = pa.schema(dict.fromkeys(names, pa.string()))
    ragged = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number - 1] = [
            cell.strip() for cell in next(csv.reader([row.text], delimiter=separator), [])
        ]
        return "skip"

    if not body.size:
        return schema.empty_table(), ragged
    cells = pyarrow.csv.read_csv(
        body,
        # Rows are numbered only on one thread.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=schema, null_values=[""], strings_can_be_null=True),
    )
    return cells, ragged


def _refuse_open_quote(name: str, cells: pa.Table, lines: np.ndarray) -> None:
    """A quote that opens in the last column and never closes would swallow the rest of the file."""
    last = cells.columns[-1][-1].as_py() if len(cells) else None
    if last and "\n" in last.rstrip():
        raise InputError(f"{name}, line {lines[-1]} opens a quote that is never closed.")
