"""The tables of the tracker, the controllers and the shield."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from benchmarks import published
from benchmarks.cells import Row, figures
from benchmarks.measurements import Measurements, Table, cities, first_unseen_city, real_maps
from uav_core.plugins.loader import DEFAULT_CONTROLLER
from uav_sim.evaluation.store import Variant
from uav_sim.suites.catalogue import SUITES

BARE, DEFAULT = Variant("reference", False), Variant(DEFAULT_CONTROLLER, True)
AVOIDING = [
    Variant(name, on) for on in (False, True) for name in ("teacher", "orca", DEFAULT_CONTROLLER)
]
_STRESS_METRICS = (
    "all_success",
    "uav_collision",
    "building_collision",
    "hard_safe",
    "min_separation_m",
)
_CITY_EPISODES_METRICS = ("all_success", "collision", "hard_safe", "added_time", "speed_mps")


def case_names(suite: str) -> list[str]:
    return [case.name for case in SUITES[suite]]


def tracking(measured: Measurements) -> Iterator[Row]:
    names = [*published.TRACKING["naive",], "speed_mps"]
    for case in case_names("tracking"):
        if not case.startswith("single"):
            scores = measured.pooled("tracking", case, BARE)
            yield {"Tracker": case} | figures(scores, names, published.TRACKING.get((case,)))


def singles(measured: Measurements) -> Iterator[Row]:
    for case in case_names("tracking"):
        if case.startswith("single"):
            scores = measured.pooled("tracking", case, BARE)
            yield {"Top speed (m/s)": case.split("-")[1], "Flights": f"{len(scores):,}"} | figures(
                scores, ["uav_success", "building_collision", "deviation_m", "speed_mps"]
            )


def speed(measured: Measurements) -> Iterator[Row]:
    names = [*published.SPEED["10",], "flight_time_s"]
    for case in case_names("speed"):
        tracker, _, top_speed = case.rpartition("-")
        yield {"Tracker": tracker or "full", "Top speed (m/s)": top_speed} | figures(
            measured.pooled("speed", case, BARE), names, published.SPEED[case,]
        )


def _paper_row(table: published.Published, variant: Variant, *key: str) -> dict[str, float] | None:
    """The paper's learned policy, TD3, stands beside our default one."""
    name = "td3" if variant.controller == DEFAULT_CONTROLLER else variant.controller
    return None if variant.shield else table.get((*key, name))


def nominal(measured: Measurements) -> Iterator[Row]:
    names = ["all_success", "collision", "uav_collision", "hard_safe", "added_time", "speed_mps"]
    for variant in (BARE, *AVOIDING):
        paper = _paper_row(published.NOMINAL, variant, "nominal")
        scores = measured.pooled("nominal", "nominal", variant)
        yield {"Controller": str(variant)} | figures(scores, names, paper)


def stress(measured: Measurements) -> Iterator[Row]:
    for case, variant in product(case_names("stress"), (BARE, *AVOIDING)):
        scores, paper = (
            measured.pooled("stress", case, variant),
            _paper_row(published.STRESS, variant, case),
        )
        yield {"Case": case, "Controller": str(variant)} | figures(
            scores, [*_STRESS_METRICS, "added_time"], paper
        )


def overall(measured: Measurements) -> Iterator[Row]:
    for variant in (BARE, *AVOIDING):
        parts = [
            measured.pooled(s, case, variant)
            for s in ("stress", "nominal")
            for case in case_names(s)
        ]
        paper = _paper_row(published.OVERALL, variant)
        yield {"Controller": str(variant)} | figures(np.concatenate(parts), _STRESS_METRICS, paper)


def crowd(measured: Measurements) -> Iterator[Row]:
    names = [
        "uav_success",
        "uav_crashed",
        "hard_safe",
        "added_time",
        "shield_share",
        "control_effort",
    ]
    for case, variant in product(case_names("crowd"), AVOIDING):
        yield {"Case": case, "Controller": str(variant)} | figures(
            measured.in_unseen_cities("crowd", [case], [variant], places=first_unseen_city), names
        )


def defaults(measured: Measurements) -> Iterator[Row]:
    for (name, city), suite in product(cities().items(), ("nominal", "stress", "crowd")):
        for case in case_names(suite):
            if len(scores := measured.scores(city, suite, case, DEFAULT)):
                row = {"City": name, "Case": case, "Episodes": f"{len(scores):,}"}
                least = {
                    "Least separation of all (m)": f"{np.nanmin(scores['min_separation_m']):.2f}"
                }
                yield row | figures(scores, _CITY_EPISODES_METRICS) | least


def maps(measured: Measurements) -> Iterator[Row]:
    for name, file in real_maps().items():
        scores = measured.scores(str(file), "nominal", "nominal", DEFAULT)
        row = {"Map": f"`{name}`", "Episodes": f"{len(scores):,}" if len(scores) else "no room"}
        yield row | (figures(scores, _CITY_EPISODES_METRICS) if len(scores) else {})


TABLES = [
    Table(stress, ["stress"], [BARE, *AVOIDING]),
    Table(nominal, ["nominal"], [BARE, *AVOIDING]),
    Table(overall, ["stress", "nominal"], [BARE, *AVOIDING]),
    Table(crowd, ["crowd"], AVOIDING, places=first_unseen_city),
    Table(defaults, ["nominal", "stress", "crowd"], [DEFAULT]),
    *map(Table, (singles, maps, tracking, speed)),
]
