"""The evaluations behind the results page. Each is flown once, and kept in the output folder."""

import json
import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.cells import Row
from uav_core.arrays import Records
from uav_core.city.catalogue import FLAT_CITIES
from uav_core.plugins.weights import SUFFIX
from uav_core.scenario.overrides import Overrides
from uav_sim.analysis.scores import SCORE
from uav_sim.evaluation.runner import Evaluation
from uav_sim.evaluation.store import Variant, scores_in
from uav_sim.suites.catalogue import SUITES, Case
from uav_sim.suites.choosing import choose, is_in_a_city

TRAININGS = Path(__file__).parent / "trainings"
SEEDS = (0, 1, 2)
_DISTURBED_SHARE = 0.3  # of a case's episodes; disturbed crowds are slow to fly
UNSEEN = {"Manhattan": "manhattan_lower.osm", "Chicago": "chicago_loop.osm.pbf"}


def real_maps() -> dict[str, Path]:
    """Return the OpenStreetMap exports in UAV_TEST_CITIES, by name. They are not in the project."""
    folder = os.environ.get("UAV_TEST_CITIES")
    files = sorted(Path(folder).iterdir()) if folder else []
    return {file.name: file for file in files if file.suffix != ".md"}


def cities() -> dict[str, str]:
    maps = real_maps()
    unseen = {name: str(maps[file]) for name, file in UNSEEN.items() if file in maps}
    return {name: name for name in FLAT_CITIES} | unseen


def unseen_cities() -> dict[str, str]:
    """Return the cities that nothing was trained in; without those, the bundled ones."""
    return {name: city for name, city in cities().items() if name in UNSEEN} or cities()


def first_unseen_city() -> dict[str, str]:
    """Return one of those, for the tables that fly many controllers through crowds."""
    return dict([next(iter(unseen_cities().items()))])


def stored(label: str, shield: bool = False) -> Variant:
    return Variant(str(TRAININGS / f"{label}{SUFFIX}"), shield)


def each_seed(name: str, shield: bool = False) -> list[Variant]:
    return [stored(f"{name}-seed{seed}", shield) for seed in SEEDS]


def result_of(label: str) -> Any:
    return json.loads((TRAININGS / f"{label}.json").read_bytes())


class Table(NamedTuple):
    rows: Callable[["Measurements"], Iterator[Row]]
    # What it will ask for. Knowing that, the tasks that tables share are drawn only once.
    suites: Sequence[str] = ()
    variants: Sequence[Variant] = ()
    preset: str | None = None
    places: Callable[[], dict[str, str]] = cities
    cases: Sequence[str] = ()  # if not all

    def flies(self, city: str, case: str) -> bool:
        return city in (*self.places().values(), "") and (not self.cases or case in self.cases)


class Measurements:
    def __init__(self, folder: Path, most_episodes: int | None, tables: Sequence[Table]) -> None:
        self.folder = folder
        self._folder, self.most_episodes, self._tables = folder / "scores", most_episodes, tables
        self._folder.mkdir(exist_ok=True)

    def scores(
        self, city: str, suite: str, name: str, variant: Variant, preset: str | None = None
    ) -> Records:
        """Return a row for each episode; none where the city has no place for the case.

        A suite that has no city takes an empty name.
        """
        (case,) = (case for case in SUITES[suite] if case.name == name)
        count = min(case.episodes, self.most_episodes or case.episodes)
        if suite == "robustness":
            count = min(count, math.ceil(case.episodes * _DISTURBED_SHARE))

        def path(variant: Variant) -> Path:
            controller = f"{Path(variant.controller).name}_{variant.shield}"
            return self._folder / f"{Path(city).name}_{suite}_{name}_{controller}_{preset}.npy"

        def is_missing(variant: Variant) -> bool:
            return not path(variant).exists() or 0 < len(np.load(path(variant))) < count

        if is_missing(variant):
            sharing = (t for t in self._tables if suite in t.suites and t.preset == preset)
            expected = [v for t in sharing if t.flies(city, name) for v in t.variants]
            variants = list(filter(is_missing, dict.fromkeys([variant, *expected])))
            flown = self._fly(city, suite, replace(case, episodes=count), variants, preset)
            for other, scores in flown.items():
                np.save(path(other), scores)
        return np.load(path(variant))[:count]

    def pooled(self, suite: str, case: str, variant: Variant, preset: str | None = None) -> Records:
        return np.concatenate(
            [self.scores(c, suite, case, variant, preset) for c in cities().values()]
        )

    def in_unseen_cities(
        self,
        suite: str,
        cases: Sequence[str],
        variants: Sequence[Variant],
        preset: str | None = None,
        places: Callable[[], dict[str, str]] = unseen_cities,
    ) -> Records:
        flown = product(places().values(), cases, variants)
        return np.concatenate([self.scores(city, suite, c, v, preset) for city, c, v in flown])

    def _fly(
        self, city: str, suite: str, case: Case, variants: list[Variant], preset: str | None
    ) -> dict[Variant, Records]:
        began_s, name = time.monotonic(), case.name
        base = choose(suite, city if is_in_a_city(suite) else None, None, Overrides(), preset)[0]
        evaluation = Evaluation(base, [case], variants)
        if evaluation.drop_impossible_cases():
            return {variant: np.empty(0, SCORE) for variant in variants}
        with scores_in(None, evaluation.keys) as scores:
            evaluation.run(scores)
            flown = {key[1]: np.concatenate(list(scores.blocks(key))) for key in scores.keys}
        print(f"{Path(city).name}, {suite}, {name}: {time.monotonic() - began_s:.0f} s", flush=True)
        return flown
