import math
from pathlib import Path

import pytest

from covpool.core.errors import InputError
from covpool.core.strategy import DEFAULT_METHODS, METHOD_NAMES
from covpool.core.strategy_file import load_strategy, name_after
from covpool.estimators import METHODS

PRICES = '[data]\nprices = "p.csv"\n'


def load(tmp_path, text, **options):
    (tmp_path / "my plan.toml").write_text(text, **options)
    return load_strategy(tmp_path / "my plan.toml")


def test_defaults_and_relative_paths(tmp_path):
    strategy = load(tmp_path, PRICES + "[portfolio]\nmin_weight = -inf", encoding="utf-8-sig", newline="\r\n")
    assert (strategy.name, strategy.data.prices) == ("my-plan", tmp_path / "p.csv")
    assert tuple(method.name for method in strategy.estimation.chosen) == DEFAULT_METHODS
    assert (strategy.portfolio.min_weight, strategy.schedule.every, strategy.schedule.lag) == (
        -math.inf,
        "month",
        None,
    )


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("us.v2.toml", "us-v2"),
        ("cap0.05.toml", "cap0-05"),
        ("prices.CSV.gz", "prices"),
        ("cache.pq", "strategy"),
    ],
)
def test_a_files_whole_name_is_the_strategys(file, name):
    assert name_after(Path(file)) == name


def test_a_strategy_may_name_exactly_the_estimators_that_exist():
    assert sorted(METHOD_NAMES) == sorted(METHODS)


@pytest.mark.parametrize("name", ["sp500", "hsi"])
def test_the_ready_strategies_download_and_pay_costs(name):
    strategy = load_strategy(name)
    assert strategy.market == name and strategy.data.downloads and strategy.portfolio.trade_cost > 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "there are no prices"),
        ("name = ", "not valid TOML"),
        ('name = "../up"\n' + PRICES, "use letters, digits"),
        ('name = "Cache"\n' + PRICES, "safe to delete"),
        ('[data]\nprices = ""', "data.prices.*path is empty"),
        ('[data]\nprices = "C:\\Users\\p.csv"', "single quotes"),
        ('[data]\nprices = "data\\prices.csv"', "single quotes"),
        ('[data]\nprices = "data\\new.csv"', "single quotes"),
        (PRICES + '[data.aliases]\nBRK.B = "BRK-B"', 'needs quotes: "BRK.B"'),
        (PRICES + "[portfolio.bounds]\n0700.HK.max = 0.1", 'needs quotes: "0700.HK"'),
        (PRICES + "[portfolo]", "Did you mean 'portfolio'"),
        (PRICES + "[schedule]\nevery = 0", "whole number of trading days"),
        (PRICES + "[schedule]\nlag = -1", "schedule.lag = -1"),
        (PRICES + "[portfolio]\nmax_weight = 5", "write 0.05 for 5%"),
        (PRICES + "[portfolio]\nbounds.AAPL.max = 8", "write 0.08 for 8%"),
        (PRICES + "[guards]\nmax_turnover = 40", "write 0.4 for 40%"),
        (PRICES + '[portfolio]\nmethod = "equal_weight"\nmax_weight = 0.1', "does not keep max_weight"),
        (PRICES + "[portfolio]\nmax_weight = nan", "max_weight"),
        (PRICES + "[portfolio]\nmin_weight = nan", "min_weight"),
        (PRICES + '[portfolio]\nmethod = "qis"', "not in estimation.methods"),
        (PRICES + '[portfolio]\nobjective = "target_return"', "needs target_return"),
        (PRICES + "[portfolio]\nrisk_aversion = 3", "applies only with"),
        (PRICES + '[estimation]\nmethods = ["qis", "qis"]', "listed twice"),
    ],
)
def test_mistakes_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)
