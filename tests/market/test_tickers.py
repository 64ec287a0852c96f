import pytest

from covpool.market.tickers import match_tickers, renames_of, yahoo_symbol


@pytest.mark.parametrize(
    ("name", "known", "expected"),
    [
        ("BRK.B", ["BRK_B"], "BRK_B"),
        (" brk/b US Equity", ["BRK-B"], "BRK-B"),
        ("BRK.B", ["BRK-B", "BRK.B"], "BRK.B"),
        ("BRK.B", ["BRK-A", "BRKB"], "BRK.B"),
        ("700", ["0700.HK"], "0700.HK"),
        ("HK.00700", ["700 HK Equity"], "700 HK Equity"),
        ("700", ["0700.T", "7000.HK"], "700"),
        ("FB", ["META"], "META"),
        ("BKNG", ["PCLN"], "PCLN"),
        ("FB", ["META", "fb"], "fb"),
        ("SYMC", ["NLOK", "GEN"], "GEN"),
        ("IR", ["TT"], "IR"),
        ("TT", ["IR"], "TT"),
    ],
)
def test_match(name, known, expected):
    assert match_tickers([name], known) == {name: expected}


def test_the_users_aliases_come_first_and_work_both_ways():
    assert match_tickers(["OLD"], ["OLD", "NEW"], {"old": "new"}) == {"OLD": "NEW"}
    assert match_tickers(["NEW"], ["OLD"], {"OLD": "NEW"}) == {"NEW": "OLD"}
    assert match_tickers(["FB"], ["META"], {"FB": "FB"}) == {"FB": "FB"}
    assert match_tickers(["META"], ["FB"], {"FB": "FB"}) == {"META": "META"}


@pytest.mark.parametrize(
    ("ticker", "market", "expected"),
    [
        ("brk.b", "sp500", "BRK-B"),
        ("WLP", "sp500", "ELV"),
        ("FI", "sp500", "FISV"),
        ("IR", "sp500", "IR"),
        ("^GSPC", "sp500", "^GSPC"),
        ("5", "hsi", "0005.HK"),
        ("09988.hk", "hsi", "9988.HK"),
    ],
)
def test_yahoo_symbol(ticker, market, expected):
    assert yahoo_symbol(ticker, market) == expected


def test_a_companys_renames_are_found_from_any_of_its_tickers():
    assert [step.new for step in renames_of("viac")] == ["VIAC", "PARA", "PSKY"]
    assert renames_of("CBS") == renames_of("PSKY")
    assert renames_of("AAPL") == []
