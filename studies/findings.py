"""What a study found, and the files that hold it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from .catalogue import SUMMARY_FILE


class Claim(NamedTuple):
    """A statement of a paper, and in how many of our cases it held."""

    claim: str
    held: int
    cases: int


def tally(claim: str, holds: Any) -> Claim:
    """The claim, given one truth value for each case that it covers."""
    return Claim(claim, int(np.count_nonzero(holds)), int(np.size(holds)))


@dataclass(frozen=True)
class Findings:
    """The result of a study."""

    comparison: pd.DataFrame
    """Columns that name a case, then `paper` (NaN where it prints no figure), `ours`, `standard_error`."""
    claims: Sequence[Claim]
    tables: dict[str, pd.DataFrame]
    figures: dict[str, Figure]
    notes: Sequence[str]
    estimates: int
    """How many estimates were computed."""

    def write(self, folder: Path, title: str) -> None:
        """Write each table as Parquet and each figure as PNG, with a summary in Markdown."""
        claims = pd.DataFrame(self.claims)
        for name, table in {"comparison": self.comparison, "claims": claims, **self.tables}.items():
            table.to_parquet(folder / f"{name}.parquet", index=False)
        for name, figure in self.figures.items():
            figure.savefig(folder / f"{name}.png", dpi=110)
        sections = [
            f"# {title}",
            _markdown(self.comparison),
            _markdown(claims[claims["cases"] > 0].set_axis(["the paper's claim", "held in", "of"], axis=1)),
            "\n".join(f"- {_escaped(note)}" for note in self.notes),
        ]
        (folder / SUMMARY_FILE).write_text("\n\n".join(sections) + "\n", encoding="utf-8")


def _markdown(table: Any) -> str:
    header = [name.replace("_", " ") for name in table.columns]
    rows = [
        header,
        ["---"] * len(header),
        *([_cell(value) for value in row] for row in table.to_numpy(object)),
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "-" if np.isnan(value) else f"{value:.4f}"
    return _escaped(str(value))


def _escaped(text: str) -> str:
    """File names and tickers are the user's text, and must not turn into markup."""
    return "".join(f"\\{letter}" if letter in "\\`*[]<|" else letter for letter in " ".join(text.split()))
