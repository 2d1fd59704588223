"""An evaluation's tables as LaTeX, which need only the package booktabs."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from textwrap import wrap

from tabulate import DataRow, Line, TableFormat, tabulate

from uav_core.support.disk import write_file
from uav_sim.analysis.statistics import shown
from uav_sim.evaluation.labels import MEANS, short_names
from uav_sim.evaluation.store import Variant
from uav_sim.evaluation.tables import Row

_MAIN = ("all_success", "collision", "hard_safe", "min_separation_m", "added_time")
_HEADING_LETTERS = 12  # in a line
_NOTE_LETTERS = 60
# tabulate's own escaping would also escape our commands, and lets [ and * end up after \\.
_ESCAPES = str.maketrans(
    {letter: rf"\{letter}" for letter in "&%$#_{}"}
    | {letter: f"{{{letter}}}" for letter in "[]*`"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
_ROW = DataRow("", "&", r"\\")
_FORMAT = TableFormat(None, Line(r"\midrule", "", "", ""), None, None, _ROW, _ROW, 1, None)


def escaped(text: str) -> str:
    """Return users' text such that LaTeX prints it, and runs none of it."""
    printable = "".join(letter if letter.isprintable() else " " for letter in text)
    return printable.translate(_ESCAPES).replace("--", "-{}-")


def write_latex(
    folder: Path, rows: Sequence[Row], known: Sequence[str], notes: Sequence[str]
) -> None:
    """Write table.tex with the main metrics, and tables/METRIC.tex with each one by case."""
    short = short_names(row["controller"] for row in rows)

    def name_of(row: Row) -> str:
        return str(Variant(short[row["controller"]], row["shield"]))

    main, lines = [name for name in _MAIN if name in known], []
    for case, own in groupby(rows, lambda row: row["case"]):
        lines.append([rf"\emph{{{escaped(case)}}}", *[""] * len(main)])
        for row in own:
            lines += _lines(name_of(row), [(row, name) for name in main])
    headings = [MEANS[name].heading for name in main]
    write_file(folder / "table.tex", _tabular("Controller", headings, lines, notes))

    (folder / "tables").mkdir(exist_ok=True)
    by_variant: dict[str, list[Row]] = {}
    for row in rows:
        by_variant.setdefault(name_of(row), []).append(row)
    cases = list(dict.fromkeys(row["case"] for row in rows))
    for name in known:
        lines = [
            line
            for variant, own in by_variant.items()
            for line in _lines(variant, [(row, name) for row in own])
        ]
        table = _tabular(MEANS[name].heading, cases, lines, notes)
        write_file(folder / "tables" / f"{name}.tex", table)


def _number(name: str, value: float | None) -> str:
    return "--" if value is None else escaped(shown(name, value)).replace("-", "$-$")


def _interval(row: Row, name: str) -> str:
    low, high = (_number(name, row[name + end]).removesuffix(r"\%") for end in ("_low", "_high"))
    return "" if row[f"{name}_high"] is None else rf"{{\scriptsize [{low}, {high}]}}"


def _lines(text: str, cells: Sequence[tuple[Row, str]]) -> list[list[str]]:
    """Return a line with the means, and a line in small type with their intervals."""
    means = [escaped(text), *(_number(name, row[name]) for row, name in cells)]
    intervals = ["", *(_interval(*cell) for cell in cells)]
    return [means, intervals] if any(intervals) else [means]


def _tabular(
    corner: str, figures: Sequence[str], lines: list[list[str]], notes: Sequence[str]
) -> bytes:
    stacked = (r"\\".join(map(escaped, wrap(own, _HEADING_LETTERS))) for own in figures)
    headings = [escaped(corner), *(rf"\shortstack[r]{{{own}}}" for own in stacked)]
    parts = [
        r"% It needs \usepackage{booktabs}.",
        rf"\begin{{tabular}}{{l{'r' * len(figures)}}}",
        r"\toprule",
        tabulate(lines, headings, _FORMAT, disable_numparse=True),
        r"\bottomrule",
        *(
            rf"\multicolumn{{{len(headings)}}}{{l}}{{\scriptsize {escaped(line)}}} \\"
            for note in notes
            for line in wrap(note, _NOTE_LETTERS)
        ),
        r"\end{tabular}",
    ]
    return "".join(f"{part}\n" for part in parts).encode()
