"""Numbers as people write them: decimal commas, thousands marks, currency signs and brackets."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa

from .table import Table, pc, to_mask

_CURRENCY = r"(?:US|HK|[ACS])?[$€£¥]|USD|HKD|EUR|GBP|CHF|JPY|CNY"
_SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
_APOSTROPHES = "'\N{RIGHT SINGLE QUOTATION MARK}"
_MONEY = f"[{_SPACES}]*(?:{_CURRENCY})[{_SPACES}]*"
_MULTIPLES = {"K": "e3", "M": "e6", "B": "e9"}
_OTHER_MARK = {".": ",", ",": "."}
_BOTH_WAYS = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"
_SAMPLE_ROWS = 100


def read_numbers(table: Table, column: int, *, counts: bool = False, percent: bool = False) -> np.ndarray:
    """A column as floats, with NaN where a value is missing.

    `counts` are shares or volumes, such as 1,000 or 3.5M. With `percent`, a % sign is allowed and left out.
    """
    cells = table.columns[column]
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return cells.to_numpy().astype(float, copy=False)
    if pa.types.is_decimal(cells.type):
        return cells.cast(pa.float64()).to_numpy()

    mark = _decimal_mark(table, column, counts)
    if mark == "." and pa.types.is_string(cells.type):
        with suppress(pa.ArrowInvalid):
            cells[:_SAMPLE_ROWS].cast(pa.float64())  # A cast that fails is slow, so try a little first.
            return cells.cast(pa.float64()).to_numpy()
    text = table.values(column)
    if percent:
        text = pc.utf8_rtrim(text, "%" + _SPACES)
    if not pc.any(pc.match_substring(text, _OTHER_MARK[mark])).as_py():
        with suppress(pa.ArrowInvalid):
            plain = pc.replace_substring(text, mark, ".")
            plain[:_SAMPLE_ROWS].cast(pa.float64())
            return plain.cast(pa.float64()).to_numpy()
    return _read_decorated(table, column, text, mark, counts)


def _read_decorated(table: Table, column: int, text: pa.ChunkedArray, mark: str, counts: bool) -> np.ndarray:
    text = pc.utf8_trim(pc.replace_substring(text, "\N{MINUS SIGN}", "-"), "'=\"+")
    # Signs and brackets may stand on either side of a currency, which itself must be at an end.
    text = pc.replace_substring_regex(text, rf"^([-(]?){_MONEY}|{_MONEY}(\)?)$", r"\1\2")
    text = pc.replace_substring_regex(text, r"^\((.*)\)$|^(.*\d)-$", r"-\1\2")
    for letter, exponent in _MULTIPLES.items() if counts else ():
        text = pc.replace_substring(text, letter, exponent)
    # Accounting formats show a zero as a currency sign and a dash, which is no price.
    text = pc.if_else(pc.equal(text, "-"), None, text)
    group = f"[{_OTHER_MARK[mark]}{_SPACES}{_APOSTROPHES}]"
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}})"
    number = rf"(?i)^-?(?:(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?|inf|infinity)$"
    unreadable = to_mask(pc.invert(pc.match_substring_regex(text, number)))
    if unreadable.any():
        row = int(unreadable.argmax())
        is_numeric = re.fullmatch(r"[0-9.,]+", str(text[row]))
        reason = f" with {mark!r} as the decimal mark" if is_numeric else ""
        raise table.error(row, column, f"is not a number{reason}. Correct it, or leave the cell empty.")
    return (
        pc.replace_substring(pc.replace_substring_regex(text, group, ""), mark, ".")
        .cast(pa.float64())
        .to_numpy()
    )


def _decimal_mark(table: Table, column: int, counts: bool) -> str:
    """The mark that the table's cells prove, else the user's, else the only likely one."""
    if "decimal" not in table.learned:
        table.learned["decimal"] = _proven_mark(table, column)
    if mark := table.learned["decimal"] or table.settings.decimal:
        return mark
    text = table.text(column)
    unclear = to_mask(pc.match_substring_regex(text, _BOTH_WAYS))
    # Semicolons are the sign of a locale with decimal commas, and commas of one without.
    if table.separator != ";":
        has_comma = to_mask(pc.match_substring(text, ","))
        unclear = unclear & ((~has_comma & (table.separator != ",")) if counts else has_comma)
    table.refuse(
        unclear, column, 'may have a decimal mark or a thousands mark. Set data.decimal to "." or ",".'
    )
    return "."


def _proven_mark(table: Table, first: int) -> str | None:
    others = (i for i in range(len(table.columns)) if i not in (first, table.key_column))
    # Free text and codes in other columns prove nothing, so there a cell must be a number and no more.
    columns = [i for i in (first, *others) if not pa.types.is_primitive(table.columns[i].type)]
    for rows in (_SAMPLE_ROWS, len(table)):
        for column in columns:
            text = table.columns[column][:rows].cast(pa.string())
            votes = {mark: pc.sum(pc.match_substring_regex(text, _proof(mark))).as_py() or 0 for mark in ".,"}
            if any(votes.values()):
                return max(votes, key=votes.__getitem__)
    return None


def _proof(mark: str) -> str:
    """Matches the numbers that make sense only with this decimal mark."""
    point, group = f"[{mark}]", f"[{_OTHER_MARK[mark]}]"
    gap = f"[{_OTHER_MARK[mark]}{_SPACES}{_APOSTROPHES}]"
    forms = [
        rf"\d*{point}(?:\d{{1,2}}|\d{{4,}}|\d+[eE][-+]?\d+)",
        rf"(?:0?|\d{{4,}}|\d{{1,3}}(?:{gap}\d{{3}})+){point}\d+",
        rf"\d{{1,3}}(?:{group}\d{{3}}){{2,}}",
    ]
    trimming = f"(?:{_CURRENCY}|[-+\N{MINUS SIGN}()%{_SPACES}])*"
    return rf"^{trimming}(?:{'|'.join(forms)}){trimming}$"


def has_percent_signs(table: Table, columns: list[int]) -> bool:
    """Whether the numbers in these columns carry % signs. Apart from zeros, all must or none."""
    texts = {i: table.text(i) for i in columns if not pa.types.is_primitive(table.columns[i].type)}
    if not any(pc.any(pc.ends_with(text, "%")).as_py() for text in texts.values()):
        return False
    for column in columns:
        bare = to_mask(pc.match_substring_regex(table.text(column), r"^[^%]*[1-9][^%]*$"))
        table.refuse(bare, column, "has no % sign, though other values do. Write them all in one unit.")
    return True
