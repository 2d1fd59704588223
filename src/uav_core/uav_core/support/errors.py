"""The error that users see, and helpers for wording it."""

import difflib
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

BAD_INPUT_STATUS = 2

_UNIT = re.compile(r"_(m|s|mps2?)$")
_LEAST_LIKENESS = 0.8  # difflib's ratio: about one wrong letter in five
_LEAST_LIKENESS_AT_EQUAL_LENGTH = 0.75  # one wrong letter in a word of four


class InputError(Exception):
    """Bad input. The message names the file, the place and the cause."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        heading = [f"{len(self.problems)} problems:"] if len(self.problems) > 1 else []
        return "\n  ".join([*heading, *self.problems])


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a question that offers the known name which `name` misspells, or nothing."""
    typed = _letters(name)
    likeness = {option: _likeness(typed, _letters(option)) for option in sorted(known)}
    nearest = max(likeness, key=likeness.__getitem__, default="")
    return f" Did you mean '{nearest}'?" if likeness.get(nearest) else ""


def _letters(name: str) -> str:
    """Leave out case, separators and a unit, which neither make nor break a likeness."""
    return re.sub(r"[\W_]+", "", _UNIT.sub("", name.casefold())) or name


def _likeness(typed: str, option: str) -> float:
    """Return a share up to 1, or 0 if the two are not really close."""
    least = _LEAST_LIKENESS_AT_EQUAL_LENGTH if len(typed) == len(option) else _LEAST_LIKENESS
    matcher = difflib.SequenceMatcher(None, typed, option)
    bounds = (matcher.real_quick_ratio, matcher.quick_ratio, matcher.ratio)
    return matcher.ratio() if all(bound() >= least for bound in bounds) else 0.0


def raise_if_any(problems: list[str]) -> None:
    """Raise one error that lists every problem, so that one round of edits mends them all."""
    if problems:
        raise InputError(*dict.fromkeys(problems))


@contextmanager
def collecting(problems: list[str]) -> Iterator[None]:
    """Add an InputError of this block to `problems`, and carry on after the block."""
    try:
        yield
    except InputError as error:
        problems.extend(error.problems)


def message_of(error: InputError | OSError) -> str:
    """Word an error for the terminal, followed by any advice that was noted on it."""
    text = str(error)
    if isinstance(error, OSError) and error.filename and error.strerror:
        text = f"{error.filename2 or error.filename}: {error.strerror}"
    return ". ".join([text, *getattr(error, "__notes__", ())])
