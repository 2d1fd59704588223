"""The error that users see, and helpers for wording it."""

import difflib
from collections.abc import Iterable

BAD_INPUT_STATUS = 2


class InputError(Exception):
    """Bad input. The message names the file, the place and the cause."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        heading = [f"{len(self.problems)} problems:"] if len(self.problems) > 1 else []
        return "\n  ".join([*heading, *self.problems])


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a question that offers the known name nearest to `name`, or nothing."""
    by_folded = {option.casefold(): option for option in known}
    nearest = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.3)
    return f" Did you mean '{by_folded[nearest[0]]}'?" if nearest else ""


def raise_if_any(problems: list[str]) -> None:
    """Raise one error that lists every problem, so that one round of edits mends them all."""
    if problems:
        raise InputError(*problems)
