"""A variant's figures and differences, with intervals across its seeds if it has several."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from uav_core.arrays import Records
from uav_sim.analysis.scores import SCORE
from uav_sim.analysis.statistics import (
    METRICS,
    Estimate,
    Sums,
    differences,
    differences_across,
    estimates,
    estimates_across,
    mean_of,
    welch_difference,
)
from uav_sim.evaluation.seeds import Pass
from uav_sim.evaluation.store import Key, Scores

Figures = dict[str, Estimate]  # by metric


def by_episode(scores: Scores, key: Key) -> Iterator[Records]:
    """Yield blocks with each episode once: the mean of all trainings that flew it."""
    passes = scores.seeds.passes(key[1].controller)
    for seed in scores.seeds.each_task_seed:
        own = (scores.blocks(key, [one]) for one in passes if one.task_seed == seed)
        for blocks in zip(*own, strict=True):
            yield blocks[0] if len(blocks) == 1 else _mean_of(np.stack(blocks))


def _mean_of(stacked: Records) -> Records:
    mean = np.zeros(stacked.shape[1], SCORE)
    mean["episode"] = stacked["episode"][0]
    for name in METRICS:
        mean[name] = np.ma.masked_invalid(stacked[name]).mean(axis=0).filled(np.nan)
    return mean


def by_seed(scores: Scores, keys: Sequence[Key]) -> dict[int | None, Figures]:
    """Return one variant's figures over these cases, for each seed of its intervals."""
    return {
        seed: estimates(block for key in keys for block in scores.blocks(key, passes))
        for seed, passes in scores.seeds.groups(keys[0][1].controller).items()
    }


def figures_of(scores: Scores, keys: Sequence[Key]) -> Figures:
    """Return one variant's figures over these cases."""
    seeds = list(by_seed(scores, keys).values())
    if len(seeds) == 1:
        return seeds[0]
    sums = {name: _sums(own[name].value for own in seeds) for name in METRICS}
    return estimates_across(sums, estimates(b for key in keys for b in by_episode(scores, key)))


def differences_of(scores: Scores, key: Key, baseline: Key) -> Figures:
    """Return one variant's differences from another's, on the same episodes of one case."""
    paired = differences(by_episode(scores, key), by_episode(scores, baseline))
    seeds, names = scores.seeds, (key[1].controller, baseline[1].controller)
    are_trained = [name in seeds.trainings for name in names]
    if not (seeds.tasks or any(are_trained)):
        return paired
    if all(are_trained) and names[0] != names[1]:
        # Two trainings have nothing in common for having the same seed, so none are paired.
        both = [by_seed(scores, [own]).values() for own in (key, baseline)]
        return _across(
            lambda n: welch_difference(*(_sums(f[n].value for f in own) for own in both)), paired
        )
    groups: list[list[list[Pass]]] = [list(seeds.groups(name).values()) for name in names]
    if are_trained[0] != are_trained[1]:  # each training meets all of the other's passes
        lone = are_trained.index(False)
        groups[lone] = [seeds.passes(names[lone])] * len(groups[1 - lone])
    each = [
        differences(scores.blocks(key, own), scores.blocks(baseline, other))
        for own, other in zip(*groups, strict=True)
    ]
    return _across(lambda name: mean_of(_sums(own[name].value for own in each)), paired)


def _across(estimate: Callable[[str], Estimate], paired: Figures) -> Figures:
    return differences_across({name: estimate(name) for name in METRICS}, paired)


def _sums(values: Iterable[float]) -> Sums:
    return Sums.of(np.fromiter(values, float))
