import html
import io
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from covpool.risk.rebalance import analyse_rebalance
from covpool.risk.report import render_report, risk_plot_png
from support.report_runs import backfill_run, backfill_tables, empty_records, live_portfolio, rebalance_run

pytestmark = pytest.mark.filterwarnings("error")


def text_of(run):
    page = re.sub(r"<style>.*</style>", "", render_report(*run), flags=re.S)
    return " ".join(html.unescape(re.sub(r"</?b>", "", page).replace("<", " <")).split())


def bare_portfolio(**changes):
    optional = ["sectors", "benchmark_returns", "benchmark_weights", "starting_weights", "previous_weights"]
    return live_portfolio(**dict.fromkeys(optional), previous_forecast_vol=None, **changes)


def monthly_portfolio():
    history = live_portfolio().history.resample("BME").sum()
    return bare_portfolio(history=history, periods_per_year=12)


RUNS = {
    "backfill": backfill_run,
    "no returns": lambda: backfill_run(backfill_tables(periods=0)),
    "one return": lambda: backfill_run(backfill_tables(periods=1)),
    "five returns": lambda: backfill_run(backfill_tables(periods=5)),
    "one method": lambda: backfill_run(backfill_tables(methods=["equal_weight"])),
    "twenty methods": lambda: backfill_run(backfill_tables(100, [f"m{number}" for number in range(20)])),
    "monthly backfill": lambda: backfill_run(backfill_tables(60, every=1, monthly=True), 12),
    "nothing on record": lambda: backfill_run({**backfill_tables(), **empty_records()}),
    "rebalance": rebalance_run,
    "orders": lambda: rebalance_run(with_orders=True, starting_point="holdings file"),
    "last portfolio": lambda: rebalance_run(starting_point="last published portfolio"),
    "first run": lambda: rebalance_run(bare_portfolio()),
    "one stock": lambda: rebalance_run(bare_portfolio(tickers=["ONLY"])),
    "short history": lambda: rebalance_run(live_portfolio(periods=5)),
    "no history": lambda: rebalance_run(live_portfolio(periods=0)),
    "monthly rebalance": lambda: rebalance_run(monthly_portfolio()),
    "shorts": lambda: rebalance_run(live_portfolio(weights=pd.Series({"S000": 1.6, "S029": -0.6}))),
    "frozen": lambda: rebalance_run(live_portfolio(weights=pd.Series({"S000": 0.9, "HALTED": 0.1}))),
    "baseline traded": lambda: rebalance_run(live_portfolio(method="equal_weight")),
}


@pytest.mark.parametrize("name", RUNS)
def test_every_run_renders_and_renders_the_same_from_parquet(name):
    manifest, tables = RUNS[name]()
    page = render_report(manifest, tables)
    assert 'class="answer"' in page
    assert not re.search(r"\b(nan|NaN|NaT|inf)\b|None\b(?!\.)", page)
    assert Image.open(io.BytesIO(risk_plot_png(manifest, tables))).format == "PNG"
    stored = {
        name: pd.read_parquet(io.BytesIO(table.to_parquet(index=False))) for name, table in tables.items()
    }
    assert render_report(manifest, stored) == page


def test_a_backfill_leads_with_the_answer():
    manifest, tables = backfill_run(backfill_tables(periods=2520))
    volatility = tables["summary"]["volatility"][0]
    text = text_of((manifest, tables))
    assert (
        f"adaptive realised a volatility of {volatility:.1%} a year, net of costs, the lowest of the 3"
        in text
    )
    assert "clearly below that of sector_linpool and equal_weight." in text
    assert "within noise of 1" in text

    text = text_of(({**manifest, "traded_method": "sector_linpool"}, tables))
    assert f"The lowest was adaptive's {volatility:.1%}" in text
    assert "clearly below that of equal_weight. Its risk was clearly above that of adaptive." in text


def test_low_forecasts_are_called_low():
    tables = backfill_tables()
    tables["risk"]["forecast_vol"] /= 2
    assert "its forecasts were too low" in text_of(backfill_run(tables))


def test_a_rebalance_leads_with_the_answer():
    manifest, tables = rebalance_run()
    own = tables["summary"].iloc[0]
    text = text_of((manifest, tables))
    assert f"forecast volatility of {own['forecast_vol']:.1%} a year, against 15.0% in the last run" in text
    assert f"lose more than {own['var_99']:.2%}, and on those days {own['es_99']:.2%} on average" in text


def test_without_rates_no_sharpe_ratio_is_claimed():
    text = text_of(backfill_run(backfill_tables(rates=False), has_risk_free=False))
    assert "results are total returns, and no Sharpe ratio is given" in text
    assert text.count("Sharpe") == 1


def test_uncalibrated_forecasts_say_so():
    assert "uncalibrated" in text_of(backfill_run(backfill_tables(calibrated=False)))
    assert "uncalibrated" in text_of(rebalance_run(calibrated=False))
    assert "uncalibrated" not in text_of(backfill_run()) + text_of(rebalance_run())


def test_monthly_data_speak_of_months():
    text = text_of(rebalance_run(monthly_portfolio()))
    assert "On one month in 100" in text
    assert text.count("Worst months") == 1
    assert "Worst days" not in text


def test_a_failed_traded_method_is_named_before_anything_else():
    text = text_of(backfill_run(traded_method="hbcme", failures={"hbcme": "no convergence"}, simulated=True))
    order = [
        "Simulated market",
        "hbcme failed and is left out of this report: no convergence",
        "adaptive realised",
    ]
    assert sorted(order, key=text.index) == order


def test_a_holding_outside_the_model_is_named():
    assert "10.0% of the portfolio is outside the covariance matrix: HALTED" in text_of(RUNS["frozen"]())


def test_the_baseline_alone_has_no_matrix():
    manifest, tables = RUNS["baseline traded"]()
    tables |= analyse_rebalance(live_portfolio(method="equal_weight", covariances={}), tables)
    text = text_of((manifest, tables))
    assert "The equal_weight portfolio of 30 stocks" in text
    assert "outside the covariance matrix" not in text


def test_many_capped_stocks_do_not_hide_another_limit():
    manifest, tables = rebalance_run()
    limits = [*(f"weight: S{number}" for number in range(200)), "turnover"]
    tables["binding_limits"] = pd.DataFrame({"method": "adaptive", "limit": limits, "bound": 0.005})
    text = text_of((manifest, tables))
    assert "and 170 more" in text
    assert re.search(r">Turnover </td> <td>0.50%", text)


def test_the_webhook_stays_off_the_page():
    text = text_of(
        rebalance_run(settings={"alerts": {"webhook": "s3cret"}, "portfolio": {"max_weight": 0.0375}})
    )
    assert "0.0375" in text
    assert "s3cret" not in text


def test_long_and_wide_runs_stay_small():
    many_dates = backfill_run(backfill_tables(4000, [f"m{number}" for number in range(7)], every=1))
    assert len(render_report(*many_dates)) < 400_000
    tickers = [f"S{number:04}" for number in range(2000)]
    live = live_portfolio(tickers, methods=["adaptive", "equal_weight"], periods=100)
    many_stocks = rebalance_run(
        replace(live, sectors=pd.Series(np.arange(2000) % 40, tickers)), with_orders=True
    )
    assert len(render_report(*many_stocks)) < 100_000


@pytest.mark.parametrize("run", [backfill_run, rebalance_run])
def test_the_manual_lists_every_derived_column(run):
    manual = (Path(__file__).parents[2] / "docs" / "report.md").read_text(encoding="utf-8")
    tables = run()[1]
    for name in tables.keys() - {"returns", "risk", "weights", "risk_contributions", *empty_records()}:
        listed = re.findall(r"`(\w+)`", " ".join(re.findall(rf"^\| `{name}` .*", manual, flags=re.M)))
        inherited = tables["risk"].columns if name == "summary" else []
        assert set(tables[name].columns) <= {*listed, *inherited}, name


def test_the_report_needs_no_slow_import():
    code = "import sys, covpool.risk.report, covpool.risk.backfill; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"matplotlib", "scipy.stats", "prefect"} & set(loaded.split())
