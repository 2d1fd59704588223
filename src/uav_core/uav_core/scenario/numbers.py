"""Parsing numbers in a table, with the decimal and thousands separators of any locale."""

import re
import unicodedata
from collections.abc import Iterable

_GROUPING = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")  # noqa: RUF001 - as the Swiss type it
_DECIMAL = re.compile(r"[+-]?\d*([.,])\d+(?:[eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """Return the separators, "." or ",", that these cells use in ways that can only be decimal."""
    return {
        match[1]
        for cell in cells
        if (match := _DECIMAL.fullmatch(cell)) and not _MAYBE_THOUSANDS.fullmatch(cell)
    }


def plain_number(cell: str, marks: set[str], unit: str = "") -> str:
    """Rewrite a number with a decimal point, and no grouping or unit. Leave other text as it is.

    `marks` are the table's decimal marks. Raise ValueError where 1,200 could be either.
    """
    text = unicodedata.normalize("NFKC", cell).removesuffix(unit).rstrip()
    text = _GROUPING.sub("", text.replace("\N{MINUS SIGN}", "-"))
    if match := _MAYBE_THOUSANDS.fullmatch(text):
        if marks != {match[1]}:
            whole, fraction = text.replace(match[1], ""), float(text.replace(",", "."))
            raise ValueError(f"it could mean {whole} or {fraction:g}; drop the thousands mark")
    elif match := _GROUPED.fullmatch(text):
        text = text.replace(match[1], "")
    return text.replace(",", ".") if _DECIMAL.fullmatch(text) or text.isdigit() else cell


def plain_degrees(cell: str) -> str:
    """Rewrite a latitude or longitude with a decimal point. It never has a thousands mark."""
    return plain_number(cell.replace(",", ".").removesuffix("°").strip(), {"."})
