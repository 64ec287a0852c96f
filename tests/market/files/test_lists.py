"""Holdings, lots, weights, sectors and overrides."""

import pandas as pd
import pytest

from covpool.core.data_settings import DataSettings
from covpool.core.errors import InputError
from covpool.market.files import read_holdings, read_lots, read_overrides, read_sectors, read_weights


@pytest.mark.parametrize(
    "text",
    [
        "ticker,shares\nNA,1200\nSUM,-35.5\n",
        "ticker,shares,note\nNA,1000\nSUM,-35.5,hedge\nna,200\n",
        'Account,123\nName,Growth\n\nName,Symbol,Qty\nNano,NA,"1,200"\nSummit,SUM,(35.5)\nTotal,,1164.5\n',
        "Symbol;Quantity\nNA;1.200\nSUM;-35,5\nAccount Total;1.164,5\n",
        "ticker,shares\nNA,1200\nSUM,-35.5\n,1164.5\n",
        "ticker,side,shares\nNA,Long,1200\nSUM,Short,35.5\n",
        "ticker,shares,Direction\nNA,1200,Long\nSUM,35.5,Short\n",
        "Symbol,Qty,L/S\nNA,1200,L\nSUM,35.5,S\n",
        "Symbol,Position,Quantity\nNA,Long,1200\nSUM,Short,-35.5\n",
        ",shares\nNA,1200\nSUM,-35.5\n",
    ],
)
def test_holdings(write, text):
    assert read_holdings(write(text)).to_dict() == {"NA": 1200, "SUM": -35.5}


def test_an_account_may_hold_nothing(write):
    holdings = read_holdings(write("ticker,shares\n"))
    assert holdings.empty
    assert holdings.dtype == float


def test_codes_stay_as_they_are_in_a_workbook(tmp_path):
    pd.DataFrame({"code": [700, "0005", True], "shares": [1, 2, 3]}).to_excel(tmp_path / "h.xlsx")
    assert read_holdings(tmp_path / "h.xlsx").to_dict() == {"700": 1, "0005": 2, "TRUE": 3}


def test_the_stock_named_cash_can_be_declared(write):
    settings = DataSettings(aliases={"CASH": "CASH"})
    assert read_holdings(write("ticker,shares\nCASH,5\n"), settings).to_dict() == {"CASH": 5}


def test_lots(write):
    assert read_lots(write('Stock Code,Board Lot\n00700,100\n00939,"1,000"\n')).to_dict() == {
        "00700": 100,
        "00939": 1000,
    }


@pytest.mark.parametrize("cells", [("0.6", "0.39", "0.01"), ("60", "39", "1"), ("60%", "39 %", "1%")])
def test_weights_are_fractions_without_cash(write, cells):
    path = write("Ticker,Weight\nA,{}\nB,{}\nUSD,{}\n".format(*cells))
    assert read_weights(path).to_dict() == pytest.approx({"A": 0.6, "B": 0.39})


def test_sectors():
    text = b"Symbol,GICS Sub-Industry,GICS Sector\nNULL,x,Real Estate\nB,y, real  estate\nC,z,N/A\n"
    assert read_sectors(text).to_dict() == {"NULL": "Real Estate", "B": "Real Estate"}
    assert read_sectors(text, DataSettings(columns={"sector": "GICS Sub-Industry"})).tolist() == [
        "x",
        "y",
        "z",
    ]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Health Care", "Healthcare"),
        ("Energy", "Energy."),
        ("Oil & Gas", "Oil and Gas"),
        ("IT", "\uff29\uff34"),
    ],
)
def test_spellings_of_a_sector_are_one_sector(first, second):
    assert read_sectors(f"ticker,sector\nA,{first}\nB,{second}\n".encode()).tolist() == [first, first]


def test_sectors_with_dotted_codes_stay_apart():
    assert read_sectors(b"ticker,sector\nA,1.10\nB,11.0\n").nunique() == 2


def test_the_latest_of_a_tickers_sectors_counts():
    assert read_sectors(b"ticker,sector,as_of\nA,New,2020-01-01\nA,Old,2010-01-01\n").to_dict() == {
        "A": "New"
    }


def test_overrides(write):
    overrides = read_overrides(
        write("Date,Ticker,Action,Why\n19/03/2020,NA,Keep\n,B,exclude\n13/10/2021,,closed,Storm\n")
    )
    assert overrides.to_numpy().tolist() == [
        [pd.Timestamp("2020-03-19"), "NA", "keep"],
        [pd.NaT, "B", "exclude"],
        [pd.Timestamp("2021-10-13"), "", "closed"],
    ]
    assert read_overrides(write("date,ticker,action\n")).empty


@pytest.mark.parametrize(
    ("reader", "text", "message"),
    [
        (read_holdings, "ticker,shares\nA,1\nCash,5000\n", "line 3.*'Cash' is cash.*--cash"),
        (read_holdings, "ticker,shares\nA,1\nCash & Cash Investments,--\n", "is cash"),
        (read_holdings, "ticker,shares\nA,1\nB,\n", "line 3, B, shares: '' is not a number"),
        (read_holdings, "ticker,shares\nA,1\n,7\n", "line 3.*not a ticker"),
        (read_holdings, "ticker,shares\nA,1,200\nB,1\n", "line 2 has 3 cells"),
        (read_holdings, "ticker,shares,price\nA,100,5\nB,1", "cut short"),
        (read_holdings, 'ticker,shares,note\nA,1,"core\nB,2,x\n', "line 2 opens a quote"),
        (read_holdings, "ticker\tshares\nA\t1.200\n", r"data\.decimal"),
        (read_holdings, "ticker,weight\nA,1\n", r"no 'shares' column.*data\.columns\.shares"),
        (read_holdings, "A,1\nB,2\n", "no header"),
        (read_holdings, "date,ticker,shares\n2024-01-02,A,1\n2024-01-03,A,1\n", "several dates"),
        (read_holdings, "Symbol,Position,Quantity\nA,Long,1\nB,Short,5\n", "line 3, B, Position.*'side'"),
        (read_holdings, "Symbol,Action,Quantity\nA,Buy,9\nA,Sell,5\n", "line 3.*may mark a short"),
        (read_lots, "ticker,lot\nA,0\n", "whole number"),
        (read_lots, "ticker,lot\n700,100\n0700.HK,500\n", r"line 3.*data\.duplicates"),
        (read_weights, "ticker,weight\nA,0.3\nB,0.2\n", "add up to 0.5,"),
        (read_weights, "ticker,weight\nA,0.6%\nB,0.4%\n", "add up to 1%"),
        (read_sectors, "ticker,sector\nA,Energy\nA,Utilities\n", r"line 3.*data\.duplicates"),
        (read_overrides, "date,ticker,action\n2020-01-02,A,kep\n", "Did you mean 'keep'"),
        (read_overrides, "date,ticker,action\n,A,drop\n", "needs a date"),
        (read_overrides, "date,ticker,action\n2020-01-02,,drop\n", "needs a ticker"),
        (read_overrides, "date,ticker,action\n2020-01-02,A,closed\n", "whole exchange"),
        (read_overrides, "date,ticker,action\n2020-01-02,A,keep\n2020-01-02,A,drop\n", "line 3.*contradicts"),
    ],
)
def test_refusals(write, reader, text, message):
    with pytest.raises(InputError, match=message):
        reader(write(text))
