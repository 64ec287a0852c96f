import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from covpool.cli.study import study
from covpool.core.errors import InputError
from covpool.estimators import make_estimator
from covpool.market.simulation import simulate_market
from covpool.studies.catalogue import STUDIES
from covpool.studies.experiment import Experiment
from covpool.studies.findings import Claim, Findings

app = typer.Typer()
app.command()(study)

DAILY = simulate_market(stocks=8, days=140, ragged=False).prices
MONTHLY = simulate_market(stocks=14, days=2700, ragged=False).prices.resample("BME").last()


@pytest.fixture
def covpool_study(tmp_path):
    def invoke(*arguments):
        arguments = [*map(str, arguments), "--quick", "--store", str(tmp_path / "store")]
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result

    return invoke


def saved(prices, path):
    prices.to_csv(path)
    return path


def published(result):
    """The run's folder, once it is seen to hold what every study writes."""
    folder = Path(json.loads(result.stdout)["path"])
    comparison, claims = (pd.read_parquet(folder / f"{name}.parquet") for name in ("comparison", "claims"))
    assert list(comparison.columns[-3:]) == ["paper", "ours", "standard_error"]
    assert np.isfinite(comparison["ours"]).all()
    assert claims["held"].between(0, claims["cases"]).all() and claims["cases"].all()
    assert claims["claim"][0] in (folder / "summary.md").read_text()
    assert {plot.read_bytes()[1:4] for plot in folder.glob("*.png")} == {b"PNG"}
    return folder


@pytest.mark.parametrize("name", [name for name, entry in STUDIES.items() if entry.prices is None])
def test_each_simulation_publishes_tables_and_plots_and_is_then_reused(covpool_study, name):
    first = covpool_study(name, "--json")
    folder, computed = published(first), json.loads(first.stdout)["computed"]
    assert computed > 0 and "Cases" in first.stderr
    again = json.loads(covpool_study(name, "--json").stdout)
    assert again == {"path": str(folder), "computed": 0, "reused": computed}


def test_the_hsi_study_holds_minimum_variance_weights_for_twenty_days(covpool_study, tmp_path):
    prices = saved(DAILY, tmp_path / "daily.csv")
    folder = published(covpool_study("hsi", "--prices", prices, "--json"))

    returns, held = DAILY.pct_change().to_numpy()[1:], []
    for day in range(50, len(returns), 20):
        covariance = make_estimator("lw_market").fit(returns[day - 50 : day]).covariance_
        weights = np.linalg.solve(covariance, np.ones(8))
        held.extend(returns[day : day + 20] @ weights / weights.sum())
    risks = pd.read_parquet(folder / "risks.parquet").set_index("method")
    expected = np.std(held, ddof=1) * np.sqrt(252)
    assert risks.loc["LW-improved", "annual_volatility"] == pytest.approx(expected)

    shown = covpool_study("hsi", "--prices", prices).stdout
    assert f"{expected:.4f}" in shown and str(folder) in shown


def test_the_monthly_study_measures_excess_returns_out_of_sample(covpool_study, tmp_path):
    panel = MONTHLY.iloc[:, :6].copy()
    panel.iloc[:30, 5] = np.nan
    rates = pd.Series(4.0, pd.date_range("2014-01-01", "2024-12-31", name="date"), name="rate_percent")
    files = "--prices", saved(panel, tmp_path / "m.csv"), "--risk-free", saved(rates, tmp_path / "r.csv")
    folder = published(covpool_study("monthly-portfolios", *files, "--json"))

    returns = pd.read_parquet(folder / "returns.parquet")
    equal = returns.query("method == 'Equal weight' and window == 100 and target_return == 0.05")
    expected = panel.iloc[:, :5].pct_change().iloc[101:].mean(axis=1) - 0.04 / 12
    assert equal["date"].tolist() == expected.index.tolist()
    np.testing.assert_allclose(equal["return"], expected, atol=5e-4)
    assert set(returns.query("window == 60")["method"]) == {"Equal weight", "Ledoit", "Ridge"}


def test_without_a_rate_no_sharpe_ratio_is_claimed(tmp_path):
    experiment = Experiment(quick=True, prices=(saved(MONTHLY, tmp_path / "m.csv"),))
    notes = STUDIES["monthly-portfolios"].run(experiment).notes
    assert "not Sharpe ratios" in notes[0] and "12 stocks" in notes[1]


@pytest.mark.parametrize(
    ("name", "prices", "message"),
    [
        ("nsme", None, "Did you mean 'nmse'"),
        ("hsi", None, "needs --prices FILE with daily"),
        ("monthly-portfolios", None, "needs --prices FILE with monthly"),
        ("prial", DAILY, "simulates its own data"),
        ("hsi", MONTHLY, "90 daily returns"),
        ("hsi", DAILY[:60], "90 daily returns"),
        ("monthly-portfolios", DAILY, "one a month"),
        ("monthly-portfolios", MONTHLY.iloc[:, :2], "only 2 stocks"),
    ],
)
def test_a_wrong_request_is_named_and_publishes_nothing(covpool_study, tmp_path, name, prices, message):
    files = () if prices is None else ("--prices", saved(prices, tmp_path / "prices.csv"))
    with pytest.raises(InputError, match=message):
        covpool_study(name, *files)
    assert not list(tmp_path.rglob("quick-*"))


def test_a_rate_file_is_not_silently_ignored(covpool_study, tmp_path):
    with pytest.raises(InputError, match="leave out --risk-free"):
        covpool_study("rls", "--risk-free", saved(DAILY, tmp_path / "rates.csv"))


def test_with_no_name_the_studies_are_listed(covpool_study):
    assert [line.split()[0] for line in covpool_study().stdout.splitlines()] == list(STUDIES)
    assert list(json.loads(covpool_study("--json").stdout)["studies"]) == list(STUDIES)


def test_listing_the_studies_loads_no_numerical_library():
    code = "import sys; from covpool.cli.study import study; study(); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_a_changed_file_seed_or_size_is_a_new_run(tmp_path):
    prices = (saved(DAILY, tmp_path / "daily.csv"),)
    variants = [{}, {"seed": 1}, {"quick": True}]
    fingerprints = {Experiment(prices=prices, **variant).fingerprint() for variant in variants}
    assert len(fingerprints) == 3 and Experiment(prices=prices, workers=2).fingerprint() in fingerprints
    saved(2 * DAILY, prices[0])
    assert Experiment(prices=prices).fingerprint() not in fingerprints


def test_a_file_name_stays_text_in_the_summary(tmp_path):
    comparison = pd.DataFrame({"data": ["<b>a|b"], "paper": [np.nan], "ours": [0.5]})
    Findings(comparison, [Claim("claim", 1, 1)], {}, {}, ["![x](y)"], 1).write(tmp_path, "Title")
    summary = (tmp_path / "summary.md").read_text()
    assert r"| \<b>a\|b | - | 0.5000 |" in summary and r"!\[x\](y)" in summary
