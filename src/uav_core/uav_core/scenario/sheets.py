"""Reading a table from a CSV or xlsx file: finding its header, and its rows as text."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from uav_core.scenario.clock import format_hms
from uav_core.scenario.numbers import decimal_marks
from uav_core.support import limits
from uav_core.support.errors import InputError
from uav_core.support.files import check_size, read_text

_HEADER_WITHIN_ROWS = 50
_DELIMITERS = ",;\t|"
_FORCED_TEXT = re.compile(r'="(.*)"')  # how exports keep Excel from reading 007 as 7
_LAST_EXCEL_ROW = 1 << 20
_QUOTE_ADVICE = 'Close it, or delete it. Inside quotes, a quote is written twice: "12"" pizza"'


class Row(NamedTuple):
    """A table's row: its number from 1, as a spreadsheet shows it, and its cells as text."""

    number: int
    cells: list[str]
    is_unclosed: bool = False  # a quote in it is never closed


class _Sheet(NamedTuple):
    """One way to read the file: a worksheet, or the text split at one delimiter."""

    title: str
    delimiter: str
    rows: Iterator[Row]  # those that are not empty


@dataclass
class Table:
    """A table's header and the rows below it, without the empty ones."""

    path: Path
    delimiter: str  # empty for a worksheet
    above: list[Row]  # titles and notes
    header: Row
    rows: list[Row]

    def decimal_marks(self, cells: Iterable[str]) -> set[str]:
        """Return the decimal marks that these cells use, or else the delimiter's usual one."""
        return decimal_marks(cells) or {"," if self.delimiter == ";" else "."}

    @cached_property
    def columns(self) -> list[list[str]]:
        """The cells of each column below the header; short rows are padded with ""."""
        return [
            [row.cells[index] if index < len(row.cells) else "" for row in self.rows]
            for index in range(len(self.header.cells))
        ]

    def where(self, row: Row) -> str:
        """Return the file and number of a row, to begin a message with."""
        return f"{self.path}, row {row.number}"

    def fault_of(self, row: Row) -> str:
        """Say why a row's cells cannot be matched to the columns, or nothing if they can."""
        if row.is_unclosed:
            return f"a quote is never closed, so no later row can be read. {_QUOTE_ADVICE}"
        if any(row.cells[len(self.header.cells) :]):
            return "it has more cells than the header. Is a comma not in quotes?"
        return ""

    def lost_rows(self, is_data: Callable[[list[str]], bool]) -> list[str]:
        """Return a problem for data that would be passed over: above the header, or in a quote."""
        problems = [
            f"{self.where(row)}: it stands above the header. Move it below, or delete it"
            for row in self.above
            if is_data(row.cells)
        ]
        for row in (*self.above, self.header, *self.rows) if self.delimiter else ():
            if not row.is_unclosed and self._has_swallowed(row.cells, is_data):
                problems.append(
                    f"{self.where(row)}: a quote is not closed on its line, and joins it to the "
                    f"rows that follow. {_QUOTE_ADVICE}"
                )
        return problems

    def _has_swallowed(self, cells: list[str], is_data: Callable[[list[str]], bool]) -> bool:
        """Tell two stray quotes, with rows between them, from a note of several lines."""
        for index, cell in enumerate(cells):
            if "\n" in cell or "\r" in cell:
                first, *later = (
                    [part.strip('" \t') for part in line.split(self.delimiter)]
                    for line in cell.splitlines()
                )
                is_cut = len(first) > 1 and not is_data(cells[:index])
                if any(map(is_data, later)) or (is_cut and is_data(cells[:index] + first)):
                    return True
        return False


def column_name(title: str) -> str:
    """Normalise a heading to snake case: "Goal Alt (m)" becomes "goal_alt_m"."""
    return re.sub(r"[\W_]+", "_", title.casefold()).strip("_")


def match_key(name: str) -> str:
    """Normalise a name's case, spaces and Unicode form, so that variants of it compare equal."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def read_table(
    path: Path, header_rank: Callable[[Sequence[str]], int], most_rows: int, what: str
) -> Table | None:
    """Read the table under the row that `header_rank` scores highest; None if all score 0.

    `what` names the rows, for messages.
    """
    found = []
    for sheet in _read_sheets(path):
        head = list(islice(sheet.rows, _HEADER_WITHIN_ROWS))
        ranks = [header_rank(row.cells[: limits.TIMETABLE_COLUMNS]) for row in head]
        if any(ranks):
            found.append((max(ranks), sheet, head, ranks.index(max(ranks))))
    if not found:
        return None
    found = [candidate for candidate in found if candidate[0] == max(rank for rank, *_ in found)]
    _, sheet, head, index = found[0]
    if len(found) > 1 and not sheet.delimiter:
        titles = " and ".join(f"'{other.title}'" for _, other, *_ in found)
        raise InputError(f"{path}: the sheets {titles} each hold {what}. Keep only one.")
    header = head[index]
    below = list(islice(chain(head[index + 1 :], sheet.rows), most_rows + 1))
    limits.refuse_over(len(below), most_rows, what, path)
    # Tables that were pasted together repeat their header.
    rows = [row for row in below if row.cells != header.cells]
    # Spreadsheets can pad a header with thousands of empty cells.
    last_titled = max(n for n, title in enumerate(header.cells) if title)
    limits.refuse_over(sum(map(bool, header.cells)), limits.TIMETABLE_COLUMNS, "columns", path)
    header = header._replace(cells=header.cells[: max(last_titled + 1, limits.TIMETABLE_COLUMNS)])
    table = Table(path, sheet.delimiter, head[:index], header, rows)
    if header.is_unclosed:
        raise InputError(f"{table.where(header)}: {table.fault_of(header)}")
    if not rows:
        raise InputError(f"{path}: there are no {what} below the header")
    return table


def _read_sheets(path: Path) -> list[_Sheet]:
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        return _worksheets(path)
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: save the table as .xlsx or .csv")
    lines = io.StringIO(read_text(path, limits.TIMETABLE_BYTES), newline="").readlines()
    limits.refuse_over(len(lines), _LAST_EXCEL_ROW, "rows", path)
    return [_Sheet("", delimiter, _csv_rows(lines, delimiter)) for delimiter in _DELIMITERS]


def _csv_rows(lines: list[str], delimiter: str) -> Iterator[Row]:
    # Only a quote that is still open at the end takes in the empty line that is added there.
    reader = csv.reader(chain(lines, ["\n"]), delimiter=delimiter, skipinitialspace=True)
    number = first = 0
    try:
        for number, row in enumerate(reader, start=1):
            is_unclosed = first < len(lines) < reader.line_num
            if is_unclosed or "".join(row).strip():
                yield Row(number, [_csv_text(cell.strip()) for cell in row], is_unclosed)
            first = reader.line_num
    except csv.Error:  # a cell has passed csv's limit on size, as only an open quote makes one do
        yield Row(number + 1, [], is_unclosed=True)


def _csv_text(text: str) -> str:
    return match[1] if (match := _FORCED_TEXT.fullmatch(text)) else text


def _worksheets(path: Path) -> list[_Sheet]:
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
        _Sheet(sheet.title, "", _worksheet_rows(sheet, formulas[sheet.title], path))
        for sheet in values.worksheets
        if sheet.sheet_state == "visible"
    ]


def _worksheet_rows(values: Any, formulas: Any, path: Path) -> Iterator[Row]:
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
                yield Row(number, row)
    except (zipfile.BadZipFile, LookupError, ValueError, SyntaxError) as error:
        raise InputError(f"{path}: the sheet '{values.title}' is broken: {error}") from error


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime) and value.year <= 1904:  # a time past 24:00, on day zero
        value = value.time()
    if isinstance(value, timedelta):
        return format_hms(round(value.total_seconds()))
    if isinstance(value, datetime) and "h" not in cell.number_format.lower():
        return str(value).removesuffix(" 00:00:00")
    if type(value) in (int, float) and value == int(value):
        # A cell that shows 007 holds 7, with the format 000.
        return str(int(value)).zfill(len(cell.number_format) * (set(cell.number_format) == {"0"}))
    return "" if value is None else str(value).strip()
