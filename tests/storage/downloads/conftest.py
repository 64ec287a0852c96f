import pytest

from support.downloads import FIRST_DAY, downloading
from support.source_world import generated_world


@pytest.fixture
def us(tmp_path):
    with downloading(tmp_path, generated_world("sp500", today=FIRST_DAY)) as downloads:
        yield downloads


@pytest.fixture
def hong_kong(tmp_path):
    with downloading(tmp_path, generated_world("hsi", today=FIRST_DAY)) as downloads:
        yield downloads
