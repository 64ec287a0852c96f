import json

import pandas as pd
from prefect import flow

from covpool.tasks.artifacts import ProgressArtifact, publish_data_quality, publish_run
from support.operation import read_api


def artifacts_of(api_url, publish):
    state = flow(lambda: publish())(return_state=True)
    assert state.is_completed()
    return read_api(api_url, "artifacts", state.state_details.flow_run_id)


def test_findings_are_counted_under_a_key_that_prefect_accepts(prefect_api):
    issues = pd.DataFrame(
        {
            "date": pd.to_datetime(["2024-01-02", "2024-01-05", None]),
            "ticker": ["A", "A", "B"],
            "check": ["spike", "spike", "duplicate"],
            "action": ["masked", "masked", "excluded"],
        }
    )
    (artifact,) = artifacts_of(prefect_api, lambda: publish_data_quality("My_Fund 2.0", issues))
    assert artifact["key"] == "my-fund-2-0-data-quality"
    assert json.loads(artifact["data"]) == [
        {"check": "duplicate", "action": "excluded", "findings": 1, "tickers": 1, "latest": None},
        {"check": "spike", "action": "masked", "findings": 2, "tickers": 1, "latest": "2024-01-05"},
    ]


def test_the_largest_positions_and_trades_count_shorts_and_sales(prefect_api):
    weights = pd.DataFrame(
        {
            "as_of": pd.to_datetime(["2024-01-31", "2024-02-29", "2024-02-29", "2024-02-29"]),
            "method": ["qis", "qis", "qis", "sample"],
            "ticker": ["OLD", "LONG", "[SHORT](x)", "OTHER"],
            "weight": [1.0, 0.25, -0.5, 1.0],
        }
    )
    trades = pd.DataFrame(
        {"ticker": list("ABC"), "shares": [1, -2, 0], "price": 5.0, "value": [5.0, -10.0, 0]}
    )
    tables = {"weights": weights, "trades": trades, "summary": pd.DataFrame({"method": ["qis"]})}
    # These tables are too few for the plot, which must not fail the run.
    found = artifacts_of(prefect_api, lambda: publish_run({"name": "x", "traded_method": "qis"}, tables))
    rows = {one["key"]: json.loads(one["data"]) for one in found if one["type"] == "table"}
    assert [row["ticker"] for row in rows["x-largest-positions"]] == ["[SHORT](x)", "LONG"]
    assert [row["ticker"] for row in rows["x-largest-trades"]] == ["B", "A"]


def test_progress_skips_quick_updates_but_never_the_last(prefect_api, monkeypatch):
    monkeypatch.setattr("covpool.tasks.artifacts.PROGRESS_SECONDS", 1e9)

    def count_to(last):
        progress = ProgressArtifact()
        for done in range(1, last + 1):
            progress.update(done, 100)

    assert [one["data"] for one in artifacts_of(prefect_api, lambda: count_to(99))] == [1]
    assert [one["data"] for one in artifacts_of(prefect_api, lambda: count_to(100))] == [100]
