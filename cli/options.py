"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_STORE = Path("covpool-store")

StoreOption = Annotated[Path, typer.Option(envvar="COVPOOL_STORE", help="The folder for results.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object in place of the table.")]
