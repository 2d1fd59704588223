"""CSV and JSON result files. In CSV, users' text stays text when a spreadsheet opens it."""

import csv
import io
import json
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TextIO

from uav_core.support.disk import Writing, write_file

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")


def as_text(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    is_formula = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if is_formula else value


class _NamedFile(io.FileIO):
    """Names itself when the disk is full, whichever of several open files meets that first."""

    def write(self, data: Any) -> int:
        with Writing(Path(self.name)):
            return super().write(data)


def open_binary(path: Path) -> io.BufferedWriter:
    """Open a file to write, such that the error of a full disk names it."""
    return io.BufferedWriter(_NamedFile(path, "w"))


def open_table(path: Path) -> TextIO:
    """Open a CSV file as `open_binary` does."""
    return io.TextIOWrapper(open_binary(path), "utf-8", newline="")


def write_csv(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    """Write rows that all have the same keys as a CSV file, with those keys as its header."""
    with open_table(path) as file:
        writer = csv.writer(file)
        for index, row in enumerate(rows):
            if index == 0:
                writer.writerow(map(as_text, row))
            writer.writerow(map(as_text, row.values()))


def write_json(path: Path, document: Mapping[str, Any]) -> None:
    """Write a document as indented UTF-8 JSON, which must hold no NaN."""
    text = json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False)
    write_file(path, f"{text}\n".encode())


def as_cell(text: str) -> str:
    """Return a user's text as it stands in a CSV file, quoted if it must be."""
    cell = io.StringIO()
    csv.writer(cell).writerow([as_text(text)])
    return cell.getvalue().removesuffix("\r\n")
