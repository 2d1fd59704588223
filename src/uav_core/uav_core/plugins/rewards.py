"""A user's own reward terms: the public functions of one Python file, each `term(step)`."""

import inspect
import linecache
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from uav_core.arrays import Floats, Ints, Records
from uav_core.fleet.model import Fleet
from uav_core.plugins.loader import user_code_errors
from uav_core.plugins.reward_step import Step
from uav_core.support import limits
from uav_core.support.errors import InputError
from uav_core.support.files import read_text
from uav_core.support.model import Model

Term = Callable[[Step], Any]


class RewardTerms(Model):
    """A file of terms as its text, which a training's plan keeps and a cluster is sent."""

    file: str  # where it was, for messages
    source: str

    @classmethod
    def read(cls, path: Path) -> "RewardTerms":
        """Read and run a file. Raise InputError if that fails, or it holds no proper terms."""
        terms = cls(file=str(path.absolute()), source=read_text(path, limits.SCENARIO_BYTES))
        _terms_in(terms.file, terms.source)
        return terms

    @property
    def names(self) -> list[str]:
        """The terms' names, in the file's order."""
        return list(_terms_in(self.file, self.source))

    def parts(self, fleet: Fleet, flown: Records, rows: Ints) -> Floats:
        """Return the (rows, terms) rewards for the step in which the commands `flown` were."""
        terms, step = _terms_in(self.file, self.source), Step(fleet, flown, rows)
        parts = np.zeros((len(rows), len(terms)))
        for column, term in enumerate(terms.values() if len(rows) else ()):
            parts[:, column] = _checked(term, step)
        return parts

    def total(self, fleet: Fleet, flown: Records, rows: Ints) -> Floats:
        """Return the sum of `parts` for each row."""
        return self.parts(fleet, flown, rows).sum(axis=1)


@cache
def _terms_in(file: str, source: str) -> dict[str, Term]:
    name = f"reward_{Path(file).stem}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = file
    # So that a message quotes the line that ran, also where the file has changed or never was.
    linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
    with user_code_errors():
        exec(compile(source, file, "exec"), vars(module))
    terms = {
        key: value
        for key, value in vars(module).items()
        if inspect.isroutine(inspect.unwrap(value))
        and getattr(value, "__module__", None) == name
        and not key.startswith("_")
    }
    if not terms:
        raise InputError(f"{file}: it defines no reward term, such as 'def calm(step):'")
    for term in terms.values():
        try:
            inspect.signature(term).bind(None)
        except TypeError as error:
            raise InputError(
                f"{_where(term)}: a reward term takes one argument, the step. If this is a helper, "
                "begin its name with an underscore"
            ) from error
    return terms


def _where(term: Term) -> str:
    code = inspect.unwrap(term).__code__
    return f"{code.co_filename}, line {code.co_firstlineno}, in {code.co_name}"


def _checked(term: Term, step: Step) -> Floats:
    with user_code_errors():
        answer = term(step)
    try:
        rewards = np.asarray(answer, float)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{_where(term)}: it returned no array of numbers: {error}") from error
    if rewards.shape != (len(step),):
        got = "None" if answer is None else f"the shape {rewards.shape}"
        raise InputError(
            f"{_where(term)}: it returned {got}, and not ({len(step)},), a reward for each UAV"
        )
    if not np.isfinite(rewards).all():
        raise InputError(
            f"{_where(term)}: it returned NaN or infinity, which nothing can learn from"
        )
    return rewards
