"""Which variant of an evaluation does best, and which episodes failed."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from uav_core.arrays import Records
from uav_sim.analysis.statistics import Estimate, Sums, mean_of, share_across, share_of
from uav_sim.evaluation.pooling import figures_of
from uav_sim.evaluation.seeds import Pass
from uav_sim.evaluation.store import Key, Scores, Variant

# A score's name, the value that means a failure, and the words for that.
_FAILURES = (
    ("uav_collision", 1, "UAVs collided"),
    ("building_collision", 1, "hit a building"),
    ("intruder_collision", 1, "hit an intruder"),
    ("airspace_violation", 1, "left the airspace"),
    ("hard_safe", 0, "lost the separation"),
    ("all_success", 0, "not all arrived"),
)


class Standing(NamedTuple):
    """How one variant did over all cases."""

    variant: Variant
    episodes: int
    failed: int
    clean: Estimate  # the share of episodes with no failure
    added_time: Estimate


def has_failed(block: Records) -> Records:
    """Tell, for each SCORE record, whether a UAV did not arrive or the separation was lost."""
    return np.any([block[name] == value for name, value, _ in _FAILURES], axis=0)


def failed_count(scores: Scores, key: Key, passes: Sequence[Pass] = ()) -> int:
    """Count the episodes of one case and variant that failed."""
    return sum(int(has_failed(block).sum()) for block in scores.blocks(key, passes))


def failed_episodes(scores: Scores, key: Key) -> Iterator[tuple[Pass, int, str]]:
    """Yield the pass and number of each failed episode of one row, and its gravest failure."""
    for own in scores.seeds.passes(key[1].controller):
        for block in scores.blocks(key, [own]):
            for score in block[has_failed(block)]:
                words = next(words for name, value, words in _FAILURES if score[name] == value)
                yield own, int(score["episode"]), words


def least_separation_m(scores: Scores, key: Key) -> float:
    """Return the least separation in any episode of one case and variant; NaN if it has none."""
    return float(
        np.fmin.reduce([np.fmin.reduce(b["min_separation_m"]) for b in scores.blocks(key)])
    )


def ranking(scores: Scores) -> list[Standing]:
    """Rank the variants by their share of failed episodes, and then by the time that they add."""
    variants = dict.fromkeys(variant for _, variant in scores.keys)
    return sorted(
        (_standing(scores, variant) for variant in variants),
        key=lambda s: (s.failed / s.episodes, np.nan_to_num(s.added_time.value, nan=math.inf)),
    )


def _standing(scores: Scores, variant: Variant) -> Standing:
    keys = [key for key in scores.keys if key[1] == variant]
    count = sum(len(block) for key in keys for block in scores.blocks(key))
    groups = scores.seeds.groups(variant.controller).values()
    failed = np.array([sum(failed_count(scores, key, own) for key in keys) for own in groups])
    trainings = len(scores.seeds.trainings.get(variant.controller, ())) or 1  # they share episodes
    clean = share_across(
        mean_of(Sums.of(1 - failed * len(groups) / count)),
        share_of(Sums(count // trainings, (count - failed.sum()) / trainings)),
    )
    added = figures_of(scores, keys)["added_time"]
    return Standing(variant, count, int(failed.sum()), clean, added)
