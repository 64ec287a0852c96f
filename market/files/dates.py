"""Dates in any usual spelling, with the order of day and month taken from the whole table."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from .table import BLANKS, Table, pc

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_NO_DATE = {*BLANKS, "present", "current", "today", "now"}
_ISO_MIDNIGHT = r"^(?:19|20)\d\d-\d\d-\d\d(?:[ T]00:00:00(?:\.0+)?(?:Z|[-+][\d:]+)?)?$"
_TIME = re.compile(r"[ ,t]+(\d\d?):(\d\d)(?::[\d.]+)? ?([ap]m)? ?(z|utc|gmt|[-+][\d:]+|[a-z]{3,4})?$")
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_EXCEL_EPOCH = date(1899, 12, 30)
_NAT = np.datetime64("NaT", "D")

Readings = dict[str, date]
"""What a text means in each order of day, month and year that makes it a date."""


def read_dates(table: Table, column: int, *, blanks: bool = False, beside: int | None = None) -> np.ndarray:
    """A column as days. With `blanks`, an empty cell is NaT. The column `beside` has the same date order."""
    cells, codes = table.distinct(column)
    if pc.all(pc.match_substring_regex(cells, _ISO_MIDNIGHT)).as_py():
        with suppress(pa.ArrowInvalid):
            return np.asarray(pc.utf8_slice_codeunits(cells, 0, 10).cast(pa.date32()))[codes]

    texts = cells.to_pylist()
    stamps = [_parse(text) for text in texts]
    blank = np.array([blanks and text.lower() in _NO_DATE for text in texts], bool)
    unreadable = np.array([not readings for readings, _ in stamps], bool) & ~blank
    table.refuse(unreadable[codes], column, "is not a date. Write it like 2024-01-31.")

    others = [_parse(text)[0] for text in table.distinct(beside)[0].to_pylist()] if beside is not None else []
    order = _choose_order(table, column, [readings for readings, _ in stamps], others, codes)
    days = [readings.get(order) for readings, _ in stamps]
    if not blanks:  # Only a date that may be left out may be a stand-in such as 9999-12-31.
        far = np.array([day is not None and day.year >= 2100 for day in days], bool)
        table.refuse(far[codes], column, "is too far in the future.")
    days = _to_local(days, [utc_time for _, utc_time in stamps], table.settings.timezone)
    ordinals = np.array([day.toordinal() if day else 0 for day in days], int)
    return np.where(ordinals > 0, np.datetime64("0001-01-01") + (ordinals - 1), _NAT)[codes]


def _choose_order(
    table: Table, column: int, own: list[Readings], others: list[Readings], codes: np.ndarray
) -> str:
    dated = [readings for readings in own + others if readings]
    fits = {order: sum(order in readings for readings in dated) for order in ("mdy", "dmy", "ymd")}
    orders = [order for order in fits if fits[order] == max(fits.values())]
    if len(orders) > 1 and "ymd" in orders and dated:
        # 31/01/24 also reads as a day of 2031, but a series read in that way is scattered over decades.
        years = {order: {readings[order].year for readings in dated if order in readings} for order in orders}
        if len(years["ymd"]) > min(map(len, years.values())) or len(dated) < 3:
            orders = orders if table.settings.date_order == "ymd" else orders[:-1]
    if table.settings.date_order in orders:
        orders = [str(table.settings.date_order)]

    misfit = np.array([bool(readings) and orders[0] not in readings for readings in own], bool)
    table.refuse(misfit[codes], column, "has its day and month in another order than the other dates.")
    unclear = np.array([len({readings.get(order) for order in orders}) > 1 for readings in own], bool)
    choices = " or ".join(f'"{order}"' for order in orders)
    table.refuse(
        unclear[codes], column, f"may have its day or its month first. Set data.date_order to {choices}."
    )
    return orders[0]


def _to_local(days: list[date | None], utc_times: list[timedelta], timezone: str | None) -> list[date | None]:
    """Midnight in Hong Kong is 16:00 UTC on the day before, so such a stamp's own date is a day early."""
    stamps = {
        i: datetime(day.year, day.month, day.day, tzinfo=UTC) + time
        for i, (day, time) in enumerate(zip(days, utc_times, strict=True))
        if day and time
    }
    if timezone:
        moved = {i: stamp.astimezone(ZoneInfo(timezone)).date() for i, stamp in stamps.items()}
    else:
        moved = {i: stamp.date() + timedelta(days=stamp.hour >= 11) for i, stamp in stamps.items()}
    # The weekends show which is right. Local times are often labelled as UTC, and those must stay.
    before, after = (sum(day.weekday() >= 5 for day in dated.values()) for dated in (stamps, moved))
    if after > before or (not timezone and 10 * after >= before):
        return days
    return [moved.get(i, day) for i, day in enumerate(days)]


@lru_cache(maxsize=2**16)
def _parse(text: str) -> tuple[Readings, timedelta]:
    """The readings of a date, and its time of day if that is in UTC."""
    text, utc_time = _WEEKDAY.sub("", text.lower().strip("'")), timedelta()
    if re.fullmatch(r"\d{9,10}|\d{12,13}", text):  # Seconds or milliseconds since 1970.
        text = datetime.fromtimestamp(int(text) / (1000 if len(text) > 10 else 1), UTC).isoformat().lower()
    if time := _TIME.search(text):
        text = text[: time.start()]
        if re.fullmatch(r"z|utc|gmt|[-+][0:]+", time[4] or ""):
            hour = int(time[1]) % 12 + 12 * (time[3] == "pm") if time[3] else int(time[1])
            utc_time = timedelta(hours=hour, minutes=int(time[2]))
    if re.fullmatch(r"[1-6]\d{4}(\.\d+)?", text):
        text = (_EXCEL_EPOCH + timedelta(days=int(text[:5]))).isoformat()
    if packed := re.fullmatch(r"(\d{4})(\d\d)(\d\d)(?:\.0)?|((?:19|20)\d\d)m?(\d\d)", text):
        text = "-".join(filter(None, packed.groups()))

    parts = re.split(r"[-/.,\s年月日]+", re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", text).strip(".日"))
    if len(parts) == 2 and 4 in map(len, parts):
        year, month = parts if len(parts[0]) == 4 and parts[0].isdigit() else parts[::-1]
        parts = next(([year, month, day] for day in ("31", "30", "29", "28") if _day(year, month, day)), [])
    if len(parts) != 3:
        return {}, utc_time
    first, second, third = parts
    orders = {"mdy": (third, first, second), "dmy": (third, second, first), "ymd": (first, second, third)}
    if not second.isdigit() and len(first) <= 2:
        del orders["ymd"]
    readings: Readings = {order: day for order, fields in orders.items() if (day := _day(*fields))}
    if readings and (len(first) == 4 or not "".join(parts).isdigit()):
        # A leading year or a month's name leaves no doubt, so such dates mix with those of any order.
        readings = dict.fromkeys(("mdy", "dmy", "ymd"), next(iter(readings.values())))
    return readings, utc_time


def _day(year: str, month: str, day: str) -> date | None:
    if len(year) not in (2, 4) or len(day) > 2 or (month.isdigit() and len(month) > 2):
        return None
    named = (number for number, name in enumerate(_MONTHS, 1) if len(month) >= 3 and name.startswith(month))
    try:
        number = int(year)
        if len(year) == 2:
            number += 2000 if 2000 + number <= date.today().year + 1 else 1900
        return date(number, next(named, 0) or int(month), int(day)) if number >= 1800 else None
    except ValueError:
        return None
