"""The rows of an evaluation's tables: its figures, seeds, episodes and paired differences."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import Any

from uav_core.plugins.names import split_name
from uav_sim.analysis.statistics import METRICS
from uav_sim.evaluation.pooling import Figures, by_episode, by_seed, differences_of, figures_of
from uav_sim.evaluation.store import Key, Scores

Row = dict[str, Any]

PARAMETER_PREFIX = "parameter_"  # of the columns that hold the controllers' parameters


def _known(value: float) -> float | None:
    return float(value) if math.isfinite(value) else None


def _flat(figures: Figures) -> dict[str, float | None]:
    return {
        name + suffix: _known(value)
        for name, estimate in figures.items()
        for suffix, value in zip(("", "_low", "_high"), estimate, strict=True)
    }


def _about(scores: Scores) -> dict[Key, Row]:
    """Return the columns that say whose a row is."""
    given = {key: split_name(key[1].controller)[1] for key in scores.keys}
    names = dict.fromkeys(name for own in given.values() for name in own)
    return {
        key: {**key[1]._asdict(), "case": key[0]}
        | {PARAMETER_PREFIX + name: _cell(own.get(name)) for name in names}
        for key, own in given.items()
    }


def _cell(value: Any) -> Any:
    """Return a parameter as JSON and CSV can hold it."""
    is_plain = math.isfinite(value) if isinstance(value, float) else isinstance(value, int | str)
    return value if is_plain or value is None else repr(value)


def table_rows(scores: Scores) -> list[Row]:
    """Return the rows of table.csv: each metric with its interval, by case and variant."""
    return [
        about
        | {"episodes": sum(map(len, scores.blocks(key)))}
        | _flat(figures_of(scores, [key]))
        | {
            "intervals_across": scores.seeds.across(key[1].controller),
            "seeds": len(scores.seeds.groups(key[1].controller)),
        }
        for key, about in _about(scores).items()
    ]


def seed_rows(scores: Scores) -> list[Row]:
    """Return the rows of seeds.csv: the mean of each seed that an interval is across."""
    return [
        about
        | {"seed": seed, "one_of": scores.seeds.across(key[1].controller)}
        | {name: _known(estimate.value) for name, estimate in figures.items()}
        for key, about in _about(scores).items()
        if len(scores.seeds.groups(key[1].controller)) > 1
        for seed, figures in by_seed(scores, [key]).items()
    ]


def episode_rows(scores: Scores) -> Iterator[Row]:
    """Yield the rows of episodes.csv."""
    for key, about in _about(scores).items():
        for own in scores.seeds.passes(key[1].controller):
            seeds: Row = {"task_seed": own.task_seed} if scores.seeds.tasks else {}
            seeds |= {"training_seed": own.training_seed} if scores.seeds.trainings else {}
            for block in scores.blocks(key, [own]):
                for score in block:
                    figures = {name: _known(score[name]) for name in METRICS}
                    yield about | seeds | {"episode": int(score["episode"])} | figures


def _pairs(scores: Scores) -> Iterator[tuple[Key, Key]]:
    """Yield each pair of one case's variants that differ in one way only.

    Of a sweep's values, each meets only the first: all pairs would be thousands.
    """
    bare = {key: split_name(key[1].controller)[0] for key in scores.keys}
    firsts = {own: key[1].controller for key, own in reversed(bare.items())}
    for baseline, key in combinations(scores.keys, 2):
        (case, one), (other_case, other) = baseline, key
        meets = bare[key] != bare[baseline] or one.controller == firsts[bare[key]]
        is_alike = one.controller == other.controller or (one.shield == other.shield and meets)
        if case == other_case and is_alike:
            yield key, baseline


def _wins(scores: Scores, key: Key, against: Key) -> int:
    """Count the episodes in which all UAVs arrive more often under one variant than the other."""
    pairs = zip(by_episode(scores, key), by_episode(scores, against), strict=True)
    return sum(int((own["all_success"] > other["all_success"]).sum()) for own, other in pairs)


def comparison_rows(scores: Scores) -> list[Row]:
    """Return the differences between variants on the same episodes."""
    return [
        {
            "case": key[0],
            "variant": str(key[1]),
            "against": str(baseline[1]),
            "episodes_won": _wins(scores, key, baseline),
            "episodes_lost": _wins(scores, baseline, key),
            **_flat(differences_of(scores, key, baseline)),
            "intervals_across": scores.seeds.across(key[1].controller, baseline[1].controller),
        }
        for key, baseline in _pairs(scores)
    ]
