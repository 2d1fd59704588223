"""The tables of the residual policies. They fly stored weights, and train nothing."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

import numpy as np

from benchmarks import published
from benchmarks.cells import Row, as_published, cell, figures
from benchmarks.flying import BARE, case_names
from benchmarks.measurements import (
    SEEDS,
    Measurements,
    Table,
    each_seed,
    first_unseen_city,
    result_of,
    stored,
    unseen_cities,
)
from uav_core.arrays import Records
from uav_core.plugins.loader import DEFAULT_CONTROLLER
from uav_sim.analysis.statistics import METRICS
from uav_sim.evaluation.store import Variant

_BASELINES = {name: Variant(name, False) for name in ("reference", "teacher", "bc", "td3-no-walls")}
_BASELINES |= {"td3-calm": stored("td3-calm")} | {n: Variant(n, False) for n in ("td3", "ddpg")}
_CANDIDATES = {
    **{f"{DEFAULT_CONTROLLER}, seed {n}": [v] for n, v in enumerate(each_seed(DEFAULT_CONTROLLER))},
    f"{DEFAULT_CONTROLLER}, all three": each_seed(DEFAULT_CONTROLLER),
    "td3": [Variant("td3", False)],
    "ddpg-calm": [stored("ddpg-calm")],
}
_AS_IN_THE_PAPER = {
    "reference": [BARE],
    "teacher": [Variant("teacher", False)],
    "td3": each_seed("td3-paper"),
}
_TRAININGS = [f"{DEFAULT_CONTROLLER}-seed{seed}" for seed in SEEDS] + ["td3"]


def _shielded(variants: Sequence[Variant]) -> list[Variant]:
    return [variant._replace(shield=True) for variant in variants]


def _suite(measured: Measurements, suite: str, variant: Variant) -> Records:
    return measured.in_unseen_cities(suite, case_names(suite), [variant])


def candidates(measured: Measurements) -> Iterator[Row]:
    flown, crowds = (
        partial(measured.in_unseen_cities, places=first_unseen_city),
        case_names("crowd"),
    )
    for name, variants in _CANDIDATES.items():
        calm, disturbed = (flown(s, crowds, _shielded(variants)) for s in ("crowd", "robustness"))
        yield {
            "Policy": name,
            "No shield: UAVs lost": cell("uav_crashed", flown("crowd", crowds, variants)),
            "No shield: `dense-200` keeps 8 m": cell(
                "hard_safe", flown("crowd", ["dense-200"], variants)
            ),
            "Calm: added time": cell("added_time", calm),
            "Calm: shield acts": cell("shield_share", calm),
            "Disturbed: added time": cell("added_time", disturbed),
            "Disturbed: time against calm": cell("disturbed_time", disturbed),
            "Disturbed: shield acts": cell("shield_share", disturbed),
        }


def _flying(label: str) -> Variant:
    return stored(label) if "-seed" in label else Variant(label, False)


def training(measured: Measurements) -> Iterator[Row]:
    for label in _TRAININGS:
        result = result_of(label)
        losses = [row["critic"] for row in result["losses"] if "critic" in row]
        yield (
            {"Training": label}
            | figures(_suite(measured, "stress", _flying(label)), published.TRAINING)
            | {
                "Critic loss": f"{np.mean(losses):.3f}" if losses else "–",
                "Skipped updates": str(result["skipped_updates"]),
                "Validation score": f"{result['best']['score']:.3f}",
                "Minutes": f"{result['elapsed_s'] / 60:.0f}",
            }
        )
    paper = {METRICS[n].heading: as_published(n, value) for n, value in published.TRAINING.items()}
    yield {
        "Training": "the paper",
        **paper,
        "Critic loss": str(published.TRAINING_CRITIC_LOSS),
        "Skipped updates": "0",
    }


def baselines(measured: Measurements) -> Iterator[Row]:
    for name, variant in _BASELINES.items():
        row = {"Controller": name}
        flown = partial(measured.in_unseen_cities, variants=[variant], places=first_unseen_city)
        for case in case_names("stress"):
            row[f"All arrive, {case}"] = cell("all_success", flown("stress", [case]))
        for case in case_names("crowd"):
            row[f"UAVs lost, {case}"] = cell("uav_crashed", flown("crowd", [case]))
        yield row


def paper_preset(measured: Measurements) -> Iterator[Row]:
    names = ["all_success", "uav_collision", "building_collision", "hard_safe", "min_separation_m"]
    for case, (name, variants) in product(case_names("stress"), _AS_IN_THE_PAPER.items()):
        scores = measured.in_unseen_cities("stress", [case], variants, "paper")
        yield {"Case": case, "Controller": name} | figures(
            scores, names, published.STRESS[case, name]
        )


_EACH = [own[0] for own in _CANDIDATES.values()]
_unseen = partial(Table, places=unseen_cities)
TABLES = [
    Table(candidates, ["crowd"], [*_EACH, *_shielded(_EACH)], places=first_unseen_city),
    _unseen(training, ["stress"], list(map(_flying, _TRAININGS))),
    Table(baselines, ["stress", "crowd"], list(_BASELINES.values()), places=first_unseen_city),
    _unseen(
        paper_preset, ["stress"], [v for own in _AS_IN_THE_PAPER.values() for v in own], "paper"
    ),
]
