"""Tables in Excel workbooks."""

import io
import re
import zipfile
from datetime import date
from decimal import Decimal
from itertools import zip_longest

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from ...core.data_settings import DataSettings
from ...core.errors import InputError, list_some
from .header import HEAD_ROWS, Key, find_header
from .limits import check_bytes, check_cells
from .names import header_key
from .table import Table


def read_workbook(name: str, data: bytes, key: Key, settings: DataSettings, kind: str) -> Table | None:
    """The table on the sheet that is named for its kind, or else on the only sheet that has one."""
    _check_size(name, data)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
    tables = {}
    for sheet in [sheet for sheet in sheets if header_key(sheet) == header_key(kind)] or sheets:
        rows = book.get_sheet_by_name(sheet, load_merged_cells=False).to_python(skip_empty_area=False)
        margin = min(
            (next((i for i, cell in enumerate(row) if cell != ""), len(row)) for row in rows), default=0
        )
        head = [[_as_text(cell).strip() for cell in row[margin:]] for row in rows[:HEAD_ROWS]]
        if header := find_header(head, key, settings):
            body = list(zip(*rows[header.first_row :], strict=True))[margin:]
            columns = [_as_column(cells) for _, cells in zip_longest(header.names, body, fillvalue=())]
            lines = np.arange(header.first_row, len(rows)) + 1
            tables[sheet] = Table(
                name, header.names, columns, lines, header.key_column, settings, hides_percent_signs=True
            )
    if len(tables) > 1:
        raise InputError(f"{name} has tables on the sheets {list_some(tables)}. Name the right one {kind!r}.")
    return next(iter(tables.values()), None)


def _check_size(name: str, data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_bytes(name, sum(part.file_size for part in archive.infolist()))
        # A sheet is loaded as a full rectangle, however few of its cells are filled.
        for part in filter(re.compile(r"xl/worksheets/[^/]+\.xml").fullmatch, archive.namelist()):
            with archive.open(part) as sheet:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', sheet.read(4096))
            if corner:
                columns = sum((letter - 64) * 26**i for i, letter in enumerate(reversed(corner[1])))
                check_cells(name, int(corner[2]), columns)


def _as_column(cells: tuple[object, ...]) -> pa.ChunkedArray:
    if all(type(cell) is float or cell == "" for cell in cells):
        return pa.chunked_array([[None if cell == "" else cell for cell in cells]], pa.float64())
    return pa.chunked_array([[_as_text(cell) or None for cell in cells]], pa.string())


def _as_text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        if cell.is_integer():
            return str(int(cell))
        # With no decimal mark, a number reads the same whichever mark the text cells beside it use.
        sign, digits, exponent = Decimal(repr(cell)).as_tuple()
        return f"{'-' * sign}{''.join(map(str, digits))}e{exponent}"
    return cell.isoformat() if isinstance(cell, date) else str(cell)
