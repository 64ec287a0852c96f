"""Members, sectors, rates and the index, and the files that replace them."""

from datetime import date

import numpy as np
import pandas as pd
import pytest

from support.downloads import findings
from support.source_world import random_stock


def add_stock(world, name, sector=None):
    days = next(iter(world.stocks.values())).closes.index
    world.stocks[name] = random_stock(days, 20 + len(world.stocks), sector)


def spells_of(raw, ticker):
    spells = raw.membership.query("ticker == @ticker")
    return [
        (str(start.date()), None if pd.isna(end) else str(end.date())) for _, start, end in spells.to_numpy()
    ]


def test_todays_list_completes_a_lagging_history_and_the_past_is_never_rewritten(us):
    add_stock(us.world, "NEW")
    del us.world.current["S00"]
    us.world.current["NEW"] = "Utilities"
    first = us.update()
    assert spells_of(first, "S00") == [("2000-01-03", "2024-11-04")]
    assert spells_of(first, "NEW") == [("2024-11-04", None)]
    assert first.sectors[["NEW", "S00"]].tolist() == ["Utilities", "Information Technology"]

    us.world.spells[:2] = [
        ("S00", date(2000, 1, 3), date(2024, 9, 3)),
        ("S01", date(2000, 1, 3), date(2024, 11, 20)),
    ]
    us.world.spells.append(("NEW", date(2024, 9, 3), None))
    del us.world.current["S01"]
    later = us.update("2024-12-02")
    assert [spells_of(later, name) for name in ("S00", "NEW")] == [
        spells_of(first, name) for name in ("S00", "NEW")
    ]
    assert spells_of(later, "S01") == [("2000-01-03", "2024-11-20")]


def test_other_spellings_and_old_tickers_are_one_stock(us):
    for name in ("BRK-B", "META", "NA"):
        add_stock(us.world, name)
    us.world.spells += [
        ("BRK.B", date(2010, 2, 16), None),
        ("NA", date(2010, 2, 16), None),
        ("FB", date(2013, 12, 23), date(2022, 6, 9)),
        ("META", date(2022, 6, 9), None),
    ]
    us.world.current |= dict.fromkeys(["BRK.B", "META", "NA"], "Financials")
    raw = us.update()
    assert spells_of(raw, "META") == [("2013-12-23", None)]
    assert set(raw.membership["ticker"]) == set(raw.prices) == set(raw.sectors.index)
    assert findings(raw) == []


def test_the_hang_seng_history_is_read_month_by_month_and_once(hong_kong):
    add_stock(hong_kong.world, "0700.HK")
    hong_kong.world.spells.append(("0700.HK", date(2023, 12, 4), date(2024, 6, 11)))
    hong_kong.server.fail("2024/03", 404)
    raw = hong_kong.update()
    assert spells_of(raw, "0001.HK") == [("2023-07-01", None)]
    assert spells_of(raw, "0700.HK") == [("2024-01-01", "2024-07-01")]
    hong_kong.update("2024-12-03")
    assert [request.split("/", 3)[3] for request in hong_kong.server.requests if "yfiua" in request] == [
        "2024/12/constituents-hsi.csv",
        "constituents-hsi.csv",
    ]


def test_a_list_that_is_cut_short_removes_no_member(us):
    us.update()
    us.world.current = {"S00": "Energy"}
    raw = us.update("2024-11-05")
    assert raw.membership["end"].isna().all()
    assert "only 1 members" in raw.issues["detail"].item()


def test_the_bill_rate_is_a_yield_from_the_day_it_is_published(us):
    us.world.rates_percent[["2024-10-10", "2024-10-11", "2024-10-14"]] = [-0.02, 5.0, np.nan]
    rates = us.update().annual_rates
    # Monday the 14th was a federal holiday. A 5% discount over 91 days is a yield of 5.134%.
    assert rates["2024-10-11":"2024-10-15"].to_dict() == pytest.approx(
        {pd.Timestamp("2024-10-11"): -0.000203, pd.Timestamp("2024-10-15"): 0.051343}, abs=1e-6
    )
    later = us.update("2024-11-06").annual_rates
    assert later.iloc[:-2].equals(rates)


def test_hibor_is_read_through_all_its_pages(hong_kong):
    hong_kong.world.rates_percent["2024-05-06"] = np.nan
    expected = hong_kong.world.rates_percent["2023-12-02":].dropna() / 100
    assert hong_kong.update().annual_rates.to_dict() == expected[:"2024-10-31"].to_dict()
    assert hong_kong.update("2024-12-02").annual_rates.to_dict() == expected[:"2024-11-30"].to_dict()
    assert sum("hkma" in request for request in hong_kong.server.requests) <= 2


def test_the_index_is_the_benchmark_and_not_a_stock(hong_kong):
    raw = hong_kong.update()
    np.testing.assert_allclose(raw.benchmark, hong_kong.world.stocks["^HSI"].closes[:"2024-11-04"], rtol=1e-7)
    assert "^HSI" not in raw.prices


def test_what_a_file_replaces_is_not_requested(hong_kong, tmp_path):
    texts = {
        "membership": "ticker\n1\n2 HK\n",
        "sectors": "ticker,sector\n1,Mine\n2,Yours\n",
        "risk_free": "date,rate_pct\n2024-01-02,4.5\n2024-02-01,4.4\n",
        "benchmark": "date,close\n2024-01-02,100\n2024-01-03,101\n",
    }
    for name, text in texts.items():
        (tmp_path / f"{name}.csv").write_text(text)
    files = {name: tmp_path / f"{name}.csv" for name in texts}
    raw = hong_kong.update(data=files)
    assert sorted(hong_kong.server.charts()) == list(raw.prices) == ["0001.HK", "0002.HK"]
    assert not [line for line in hong_kong.server.requests if "yahoo" not in line or "quoteSummary" in line]
    assert (raw.sectors.tolist(), raw.benchmark.tolist()) == (["Mine", "Yours"], [100, 101])

    # Another strategy shares the store, and neither sees the other's choices.
    assert len(hong_kong.update().prices.columns) == 6
    assert len(hong_kong.server.charts()) == 5
    assert hong_kong.update(data=files).prices.equals(raw.prices)
    assert hong_kong.server.requests == []


def test_a_ticker_that_is_no_symbol_is_never_put_in_a_request(us, tmp_path):
    (tmp_path / "members.csv").write_text("ticker\nS00\nS01\nS02?range=max#\n")
    raw = us.update(data={"membership": tmp_path / "members.csv"})
    assert sorted(us.server.charts()) == ["S00", "S01", "^GSPC"]
    assert raw.issues["check"].tolist() == ["delisted"]
