"""Every layout and format gives the clean panel, and what cannot be read is refused by name."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from covpool.core.errors import InputError
from covpool.market.files import limits
from support.files import assert_same_panel, clean_prices, read

PRICES = clean_prices()
WIDE = PRICES.to_csv(lineterminator="\n")
LONG = PRICES.rename_axis(columns="ticker").stack().rename("price").reset_index()
FIELDS = pd.concat(
    {"Adj Close": PRICES, "Close": PRICES * 2, "Low": PRICES / 2, "Volume": PRICES * 0 + 5}, axis=1
)
HEADER, BODY = WIDE.split("\n", 1)

TEXT_FORMS = {
    "wide": WIDE,
    "byte order mark and CRLF": "\ufeff" + WIDE.replace("\n", "\r\n"),
    "carriage returns": WIDE.replace("\n", "\r"),
    "no last line break": WIDE.rstrip(),
    "title": "Närpes fund; closing prices\nExported,2024-03-01\n\n" + WIDE,
    "footnotes": WIDE + "\nTotal,1,2,3,4,5,6,7\nSource: our vendor, 2024\nAll rights reserved\n",
    "empty rows": WIDE.replace("\n2024-01-1", "\n\n,,,,,,,\n  \n2024-01-1"),
    "separator hint": "sep=;\n" + PRICES.to_csv(sep=";", decimal=","),
    "padded": WIDE.replace(",", " , "),
    "separator after each row": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "separator after the header": HEADER + ",\n" + BODY,
    "unnamed dates": PRICES.rename_axis(None).to_csv(),
    "dates named on a row of their own": "Ticker" + HEADER[4:] + "\nDate,,,,,,,\n" + BODY,
    "row numbers": PRICES.reset_index().to_csv(),
    "remarks": PRICES.assign(Remarks="checked").to_csv(),
    "newest first": PRICES[::-1].to_csv(),
    "appended twice": WIDE + WIDE,
    "missing marks": PRICES.to_csv(na_rep="#N/A"),
    "long": LONG.to_csv(index=False),
    "long and shuffled": LONG.sample(frac=1, random_state=0)[["ticker", "price", "date"]].to_csv(index=False),
    "long in capitals": LONG.set_axis(["DATE", "SYMBOL", "PX_LAST"], axis=1).to_csv(index=False),
    "long with an unknown value": LONG.rename(columns={"price": "Kurs"}).to_csv(index=False),
    "yfinance": FIELDS.rename_axis(columns=["Price", "Ticker"], index="Date").to_csv(),
    "yfinance by ticker": FIELDS.swaplevel(axis=1).rename_axis(columns=["Ticker", "Price"]).to_csv(),
    "yfinance with no names": FIELDS.rename_axis(None).to_csv(),
    "flattened": FIELDS.set_axis(map("_".join, FIELDS.columns), axis=1).assign(VWAP_NA=1).to_csv(),
}


@pytest.mark.parametrize("form", TEXT_FORMS)
def test_text_forms(write, form):
    assert_same_panel(read(prices=write(TEXT_FORMS[form])).prices, PRICES)


@pytest.mark.parametrize("suffix", ["csv.gz", "parquet", "xlsx"])
@pytest.mark.parametrize(
    "frame", [PRICES, LONG.astype({"ticker": "category"}), FIELDS], ids=["wide", "long", "two"]
)
def test_formats(tmp_path, frame, suffix):
    path = tmp_path / f"prices.{suffix}"
    {"csv.gz": frame.to_csv, "parquet": frame.to_parquet, "xlsx": frame.to_excel}[suffix](path)
    assert_same_panel(read(prices=path).prices, PRICES)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from([("", "."), (",", "."), ("", ","), (".", ","), ("\xa0", ","), ("'", ".")]),
    money=st.sampled_from(["{}", "${}", "HK$ {}", "{} €", "{} USD"]),
    dates=st.sampled_from(
        ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%Y%m%d", "%d-%b-%y", "%a, %B %d, %Y", "%Y/%m/%d 4:00 PM"]
    ),
    seed=st.integers(0, 1000),
)
def test_any_mix_of_conventions(tmp_path_factory, separator, marks, money, dates, seed):
    prices = clean_prices(seed=seed)
    locale = str.maketrans(dict(zip(",.", marks, strict=True)))
    cells = prices.map(lambda price: money.format(f"{price:,.2f}".translate(locale)), na_action="ignore")
    path = tmp_path_factory.mktemp("mix") / "prices.csv"
    cells.sample(frac=1, random_state=seed).to_csv(path, sep=separator, date_format=dates)
    assert_same_panel(read(prices=path).prices, prices)


def test_a_folder_of_mixed_files(write, tmp_path):
    write(
        "Date,Close,Adj Close,Dividends,Stock Splits\n2024-01-02,10,9,0,0\n2024-01-03,9,9,1,2\n",
        "p/BRK.B.csv",
    )
    write(gzip.compress(b"Date;Close;Dividends\n15.01.2024;5,5;0,1\n"), "p/0700.HK (1).csv.gz")
    write("Date,Close\n", "p/GONE.csv")
    write(b"\0", "p/._BRK.B.csv")
    raw = read(prices=tmp_path / "p")
    assert raw.prices["BRK.B"].dropna().tolist() == [9, 9]
    assert raw.closes.ffill().iloc[-1].to_dict() == {"0700.HK": 5.5, "BRK.B": 9}
    assert raw.events.iloc[0].tolist() == [pd.Timestamp("2024-01-03"), "BRK.B", 1, 2]
    assert raw.events["dividend"].sum() == 1
    assert "GONE.csv has no rows" in raw.notes[0]
    assert "no adjusted closes for 0700.HK" in raw.notes[1]


def test_a_folder_of_periods(write, tmp_path):
    write(PRICES[:20].to_csv(), "p/first.csv")
    write(PRICES[15:].to_csv(), "p/second.csv")
    assert_same_panel(read(prices=tmp_path / "p").prices, PRICES)


def test_closes_and_volumes_come_with_adjusted_closes(write):
    raw = read(prices=write(TEXT_FORMS["yfinance"]))
    assert_same_panel(raw.closes, PRICES * 2)
    assert_same_panel(raw.volumes, PRICES * 0 + 5)
    assert raw.notes == ()


def test_the_price_column_can_be_named(write):
    path = write("day,code,bid,ask\n2024-01-02,A,1.5,1.6\n")
    with pytest.raises(InputError, match=r"data\.columns\.price"):
        read(prices=path)
    assert read(prices=path, columns={"price": "ASK"}).prices.to_numpy().tolist() == [[1.6]]
    with pytest.raises(InputError, match="no 'mid' column"):
        read(prices=path, columns={"price": "mid"})


def test_defective_prices_are_left_for_validation(write):
    prices = read(prices=write("date,A,B,C,D\n2024-01-02,0,-$1.5,inf,(2.5 €)\n")).prices
    assert prices.iloc[0].tolist() == [0, -1.5, np.inf, -2.5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "title\n\ndate,A,B\n2024-01-02,1,2\n\n2024-01-03,1,oops\n",
            "file.csv, line 6, B: 'oops' is not a number",
        ),
        ("date,ticker,close\n2024-01-02,A,1\n2024-01-02,B,12 13\n", "line 3, B, close: '12 13'"),
        ("date,A\n2024-01-02,1.5\n2024-01-03,5%\n", "line 3, A: '5%'"),
        ("date;A\n2024-01-02;1,5\n2024-01-03;1,6\n2024-01-04;1.7\n", "'1.7' is not a number with ','"),
        ("date,A\n2024-01-02,1$2\n", "is not a number"),
        ("date,A\n2999-01-02,1\n", "too far in the future"),
        ("date,A\n0001-01-01,1\n", "is not a date"),
        (PRICES[:0].to_parquet(), "no rows"),
        ("date,A\n2024-02-30,1\n", "line 2, date: '2024-02-30' is not a date"),
        ("date,A\n2024-01-02,1\n,2\n", "line 3, date: '' is not a date"),
        ("date,A\n13/01/2024,1\n14/01/2024,1\n01/15/2024,1\n", "line 4.*another order"),
        ("date,A,B\n2024-01-02,1,2\n2024-01-03,1,234.5,\n", "line 3 has 4 cells where 3"),
        ("date,A,B\n2024-01-02,1\n2024-01-03,1,2\n", "line 2 has 2 cells where 3"),
        ("date,A,B\n2024-01-02,1,2\n2024-01-0", "line 3 has 1 cell.*cut short"),
        ("date,A\n2024-01-02,123.5\n2024-01-03,12", "line 3, A: '12' looks cut short"),
        ("date,A,A\n2024-01-02,1,2\n", "A has two values for 2024-01-02"),
        ("date,Close,close\n2024-01-02,1,2\n", "several columns"),
        ("date,A,,B\n2024-01-02,1,2,3\n", "no ticker in column 3"),
        ("date,Open,High,Low\n2024-01-02,1,2,3\n", "no 'price' column"),
        ("date,A,B,PRICE\n2024-01-02,1,2,3\n", "'PRICE' beside A, B"),
        ("2024-01-02,1.5\n2024-01-03,1.6\n", "no header"),
        ("ticker,2024-01-02,2024-01-03\nA,1,2\n", "one row for each date"),
        ("date,A\n", "no rows"),
        ("date,A\n2024-01-02,\n", "no values"),
        ("", "is empty"),
        (PRICES.pct_change().to_csv(), r"data\.returns"),
        ("date,Nestlé\n2024-01-02,1\n".encode("cp1252"), "not UTF-8"),
        (WIDE.encode("utf-16"), "not UTF-8"),
        (gzip.compress(WIDE.encode(), mtime=0)[:-30], "damaged"),
        (PRICES.to_parquet()[:-30], "damaged"),
        (b"PK\x03\x04 and no more", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_refusals(write, text, message):
    with pytest.raises(InputError, match=message):
        read(prices=write(text))


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"prices file .*absent\.csv: No such file"):
        read(prices=tmp_path / "absent.csv")


def test_a_last_value_that_may_be_cut_is_noted(write):
    assert "'123.4', is whole" in read(prices=write("date,A\n2024-01-02,123.55\n2024-01-03,123.4")).notes[0]


@pytest.mark.parametrize(
    ("text", "setting", "value", "expected"),
    [
        ("date,A\n01/02/2024,7\n", "date_order", "dmy", ("2024-02-01", 7)),
        ("date,A\n01/02/2024,7\n", "date_order", "mdy", ("2024-01-02", 7)),
        ("date,A\n24/01/15,7\n24/01/16,7\n24/01/17,7\n", "date_order", "ymd", ("2024-01-15", 7)),
        ("date;A\n2024-01-02;1.234\n", "decimal", ",", ("2024-01-02", 1234)),
        ('date,A\n2024-01-02,"1,234"\n', "decimal", ",", ("2024-01-02", 1.234)),
        ("date,A\n2024-01-02,1\n2024-01-02,2\n", "duplicates", "first", ("2024-01-02", 1)),
        ("date,A\n2024-01-02,1\n2024-01-02,2\n", "duplicates", "last", ("2024-01-02", 2)),
    ],
)
def test_an_ambiguity_names_the_setting_that_settles_it(write, text, setting, value, expected):
    with pytest.raises(InputError, match=rf"line \d.*data\.{setting}"):
        read(prices=write(text))
    prices = read(prices=write(text), **{setting: value}).prices
    assert (f"{prices.index[0]:%Y-%m-%d}", prices.iloc[0, 0]) == expected


@pytest.mark.parametrize("market", [None, "own"])
@pytest.mark.parametrize("stamp", ["local", "utc", "epoch", "parquet"])
@pytest.mark.parametrize(("own", "zone"), [("hsi", "Asia/Hong_Kong"), ("sp500", "America/New_York")])
def test_stamps_keep_the_exchanges_date(write, own, zone, stamp, market):
    local = PRICES.tz_localize(zone)
    utc = local.tz_convert("UTC")
    epoch = utc.set_axis(utc.index.as_unit("s").astype("int64"))
    content = (
        local.to_parquet()
        if stamp == "parquet"
        else {"local": local, "utc": utc, "epoch": epoch}[stamp].to_csv()
    )
    assert_same_panel(read(market and own, prices=write(content)).prices, PRICES)


def test_a_local_close_labelled_as_utc_keeps_its_date(write):
    assert_same_panel(
        read("hsi", prices=write(PRICES.to_csv(date_format="%Y-%m-%dT16:00:00Z"))).prices, PRICES
    )


@pytest.mark.parametrize(
    "text", ["2024-02", "202402", "Feb 2024", "45351", "29th February 2024", "2024年2月29日"]
)
def test_months_serials_and_words(write, text):
    assert read(prices=write(f"date,A\n{text},1\n")).prices.index[0] == pd.Timestamp("2024-02-29")


def test_pandas_periods_end_on_their_last_day(write):
    months = pd.DataFrame({"A": [1.0, 2.0]}, pd.period_range("2024-01", periods=2, freq="M"))
    assert read(prices=write(months.to_parquet())).prices.index.day.tolist() == [31, 29]


def test_a_title_is_not_taken_for_the_ticker(write):
    assert list(read(prices=write("Currency,USD\nDate,Close\n2024-01-02,1\n", "IBM.csv")).prices) == ["IBM"]


def test_a_workbook_with_several_sheets(tmp_path):
    def save(**sheets):
        with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
            for name, frame in sheets.items():
                frame.to_excel(book, sheet_name=name, startrow=2, startcol=1)
        return tmp_path / "book.xlsx"

    path = save(Volumes=PRICES * 3, Prices=PRICES)
    raw = read(prices=path, volumes=path)
    assert_same_panel(raw.prices, PRICES)
    assert_same_panel(raw.volumes, PRICES * 3)
    with pytest.raises(InputError, match="sheets Old, New"):
        read(prices=save(Old=PRICES, New=PRICES))


def test_a_workbooks_numbers_ignore_the_mark_of_its_text(tmp_path):
    pd.DataFrame({"A": [1.234, "2,5"]}, PRICES.index[:2]).to_excel(tmp_path / "book.xlsx")
    assert read(prices=tmp_path / "book.xlsx").prices["A"].tolist() == [1.234, 2.5]


def test_the_size_limit_is_well_above_5000_tickers_by_50_years():
    limits.check_cells("file", 2 * 50 * 252, 5000)
    limits.check_bytes("file", 2 * 50 * 252 * 5000 * 20)
    with pytest.raises(InputError, match="too large"):
        limits.check_bytes("file", limits.MAX_BYTES + 1)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_CELLS"])
@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "parquet", "xlsx"])
def test_a_file_beyond_a_limit_is_refused(tmp_path, monkeypatch, suffix, limit):
    path, flat = tmp_path / f"prices.{suffix}", clean_prices(300) * 0 + 123.456
    {"parquet": flat.to_parquet, "xlsx": flat.to_excel}.get(suffix, flat.to_csv)(path)
    packed = suffix in ("csv.gz", "xlsx")
    monkeypatch.setattr(limits, limit, path.stat().st_size + 1 if packed and limit == "MAX_BYTES" else 1000)
    with pytest.raises(InputError, match="too large"):
        read(prices=path)


def test_a_sheet_with_a_far_corner_is_refused_unread(tmp_path):
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w") as book:
        book.writestr("xl/worksheets/sheet1.xml", '<dimension ref="A1:XFD1048576"/>')
    with pytest.raises(InputError, match="1,048,576 rows by 16,384 columns"):
        read(prices=tmp_path / "book.xlsx")
