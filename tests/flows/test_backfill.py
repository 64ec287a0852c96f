import shutil
from datetime import date

import numpy as np
import pandas as pd
import pytest

from covpool.core.errors import CovpoolError, InputError
from covpool.core.processes import Helpers
from covpool.core.result import MethodsFailedError
from covpool.core.strategy import DEFAULT_METHODS
from covpool.estimators import METHODS
from covpool.flows.backfill import backfill
from covpool.flows.ingest import ingest
from support.real_data import real_data
from support.strategies import MARKET, manifest, table, weights, write_strategy

pytestmark = pytest.mark.usefixtures("prefect_api")

FAILING = {"name": "support.own_estimators:FailsInAutumn", "label": "unlucky"}
FILTERED = {"name": "rcme", "label": "filtered", "options": {"smoothing": 0.9}}
DATES = 13


def run(folder, settings=None, prices=None, **dates):
    return backfill(write_strategy(folder, settings, prices), str(folder / "store"), **dates)


def dirty_prices():
    """A spike on a month's last day, a halt, a stale run and a change of unit."""
    prices = MARKET.prices.copy()
    first, second, third, fourth = prices.dropna(axis=1).columns[:4]
    prices.loc["2024-03-29", first] *= 40
    prices.loc["2024-04-22":"2024-05-10", second] = np.nan
    prices.loc["2024-05-29":"2024-06-20", third] = prices.loc["2024-05-29", third]
    prices.loc["2024-07-31":, fourth] *= 100
    return prices


def test_a_run_holds_the_documented_tables(tmp_path):
    result = run(tmp_path)
    assert (result.computed, result.reused) == (2 * DATES, 0)
    for name, columns in {
        "weights": {"as_of", "method", "ticker", "weight"},
        "returns": {"date", "method", "gross", "net"},
        "risk": {"as_of", "method", "model_vol", "forecast_vol"},
        "data_issues": {"date", "ticker", "check", "action"},
        "exclusions": {"as_of", "ticker", "reason"},
    }.items():
        assert columns <= set(table(result.path, name).columns)
    np.testing.assert_allclose(weights(result.path).sum(axis=1), 1)
    risk = table(result.path, "risk").set_index(["as_of", "method"]).sort_index()
    contributions = (
        table(result.path, "risk_contributions").groupby(["as_of", "method"])["contribution"].sum()
    )
    np.testing.assert_allclose(contributions, risk["model_vol"])
    assert not risk["calibrated"].iloc[0] and risk["calibrated"].iloc[-1]
    assert manifest(result.path)["methods"] == ["ledoit_wolf", "rcme", "equal_weight"]
    assert "<svg" in (result.path / "report.html").read_text()


def test_only_what_is_new_is_computed(tmp_path):
    shorter = run(tmp_path, prices=MARKET.prices.loc[:"2024-11-29"])
    extended = run(tmp_path)
    assert (extended.computed, extended.reused) == (2, shorter.computed)
    again = run(tmp_path)
    assert (again.path, again.computed, again.reused) == (extended.path, 0, 2 * DATES)
    expected = weights(extended.path)
    shutil.rmtree(extended.path)
    shutil.rmtree(tmp_path / "store" / "cache")
    pd.testing.assert_frame_equal(weights(run(tmp_path).path), expected)


def test_helper_processes_give_the_same_weights_and_failures(tmp_path, monkeypatch):
    def outcome(workers):
        folder = tmp_path / str(workers)
        folder.mkdir()
        with pytest.raises(MethodsFailedError) as raised:
            run(folder, {"estimation.methods": [*DEFAULT_METHODS, FAILING], "compute.workers": workers})
        return weights(raised.value.result.path), str(raised.value)

    def always_in_a_helper(helpers, call):
        helpers.start()
        return helpers._pool.submit(call).result()

    expected, message = outcome(1)
    monkeypatch.setattr(Helpers, "run", always_in_a_helper)
    found = outcome(2)
    pd.testing.assert_frame_equal(found[0], expected, rtol=0, atol=1e-10)
    assert found[1] == message


def test_a_corrected_price_recomputes_the_windows_that_hold_it(tmp_path):
    first = run(tmp_path)
    prices = MARKET.prices.copy()
    prices.loc["2024-11-12", prices.dropna(axis=1).columns[0]] *= 1.01
    second = run(tmp_path, prices=prices)
    assert second.path != first.path and first.path.exists()
    assert second.computed == 4


@pytest.mark.parametrize("trading", [{}, {"portfolio.max_turnover": 0.1, "portfolio.cost_penalty": 0.1}])
def test_nothing_after_a_date_changes_its_weights_or_forecast(tmp_path, trading):
    prices = dirty_prices()
    whole = run(tmp_path / "whole", trading, prices).path
    assert table(whole, "returns")["gross"].abs().max() < 0.1
    for cut in ("2024-03-29", "2024-05-31", "2024-07-31"):
        scrambled, later = prices.copy(), prices.index > cut
        scrambled.loc[later] *= np.random.default_rng(0).lognormal(0, 0.3, scrambled.loc[later].shape)
        other = run(tmp_path / cut, trading, scrambled, end=date.fromisoformat(cut)).path
        pd.testing.assert_frame_equal(weights(other), weights(whole).loc[:cut], rtol=0, atol=1e-12)
        for name in ("risk", "exclusions"):
            expected = table(whole, name).query("as_of <= @cut").reset_index(drop=True)
            pd.testing.assert_frame_equal(table(other, name), expected, rtol=1e-10)


def test_column_order_task_size_start_and_cache_change_nothing(tmp_path):
    settings = {"estimation.methods": ["mt_linpool", "sector_linpool", FILTERED], "schedule.every": 40}
    expected = weights(run(tmp_path / "a", settings).path)
    one_each = settings | {"compute.windows_per_task": 1, "compute.workers": 1}
    late = run(tmp_path / "b", one_each, MARKET.prices.iloc[:, ::-1], start=date(2024, 6, 1))
    pd.testing.assert_frame_equal(weights(late.path), expected.loc["2024-06-01":], rtol=0, atol=1e-12)
    whole = run(tmp_path / "b", one_each, MARKET.prices.iloc[:, ::-1])
    assert whole.reused == late.computed
    pd.testing.assert_frame_equal(weights(whole.path), expected, rtol=0, atol=1e-12)


def test_every_method_runs_and_one_runs_twice_under_two_labels(tmp_path):
    result = run(tmp_path, {"estimation.methods": [*METHODS, FILTERED]}, start=date(2024, 11, 1))
    last = weights(result.path).loc["2024-12-31"]
    assert set(last.index) == {*METHODS, "filtered", "equal_weight"}
    assert not np.allclose(last.loc["rcme"], last.loc["filtered"], atol=1e-7, rtol=0)


def test_only_the_members_of_the_day_are_held(tmp_path):
    strategy, gone = write_strategy(tmp_path), MARKET.prices.dropna(axis=1).columns[0]
    members = MARKET.membership.set_index("ticker")
    members.loc[gone, "end_date"] = pd.Timestamp("2024-06-14")
    members.to_csv(tmp_path / "members.csv")
    path = backfill(strategy, str(tmp_path / "store")).path
    held = weights(path).xs("equal_weight", level="method")[gone]
    assert held.loc[:"2024-05-31"].all() and not held.loc["2024-06-28":].any()
    assert set(table(path, "exclusions").query("ticker == @gone")["reason"]) == {"not a member of the index"}


def test_trades_stay_within_a_share_of_daily_volume(tmp_path):
    settings = {"data.volumes": "volumes.csv", "portfolio.max_volume_share": 0.1, "portfolio.capital": 1e6}
    strategy = write_strategy(tmp_path, settings | {"schedule.lag": 0})
    volumes = 1e6 / MARKET.prices
    volumes.loc["2024-02-01":] /= 20
    volumes.to_csv(tmp_path / "volumes.csv")
    targets = weights(backfill(strategy, str(tmp_path / "store")).path).xs("rcme", level="method")
    drifted = targets.loc["2024-11-29"] * (MARKET.prices.loc["2024-12-31"] / MARKET.prices.loc["2024-11-29"])
    assert (targets.loc["2024-12-31"] - drifted / drifted.sum()).abs().max() == pytest.approx(0.005)


def test_one_failing_method_is_named_and_the_others_are_published(tmp_path):
    with pytest.raises(
        MethodsFailedError, match=r"unlucky on 2024-10-31: ZeroDivisionError: no luck"
    ) as caught:
        run(tmp_path, {"estimation.methods": [FAILING, "rcme"]})
    published = caught.value.result.path
    assert set(table(published, "weights")["method"]) == {"rcme", "equal_weight"}
    assert list(manifest(published)["failures"]) == ["unlucky"]


def test_nothing_is_published_if_every_method_fails_or_cannot_work(tmp_path):
    with pytest.raises(CovpoolError, match="every method failed"):
        run(tmp_path, {"estimation.methods": [FAILING]})
    with pytest.raises(InputError, match="sample cannot work"):
        run(tmp_path, {"estimation.methods": ["rcme", {"name": "sample", "window": 15}]})
    assert not (tmp_path / "store" / "small").exists()


def test_without_sectors_or_rates_the_run_says_so(tmp_path):
    settings = dict.fromkeys(["estimation.methods", "data.sectors", "data.risk_free"])
    path = run(tmp_path, settings, start=date(2024, 11, 1)).path
    assert "sector_linpool" not in manifest(path)["methods"]
    assert "There are no sectors, so sector_linpool was left out." in manifest(path)["notes"]
    assert table(path, "summary")["sharpe"].isna().all()


def test_ingest_stores_prices_and_excess_returns(tmp_path):
    path = ingest(write_strategy(tmp_path), str(tmp_path / "store")).path
    ticker, friday, monday = MARKET.prices.dropna(axis=1).columns[0], "2024-03-01", "2024-03-04"
    expected = MARKET.returns.loc[monday, ticker] - MARKET.rates_percent[friday] / 100 * 3 / 365
    assert table(path, "excess_returns").set_index("date").loc[monday, ticker] == pytest.approx(
        expected, abs=1e-12
    )
    np.testing.assert_allclose(table(path, "prices")[ticker], MARKET.prices[ticker])


def test_overrides_find_their_ticker_under_another_spelling(tmp_path):
    ticker = MARKET.prices.dropna(axis=1).columns[0]
    (tmp_path / "overrides.csv").write_text(
        f"date,ticker,action\n,{ticker.lower()},exclude\n2024-03-05,,closed\n"
    )
    path = run(tmp_path, {"data.overrides": "overrides.csv"}).path
    assert not weights(path)[ticker].any()
    assert pd.Timestamp("2024-03-05") not in set(table(path, "returns")["date"])


def test_no_known_defect_of_the_dirty_hang_seng_panel_reaches_a_return(tmp_path):
    settings = dict.fromkeys(["data.sectors", "data.membership", "data.risk_free"]) | {
        "market": "hsi",
        "data.prices": str(real_data("hsi_daily_2000_2020.parquet")),
        "estimation.methods": ["ledoit_wolf"],
        "estimation.window": 252,
    }
    returns = table(run(tmp_path, settings).path, "returns").pivot(
        index="date", columns="method", values="gross"
    )
    typical = pd.read_parquet(settings["data.prices"]).set_index("date").ffill().pct_change().median(axis=1)
    # One stock in sixty that quadruples would move equal weights by 5%.
    assert (returns["equal_weight"] - typical.rename(pd.Timestamp).reindex(returns.index)).abs().max() < 0.03
    assert returns.loc["2020-06-10"].abs().max() < 0.01


def test_the_summary_counts_the_turnover_that_was_paid_for(tmp_path):
    settings = {"estimation.methods": ["rcme"], "schedule.every": 1, "portfolio.max_turnover": 0.001}
    path = run(tmp_path, settings, start=date(2024, 11, 1)).path
    returns = table(path, "returns").query("method == 'rcme'").iloc[1:]
    paid = ((returns["gross"] - returns["net"]) / (1 + returns["gross"]) / 0.001 / 2).mean()
    assert table(path, "summary")["turnover"].iloc[0] == pytest.approx(paid) and paid > 0.002
