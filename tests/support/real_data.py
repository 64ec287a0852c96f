"""Real market data, which the project does not ship."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("COVPOOL_TEST_DATA", Path(__file__).parents[3] / "shared" / "data"))


def real_data(name):
    """The path of a real data file. Skips the test where there is none."""
    if not (DATA / name).exists():
        pytest.skip(f"the real data file {name} is absent: set COVPOOL_TEST_DATA to its folder")
    return DATA / name
