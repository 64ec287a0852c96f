import numpy as np
import pytest

from covpool.portfolio.rounding import Book, round_trades


def random_book(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(2, 40))
    prices, lots = np.exp(rng.uniform(-1, 6.5, size)), rng.choice([1.0, 100.0, 500.0, 2000.0], size)
    capital = 10 ** rng.uniform(4.5, 9)
    shares = (
        np.floor(capital * rng.dirichlet(np.ones(size)) / prices / lots) * lots * (rng.random(size) < 0.7)
    )
    cash = capital * rng.choice([1e-6, 0.3]) - rng.choice([0, 0.1]) * shares @ prices
    weights = shares * prices / (shares @ prices + cash)
    frozen = (rng.random(size) < 0.1) & (weights < 0.1)
    targets = rng.dirichlet(np.ones(size)) * (rng.random(size) < 0.7) + np.eye(size)[0] * 0.1
    frozen[0] = False
    if seed % 4 == 0:
        targets[1] = -0.05
    targets = np.where(frozen, weights, targets * (1 - weights[frozen].sum()) / targets[~frozen].sum())
    caps = np.maximum(targets, 0.1)
    rate, minimum = rng.choice([0, 0.0015, 0.01]), rng.choice([0, capital / 500])
    return Book(shares, prices, lots, cash, targets, caps, frozen, rng.random(size) < 0.3, rate, minimum)


@pytest.mark.parametrize("first_seed", range(0, 2000, 500))
def test_trades_respect_cash_lots_and_frozen_positions(first_seed):
    for seed in range(first_seed, first_seed + 500):
        book = random_book(seed)
        trades = round_trades(book)
        assert book.cash_after(trades) >= 0, seed
        assert not (trades % book.lots).any()
        assert not trades[book.frozen].any()
        after = book.shares + trades
        assert (after[book.targets >= 0] >= 0).all()
        assert not after[book.must_close & (book.targets == 0)].any()
        assert (after * book.prices <= book.caps * book.value * (1 + 1e-9))[trades > 0].all()
        assert (trades * book.prices >= book.min_trade * (1 - 1e-9))[trades > 0].all()


def plain_book(shares, targets, cash, **changes):
    size = len(shares)
    values = {
        "prices": np.full(size, 10.0),
        "lots": np.ones(size),
        "caps": np.ones(size),
        "frozen": np.zeros(size, bool),
        "must_close": np.zeros(size, bool),
        "cost_rate": 0.0,
        "min_trade": 0.0,
    }
    return Book(shares=np.array(shares, float), targets=np.array(targets), cash=cash, **(values | changes))


def test_costs_come_out_of_the_purchases_and_little_cash_is_left():
    book = plain_book([0, 0, 0], [0.5, 0.3, 0.2], 100_000.0, cost_rate=0.01)
    trades = round_trades(book)
    assert trades.tolist() == [4950, 2970, 1980]
    assert 0 <= book.cash_after(trades) < 10.1


def test_small_trades_are_skipped_but_a_stock_outside_the_universe_is_sold():
    book = plain_book(
        [502, 495, 3], [0.5, 0.5, 0], 0.0, min_trade=100.0, must_close=np.array([False, False, True])
    )
    assert round_trades(book).tolist() == [0, 0, -3]


def test_a_portfolio_at_its_target_trades_nothing():
    assert not round_trades(plain_book([300, 700], [0.3, 0.7], 0.0, cost_rate=0.001)).any()


def test_an_odd_lot_is_closed_whole():
    assert round_trades(plain_book([250, 0], [0, 1.0], 0.0, lots=np.full(2, 100.0))).tolist() == [-250, 200]


def test_a_small_debt_does_not_cancel_the_purchases():
    """Each sale is below the minimum trade, so only the debt brings them about."""
    book = plain_book([500] * 20 + [0], [0.045] * 20 + [0.1], -1.0, min_trade=1000.0)
    trades = round_trades(book)
    assert trades[-1] >= 999
    assert 0 <= book.cash_after(trades) < 250


def test_covering_a_short_is_paid_for_before_other_purchases():
    book = plain_book([-1000, 2040, 0], [0.001, 0.52, 0.479], 0.0, lots=np.array([1.0, 200.0, 1.0]))
    trades = round_trades(book)
    assert book.shares[0] + trades[0] >= 0
    assert book.cash_after(trades) >= 0
