"""The rows of a CSV or xlsx file, as text."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from uav_core import limits
from uav_core.errors import InputError
from uav_core.files import check_size, read_text

HEADER_WITHIN_ROWS = 50

_DELIMITERS = ",;\t|"
_FORCED_TEXT = re.compile(r'="(.*)"')  # how exports keep Excel from reading 007 as 7
_LAST_EXCEL_ROW = 1 << 20


class Sheet(NamedTuple):
    """One way to read the file: a worksheet, or the text split at one delimiter."""

    name: str
    rows: Iterator[tuple[int, list[str]]]  # each row that is not empty, with its number


def column_name(title: str) -> str:
    return re.sub(r"[\W_]+", "_", title.casefold()).strip("_")


def read_sheets(path: Path) -> list[Sheet]:
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return _worksheets(path)
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: save the table as .xlsx or .csv")
    text = read_text(path, limits.TIMETABLE_BYTES)
    return [Sheet(delimiter, _csv_rows(text, delimiter, path)) for delimiter in _DELIMITERS]


def _csv_rows(text: str, delimiter: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        for number, row in enumerate(reader, start=1):
            limits.refuse_over(number, _LAST_EXCEL_ROW, "rows", path)
            if "".join(row).strip():
                yield number, [_unforced(cell.strip()) for cell in row]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: not valid CSV: {error}") from error


def _unforced(text: str) -> str:
    return match[1] if (match := _FORCED_TEXT.fullmatch(text)) else text


def _worksheets(path: Path) -> list[Sheet]:
    import openpyxl

    check_size(path, limits.TIMETABLE_BYTES)
    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it skips
            content = path.read_bytes()
            values, formulas = (
                openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=data_only)
                for data_only in (True, False)
            )
    except (zipfile.BadZipFile, OSError, KeyError, TypeError, ValueError, SyntaxError) as error:
        raise InputError(f"{path}: not an Excel workbook: {error}") from error
    return [
        Sheet(sheet.title, _worksheet_rows(sheet, formulas[sheet.title], path))
        for sheet in values.worksheets
        if sheet.sheet_state == "visible"
    ]


def _worksheet_rows(values: Any, formulas: Any, path: Path) -> Iterator[tuple[int, list[str]]]:
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # some programs state too few rows, and some a million
    try:
        for number, (cells, sources) in enumerate(zip(values, formulas, strict=True), start=1):
            limits.refuse_over(number, _LAST_EXCEL_ROW, "rows", path)
            for cell, source in zip(cells, sources, strict=True):
                if source.data_type == "f" and cell.value is None and cell.data_type == "n":
                    raise InputError(
                        f"{path}, cell {source.coordinate}: its formula has no saved result. "
                        "Open the file in a spreadsheet program and save it again."
                    )
            row = [_cell_text(cell) for cell in cells]
            if any(row):
                yield number, row
    except (zipfile.BadZipFile, LookupError, ValueError, SyntaxError) as error:
        raise InputError(f"{path}: the sheet '{values.title}' is broken: {error}") from error


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime) and value.year <= 1904:  # a time past 24:00, on day zero
        value = value.time()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, datetime) and "h" not in cell.number_format.lower():
        return str(value).removesuffix(" 00:00:00")
    if type(value) in (int, float) and value == int(value):
        # A cell that shows 007 holds 7, with the format 000.
        return str(int(value)).zfill(len(cell.number_format) * (set(cell.number_format) == {"0"}))
    return "" if value is None else str(value).strip()
