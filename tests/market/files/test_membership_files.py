"""Membership in each form, and how the files of one market find each other's tickers."""

import numpy as np
import pandas as pd
import pytest

from covpool.core.data_settings import DataSettings
from covpool.core.errors import InputError
from covpool.market.data import RawMarket
from covpool.market.files import read_market_files, read_membership
from support.files import read

DATES = pd.date_range("2015-01-31", "2024-12-31", freq="ME")


def spells_of(frame):
    return frame.to_csv(index=False, header=False, sep=" ", lineterminator=";").replace(" ;", ";")


@pytest.mark.parametrize(
    "text",
    [
        "ticker,start,end\nA,2020-01-15,2021-03-01\nNA,2020-01-15,\nA,2022-06-20,9999-12-31\n",
        "Symbol;From;To\nA;15/01/2020;01/03/2021\nNA;15/01/2020\nA;20/06/2022;present\n",
        "ticker,start,end\nA,2020-01-15,2021-03-01\nNA,2020-01-15,2021-01-01\nna,2020-06-01,\nA,2022-06-20,\n",
        "as_of,ticker\n2022-06-20,A\n2022-06-20,NA\n2021-03-01,NA\n2020-01-15,A\n2020-01-15,NA\n",
        'date,tickers\n2020-01-15,"A,NA"\n2021-03-01,NA\n2022-06-20,"NA, A"\n',
        "date,ticker,member\n2020-01-15,A,1\n2020-01-15,NA,1\n2021-03-01,A,0\n2021-03-01,NA,1\n"
        "2022-06-20,A,1\n2022-06-20,NA,1\n",
    ],
)
def test_each_form_gives_the_same_spells(text):
    assert spells_of(read_membership(text.encode())) == "A 2020-01-15 2021-03-01;A 2022-06-20;NA 2020-01-15;"


@pytest.mark.parametrize(
    "text", ["A\nRIC\nTRUE\n", "Our members\n\nSymbol\nA\nRIC\nTRUE", "Name,Code\na,A\nb,RIC\nc,TRUE\n"]
)
def test_a_plain_list_holds_for_all_time(text):
    assert spells_of(read_membership(text.encode())) == "A 1900-01-01;RIC 1900-01-01;TRUE 1900-01-01;"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ticker,start,end\nA,2021-01-01,2020-01-01\n", "line 2, A, end.*before the start"),
        ("ticker,start,end\nA,01/02/2020,03/04/2021\n", r"data\.date_order"),
        ("ticker,in,out\nA,2020-01-01,2021-01-01\n", "dates under 'in'"),
        ("date,ticker\n2020-01-01,A\n2021-01-01,B\n", "each ticker once"),
        ("date,ticker,action\n2020-01-01,A,add\n2021-01-01,A,remove\n", "lists changes"),
        ("date,ticker,type\n2020-01-01,A,Added\n2021-01-01,A,Removed\n", "lists changes"),
        ("ticker,start,out\nA,2020-01-01,\nB,2020-01-01,2021-01-01\n", "dates under 'out'"),
        ("ticker,start,out\nA,2020-01-01,\nB,2020-01-01,4-Jan-21\n", "dates under 'out'"),
        ("ticker,start,end,active\nA,2020-01-01,,1\nB,2020-01-01,2021-01-01,0\n", "only survivors.*'active'"),
        ("date,ticker,active\n2020-01-01,A,maybe\n", "neither yes nor no"),
        ("date,ticker,in_spx\n2020-01-01,A,1\n2021-01-01,A,0\n", "flags under 'in_spx'"),
    ],
)
def test_doubtful_membership_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read_membership(text.encode())


def test_a_date_of_deletion_ends_a_spell():
    spells = read_membership(b"Symbol,Date added,Date deleted\nA,2020-01-01,2021-01-01\n")
    assert spells["end"].tolist() == [pd.Timestamp("2021-01-01")]


@pytest.mark.parametrize("cell", ["A, BRK B", "['A', 'BRK B']", '[""A"",""BRK B""]'])
def test_a_ticker_in_a_whole_list_keeps_its_spaces(cell):
    spells = read_membership(f'date,tickers\n2020-01-01,"{cell}"\n'.encode())
    assert spells["ticker"].tolist() == ["A", "BRK B"]


def panel(write, **spans):
    columns = {ticker: pd.Series(1.0, DATES)[start:end] for ticker, (start, end) in spans.items()}
    return write(pd.DataFrame(columns, DATES).to_csv(), "prices.csv")


ALL = (None, None)


@pytest.mark.parametrize(
    ("priced", "listed", "expected"),
    [
        ({"BRK_B": ALL}, "brk.b,2010-02-16,\nGONE,2010-02-16,", "BRK_B 2010-02-16;GONE 2010-02-16;"),
        ({"META": ALL}, "FB,2013-12-23,2022-06-09\nMETA,2022-06-09,", "META 2013-12-23;"),
        ({"PCLN": (None, "2017")}, "BKNG,2009-11-06,", "PCLN 2009-11-06;"),
        (
            {"COH": (None, "2017-09"), "TPR": ("2017-10", None)},
            "TPR,2004-09-01,",
            "COH 2004-09-01 2017-10-31;TPR 2017-10-31;",
        ),
        ({"META": ALL, "FB": ("2024", None)}, "FB,2013-12-23,", "META 2013-12-23;"),
        ({"TT": ALL, "IR": ("2017", None)}, "IR,2010-11-17,", "IR 2020-03-03;TT 2010-11-17 2020-03-03;"),
        ({"TT": ALL}, "IR,2021-01-04,", "IR 2021-01-04;"),
        ({"TT": ALL, "IR": ("2017", None)}, "IR,,", "IR 1900-01-01;"),
    ],
    ids=[
        "spelling",
        "new name",
        "old name",
        "both",
        "a fund took the old",
        "reused",
        "reused later",
        "undated",
    ],
)
def test_members_take_the_panels_tickers(write, priced, listed, expected):
    raw = read(prices=panel(write, **priced), membership=write(f"ticker,start,end\n{listed}\n"))
    assert spells_of(raw.membership) == expected


def test_sectors_and_volumes_take_the_panels_tickers(write):
    raw = read(
        prices=panel(write, **{"0700.HK": ALL, "FB": ALL, "META": ALL, "OURS": ALL}),
        sectors=write("ticker,sector\n700,a\nMETA,b\nTHEIRS,c\nUNPRICED,d\n", "sectors.csv"),
        volumes=write('date,700,THEIRS\n2015-01-31,"1,500",2.5M\n', "volumes.csv"),
        membership=write("THEIRS\n"),
        aliases={"THEIRS": "OURS"},
    )
    assert raw.sectors.to_dict() == {"0700.HK": "a", "FB": "b", "META": "b", "OURS": "c", "UNPRICED": "d"}
    np.testing.assert_array_equal(raw.volumes.iloc[0], [1500, np.nan, np.nan, 2.5e6])
    assert raw.membership["ticker"].tolist() == ["OURS"]
    assert "survivors" in raw.notes[0]


def test_a_file_replaces_only_its_part_of_a_download(write):
    prices = pd.DataFrame({"BRK-B": 2.0}, DATES)
    downloaded = RawMarket(prices, prices, sectors=pd.Series({"BRK-B": "old"}), benchmark=prices["BRK-B"])

    raw = read_market_files(DataSettings(sectors=write("ticker,sector\nBRK.B,new\n")), "sp500", downloaded)
    assert raw.sectors.to_dict() == {"BRK-B": "new"}
    assert raw.closes is prices
    assert raw.benchmark is downloaded.benchmark
