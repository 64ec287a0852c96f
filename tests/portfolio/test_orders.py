from datetime import date

import pandas as pd
import pytest

from covpool.core.errors import InputError
from covpool.flows.rebalance import rebalance
from support.strategies import MARKET, manifest, table, write_strategy

pytestmark = pytest.mark.usefixtures("prefect_api")

STOCK = MARKET.prices.dropna(axis=1).columns[0]


def run(folder, shares, cash, prices=None):
    strategy = write_strategy(
        folder, {"estimation.methods": ["ledoit_wolf"], "portfolio.max_weight": 0.5}, prices
    )
    pd.Series({STOCK: shares}, name="shares").rename_axis("ticker").to_csv(folder / "held.csv")
    return rebalance(strategy, str(folder / "store"), date(2024, 11, 29), str(folder / "held.csv"), cash).path


@pytest.mark.parametrize(("cash", "is_said"), [(0.0, True), (5_000.0, False)])
def test_trades_that_assume_no_cash_say_so(tmp_path, cash, is_said):
    assert ("no cash" in table(run(tmp_path, 1000, cash), "events")["kind"].tolist()) == is_said


def test_a_cash_row_is_the_same_as_the_cash_option(tmp_path):
    expected = run(tmp_path, 1000, 12_500.5)
    held = tmp_path / "held.csv"
    held.write_text(f'ticker,shares\n$Cash,"12,500.50"\n{STOCK},1000\n')
    arguments = str(next(tmp_path.glob("*.toml"))), str(tmp_path / "other"), date(2024, 11, 29), str(held)
    pd.testing.assert_frame_equal(table(rebalance(*arguments).path, "trades"), table(expected, "trades"))
    with pytest.raises(InputError, match="cash is given twice"):
        rebalance(*arguments, cash=100.0)


@pytest.mark.parametrize("factor", [0.1, 4])
def test_a_doubtful_price_of_a_short_does_not_inflate_the_account(tmp_path, factor):
    prices = MARKET.prices.loc[:"2024-11-29"].copy()
    before = prices.iloc[-2][STOCK]
    prices.loc["2024-11-29", STOCK] = before * factor
    value = manifest(run(tmp_path, -10, 100_000, prices))["orders"]["value"]
    assert value == pytest.approx(100_000 - 10 * before * max(factor, 1))
