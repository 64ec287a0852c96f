"""Tables in Parquet files."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from ...core.data_settings import DataSettings
from .header import Key, join_levels
from .limits import check_cells
from .names import positions_of
from .table import Table


def read_parquet(name: str, data: bytes, key: Key, settings: DataSettings) -> Table | None:
    """The table in a Parquet file, or None if no column can be its key."""
    file = pyarrow.parquet.ParquetFile(pa.BufferReader(data))
    check_cells(name, file.metadata.num_rows, file.metadata.num_columns)
    cells = file.read()
    # pandas stores its index last, and two levels of names as the text of a tuple.
    stored = cells.schema.pandas_metadata or {}
    index = stored.get("index_columns", [])
    dtypes = {column["field_name"]: column["numpy_type"] for column in stored.get("columns", [])}
    named = [
        pair for pair in zip(cells.column_names, cells.columns, strict=True) if not pair[1].type.num_fields
    ]
    named.sort(key=lambda pair: pair[0] not in index)
    headers = ["" if header.startswith("__index_level_") else header.strip() for header, _ in named]
    columns = [_plain(column, dtypes.get(header, "")) for header, column in named]
    pairs = [re.fullmatch(r"\('(.*)', '(.*)'\)", header) for header in headers[1:]]
    if pairs and all(pairs):
        upper, lower = (["", *(pair[level] for pair in pairs if pair)] for level in (1, 2))
        headers = join_levels(upper, lower) or headers

    keys = positions_of(key, headers, settings)
    if not keys and key == "date":
        keys = [i for i, column in enumerate(columns) if pa.types.is_temporal(column.type)]
    keys = keys or [i for i, column in enumerate(columns[:1]) if not pa.types.is_primitive(column.type)]
    return Table(name, headers, columns, np.arange(len(cells)) + 1, keys[0], settings) if keys else None


def _plain(column: pa.ChunkedArray, pandas_dtype: str) -> pa.ChunkedArray:
    """Categories as their values, periods as their last days, and bytes or nothing at all as text."""
    if pandas_dtype.startswith("period["):
        periods = pd.PeriodIndex.from_ordinals(column.cast(pa.int64()).to_numpy(), freq=pandas_dtype[7:-1])
        return pa.chunked_array([periods.asfreq("D", "end").astype(str).tolist()], pa.string())
    if pa.types.is_dictionary(column.type):
        return column.cast(column.type.value_type)
    return column.cast(pa.string()) if column.type in (pa.null(), pa.binary(), pa.string_view()) else column
