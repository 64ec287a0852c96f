import json
import subprocess
import sys

import pytest

from support.cli import run_covpool
from support.strategies import MARKET, manifest, table, write_strategy


def test_the_demo_runs_every_default_method_and_beats_equal_weight(tmp_path, prefect_api):
    done = run_covpool("demo", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert "simulated" in done.stdout and "Estimating" in done.stderr
    (report,) = tmp_path.glob("covpool-store/demo/backfills/*/report.html")
    assert str(report) in done.stdout
    volatility = table(report.parent, "summary").set_index("method")["volatility"]
    assert len(volatility) == 7 and volatility.idxmax() == "equal_weight"


def test_a_price_file_needs_no_strategy_and_json_is_all_that_is_printed(tmp_path, prefect_api):
    MARKET.prices.to_csv(tmp_path / "my prices.csv")
    done = run_covpool("backfill", "--prices", "my prices.csv", "--window", 300, "--json", cwd=tmp_path)
    result = json.loads(done.stdout)
    assert (done.returncode, result["computed"], result["reused"]) == (0, 25, 0)
    assert manifest(result["path"])["name"] == "my-prices"


def test_a_failed_method_gives_status_one_and_the_run(tmp_path, prefect_api):
    strategy = write_strategy(
        tmp_path, {"estimation.methods": ["rcme", "support.own_estimators:FailsInAutumn"]}
    )
    done = run_covpool("backfill", strategy, "--json", cwd=tmp_path, env={"PYTHONPATH": ":".join(sys.path)})
    assert done.returncode == 1
    assert "no luck" in done.stderr and "Traceback" not in done.stderr
    assert manifest(json.loads(done.stdout)["path"])["methods"] == ["rcme", "equal_weight"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"data.prices": "absent.csv"}, "absent.csv"),
        ({"estimation.methods": ["ledoit_wulf"]}, "Did you mean 'ledoit_wolf'"),
        ({"portfolio.max_wieght": 0.1}, "Did you mean 'max_weight'"),
    ],
)
def test_a_mistake_in_the_strategy_is_reported_before_any_server_starts(tmp_path, settings, message):
    env = {"PREFECT_API_URL": None, "PREFECT_HOME": tmp_path / "home"}
    done = run_covpool("backfill", write_strategy(tmp_path, settings), cwd=tmp_path, env=env)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr and len(done.stderr.splitlines()) == 1
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"data.prices": "typo.csv"}, "12.O4"),
        ({"estimation.window": 900}, "too short"),
        ({"portfolio.max_weight": 0.02}, "less than 100%"),
    ],
)
def test_bad_data_give_a_short_message_and_no_run(tmp_path, prefect_api, settings, message):
    typo = MARKET.prices.astype(object)
    typo.iloc[200, 3] = "12.O4"
    typo.to_csv(tmp_path / "typo.csv")
    done = run_covpool("backfill", write_strategy(tmp_path, settings), cwd=tmp_path)
    assert done.returncode == 2
    assert message in done.stderr and "Traceback" not in done.stderr
    assert not list(tmp_path.rglob("manifest.json"))


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("covpool.cli.main", {"numpy", "pandas", "prefect", "pydantic"}),
        ("covpool.estimators", {"prefect", "cvxpy", "great_expectations"}),
        ("covpool.portfolio", {"prefect", "cvxpy", "great_expectations"}),
    ],
)
def test_imports_stay_light(module, heavy):
    listing = subprocess.check_output(
        [sys.executable, "-P", "-c", f"import sys, {module}; print(*sys.modules)"], text=True
    )
    assert module in listing.split() and not heavy & set(listing.split())
