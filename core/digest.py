"""Digests that name a run or a cached result by what it depends on."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xxhash

_PACKAGE = Path(__file__).parents[1]
_CODE_FOLDERS = ("core", "estimators", "flows", "market", "portfolio", "risk", "storage", "tasks")


def digest(*parts: Any) -> str:
    """128 bits of arrays, frames and plain values. Equal content gives an equal digest in any process."""
    state = xxhash.xxh3_128()
    for part in parts:
        if isinstance(part, pd.DataFrame):
            uniform = part.dtypes.nunique() == 1
            values = [part.to_numpy()] if uniform else [column.to_numpy() for _, column in part.items()]
            part = digest(part.index.to_numpy(), part.columns.to_numpy(), *values)
        elif isinstance(part, pd.Series):
            part = digest(part.index.to_numpy(), part.to_numpy())
        if not isinstance(part, np.ndarray):
            state.update(f"{part!r};".encode())
        elif part.dtype.kind in "OU":
            state.update(f"{part.tolist()!r};".encode())
        else:
            state.update(f"{part.dtype.str}{part.shape};".encode())
            state.update(part.ravel(order="F").view(np.uint8).data)
    return state.hexdigest()


@cache
def code_digest() -> str:
    """The digest of the code that computes results, and of the numerical libraries' versions."""
    from importlib.metadata import version

    files = sorted(
        path
        for folder in _CODE_FOLDERS
        for path in (_PACKAGE / folder).rglob("*")
        if path.suffix in (".py", ".csv", ".html", ".css")
    )
    return digest(*(path.read_bytes() for path in files), *map(version, ("numpy", "scipy", "daqp")))
